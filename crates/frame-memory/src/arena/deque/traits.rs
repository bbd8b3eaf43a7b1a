//! The standard traits of a queue.

use core::iter::{Chain, FusedIterator};
use core::ops::{Index, IndexMut};
use core::{fmt, slice};

use super::ArenaVecDeque;

/// The clone is in the same arena, or the same scope.
impl<T: Clone> Clone for ArenaVecDeque<'_, T> {
    fn clone(&self) -> Self {
        let mut clone = self.ring.arena().vec_deque_with_capacity(self.len());
        clone.extend(self.iter().cloned());
        clone
    }
}

impl<T: fmt::Debug> fmt::Debug for ArenaVecDeque<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}

impl<T: PartialEq> PartialEq for ArenaVecDeque<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().eq(other)
    }
}

impl<T: Eq> Eq for ArenaVecDeque<'_, T> {}

/// Panics if there is no item that far from the front.
impl<T> Index<usize> for ArenaVecDeque<'_, T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        match self.get(index) {
            Some(item) => item,
            None => not_found(index, self.len()),
        }
    }
}

impl<T> IndexMut<usize> for ArenaVecDeque<'_, T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let len = self.len();
        match self.get_mut(index) {
            Some(item) => item,
            None => not_found(index, len),
        }
    }
}

#[cold]
#[track_caller]
fn not_found(index: usize, len: usize) -> ! {
    panic!("there is no item {index} in a queue of {len}")
}

/// Adds the items at the back.
impl<T> Extend<T> for ArenaVecDeque<'_, T> {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        let items = items.into_iter();
        self.reserve(items.size_hint().0);
        items.for_each(|item| self.push_back(item));
    }
}

impl<'q, T> IntoIterator for &'q ArenaVecDeque<'_, T> {
    type Item = &'q T;
    type IntoIter = Chain<slice::Iter<'q, T>, slice::Iter<'q, T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'q, T> IntoIterator for &'q mut ArenaVecDeque<'_, T> {
    type Item = &'q mut T;
    type IntoIter = Chain<slice::IterMut<'q, T>, slice::IterMut<'q, T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<'a, T> IntoIterator for ArenaVecDeque<'a, T> {
    type Item = T;
    type IntoIter = ArenaVecDequeIntoIter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        ArenaVecDequeIntoIter(self)
    }
}

/// Moves the items out of an [`ArenaVecDeque`], from front to back.
#[derive(Debug)]
pub struct ArenaVecDequeIntoIter<'a, T>(ArenaVecDeque<'a, T>);

impl<T> Iterator for ArenaVecDequeIntoIter<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.pop_front()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl<T> DoubleEndedIterator for ArenaVecDequeIntoIter<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        self.0.pop_back()
    }
}

impl<T> ExactSizeIterator for ArenaVecDequeIntoIter<'_, T> {}

impl<T> FusedIterator for ArenaVecDequeIntoIter<'_, T> {}
