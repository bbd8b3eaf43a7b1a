//! Output to the [Tracy](https://github.com/wolfpld/tracy) profiler, which this build leaves out.
//!
//! Without the `tracy` feature these functions compile to nothing, so code that uses them needs no
//! `cfg`.

use std::ffi::CStr;

use streaming_budget::Head;

use crate::report::Report;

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
pub(crate) struct Output {}

impl Output {
    pub(crate) fn watch_region(&mut self, _: &Head) {}

    pub(crate) fn follow_viewer(&mut self) {}

    pub(crate) fn send(&mut self, _: &Report) {}
}

#[derive(Debug)]
pub(crate) struct Location;

#[derive(Debug)]
pub(crate) enum OpenZone {}

impl Location {
    pub(crate) const fn new(_: &CStr, _: &CStr, _: &CStr, _: u32) -> Self {
        Self
    }

    pub(crate) fn renamed(&self, _: &str) -> Self {
        Self
    }

    #[inline]
    pub(crate) fn is_wanted() -> bool {
        false
    }

    #[inline]
    pub(crate) fn begin(&self) -> Option<OpenZone> {
        None
    }
}
