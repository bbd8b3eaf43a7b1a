#![expect(unsafe_code, reason = "`GlobalAlloc` is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};

use super::tally;

/// A global allocator that counts calls, and passes each one to the allocator that it wraps.
///
/// Each thread counts on a cache line of its own, with no lock and no atomic read-modify-write.
/// Past 256 live threads, the rest share one atomic counter. Read the total with
/// [`heap_stats`](crate::heap_stats).
///
/// ```
/// use frame_telemetry::{CountingAllocator, heap_stats};
///
/// #[global_allocator]
/// static HEAP: CountingAllocator = CountingAllocator::system();
///
/// # fn main() {
/// let before = heap_stats().unwrap();
/// let list = std::hint::black_box(vec![0_u8; 100]);
/// let cost = heap_stats().unwrap().since(before);
/// assert_eq!((cost.allocations, cost.bytes), (1, 100));
/// # }
/// ```
#[derive(Debug, Default)]
pub struct CountingAllocator<A = System> {
    inner: A,
}

impl CountingAllocator {
    /// Counts calls to the system's allocator.
    #[must_use]
    pub const fn system() -> Self {
        Self::new(System)
    }
}

impl<A> CountingAllocator<A> {
    /// Counts calls to `inner`, such as mimalloc.
    #[must_use]
    pub const fn new(inner: A) -> Self {
        Self { inner }
    }
}

// SAFETY: every call goes to `inner` unchanged, and counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller's contract is the one that `inner` asks for.
        tally::count(layout.size(), move || unsafe { self.inner.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller's contract is the one that `inner` asks for.
        tally::count(layout.size(), move || unsafe {
            self.inner.alloc_zeroed(layout)
        })
    }

    #[inline]
    unsafe fn realloc(&self, ptr: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: as for `alloc`; and `ptr` came from us, so it came from `inner`.
        tally::count(new_size, move || unsafe {
            self.inner.realloc(ptr, layout, new_size)
        })
    }

    #[inline]
    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        // SAFETY: as for `realloc`.
        unsafe { self.inner.dealloc(ptr, layout) }
    }
}
