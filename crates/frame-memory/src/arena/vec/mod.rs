//! A vector in an arena.
//!
//! This wraps allocator-api2's vector, and is not an alias for it, for two reasons. First, that
//! vector aborts when it cannot grow. Second, safe code can misuse it: it reads a range's bounds
//! again after checking them, and its iterator miscounts and misaligns zero-sized items.

#![expect(
    unsafe_code,
    reason = "fills reserved room, and rebuilds a vector from its parts"
)]

mod edit;
mod grow;
mod into_iter;
mod traits;

use core::hint::cold_path;
use core::mem::MaybeUninit;
use core::ptr;

use allocator_api2::vec::Vec;

pub use into_iter::ArenaVecIntoIter;

use super::Arena;
use crate::ArenaFull;
use crate::typed::{self, OnFailure, Panic, Return};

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

impl<T> ArenaVec<'_, MaybeUninit<T>> {
    /// Counts all of its room as items.
    #[inline]
    pub(super) fn extend_to_capacity(&mut self) {
        // SAFETY: a `MaybeUninit` needs no initialising.
        unsafe { self.0.set_len(self.0.capacity()) };
    }
}

impl<'a, T> ArenaVec<'a, T> {
    /// The arena or scope that it is in.
    #[inline]
    pub(super) fn arena(&self) -> &'a Arena {
        self.0.allocator()
    }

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

    /// Tries to make room for `wanted` more items, and at least a few. Failing that, for `more`.
    #[inline(always)]
    #[track_caller]
    fn grow<F: OnFailure>(&mut self, more: usize, wanted: usize) -> Result<(), F::Error> {
        cold_path();
        let least = if size_of::<T>() <= 1024 { 4 } else { 1 };
        let (arena, len) = (self.arena(), self.0.len());
        let parts = (self.0.as_mut_ptr(), len, self.0.capacity());
        // SAFETY: these are this vector's parts, and both callers have found that it has no room for
        // `more`. If the call succeeds, the old vector is overwritten without being dropped, by one
        // with the parts that it returned.
        unsafe {
            let (first, capacity) = grow::grow::<F, T>(arena, parts, more, wanted.max(least))?;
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

    /// Moves the items from `index` on into a new vector, in the same arena or scope.
    ///
    /// # Panics
    ///
    /// If `index` is more than the length.
    #[must_use]
    #[track_caller]
    pub fn split_off(&mut self, index: usize) -> Self {
        let len = self.len();
        assert!(index <= len, "cannot split at {index} among {len} items");
        let mut tail = self.arena().vec_with_capacity(len - index);
        // SAFETY: there is room, and `self` forgets the items at once.
        unsafe {
            tail.move_in(&self[index..]);
            self.0.set_len(index);
        }
        tail
    }

    /// Turns it into a slice that lasts as long as the arena's other allocations. The items are
    /// then never dropped.
    #[doc(alias = "into_bump_slice")]
    #[inline]
    #[must_use]
    pub fn leak(self) -> &'a mut [T] {
        self.0.leak()
    }
}
