//! Output to the [Tracy](https://github.com/wolfpld/tracy) profiler, which this build leaves out.
//!
//! Without the `tracy` feature these functions compile to nothing, so code that uses them needs no
//! `cfg`.

use std::ffi::CStr;

use streaming_budget::Head;

use crate::{record::Recorder, report::FrameRecord};

/// Whether a viewer is connected: never, without the `tracy` feature.
#[inline]
#[must_use]
pub fn is_connected() -> bool {
    false
}

/// Names the calling thread in the viewer. Without the `tracy` feature it does nothing.
#[inline]
pub fn set_thread_name(_name: &str) {}

pub(crate) fn leave_systems_to_the_engine() {}

#[derive(Debug, Default)]
pub(crate) struct Output {}

impl Output {
    pub(crate) fn show_detail(&mut self) {}

    pub(crate) fn watch_region(&mut self, _: &Head) {}

    pub(crate) fn begin_frame(&mut self, _: &Recorder) {}

    pub(crate) fn end_frame(&mut self, recorder: &mut Recorder) -> FrameRecord {
        recorder.end_frame()
    }
}

#[derive(Debug)]
pub(crate) struct Location;

impl Location {
    pub(crate) const fn new(_: &CStr, _: &CStr, _: &CStr, _: u32) -> Self {
        Self
    }

    pub(crate) fn renamed(&self, _: &str) -> Self {
        Self
    }

    pub(crate) fn named(_: &str) -> Self {
        Self
    }
}

#[derive(Debug)]
pub(crate) enum OpenZone {}

impl OpenZone {
    pub(crate) fn is_wanted() -> bool {
        false
    }

    pub(crate) fn of_zone(_: &str, _: &Location) -> Option<Self> {
        None
    }

    pub(crate) fn of_system(_: &str, _: Option<&Location>) -> Option<Self> {
        None
    }
}
