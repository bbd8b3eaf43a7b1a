#![expect(unsafe_code, reason = "`GlobalAlloc` is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};

use super::{charge, own_bytes, tally, tracker};

/// A global allocator that counts calls and frees, and passes each one to the allocator that it
/// wraps.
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

// SAFETY: every call goes to `inner` unchanged, and its result comes back unchanged. Counting and
// tracking neither call the global allocator nor unwind.
//
// On the hot path, each method counts first and then tail-calls `inner`. The cold functions call
// `inner` themselves: if they returned to the method first, the hot path would have to save
// registers, which doubles the cost of counting.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: our caller's contract is the one that `inner` asks for.
        counted(layout, move |layout| unsafe { self.inner.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for `alloc`.
        counted(layout, move |layout| unsafe {
            self.inner.alloc_zeroed(layout)
        })
    }

    #[inline]
    unsafe fn realloc(&self, ptr: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: as for `alloc`, and any pointer that came from us came from `inner`.
        unsafe {
            match tally::at_hand(new_size) {
                Some(tally) => {
                    tally.count_allocation(new_size);
                    tally.count_free(layout.size());
                    self.inner.realloc(ptr, layout, new_size)
                }
                None => self.realloc_cold(ptr, layout, new_size),
            }
        }
    }

    #[inline]
    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        // SAFETY: as for `realloc`.
        unsafe {
            match tally::at_hand(layout.size()) {
                Some(tally) => {
                    tally.count_free(layout.size());
                    self.inner.dealloc(ptr, layout);
                }
                None => self.dealloc_cold(ptr, layout),
            }
        }
    }
}

#[inline]
fn counted<F: FnOnce(Layout) -> *mut u8>(layout: Layout, allocate: F) -> *mut u8 {
    #[cold]
    #[inline(never)]
    fn cold(allocate: impl FnOnce(Layout) -> *mut u8, layout: Layout) -> *mut u8 {
        note_allocation(allocate(layout), layout.size())
    }

    match tally::at_hand(layout.size()) {
        Some(tally) => {
            tally.count_allocation(layout.size());
            allocate(layout)
        }
        None => cold(allocate, layout),
    }
}

#[inline(always)]
fn note_allocation(block: *mut u8, size: usize) -> *mut u8 {
    #[cold]
    #[inline(never)]
    fn rarely(block: *mut u8, size: usize) -> *mut u8 {
        if own_bytes::is_on() {
            own_bytes::add(if block.is_null() { 0 } else { size });
            return block;
        }
        if block.is_null() {
            // A call that failed is still a call, but it holds no bytes.
            tally::count_allocation(0);
            tracker::refused();
            return block;
        }
        tally::count_allocation(size);
        tracker::allocated(block, size)
    }
    match tally::held() {
        Some(tally) if !block.is_null() => {
            tally.count_allocation(size);
            tracker::allocated(block, size)
        }
        _ => rarely(block, size),
    }
}

// The tracker forgets a block before the heap takes it back, since another thread may be given the
// same address at once.
impl<A: GlobalAlloc> CountingAllocator<A> {
    #[cold]
    #[inline(never)]
    unsafe fn realloc_cold(&self, ptr: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let old = tracker::forget(ptr.addr());
        // SAFETY: the arguments are those of `realloc`'s caller.
        let block = unsafe { self.inner.realloc(ptr, layout, new_size) };
        if block.is_null() {
            std::hint::cold_path();
            old.map(|old| old.remember(ptr.addr(), layout.size()));
            return note_allocation(block, new_size);
        }
        // The old block goes first, so that no peak has both.
        tally::count_free(layout.size());
        match old {
            Some(old) => old.freed(layout.size()),
            None => charge::note_an_older_free(layout.size()),
        }
        note_allocation(block, new_size)
    }

    #[cold]
    #[inline(never)]
    unsafe fn dealloc_cold(&self, ptr: *mut u8, layout: Layout) {
        tally::count_free(layout.size());
        tracker::freed(ptr.addr(), layout.size());
        // SAFETY: the arguments are those of `dealloc`'s caller.
        unsafe { self.inner.dealloc(ptr, layout) }
    }
}
