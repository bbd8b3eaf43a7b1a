//! A double-ended queue in an arena.

#![expect(unsafe_code, reason = "only part of the ring is initialised")]

mod traits;

use core::iter::Chain;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::slice;

pub use traits::ArenaVecDequeIntoIter;

use super::{Arena, ArenaVec};
use crate::ArenaFull;

/// A double-ended queue in an arena, made by [`Arena::vec_deque`]. It drops its items.
///
/// It is a ring, so it needs room only for the items that it holds at one time. Its methods do what
/// the standard `VecDeque`'s do, and it grows and fails to grow as an [`ArenaVec`] does.
pub struct ArenaVecDeque<'a, T> {
    /// The `len` slots from `front` on, wrapping at the end, hold the items. No other slot does.
    ring: ArenaVec<'a, MaybeUninit<T>>,
    /// Less than the ring's length, or 0.
    front: usize,
    len: usize,
}

impl Arena {
    /// An empty double-ended queue, as for a flood fill or a breadth-first search.
    ///
    /// ```
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// let mut frontier = arena.vec_deque();
    /// frontier.extend([(0, 0), (0, 1)]);
    /// frontier.push_back((1, 0));
    /// assert_eq!(frontier.pop_front(), Some((0, 0)));
    /// ```
    #[doc(alias = "queue")]
    #[inline]
    #[must_use]
    pub fn vec_deque<T>(&self) -> ArenaVecDeque<'_, T> {
        ArenaVecDeque::over(self.vec())
    }

    /// An empty double-ended queue with room for `capacity` items.
    ///
    /// # Panics
    ///
    /// If the arena cannot provide the room.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn vec_deque_with_capacity<T>(&self, capacity: usize) -> ArenaVecDeque<'_, T> {
        ArenaVecDeque::over(self.vec_with_capacity(capacity))
    }
}

impl<'a, T> ArenaVecDeque<'a, T> {
    #[inline]
    fn over(mut ring: ArenaVec<'a, MaybeUninit<T>>) -> Self {
        ring.extend_to_capacity();
        Self {
            ring,
            front: 0,
            len: 0,
        }
    }

    /// How many items it holds.
    #[inline]
    #[must_use]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds no item.
    #[inline]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many items it can hold without growing.
    #[inline]
    #[must_use]
    pub fn capacity(&self) -> usize {
        self.ring.len()
    }

    /// Makes room for `more` items.
    ///
    /// # Panics
    ///
    /// If the arena cannot provide the room.
    #[inline]
    #[track_caller]
    pub fn reserve(&mut self, more: usize) {
        if more > self.capacity() - self.len {
            self.grow(more);
        }
    }

    #[cold]
    #[track_caller]
    fn grow(&mut self, more: usize) {
        self.ring.reserve(more - (self.capacity() - self.len));
        self.use_new_room();
    }

    /// Makes room for `more` items.
    ///
    /// # Errors
    ///
    /// If the arena cannot provide the room. The queue is unchanged.
    pub fn try_reserve(&mut self, more: usize) -> Result<(), ArenaFull> {
        let free = self.capacity() - self.len;
        if more > free {
            self.ring.try_reserve(more - free)?;
            self.use_new_room();
        }
        Ok(())
    }

    /// Lengthens the ring to its vector's capacity. The items must not wrap while it does.
    fn use_new_room(&mut self) {
        self.make_contiguous();
        self.ring.extend_to_capacity();
    }

    /// The slot that is `index` past the front. `index` is at most the capacity.
    #[inline]
    fn slot(&self, index: usize) -> usize {
        let before_wrap = self.capacity() - self.front;
        match index.checked_sub(before_wrap) {
            Some(wrapped) => wrapped,
            None => self.front + index,
        }
    }

    /// Adds an item at the back.
    #[inline]
    #[track_caller]
    pub fn push_back(&mut self, item: T) {
        self.reserve(1);
        let slot = self.slot(self.len);
        self.ring[slot].write(item);
        self.len += 1;
    }

    /// Adds an item at the front.
    #[inline]
    #[track_caller]
    pub fn push_front(&mut self, item: T) {
        self.reserve(1);
        let slot = self.slot(self.capacity() - 1);
        self.ring[slot].write(item);
        (self.front, self.len) = (slot, self.len + 1);
    }

    /// Removes the item at the front.
    #[inline]
    pub fn pop_front(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        let slot = self.front;
        self.front = self.slot(1);
        // SAFETY: the slot held the first item, and no longer counts as holding one.
        Some(unsafe { self.ring[slot].assume_init_read() })
    }

    /// Removes the item at the back.
    #[inline]
    pub fn pop_back(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: the slot held the last item, and no longer counts as holding one.
        Some(unsafe { self.ring[self.slot(self.len)].assume_init_read() })
    }

    /// Drops every item, and keeps the room.
    pub fn clear(&mut self) {
        /// Drops the other items if one's destructor panics, as a slice does.
        struct Items<'r, T>(&'r mut [MaybeUninit<T>]);

        impl<T> Drop for Items<'_, T> {
            fn drop(&mut self) {
                // SAFETY: these slots hold items, which the queue has already forgotten.
                unsafe { self.0.assume_init_drop() };
            }
        }

        let (first, wrapped) = self.runs();
        (self.front, self.len) = (0, 0);
        let (low, high) = self.ring.split_at_mut(first.start);
        drop((Items(&mut high[..first.len()]), Items(&mut low[wrapped])));
    }

    /// The slots that hold items: those from the front on, and then those that have wrapped.
    #[inline]
    fn runs(&self) -> (Range<usize>, Range<usize>) {
        let unwrapped = self.len.min(self.capacity() - self.front);
        (self.front..self.front + unwrapped, 0..self.len - unwrapped)
    }

    /// The items from front to back, as two slices. The second is empty unless they wrap.
    #[inline]
    #[must_use]
    pub fn as_slices(&self) -> (&[T], &[T]) {
        let (first, wrapped) = self.runs();
        let (first, wrapped) = (&self.ring[first], &self.ring[wrapped]);
        // SAFETY: both runs hold items.
        unsafe { (first.assume_init_ref(), wrapped.assume_init_ref()) }
    }

    /// [`as_slices`](Self::as_slices), with the items mutable.
    #[inline]
    #[must_use]
    pub fn as_mut_slices(&mut self) -> (&mut [T], &mut [T]) {
        let (first, wrapped) = self.runs();
        let (low, high) = self.ring.split_at_mut(first.start);
        let (first, wrapped) = (&mut high[..first.len()], &mut low[wrapped]);
        // SAFETY: both runs hold items.
        unsafe { (first.assume_init_mut(), wrapped.assume_init_mut()) }
    }

    /// Moves the items so that they do not wrap, and gives them as one slice.
    pub fn make_contiguous(&mut self) -> &mut [T] {
        if self.len > self.capacity() - self.front {
            self.ring.rotate_left(self.front);
            self.front = 0;
        }
        self.as_mut_slices().0
    }

    /// The item that is `index` from the front.
    #[inline]
    #[must_use]
    pub fn get(&self, index: usize) -> Option<&T> {
        let (first, wrapped) = self.as_slices();
        first
            .get(index)
            .or_else(|| wrapped.get(index - first.len()))
    }

    /// The item that is `index` from the front.
    #[inline]
    #[must_use]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        let (first, wrapped) = self.as_mut_slices();
        match index.checked_sub(first.len()) {
            Some(index) => wrapped.get_mut(index),
            None => first.get_mut(index),
        }
    }

    /// The item at the front.
    #[inline]
    #[must_use]
    pub fn front(&self) -> Option<&T> {
        self.get(0)
    }

    /// The item at the back.
    #[inline]
    #[must_use]
    pub fn back(&self) -> Option<&T> {
        self.get(self.len.checked_sub(1)?)
    }

    /// The items, from front to back.
    #[inline]
    pub fn iter(&self) -> Chain<slice::Iter<'_, T>, slice::Iter<'_, T>> {
        let (first, wrapped) = self.as_slices();
        first.iter().chain(wrapped)
    }

    /// The items, mutably, from front to back.
    #[inline]
    pub fn iter_mut(&mut self) -> Chain<slice::IterMut<'_, T>, slice::IterMut<'_, T>> {
        let (first, wrapped) = self.as_mut_slices();
        first.iter_mut().chain(wrapped)
    }
}

impl<T> Drop for ArenaVecDeque<'_, T> {
    fn drop(&mut self) {
        self.clear();
    }
}
