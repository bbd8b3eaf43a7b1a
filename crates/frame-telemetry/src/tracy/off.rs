//! What stands in for the output to Tracy when that feature is off.

use streaming_budget::Head;

use crate::{AuditReport, Metric, recorder::Spill};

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
