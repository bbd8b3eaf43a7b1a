//! A global allocator that counts, refuses and marks memory, for the calling thread only.

#![expect(unsafe_code, reason = "implements the global allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// What [`marking`] fills new memory with.
pub const MARK: u8 = 0xA5;

thread_local! {
    static USAGE: Cell<Usage> = const { Cell::new(Usage { allocations: 0, frees: 0, held_bytes: 0 }) };
    static GRANTS_LEFT: Cell<Option<usize>> = const { Cell::new(None) };
    static MARKING: Cell<bool> = const { Cell::new(false) };
    static LATEST: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// A thread's successful calls to the heap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub allocations: usize,
    pub frees: usize,
    /// Bytes allocated, less bytes freed.
    pub held_bytes: isize,
}

/// What `body` does to the heap on this thread.
pub fn measure<R>(body: impl FnOnce() -> R) -> (R, Usage) {
    let before = USAGE.get();
    let result = body();
    let after = USAGE.get();
    let usage = Usage {
        allocations: after.allocations - before.allocations,
        frees: after.frees - before.frees,
        held_bytes: after.held_bytes.wrapping_sub(before.held_bytes),
    };
    (result, usage)
}

/// Runs `body` with a heap that refuses after `grants` allocations.
pub fn refusing_after<R>(grants: usize, body: impl FnOnce() -> R) -> R {
    GRANTS_LEFT.set(Some(grants));
    let result = body();
    GRANTS_LEFT.set(None);
    result
}

/// Runs `body` with a heap that fills what it gives with [`MARK`].
pub fn marking<R>(body: impl FnOnce() -> R) -> R {
    MARKING.set(true);
    let result = body();
    MARKING.set(false);
    result
}

/// The address and size of this thread's latest allocation.
pub fn latest() -> (usize, usize) {
    LATEST.get()
}

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

/// Larger requests are refused here, so that no result depends on the system's overcommit policy.
const LARGEST: usize = 1 << 28;

// SAFETY: every block comes from `System`, and goes back to it.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if std::thread::panicking() {
            // A test that fails needs memory to say so.
            GRANTS_LEFT.set(None);
        }
        if GRANTS_LEFT.get() == Some(0) || layout.size().max(layout.align()) > LARGEST {
            return std::ptr::null_mut();
        }
        GRANTS_LEFT.set(GRANTS_LEFT.get().map(|left| left - 1));
        let mut usage = USAGE.get();
        usage.allocations += 1;
        usage.held_bytes = usage.held_bytes.wrapping_add_unsigned(layout.size());
        USAGE.set(usage);
        // SAFETY: the caller's promise.
        let block = unsafe { System.alloc(layout) };
        if MARKING.get() && !block.is_null() {
            // SAFETY: the block is new, and this large.
            unsafe { block.write_bytes(MARK, layout.size()) };
        }
        LATEST.set((block.addr(), layout.size()));
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let mut usage = USAGE.get();
        usage.frees += 1;
        usage.held_bytes = usage.held_bytes.wrapping_sub_unsigned(layout.size());
        USAGE.set(usage);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) };
    }
}
