//! Moving the items out of a vector.

use core::iter::FusedIterator;

use allocator_api2::vec::{IntoIter, Vec};

use super::ArenaVec;
use crate::Arena;

impl<'a, T> IntoIterator for ArenaVec<'a, T> {
    type Item = T;
    type IntoIter = ArenaVecIntoIter<'a, T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        ArenaVecIntoIter(match size_of::<T>() {
            0 => Remaining::ZeroSized(self.0),
            _ => Remaining::Sized(self.0.into_iter()),
        })
    }
}

/// Moves the items out of an [`ArenaVec`].
#[derive(Debug)]
pub struct ArenaVecIntoIter<'a, T>(Remaining<'a, T>);

#[derive(Debug)]
enum Remaining<'a, T> {
    Sized(IntoIter<T, &'a Arena>),
    /// Zero-sized items are indistinguishable, so both ends of the iterator use `pop`.
    ZeroSized(Vec<T, &'a Arena>),
}

impl<T> Iterator for ArenaVecIntoIter<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        match &mut self.0 {
            Remaining::Sized(items) => items.next(),
            Remaining::ZeroSized(items) => items.pop(),
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        match &self.0 {
            Remaining::Sized(items) => items.size_hint(),
            Remaining::ZeroSized(items) => items.iter().size_hint(),
        }
    }
}

impl<T> DoubleEndedIterator for ArenaVecIntoIter<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        match &mut self.0 {
            Remaining::Sized(items) => items.next_back(),
            Remaining::ZeroSized(items) => items.pop(),
        }
    }
}

impl<T> ExactSizeIterator for ArenaVecIntoIter<'_, T> {}

impl<T> FusedIterator for ArenaVecIntoIter<'_, T> {}
