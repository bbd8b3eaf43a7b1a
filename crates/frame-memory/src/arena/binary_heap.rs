//! A priority queue in an arena.

use core::{fmt, slice};

use super::{Arena, ArenaVec, ArenaVecIntoIter};
use crate::ArenaFull;

/// A priority queue in an arena, made by [`Arena::binary_heap`]. It drops its items.
///
/// It gives its greatest item first, so wrap costs in [`Reverse`](core::cmp::Reverse) to get the
/// least. Its methods do what the standard `BinaryHeap`'s do, and it grows and fails to grow as an
/// [`ArenaVec`] does. A panic in your code, such as a comparison, can leave the items out of
/// order.
#[derive(Clone)]
pub struct ArenaBinaryHeap<'a, T> {
    /// No item is greater than its parent, which for index `i` is at `(i - 1) / 2`.
    items: ArenaVec<'a, T>,
}

impl Arena {
    /// An empty priority queue, as for A* or Dijkstra's search.
    ///
    /// ```
    /// use std::cmp::Reverse;
    ///
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// let mut open = arena.binary_heap();
    /// open.extend([(7, "marsh"), (2, "road"), (4, "field")].map(Reverse));
    /// assert_eq!(open.pop(), Some(Reverse((2, "road"))));
    /// ```
    #[doc(alias = "priority_queue")]
    #[inline]
    #[must_use]
    pub fn binary_heap<T: Ord>(&self) -> ArenaBinaryHeap<'_, T> {
        ArenaBinaryHeap { items: self.vec() }
    }

    /// An empty priority queue with room for `capacity` items.
    ///
    /// # Panics
    ///
    /// If the arena cannot provide the room.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn binary_heap_with_capacity<T: Ord>(&self, capacity: usize) -> ArenaBinaryHeap<'_, T> {
        ArenaBinaryHeap {
            items: self.vec_with_capacity(capacity),
        }
    }
}

impl<'a, T: Ord> ArenaBinaryHeap<'a, T> {
    /// Adds an item.
    #[inline]
    #[track_caller]
    pub fn push(&mut self, item: T) {
        let index = self.items.len();
        self.items.push(item);
        sift_up(&mut self.items, 0, index);
    }

    /// Removes the greatest item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let greatest = (!self.is_empty()).then(|| self.items.swap_remove(0))?;
        sift_down(&mut self.items, 0);
        Some(greatest)
    }

    /// Drops the items for which `keep` is false.
    pub fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.items.retain(keep);
        heapify(&mut self.items);
    }

    /// The items in ascending order, in the same memory.
    #[must_use]
    pub fn into_sorted_vec(mut self) -> ArenaVec<'a, T> {
        self.items.sort_unstable();
        self.items
    }
}

impl<'a, T> ArenaBinaryHeap<'a, T> {
    /// The greatest item.
    #[inline]
    #[must_use]
    pub fn peek(&self) -> Option<&T> {
        self.items.first()
    }

    /// How many items it holds.
    #[inline]
    #[must_use]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether it holds no item.
    #[inline]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// How many items it can hold without growing.
    #[inline]
    #[must_use]
    pub fn capacity(&self) -> usize {
        self.items.capacity()
    }

    /// Makes room for `more` items.
    ///
    /// # Panics
    ///
    /// If the arena cannot provide the room.
    #[inline]
    #[track_caller]
    pub fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
    }

    /// Makes room for `more` items.
    ///
    /// # Errors
    ///
    /// If the arena cannot provide the room. The heap is unchanged.
    #[inline]
    pub fn try_reserve(&mut self, more: usize) -> Result<(), ArenaFull> {
        self.items.try_reserve(more)
    }

    /// Drops every item, and keeps the room.
    #[inline]
    pub fn clear(&mut self) {
        self.items.clear();
    }

    /// The items, in no particular order.
    #[inline]
    pub fn iter(&self) -> slice::Iter<'_, T> {
        self.items.iter()
    }

    /// The items in no particular order, in the same memory.
    #[inline]
    #[must_use]
    pub fn into_vec(self) -> ArenaVec<'a, T> {
        self.items
    }
}

/// Moves the item at `index` up to its place, but no higher than `top`.
#[inline]
fn sift_up<T: Ord>(items: &mut [T], top: usize, mut index: usize) {
    while index > top {
        let parent = (index - 1) / 2;
        if items[index] <= items[parent] {
            break;
        }
        items.swap(index, parent);
        index = parent;
    }
}

/// Moves the item at `top` down to its place. That is usually near the bottom, so the item goes
/// all the way down and then back up, which takes one comparison for each level and not two.
#[inline]
fn sift_down<T: Ord>(items: &mut [T], top: usize) {
    let mut index = top;
    while index < items.len() / 2 {
        let mut child = 2 * index + 1;
        if let Some(sibling) = items.get(child + 1) {
            child += usize::from(items[child] <= *sibling);
        }
        items.swap(index, child);
        index = child;
    }
    sift_up(items, top, index);
}

fn heapify<T: Ord>(items: &mut [T]) {
    for top in (0..items.len() / 2).rev() {
        sift_down(items, top);
    }
}

/// Reorders the vector's items where they are, in linear time.
impl<'a, T: Ord> From<ArenaVec<'a, T>> for ArenaBinaryHeap<'a, T> {
    fn from(mut items: ArenaVec<'a, T>) -> Self {
        heapify(&mut items);
        Self { items }
    }
}

impl<T: Ord> Extend<T> for ArenaBinaryHeap<'_, T> {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        let items = items.into_iter();
        self.reserve(items.size_hint().0);
        items.for_each(|item| self.push(item));
    }
}

impl<T: fmt::Debug> fmt::Debug for ArenaBinaryHeap<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.fmt(f)
    }
}

/// Yields the items in no particular order.
impl<'a, T> IntoIterator for ArenaBinaryHeap<'a, T> {
    type Item = T;
    type IntoIter = ArenaVecIntoIter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter()
    }
}

impl<'h, T> IntoIterator for &'h ArenaBinaryHeap<'_, T> {
    type Item = &'h T;
    type IntoIter = slice::Iter<'h, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
