//! One buffer that many threads allocate from.

#![expect(unsafe_code, reason = "hands out parts of a raw buffer")]

mod lease;

use core::alloc::Layout;
use core::fmt;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use allocator_api2::alloc::{AllocError, Allocator};
use crossbeam_utils::CachePadded;

pub use lease::Lease;

use crate::buffer::Buffer;
use crate::gap::{Gap, Span};
use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::typed::{self, Source};
use crate::{ArenaFull, ArenaFullCause, poison};

/// One fixed buffer for a fork/join job, which any thread allocates from without a lock.
///
/// What a thread allocates borrows the arena, not the thread, so it can be returned and read after
/// the join. Each direct allocation contends on one cache line; in a hot loop, take a
/// [`lease`](Self::lease). A full arena refuses, and smaller requests still succeed.
///
/// ```
/// use frame_memory::SharedArena;
///
/// let mut arena = SharedArena::fixed(1 << 20);
/// let (left, right) = rayon::join(
///     || arena.alloc_slice_fill_with(3, |index| index),
///     || arena.lease().alloc_str("right"),
/// );
/// assert_eq!((left[2], &*right), (2, "right"));
/// arena.reset();
/// ```
pub struct SharedArena {
    buffer: Buffer,
    counters: CachePadded<Counters>,
    max_peak_bytes: usize,
}

struct Counters {
    /// The lower bound of the free range.
    below: AtomicUsize,
    /// The most bytes in use at a moment when a lease gave some back.
    peak_bytes: AtomicUsize,
    allocations: AtomicUsize,
    refused: AtomicUsize,
}

/// What a [`SharedArena`] has used. Byte counts include padding and the unused parts of leases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SharedArenaStats {
    /// Allocations since the last reset. A lease adds its own when it is dropped.
    pub allocations: u64,
    /// Requests that did not fit since the last reset.
    pub refused: u64,
    /// Bytes in use now.
    pub used_bytes: usize,
    /// The most bytes in use at once, over all frames.
    pub max_peak_bytes: usize,
    /// The size of the buffer.
    pub capacity: usize,
}

impl SharedArenaStats {
    /// The capacity to give this arena: twice its peak over all frames. If it has refused a
    /// request, the peak is short of the real need, so measure again at the new size.
    #[must_use]
    pub const fn recommended_capacity(&self) -> usize {
        self.max_peak_bytes.saturating_mul(2)
    }
}

impl SharedArena {
    /// An arena of `capacity` pre-faulted bytes, all of which are usable.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide the buffer.
    #[must_use]
    #[track_caller]
    pub fn fixed(capacity: usize) -> Self {
        match Self::try_fixed(capacity) {
            Ok(arena) => arena,
            Err(error) => error.panic(),
        }
    }

    /// An arena of `capacity` pre-faulted bytes, all of which are usable.
    ///
    /// # Errors
    ///
    /// If the heap cannot provide the buffer.
    pub fn try_fixed(capacity: usize) -> Result<Self, ArenaFull> {
        Buffer::new(capacity).map(Self::over)
    }

    /// An arena over the caller's memory. It never calls the heap.
    #[must_use]
    pub fn from_buffer(buffer: &'static mut [MaybeUninit<u8>]) -> Self {
        Self::over(Buffer::lent(buffer))
    }

    fn over(buffer: Buffer) -> Self {
        Self {
            counters: Counters::new(&buffer),
            buffer: buffer.prefaulted(),
            max_peak_bytes: 0,
        }
    }

    /// A way for one thread to allocate without contention. See [`Lease`].
    #[must_use]
    pub fn lease(&self) -> Lease<'_> {
        Lease::new(self)
    }

    /// Releases every allocation, and starts a new frame's statistics.
    pub fn reset(&mut self) {
        self.max_peak_bytes = self.stats().max_peak_bytes;
        // SAFETY: `&mut self` shows that no allocation or lease is still in use.
        unsafe { self.buffer.release(self.gap(), self.buffer.whole()) };
        self.counters = Counters::new(&self.buffer);
    }

    /// The arena's figures. They are exact once the job's threads have joined.
    #[must_use]
    pub fn stats(&self) -> SharedArenaStats {
        let (free_bytes, capacity) = self.room();
        let used_bytes = capacity - free_bytes;
        SharedArenaStats {
            allocations: self.counters.allocations.load(Relaxed) as u64,
            refused: self.counters.refused.load(Relaxed) as u64,
            used_bytes,
            max_peak_bytes: self
                .max_peak_bytes
                .max(self.counters.peak_bytes.load(Relaxed))
                .max(used_bytes),
            capacity,
        }
    }

    fn gap(&self) -> Gap {
        Gap {
            below: self.counters.below.load(Relaxed),
            ..self.buffer.whole()
        }
    }

    /// Takes a place for `layout`, which is not zero-sized, and up to `extra` more bytes after it.
    ///
    /// The fit is checked before the compare-and-swap, so a refusal has nothing to undo.
    #[inline]
    fn take(&self, layout: Layout, extra: usize) -> Result<(Span, Gap), ArenaFullCause> {
        let mut free = self.gap();
        loop {
            let Some(span) = free.place_low(layout) else {
                self.counters.refused.fetch_add(1, Relaxed);
                return Err(ArenaFullCause::NoRoom);
            };
            let last = span.last
                + extra.min(
                    Gap {
                        below: span.last,
                        ..free
                    }
                    .len(),
                );
            // Acquire pairs with `give_back`: bytes change hands only after their holder is done.
            match self
                .counters
                .below
                .compare_exchange_weak(free.below, last, Acquire, Relaxed)
            {
                Ok(_) => {
                    return Ok((
                        span,
                        Gap {
                            below: span.last,
                            above: last + 1,
                        },
                    ));
                }
                Err(below) => free.below = below,
            }
        }
    }

    /// Frees what a lease did not use, if nothing has been taken after it, and says whether it did.
    fn give_back(&self, unused: Gap) -> bool {
        let freed = unused.len() > 0
            && self
                .counters
                .below
                .compare_exchange(unused.above - 1, unused.below, Release, Relaxed)
                .is_ok();
        if freed {
            let used = Gap {
                above: unused.above,
                ..self.buffer.whole()
            };
            self.counters.peak_bytes.fetch_max(used.len(), Relaxed);
        }
        freed
    }

    #[inline(always)]
    fn pointer(&self, span: Span) -> NonNull<u8> {
        let first = self.buffer.at(span.first);
        poison::allow_concurrently(first, span.last - span.first + 1);
        // SAFETY: the span is in the buffer, so its address is not zero.
        unsafe { NonNull::new_unchecked(first) }
    }
}

impl Counters {
    fn new(buffer: &Buffer) -> CachePadded<Self> {
        CachePadded::new(Self {
            below: AtomicUsize::new(buffer.whole().below),
            peak_bytes: AtomicUsize::new(0),
            allocations: AtomicUsize::new(0),
            refused: AtomicUsize::new(0),
        })
    }
}

impl SharedArena {
    typed::allocation_methods!('_);
}

// SAFETY: the compare-and-swap gives each byte to one caller, and only a reset or drop, which ends
// the borrow `'a`, takes back a byte that was handed out.
unsafe impl<'a> Source<'a> for &'a SharedArena {
    /// There is no cheap path: every direct allocation is an atomic operation.
    #[inline(always)]
    fn bump<const SMALL: bool>(self, _: Layout) -> Option<NonNull<u8>> {
        None
    }

    #[inline]
    fn refill(self, layout: Layout) -> Result<NonNull<u8>, ArenaFullCause> {
        let bytes = if layout.size() == 0 {
            layout.dangling_ptr()
        } else {
            self.pointer(self.take(layout, 0)?.0)
        };
        self.counters.allocations.fetch_add(1, Relaxed);
        Ok(bytes)
    }

    fn room(self) -> (usize, usize) {
        (self.gap().len(), self.buffer.capacity())
    }
}

/// Nothing is freed before the reset, so give a collection its capacity up front.
// SAFETY: as for `Source`; copies of the reference are the same arena.
unsafe impl Allocator for &SharedArena {
    #[inline]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        typed::block(*self, layout)
    }

    #[inline]
    unsafe fn deallocate(&self, _: NonNull<u8>, _: Layout) {}

    /// The provided method would copy, so shrinking would use more room, and fail in a full arena.
    #[inline]
    unsafe fn shrink(
        &self,
        first: NonNull<u8>,
        _: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        if first.addr().get().is_multiple_of(new.align()) {
            return Ok(NonNull::slice_from_raw_parts(first, new.size()));
        }
        let block = self.allocate(new)?;
        // SAFETY: the old block holds at least `new.size()` bytes, and a new one overlaps nothing.
        unsafe { block.cast().copy_from_nonoverlapping(first, new.size()) };
        Ok(block)
    }
}

impl fmt::Debug for SharedArena {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedArena").field(&self.stats()).finish()
    }
}
