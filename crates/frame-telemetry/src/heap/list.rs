//! Memory for the tracker itself. It comes straight from the system, so the counter does not see
//! it, and running out of it is never a panic.

use std::alloc::System;

pub(crate) type List<T> = allocator_api2::vec::Vec<T, System>;

pub(crate) const fn empty<T>() -> List<T> {
    List::new_in(System)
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
