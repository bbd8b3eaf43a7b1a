//! Output to the [Tracy](https://github.com/wolfpld/tracy) profiler, which this build leaves out.
//!
//! Without the `tracy` feature, [`zone!`](crate::zone) and these functions compile to nothing, so
//! code that uses them needs no `cfg`.

mod zone;

use streaming_budget::Head;

use crate::{AuditReport, Metric, recorder::Spill};
pub use zone::Zone;
#[doc(hidden)]
pub use zone::ZoneSite;

/// Whether a viewer is connected: never, without the `tracy` feature.
#[inline]
#[must_use]
pub fn is_connected() -> bool {
    false
}

/// Names the calling thread in the viewer. Without the `tracy` feature it does nothing.
#[inline]
pub fn set_thread_name(_name: &str) {}

#[derive(Debug, Default)]
pub(crate) struct FrameOutput {}

impl FrameOutput {
    pub(crate) fn watch_region(&mut self, _: &Head) {}

    pub(crate) fn follow_viewer(&mut self) {}

    pub(crate) fn follow(&mut self, _: &[Metric]) {}

    pub(crate) fn send<'a>(&mut self, _: &[Metric], _: impl Iterator<Item = Spill<'a>>) {}
}

#[derive(Debug, Default)]
pub(crate) struct AuditOutput {}

impl AuditOutput {
    pub(crate) fn follow(&mut self, _: &AuditReport) {}

    pub(crate) fn send(&mut self, _: &AuditReport) {}
}
