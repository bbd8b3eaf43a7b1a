//! Inserting, removing and resizing, on top of the vector's few unsafe operations.

use core::iter;
use core::ops::RangeBounds;

use super::ArenaVec;

impl<T> ArenaVec<'_, T> {
    /// Removes the last item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    /// Removes the last item if `wanted` is true for it.
    pub fn pop_if(&mut self, wanted: impl FnOnce(&mut T) -> bool) -> Option<T> {
        wanted(self.last_mut()?).then(|| self.pop())?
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
        // Read the bounds once, since a `RangeBounds` could return others after they are checked.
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

    /// Drops each item for which `same` is true, given it and then the last item that was kept.
    pub fn dedup_by(&mut self, same: impl FnMut(&mut T, &mut T) -> bool) {
        self.0.dedup_by(same);
    }

    /// Truncates to `len` items, or fills up to that many with what `item` returns.
    #[track_caller]
    pub fn resize_with(&mut self, len: usize, item: impl FnMut() -> T) {
        self.truncate(len);
        self.extend(iter::repeat_with(item).take(len - self.len()));
    }

    /// Adds clones of the items in `range` at the end.
    ///
    /// # Panics
    ///
    /// If the range is not within the vector.
    #[track_caller]
    pub fn extend_from_within(&mut self, range: impl RangeBounds<usize>)
    where
        T: Clone,
    {
        let range = (range.start_bound().cloned(), range.end_bound().cloned());
        self.reserve(self[range].len());
        self.0.extend_from_within(range);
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
}
