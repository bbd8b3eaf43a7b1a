//! Memory for the tracker itself. It comes straight from the system, so the counter does not see
//! it, and running out of it is never a panic.
#![expect(unsafe_code, reason = "`Allocator` is an unsafe trait")]

use std::{
    alloc::{Layout, System},
    ptr::NonNull,
};

use allocator_api2::alloc::{AllocError, Allocator};

use super::own_bytes;

/// The system's allocator, with its bytes added to the uncounted ones.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Direct;

// SAFETY: each call goes to `System` unchanged, and its result comes back unchanged.
unsafe impl Allocator for Direct {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        Allocator::allocate(&System, layout).inspect(|_| own_bytes::add(layout.size()))
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, layout: Layout) {
        own_bytes::subtract(layout.size());
        // SAFETY: the block came from `allocate`, and so from `System`.
        unsafe { Allocator::deallocate(&System, block, layout) }
    }
}

pub(crate) type List<T> = allocator_api2::vec::Vec<T, Direct>;

pub(crate) const fn empty<T>() -> List<T> {
    List::new_in(Direct)
}

/// `len` default values, if there is memory for them.
pub(crate) fn of_defaults<T: Default>(len: usize) -> Option<List<T>> {
    let mut list = empty();
    list.try_reserve_exact(len).ok()?;
    list.resize_with(len, T::default);
    Some(list)
}

#[cfg(feature = "call-sites")]
pub(crate) fn try_push<T>(list: &mut List<T>, value: T) -> Option<()> {
    list.try_reserve(1).ok().map(|()| list.push(value))
}
