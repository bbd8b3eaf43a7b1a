//! A vector in an arena.
//!
//! This wraps allocator-api2's vector, and is not an alias for it, for two reasons. That one aborts
//! when it cannot grow. And safe code can misuse it: it reads a range's bounds again after checking
//! them, and its iterator miscounts and misaligns zero-sized items.

#![expect(
    unsafe_code,
    reason = "fills reserved room, and rebuilds a vector from its parts"
)]

mod into_iter;

use core::alloc::Layout;
use core::hint::cold_path;
use core::mem::ManuallyDrop;
use core::ops::{Deref, DerefMut, RangeBounds};
use core::{fmt, iter, ptr, slice};

use allocator_api2::vec::Vec;

pub use into_iter::ArenaVecIntoIter;

use super::Arena;
use crate::typed::{self, OnFailure, Panic, Return};
use crate::{ArenaFull, ArenaFullCause};

/// A vector in an arena, made by [`Arena::vec`]. It drops its items.
///
/// Its methods do what the standard vector's do. Those that add items panic if the arena cannot
/// provide the room, which only a [fixed](Arena::fixed) arena makes likely. Call
/// [`try_reserve`](Self::try_reserve) first to get an error instead.
pub struct ArenaVec<'a, T>(Vec<T, &'a Arena>);

impl Arena {
    /// An empty vector. While it is the newest allocation, it grows without copying.
    ///
    /// ```
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// let mut hits = arena.vec();
    /// hits.extend([7, 3]);
    /// hits.push(5);
    /// assert_eq!(hits, [7, 3, 5]);
    /// ```
    #[inline]
    #[must_use]
    pub fn vec<T>(&self) -> ArenaVec<'_, T> {
        ArenaVec(Vec::new_in(self))
    }

    /// An empty vector with room for `capacity` items.
    ///
    /// # Panics
    ///
    /// If the arena cannot provide the room.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn vec_with_capacity<T>(&self, capacity: usize) -> ArenaVec<'_, T> {
        let Ok(room) = typed::array::<Panic, T>(self, align_of::<T>(), capacity);
        // SAFETY: this arena allocated the room, with the layout of `capacity` items.
        ArenaVec(unsafe { Vec::from_raw_parts_in(room, 0, capacity, self) })
    }
}

impl<'a, T> ArenaVec<'a, T> {
    /// How many items it can hold without growing.
    #[inline]
    #[must_use]
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    /// Makes room for `more` items.
    #[inline]
    #[track_caller]
    pub fn reserve(&mut self, more: usize) {
        let Ok(()) = self.make_room::<Panic>(more);
    }

    /// Makes room for `more` items.
    ///
    /// # Errors
    ///
    /// If the arena cannot provide the room. The vector is unchanged.
    #[inline]
    pub fn try_reserve(&mut self, more: usize) -> Result<(), ArenaFull> {
        self.make_room::<Return>(more)
    }

    #[inline(always)]
    #[track_caller]
    fn make_room<F: OnFailure>(&mut self, more: usize) -> Result<(), F::Error> {
        if self.capacity() - self.len() >= more {
            return Ok(());
        }
        let doubling = self.capacity().saturating_mul(2) - self.len();
        self.grow::<F>(more, doubling.max(more))
    }

    /// Makes room for `wanted` more items, or a few if that is none; failing that, for `more`.
    #[inline(always)]
    #[track_caller]
    fn grow<F: OnFailure>(&mut self, more: usize, wanted: usize) -> Result<(), F::Error> {
        cold_path();
        let least = if size_of::<T>() <= 1024 { 4 } else { 1 };
        if self.0.try_reserve_exact(wanted.max(least)).is_ok() {
            return Ok(());
        }
        // Handing over the parts, and not `self`, lets a loop around `push` keep them in registers.
        let (arena, len, capacity) = (*self.0.allocator(), self.0.len(), self.0.capacity());
        // SAFETY: these are this vector's parts. If the call succeeds, the old vector is
        // overwritten without being dropped, by one with the parts that it returned.
        unsafe {
            let (first, capacity) =
                grow_exactly::<F, T>(arena, self.0.as_mut_ptr(), len, capacity, more)?;
            ptr::write(
                &mut self.0,
                Vec::from_raw_parts_in(first, len, capacity, arena),
            );
        }
        Ok(())
    }

    /// Gives back the room past the last item, if this is the arena's newest allocation.
    #[inline]
    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    /// Adds an item at the end.
    #[inline(always)]
    #[track_caller]
    pub fn push(&mut self, item: T) {
        let len = self.0.len();
        if len == self.capacity() {
            let Ok(()) = self.grow::<Panic>(1, len);
        }
        // SAFETY: there is room for the item, and it is written before it is counted.
        unsafe {
            self.0.as_mut_ptr().add(len).write(item);
            self.0.set_len(len + 1);
        }
    }

    /// Removes the last item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    /// Adds an item at `index`, and moves those after it up.
    ///
    /// # Panics
    ///
    /// If `index` is more than the length.
    #[track_caller]
    pub fn insert(&mut self, index: usize, item: T) {
        let len = self.len();
        assert!(index <= len, "cannot insert at {index} among {len} items");
        self.reserve(1);
        self.0.insert(index, item);
    }

    /// Removes the item at `index`, and moves those after it down.
    ///
    /// # Panics
    ///
    /// If there is no such item.
    pub fn remove(&mut self, index: usize) -> T {
        self.0.remove(index)
    }

    /// Removes the item at `index`, and puts the last in its place.
    ///
    /// # Panics
    ///
    /// If there is no such item.
    #[inline]
    pub fn swap_remove(&mut self, index: usize) -> T {
        self.0.swap_remove(index)
    }

    /// Removes the items in `range`, and yields them.
    ///
    /// # Panics
    ///
    /// If the range is not within the vector.
    pub fn drain(
        &mut self,
        range: impl RangeBounds<usize>,
    ) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator {
        // Asked once, so that the bounds that are used are the ones that were checked.
        let range = (range.start_bound().cloned(), range.end_bound().cloned());
        self.0.drain(range)
    }

    /// Drops the items past the first `len`.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// Drops every item, and keeps the room.
    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Drops the items for which `keep` is false.
    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }

    /// [`retain`](Self::retain), where `keep` may change the items.
    pub fn retain_mut(&mut self, keep: impl FnMut(&mut T) -> bool) {
        self.0.retain_mut(keep);
    }

    /// Keeps only the first of each run of equal items.
    pub fn dedup(&mut self)
    where
        T: PartialEq,
    {
        self.0.dedup();
    }

    /// Keeps only the first of each run of items that have equal keys.
    pub fn dedup_by_key<K: PartialEq>(&mut self, key: impl FnMut(&mut T) -> K) {
        self.0.dedup_by_key(key);
    }

    /// Truncates to `len` items, or fills up to that many with clones of `item`.
    #[track_caller]
    pub fn resize(&mut self, len: usize, item: T)
    where
        T: Clone,
    {
        self.truncate(len);
        self.extend(iter::repeat_n(item, len - self.len()));
    }

    /// Adds clones of `items` at the end.
    #[inline]
    #[track_caller]
    pub fn extend_from_slice(&mut self, items: &[T])
    where
        T: Clone,
    {
        self.reserve(items.len());
        self.0.spare_capacity_mut()[..items.len()].write_clone_of_slice(items);
        // SAFETY: the line above initialised that many more items.
        unsafe { self.0.set_len(self.0.len() + items.len()) };
    }

    /// Moves `items` to the end.
    ///
    /// # Safety
    ///
    /// There is room for them. They are valid, lie outside this vector, and are not used again.
    #[inline]
    pub(crate) unsafe fn move_in(&mut self, items: *const [T]) {
        let len = self.0.len();
        // SAFETY: the caller's promise.
        unsafe {
            let end = self.0.as_mut_ptr().add(len);
            end.copy_from_nonoverlapping(items.cast(), items.len());
            self.0.set_len(len + items.len());
        }
    }

    /// The items, as a slice.
    #[inline]
    #[must_use]
    pub fn as_slice(&self) -> &[T] {
        self
    }

    /// The items, as a mutable slice.
    #[inline]
    #[must_use]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }

    /// Moves all of `other`'s items to the end, and leaves it empty.
    #[track_caller]
    pub fn append(&mut self, other: &mut ArenaVec<'_, T>) {
        self.reserve(other.len());
        // SAFETY: there is room, and `other` forgets the items at once.
        unsafe {
            self.move_in(other.as_slice());
            other.0.set_len(0);
        }
    }

    /// Turns it into a slice that lasts as long as the arena's other allocations. The items are
    /// then never dropped.
    #[inline]
    #[must_use]
    pub fn leak(self) -> &'a mut [T] {
        self.0.leak()
    }
}

/// Makes room for just `more` items, since doubling may not fit in a fixed arena that still has
/// room for those. Returns the vector's new pointer and capacity; a failure changes nothing.
///
/// # Safety
///
/// The parts are those of a vector in `arena`, and are not used again if this succeeds.
#[cold]
#[inline(never)]
#[track_caller]
unsafe fn grow_exactly<F: OnFailure, T>(
    arena: &Arena,
    first: *mut T,
    len: usize,
    capacity: usize,
    more: usize,
) -> Result<(*mut T, usize), F::Error> {
    // SAFETY: the caller's promise. The caller's vector still owns the items, so this one never drops.
    let mut vec = ManuallyDrop::new(unsafe { Vec::from_raw_parts_in(first, len, capacity, arena) });
    if vec.try_reserve_exact(more).is_ok() {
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

impl<T> Deref for ArenaVec<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for ArenaVec<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T> AsRef<[T]> for ArenaVec<'_, T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T> AsMut<[T]> for ArenaVec<'_, T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

/// The clone is in the same arena, or the same scope.
impl<T: Clone> Clone for ArenaVec<'_, T> {
    fn clone(&self) -> Self {
        let mut clone = self.0.allocator().vec_with_capacity(self.len());
        clone.extend_from_slice(self);
        clone
    }
}

impl<T: fmt::Debug> fmt::Debug for ArenaVec<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}

impl<T: PartialEq, Items: AsRef<[T]> + ?Sized> PartialEq<Items> for ArenaVec<'_, T> {
    fn eq(&self, other: &Items) -> bool {
        self.as_slice() == other.as_ref()
    }
}

impl<T: Eq> Eq for ArenaVec<'_, T> {}

impl<T> Extend<T> for ArenaVec<'_, T> {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        let items = items.into_iter();
        self.reserve(items.size_hint().0);
        items.for_each(|item| self.push(item));
    }
}

impl<'i, T: Copy + 'i> Extend<&'i T> for ArenaVec<'_, T> {
    #[inline]
    fn extend<I: IntoIterator<Item = &'i T>>(&mut self, items: I) {
        self.extend(items.into_iter().copied());
    }
}

impl<'v, T> IntoIterator for &'v ArenaVec<'_, T> {
    type Item = &'v T;
    type IntoIter = slice::Iter<'v, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'v, T> IntoIterator for &'v mut ArenaVec<'_, T> {
    type Item = &'v mut T;
    type IntoIter = slice::IterMut<'v, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
