//! Getting more room for a vector.
//!
//! These functions take the vector's parts by value, so that a loop around `push` can keep them in
//! registers. Each returns its new pointer and capacity, and a failure changes nothing.

use core::alloc::Layout;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;

use allocator_api2::vec::Vec;

use crate::typed::{self, OnFailure};
use crate::{Arena, ArenaFullCause};

/// Makes room for `wanted` more items or, since that may not fit in a fixed arena, for just `more`.
///
/// # Safety
///
/// The parts are those of a vector in `arena`, and are not used again if this succeeds. The vector
/// has no room for `more`, which is at most `wanted`.
#[inline(always)]
#[track_caller]
pub(super) unsafe fn grow<F: OnFailure, T>(
    arena: &Arena,
    (first, len, capacity): (*mut T, usize, usize),
    more: usize,
    wanted: usize,
) -> Result<(*mut T, usize), F::Error> {
    // Items of no size never get a layout: their capacity is `usize::MAX`, so the sum overflows.
    if let Some(new_capacity) = len.checked_add(wanted)
        && let Ok(layout) = Layout::array::<T>(new_capacity)
    {
        let room = if capacity == 0 {
            arena.cursor.bump::<false>(layout)
        } else {
            // SAFETY: the arena handed out the vector's room, which is not null, holds its items
            // and is smaller than the layout.
            unsafe {
                let first = NonNull::new_unchecked(first.cast());
                let size = capacity * size_of::<T>();
                match arena.cursor.grow_in_place(first, size, layout.size()) {
                    None => move_to_the_gap(arena, first, len * size_of::<T>(), layout),
                    grown => grown,
                }
            }
        };
        if let Some(room) = room {
            return Ok((room.cast().as_ptr(), new_capacity));
        }
    }
    // SAFETY: the caller's promise.
    unsafe { grow_slowly::<F, T>(arena, first, len, capacity, more, wanted) }
}

/// Copies `size` bytes to a new block, if the gap has room for it.
///
/// # Safety
///
/// `from` is valid for reading `size` bytes, which is at most the layout's size.
#[inline(never)]
unsafe fn move_to_the_gap(
    arena: &Arena,
    from: NonNull<u8>,
    size: usize,
    layout: Layout,
) -> Option<NonNull<u8>> {
    let room = arena.cursor.bump::<false>(layout)?;
    // SAFETY: the caller's promise, and a new block overlaps nothing.
    unsafe { room.copy_from_nonoverlapping(from, size) };
    Some(room)
}

/// [`grow`] through the arena's `Allocator`, which also uses holes and spill.
///
/// # Safety
///
/// The parts are those of a vector in `arena`, and are not used again if this succeeds.
#[cold]
#[inline(never)]
#[track_caller]
unsafe fn grow_slowly<F: OnFailure, T>(
    arena: &Arena,
    first: *mut T,
    len: usize,
    capacity: usize,
    more: usize,
    wanted: usize,
) -> Result<(*mut T, usize), F::Error> {
    // SAFETY: the caller's promise. The caller's vector still owns the items, so this one never
    // drops.
    let mut vec = ManuallyDrop::new(unsafe { Vec::from_raw_parts_in(first, len, capacity, arena) });
    if vec.try_reserve_exact(wanted).is_ok() || vec.try_reserve_exact(more).is_ok() {
        return Ok((vec.as_mut_ptr(), vec.capacity()));
    }
    let len = len.checked_add(more);
    let cause = match len.map(Layout::array::<T>) {
        Some(Ok(_)) if arena.cursor.store().config.spills => ArenaFullCause::HeapRefused,
        Some(Ok(_)) => ArenaFullCause::NoRoom,
        _ => ArenaFullCause::ImpossibleLayout,
    };
    let size = len.map_or(usize::MAX, |len| len.saturating_mul(size_of::<T>()));
    Err(typed::fail::<F>(arena, cause, size, align_of::<T>()))
}
