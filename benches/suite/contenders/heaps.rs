//! General-purpose heaps. Each is called directly, which is a little cheaper than through
//! `#[global_allocator]` and lets one program hold them all.

#![expect(
    unsafe_code,
    reason = "calls `GlobalAlloc`, and implements `Allocator`"
)]

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::NonNull;

use allocator_api2::alloc::{AllocError, Allocator};

use super::Contender;

pub type HeapBox<T, G> = allocator_api2::boxed::Box<T, Heap<G>>;
pub type HeapVec<T, G> = allocator_api2::vec::Vec<T, Heap<G>>;

#[derive(Clone, Copy, Default)]
pub struct Heap<G>(G);

#[inline(always)]
fn block(first: *mut u8, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
    let first = NonNull::new(first).ok_or(AllocError)?;
    Ok(NonNull::slice_from_raw_parts(first, layout.size()))
}

// SAFETY: every block comes from `G` and goes back to it. The two that are used, the system's heap
// and mimalloc, are process-wide, so any value of `G` can free another's block.
unsafe impl<G: GlobalAlloc> Allocator for Heap<G> {
    #[inline(always)]
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        if layout.size() == 0 {
            return block(layout.dangling_ptr().as_ptr(), layout);
        }
        // SAFETY: the size is not zero.
        block(unsafe { self.0.alloc(layout) }, layout)
    }

    #[inline(always)]
    unsafe fn deallocate(&self, first: NonNull<u8>, layout: Layout) {
        if layout.size() != 0 {
            // SAFETY: the caller got the block from `allocate` or `grow`, with this layout.
            unsafe { self.0.dealloc(first.as_ptr(), layout) };
        }
    }

    #[inline(always)]
    unsafe fn grow(
        &self,
        first: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<[u8]>, AllocError> {
        if old.size() == 0 || old.align() != new.align() {
            return Err(AllocError);
        }
        // SAFETY: `G` allocated the block with `old`, and `new` is a layout with its alignment.
        block(
            unsafe { self.0.realloc(first.as_ptr(), old, new.size()) },
            new,
        )
    }
}

/// Two words, as a `Box<dyn Trait>` is.
pub struct Bytes<G: GlobalAlloc>(NonNull<u8>, &'static Layout, Heap<G>);

impl<G: GlobalAlloc> Drop for Bytes<G> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `Contender::bytes` allocated the block with this layout.
        unsafe { self.2.deallocate(self.0, *self.1) };
    }
}

impl<G: GlobalAlloc + Default> Contender for Heap<G> {
    type Held<T: ?Sized> = HeapBox<T, G>;
    type HeldBytes = Bytes<G>;

    fn prepared() -> Self {
        Self::default()
    }

    #[inline(always)]
    fn value<T: Copy>(&self, value: T) -> HeapBox<T, G> {
        HeapBox::new_in(value, Self::default())
    }

    #[inline(always)]
    fn slice<T: Copy>(&self, items: &[T]) -> HeapBox<[T], G> {
        let mut copy = HeapBox::new_uninit_slice_in(items.len(), Self::default());
        copy.write_copy_of_slice(items);
        // SAFETY: the line above initialised every item.
        unsafe { copy.assume_init() }
    }

    #[inline(always)]
    fn bytes(&self, layout: &'static Layout) -> Bytes<G> {
        let block = self.allocate(*layout).expect("the heap has room");
        Bytes(block.cast(), layout, Self::default())
    }

    fn reset(&mut self) {}
}
