//! What was measured, as plain data, and the reader of its file.

mod allocators;
mod audit;
#[cfg(feature = "json")]
mod file;
#[cfg(feature = "json")]
mod format_1;
mod frame;
mod gauge;
pub(crate) mod names;
mod origin;
mod samples;
mod sites;
mod slow_frame;
mod whole;

pub(crate) use audit::Trigger;
pub use audit::{Audit, Row, RowKind};
#[cfg(feature = "json")]
pub(crate) use file::FORMAT;
pub use frame::FrameRecord;
pub(crate) use gauge::Figure;
pub use gauge::{Gauge, Metric, Unit};
#[cfg(feature = "call-sites")]
pub(crate) use origin::Origin;
pub(crate) use origin::{Engine, within_cargos_cache};
pub(crate) use samples::{SAMPLES, Samples};
pub use sites::{CallSite, CodeLocation};
pub use slow_frame::{Cost, SlowFrame};
pub use whole::Report;
