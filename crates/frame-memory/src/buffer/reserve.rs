//! Addresses that cost no memory until they are written to.
//!
//! Each platform has an `alloc` and a `dealloc`, with the contracts of the global allocator's.
//! `alloc` also requires an alignment of at most 4,096. Where there is an operating system to ask,
//! they bypass the global allocator, which would count the untouched bytes as live, and may write
//! to them.

pub(super) use platform::{alloc, dealloc};

/// With transparent huge pages set to `always`, one write makes 2 MiB resident, and `malloc` writes
/// a header beside every block. So this maps the pages itself, and turns huge pages off for them.
#[cfg(all(
    feature = "std",
    any(target_os = "linux", target_os = "android"),
    not(miri)
))]
mod platform {
    use core::alloc::Layout;
    use core::ptr::null_mut;

    pub(crate) unsafe fn alloc(layout: Layout) -> *mut u8 {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel chooses the address, so the mapping replaces nothing.
        let start = unsafe { libc::mmap(null_mut(), layout.size(), access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return null_mut();
        }
        // The result is ignored: a kernel that has no huge pages refuses, and needs no advice.
        // SAFETY: the range is the new mapping, and this advice does not change its contents.
        unsafe { libc::madvise(start, layout.size(), libc::MADV_NOHUGEPAGE) };
        start.cast()
    }

    pub(crate) unsafe fn dealloc(start: *mut u8, layout: Layout) {
        // SAFETY: the caller promises that `alloc` mapped this range, and that it is not in use.
        unsafe { libc::munmap(start.cast(), layout.size()) };
    }
}

/// The system allocators of Windows and macOS give a large block fresh, untouched pages.
#[cfg(all(
    feature = "std",
    not(target_family = "wasm"),
    any(miri, not(any(target_os = "linux", target_os = "android")))
))]
mod platform {
    use core::alloc::{GlobalAlloc, Layout};
    use std::alloc::System;

    pub(crate) unsafe fn alloc(layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    pub(crate) unsafe fn dealloc(start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) };
    }
}

/// Without `std` there is only the global allocator. On WebAssembly the linear memory grows by the
/// whole block and never shrinks, so the bytes are truly spent and the heap's figures should say so.
#[cfg(any(not(feature = "std"), target_family = "wasm"))]
mod platform {
    pub(crate) use ::alloc::alloc::{alloc, dealloc};
}
