//! What the recorder and the audit call in place of `tracy` when that feature is off.

use streaming_budget::Head;

#[derive(Debug)]
pub(crate) struct Plot;

impl Plot {
    pub(crate) fn new(_name: &str, _in_bytes: bool) -> Self {
        Self
    }

    pub(crate) fn send(&mut self, _value: u64) {}
}

#[derive(Debug)]
pub(crate) struct RegionPools;

impl RegionPools {
    pub(crate) fn new(_head: &Head) -> Self {
        Self
    }

    pub(crate) fn follow_viewer(&mut self) {}
}

pub(crate) fn message(_text: std::fmt::Arguments<'_>) {}

pub(crate) fn frame_mark() {}
