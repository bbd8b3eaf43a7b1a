//! A frame with no heap call at all: systems one at a time, and the parallel work inside them.

#[cfg(feature = "rayon")]
mod pool;
#[cfg(feature = "rayon")]
mod query;
mod serial;

#[cfg(feature = "rayon")]
pub(crate) use pool::helpers as rayon_helpers;
#[cfg(feature = "rayon")]
pub use query::ParQuery;
pub use serial::SerialExecutorPlugin;

#[cfg(not(feature = "rayon"))]
pub(crate) fn rayon_helpers() -> usize {
    0
}
