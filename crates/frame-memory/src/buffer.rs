//! The bytes behind an arena: taken from the heap once, or lent for good by the caller.

#![expect(unsafe_code, reason = "owns a raw heap allocation")]

use alloc::alloc::{alloc, dealloc};
use core::alloc::Layout;
use core::mem::MaybeUninit;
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
    /// `None` if the bytes are not ours to free.
    heap: Option<Layout>,
}

// SAFETY: a buffer is the sole owner of plain bytes, and `&Buffer` only gives out addresses.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub(crate) fn new(capacity: usize) -> Result<Self, ArenaFull> {
        if capacity == 0 {
            return Ok(Self::lent(&mut []));
        }
        let error = |cause| ArenaFull::new(cause, capacity, CACHE_LINE);
        let layout = Layout::from_size_align(capacity, CACHE_LINE)
            .map_err(|_| error(ArenaFullCause::ImpossibleLayout))?
            .pad_to_align();
        let start = allocate(layout).map_err(|refusal| error(refusal.cause))?;
        Ok(Self::over(start, capacity, Some(layout)))
    }

    pub(crate) fn lent(bytes: &'static mut [MaybeUninit<u8>]) -> Self {
        let len = bytes.len();
        Self::over(NonNull::from(bytes).cast(), len, None)
    }

    fn over(start: NonNull<u8>, len: usize, heap: Option<Layout>) -> Self {
        let whole = Gap::over(start.addr().get(), len);
        poison::forbid(start.as_ptr(), whole.len());
        Self { start, whole, heap }
    }

    /// Writes to every page, so that no frame pays for the page faults.
    pub(crate) fn prefaulted(self) -> Self {
        let len = self.capacity();
        poison::allow(self.start.as_ptr(), len);
        // The buffer need not start on a page boundary, so its last byte may be on a further page.
        for offset in (0..len).step_by(PAGE).chain(len.checked_sub(1)) {
            // SAFETY: the offset is in the buffer, which is held by value and so not in use.
            unsafe { self.start.add(offset).write_volatile(0) };
        }
        poison::forbid(self.start.as_ptr(), len);
        self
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
        if let Some(layout) = self.heap {
            // SAFETY: `new` allocated `start` with this layout.
            unsafe { dealloc(self.start.as_ptr(), layout) };
        }
    }
}
