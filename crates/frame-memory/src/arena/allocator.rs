//! `&Arena` as a source of bytes, for this crate's typed methods and for collections.

#![expect(unsafe_code, reason = "implements two unsafe traits")]

use core::alloc::Layout;
use core::ptr::NonNull;

use allocator_api2::alloc::{AllocError, Allocator};

use super::Arena;
use crate::ArenaFullCause;
use crate::typed::{self, Source};

// SAFETY: a cursor hands out bytes once, and takes them back only when its scope ends or the arena
// is reset or dropped. Each of those ends the borrow `'a` first.
unsafe impl<'a> Source<'a> for &'a Arena {
    #[inline(always)]
    fn bump<const SMALL: bool>(self, layout: Layout) -> Option<NonNull<u8>> {
        self.cursor.bump::<SMALL>(layout)
    }

    #[inline(always)]
    fn take_quickly(self, layout: Layout) -> Option<NonNull<u8>> {
        self.cursor.take_quickly(layout)
    }

    #[inline]
    fn refill(self, layout: Layout) -> Result<NonNull<u8>, ArenaFullCause> {
        self.cursor.refill(layout)
    }

    #[cold]
    unsafe fn take_back(self, first: NonNull<u8>, size: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.cursor.shrink_in_place(first, size, 0) };
    }

    fn room(self) -> (usize, usize) {
        (
            self.cursor.active().gap().len(),
            self.cursor.store().buffer.capacity(),
        )
    }
}

/// The newest allocation grows, shrinks and is freed in place. Any other stays until the scope
/// ends or the arena is reset.
// SAFETY: as for `Source`. Copies of the reference are the same cursor, and bytes are taken back
// early only from the caller that gives them up.
unsafe impl Allocator for &Arena {
    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        typed::block(*self, layout)
    }

    #[inline]
    unsafe fn deallocate(&self, first: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller got the block from this cursor, and gives it up.
        unsafe { self.cursor.shrink_in_place(first, layout.size(), 0) };
    }

    // Every `push` inlines its vector's growth code. If this were inlined too, a loop around `push`
    // would shuffle registers for each item, and take 10 instructions instead of 7.
    #[cold]
    #[inline(never)]
    unsafe fn grow(
        &self,
        first: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        if is_aligned(first, new) {
            // SAFETY: the caller got the block from this cursor.
            let grown = unsafe { self.cursor.grow_in_place(first, old.size(), new.size()) };
            if let Some(grown) = grown {
                return Ok(NonNull::slice_from_raw_parts(grown, new.size()));
            }
        }
        // SAFETY: the block holds `old.size()` bytes, which is no more than the new size.
        unsafe { self.relocate(first, old.size(), new) }
    }

    #[inline]
    unsafe fn shrink(
        &self,
        first: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        if !is_aligned(first, new) {
            // SAFETY: the block holds at least `new.size()` bytes.
            return unsafe { self.relocate(first, new.size(), new) };
        }
        // SAFETY: the caller got the block from this cursor, and gives up its tail.
        unsafe { self.cursor.shrink_in_place(first, old.size(), new.size()) };
        Ok(NonNull::slice_from_raw_parts(first, new.size()))
    }
}

#[inline]
fn is_aligned(first: NonNull<u8>, layout: Layout) -> bool {
    first.addr().get() & (layout.align() - 1) == 0
}

impl Arena {
    /// Copies `len` bytes to a new block.
    ///
    /// # Safety
    ///
    /// `from` is valid for reading `len` bytes, and `len` is at most the layout's size.
    #[inline(never)] // So that growing in place saves no registers.
    unsafe fn relocate(
        &self,
        from: NonNull<u8>,
        len: usize,
        layout: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        let block = self.allocate(layout)?;
        // SAFETY: the caller's promise, and a new block overlaps nothing.
        unsafe { block.cast().copy_from_nonoverlapping(from, len) };
        Ok(block)
    }
}
