//! What was measured, as plain data, and the reader of its file.

mod allocators;
mod audit;
mod census;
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
mod stacks;
mod whole;

pub(crate) use audit::Trigger;
pub use audit::{Audit, Row, RowKind};
pub use census::{Asset, Census, Group, Memory, Streamed};
pub(crate) use census::{History, VISITS, Visit};
#[cfg(feature = "json")]
pub(crate) use file::FORMAT;
pub use frame::FrameRecord;
pub(crate) use gauge::Figure;
pub use gauge::{Gauge, Metric, Unit};
#[cfg(feature = "call-sites")]
pub(crate) use origin::Origin;
pub(crate) use origin::{Engine, within_cargos_cache};
pub(crate) use samples::{SAMPLES, Samples};
#[cfg(feature = "call-sites")]
pub use sites::Stack;
pub use sites::{CallSite, CodeLocation};
pub use slow_frame::{Cost, SlowFrame};
#[cfg(feature = "call-sites")]
pub(crate) use stacks::Stacks;
pub use whole::Report;
