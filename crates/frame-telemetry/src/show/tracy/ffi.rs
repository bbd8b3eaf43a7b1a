//! The two parts of Tracy's C API that `tracy-client` does not serve. It has no memory events, and
//! its zones call the heap when they are first reached or else copy their names at every run.
//!
//! Each call takes a [`Client`], which shows that Tracy is running.
#![expect(unsafe_code, reason = "calls Tracy's C API")]

use std::{ffi::CStr, marker::PhantomData, ptr};

use tracy_client::{Client, sys};

use super::names::intern;

/// Whether the client was built to record only while a viewer is connected. Any crate of the build
/// can choose that, and it adds the connection's number to each zone.
pub(super) const IS_ON_DEMAND: bool = size_of::<sys::___tracy_c_zone_context>() > 8;

/// Where a zone is in the source, in Tracy's layout.
#[derive(Debug)]
pub(crate) struct Location(sys::___tracy_source_location_data);

// SAFETY: its pointers are to immutable `'static` strings.
unsafe impl Sync for Location {}
// SAFETY: the same.
unsafe impl Send for Location {}

impl Location {
    pub(crate) const fn new(
        name: &'static CStr,
        function: &'static CStr,
        file: &'static CStr,
        line: u32,
    ) -> Self {
        Self(sys::___tracy_source_location_data {
            name: name.as_ptr(),
            function: function.as_ptr(),
            file: file.as_ptr(),
            line,
            color: 0,
        })
    }

    /// The same place in the source, under another name.
    pub(crate) fn renamed(&self, name: &str) -> Self {
        Self(sys::___tracy_source_location_data {
            name: intern(name).as_ptr(),
            ..self.0
        })
    }

    /// Code of which only the name is known.
    pub(crate) fn named(name: &str) -> Self {
        Self::new(intern(name), intern(name), c"", 0)
    }
}

/// A zone that has begun. It belongs to the thread that began it.
#[derive(Debug)]
pub(super) struct Span {
    context: sys::___tracy_c_zone_context,
    stays_on_its_thread: PhantomData<*mut ()>,
}

impl Span {
    pub(super) fn begin(_: &Client, location: &'static Location) -> Self {
        Self {
            // SAFETY: the client is running, and the location outlives it.
            context: unsafe { sys::___tracy_emit_zone_begin(&location.0, 1) },
            stays_on_its_thread: PhantomData,
        }
    }

    pub(super) fn end(self, text: &str) {
        let len = text.floor_char_boundary(usize::from(u16::MAX) - 1);
        // SAFETY: the zone shows that the client is running. It began on this thread and ends once.
        // Tracy copies `len` bytes, which is within its limit.
        unsafe {
            if len > 0 {
                sys::___tracy_emit_zone_text(self.context, text.as_ptr().cast(), len);
            }
            sys::___tracy_emit_zone_end(self.context);
        }
    }
}

/// A pool of the viewer's Memory window. `None` is the one that it opens on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pool(pub(super) Option<&'static CStr>);

impl Pool {
    /// Records a block, with up to `frames` frames of the calling thread's stack. Tracy's limit on
    /// Windows is 62.
    pub(super) fn alloc(self, _: &Client, address: usize, len: usize, frames: u8) {
        let (address, frames) = (ptr::without_provenance(address), frames.min(62).into());
        // SAFETY: the client is running, the name outlives it, and `address` is never read.
        unsafe {
            match self.0.map(CStr::as_ptr) {
                Some(it) => {
                    sys::___tracy_emit_memory_alloc_callstack_named(address, len, frames, it)
                }
                None => sys::___tracy_emit_memory_alloc_callstack(address, len, frames),
            }
        }
    }

    pub(super) fn free(self, _: &Client, address: usize) {
        let address = ptr::without_provenance(address);
        // SAFETY: as for `alloc`.
        unsafe {
            match self.0 {
                Some(name) => sys::___tracy_emit_memory_free_named(address, name.as_ptr()),
                None => sys::___tracy_emit_memory_free(address),
            }
        }
    }

    /// Frees every block. The viewer ends the capture if an address is allocated twice with no free
    /// between, so this must come before any blocks that follow a time when frees were not sent.
    pub(super) fn clear(self, client: &Client) {
        // A discard for a pool that the viewer has not heard of corrupts its timestamps.
        self.free(client, 0);
        // SAFETY: the client is running. The name outlives it, and null is the default pool's.
        unsafe { sys::___tracy_emit_memory_discard(self.0.map_or(ptr::null(), CStr::as_ptr)) }
    }
}
