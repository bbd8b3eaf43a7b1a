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

/// A method that counts `$bytes` and forwards its call. The cold path makes the call too: if it
/// came back, the hot path would have to save registers, which doubles what counting costs.
macro_rules! counted {
    ($method:ident($($argument:ident: $type:ty),*), $bytes:expr) => {
        #[inline]
        unsafe fn $method(&self, $($argument: $type),*) -> *mut u8 {
            #[cold]
            #[inline(never)]
            unsafe fn cold(inner: &impl GlobalAlloc, $($argument: $type),*) -> *mut u8 {
                tally::find_and_count($bytes);
                // SAFETY: the arguments are those of the method's caller.
                unsafe { inner.$method($($argument),*) }
            }
            // SAFETY: our caller's contract is the one that `inner` asks for, and any pointer that
            // came from us came from `inner`.
            unsafe {
                if tally::try_count($bytes) {
                    self.inner.$method($($argument),*)
                } else {
                    cold(&self.inner, $($argument),*)
                }
            }
        }
    };
}

// SAFETY: every call goes to `inner` unchanged, and counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    counted!(alloc(layout: Layout), layout.size());
    counted!(alloc_zeroed(layout: Layout), layout.size());
    counted!(realloc(ptr: *mut u8, layout: Layout, new_size: usize), new_size);

    #[inline]
    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        // SAFETY: as for the counted methods.
        unsafe { self.inner.dealloc(ptr, layout) }
    }
}
