//! The region. `placement`, `holes`, `stack` and `ledger` decide where blocks go, in plain numbers;
//! `shared` puts the ledger under a lock; `memory` and `block` turn its answers into bytes.

mod block;
mod builder;
mod compact;
mod forecast;
mod head;
mod holes;
mod ledger;
mod load;
mod memory;
mod observer;
mod out_of_budget;
mod packing;
mod placement;
mod request;
mod shared;
mod stack;
mod stats;
mod view;

use std::{fmt, sync::Arc};

pub use block::Block;
pub use builder::{BuildError, RegionBuilder};
pub use compact::Compaction;
pub use head::{Head, Side};
pub use load::LoadError;
pub use observer::{ObserverGuard, RegionEvent, RegionObserver};
pub use out_of_budget::{OutOfBudget, OutOfBudgetCause, Pinned};
pub use request::Request;
pub use stats::{BlockInfo, HeadStats, RegionStats};
pub use view::ViewError;

pub(crate) use compact::Turn;
pub(crate) use forecast::{Fate, Forecast};
use shared::Shared;

/// A fixed span of memory that two [`Head`]s fill from opposite ends.
///
/// The region holds no headers: blocks whose lengths are multiples of 16 can fill it exactly. Its
/// memory is freed when the last head and the last block are gone.
pub struct Region {
    shared: Arc<Shared>,
}

impl Region {
    /// Makes a region of `capacity` bytes, zeroed and pre-faulted, with the default settings of
    /// [`RegionBuilder`].
    ///
    /// # Panics
    ///
    /// If the system cannot provide the memory. [`RegionBuilder::build`] returns an error instead.
    #[must_use]
    #[track_caller]
    pub fn with_capacity(capacity: usize) -> Self {
        match Self::builder().build(capacity) {
            Ok(region) => region,
            Err(error) => panic!("{error}"),
        }
    }

    /// Starts a region that has named heads, minimums or memory of the caller's.
    pub fn builder() -> RegionBuilder {
        RegionBuilder::default()
    }

    /// Gives the two heads: the bottom one, then the top one.
    #[must_use]
    pub fn split(self) -> (Head, Head) {
        (
            Head::new(Arc::clone(&self.shared), Side::Bottom),
            Head::new(self.shared, Side::Top),
        )
    }
}

impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Region")
            .field("capacity", &self.shared.memory.len())
            .finish_non_exhaustive()
    }
}
