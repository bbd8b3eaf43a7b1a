//! The bytes behind an arena: taken from the heap, reserved from the operating system, or lent for
//! good by the caller.

#![expect(unsafe_code, reason = "owns a raw allocation")]

mod reserve;

use alloc::alloc::{alloc, dealloc};
use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::ptr::NonNull;

use crossbeam_utils::CachePadded;

use crate::gap::Gap;
use crate::{ArenaFull, ArenaFullCause, poison};

/// Buffers and spill start and end on a cache line, so they share none with another thread's data.
pub(crate) const CACHE_LINE: usize = align_of::<CachePadded<u128>>();

/// The smallest page size of the supported platforms.
const PAGE: usize = 4096;

/// Takes memory from the heap, with an error where a `Box` would abort.
pub(crate) fn allocate(layout: Layout) -> Result<NonNull<u8>, ArenaFull> {
    assert_ne!(layout.size(), 0);
    // SAFETY: the size is not zero.
    NonNull::new(unsafe { alloc(layout) })
        .ok_or_else(|| ArenaFull::new(ArenaFullCause::HeapRefused, layout.size(), layout.align()))
}

#[derive(Debug)]
pub(crate) struct Buffer {
    start: NonNull<u8>,
    /// All of the usable addresses.
    whole: Gap,
    origin: Origin,
    /// How many bytes at each end have been pre-faulted; `usize::MAX` once all have.
    prefaulted_depth: usize,
}

/// Where a buffer's bytes came from, and so how to free them.
#[derive(Debug)]
enum Origin {
    Heap(Layout),
    Reserved(Layout),
    Lent,
}

// SAFETY: a buffer is the sole owner of plain bytes, and `&Buffer` only gives out addresses.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// A buffer from the heap.
    pub(crate) fn new(capacity: usize) -> Result<Self, ArenaFull> {
        Self::owned(capacity, alloc, Origin::Heap)
    }

    /// A buffer whose pages cost no memory until they are written to, where the platform allows.
    pub(crate) fn reserved(capacity: usize) -> Result<Self, ArenaFull> {
        Self::owned(capacity, reserve::alloc, Origin::Reserved)
    }

    /// `alloc` is the allocation function that goes with `origin`.
    fn owned(
        capacity: usize,
        alloc: unsafe fn(Layout) -> *mut u8,
        origin: fn(Layout) -> Origin,
    ) -> Result<Self, ArenaFull> {
        if capacity == 0 {
            return Ok(Self::lent(&mut []));
        }
        let error = |cause| ArenaFull::new(cause, capacity, CACHE_LINE);
        let layout = Layout::from_size_align(capacity, CACHE_LINE)
            .map_err(|_| error(ArenaFullCause::ImpossibleLayout))?
            .pad_to_align();
        // SAFETY: the size is not zero, and a cache line is smaller than a page.
        let start = NonNull::new(unsafe { alloc(layout) })
            .ok_or_else(|| error(ArenaFullCause::HeapRefused))?;
        Ok(Self::over(start, capacity, origin(layout)))
    }

    pub(crate) fn lent(bytes: &'static mut [MaybeUninit<u8>]) -> Self {
        let len = bytes.len();
        Self::over(NonNull::from(bytes).cast(), len, Origin::Lent)
    }

    fn over(start: NonNull<u8>, len: usize, origin: Origin) -> Self {
        let whole = Gap::over(start.addr().get(), len);
        poison::forbid(start.as_ptr(), whole.len());
        Self {
            start,
            whole,
            origin,
            prefaulted_depth: 0,
        }
    }

    /// Writes to every page, so that no frame pays for the page faults.
    pub(crate) fn prefaulted(mut self) -> Self {
        // SAFETY: the range is the buffer, which is held by value and so not in use.
        unsafe { self.touch(0..self.capacity()) };
        self.prefaulted_depth = usize::MAX;
        self
    }

    /// Pre-faults enough for a frame that uses a quarter more than `peak_bytes`.
    ///
    /// It does so at both ends. A task's allocations come from the high end when its thread runs it
    /// inside another task's scope, and that can change from one frame to the next.
    ///
    /// # Safety
    ///
    /// None of the buffer's bytes is in use.
    #[inline]
    pub(crate) unsafe fn prefault_for(&mut self, peak_bytes: usize) {
        if peak_bytes.saturating_add(peak_bytes / 4) > self.prefaulted_depth {
            // Going further than needed spares the next resets when the peak creeps up.
            // SAFETY: the caller's promise.
            unsafe { self.prefault_ends(peak_bytes.saturating_add(peak_bytes / 2)) };
        }
    }

    /// # Safety
    ///
    /// None of the buffer's bytes is in use, and `depth` is more than `prefaulted_depth`.
    #[cold]
    #[inline(never)]
    unsafe fn prefault_ends(&mut self, depth: usize) {
        let (len, done) = (self.capacity(), self.prefaulted_depth);
        // SAFETY: `done` is under half of `len`, or else it would be `usize::MAX` and no `depth`
        // could exceed it. So each range is in the buffer, and the caller promises the rest.
        unsafe {
            if depth < len / 2 {
                self.touch(done..depth);
                self.touch(len - depth..len - done);
                self.prefaulted_depth = depth;
            } else {
                self.touch(done..len - done);
                self.prefaulted_depth = usize::MAX;
            }
        }
    }

    /// Writes to each page that has a byte at one of these offsets.
    ///
    /// # Safety
    ///
    /// The bytes are in the buffer, and are not in use.
    unsafe fn touch(&self, offsets: Range<usize>) {
        let first = self.start.as_ptr().wrapping_add(offsets.start);
        let len = offsets.len();
        poison::allow(first, len);
        // The range need not start on a page boundary, so its last byte may be on a further page.
        for offset in (0..len).step_by(PAGE).chain(len.checked_sub(1)) {
            // Writing the pattern leaves a debug build's fill of released bytes intact.
            // SAFETY: the caller's promise.
            unsafe { first.add(offset).write_volatile(poison::PATTERN) };
        }
        poison::forbid(first, len);
    }

    #[inline]
    pub(crate) fn whole(&self) -> Gap {
        self.whole
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.whole.len()
    }

    /// A pointer to `address` that may access the whole buffer.
    #[inline(always)]
    pub(crate) fn at(&self, address: usize) -> *mut u8 {
        self.start.as_ptr().with_addr(address)
    }

    /// Releases the bytes that are free in `after` and were not in `before`.
    ///
    /// # Safety
    ///
    /// `before` lies within `after`, and that within this buffer. Nothing refers to the bytes.
    #[inline(always)]
    pub(crate) unsafe fn release(&self, before: Gap, after: Gap) {
        // SAFETY: both ranges are in `after` and not in `before`.
        unsafe {
            poison::release(self.at(after.below + 1), before.below - after.below);
            poison::release(self.at(before.above), after.above - before.above);
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        poison::allow(self.start.as_ptr(), self.capacity());
        match self.origin {
            // SAFETY: `new` allocated `start` with this layout.
            Origin::Heap(layout) => unsafe { dealloc(self.start.as_ptr(), layout) },
            // SAFETY: `reserved` reserved `start` with this layout.
            Origin::Reserved(layout) => unsafe { reserve::dealloc(self.start.as_ptr(), layout) },
            Origin::Lent => {}
        }
    }
}
