//! A pool's values with their handles.

use alloc::vec;
use core::iter::{Enumerate, FusedIterator};
use core::{fmt, slice};

use super::slots::Slots;
use super::{Pool, PoolHandle};

impl<T, C> Pool<T, C> {
    /// Every value with its handle, in the order of [`values`](Self::values).
    #[inline]
    pub fn iter(&self) -> PoolIter<'_, T> {
        PoolIter {
            values: self.values.iter().enumerate(),
            slots: &self.slots,
        }
    }

    /// [`iter`](Self::iter), with each value mutable.
    #[inline]
    pub fn iter_mut(&mut self) -> PoolIterMut<'_, T> {
        PoolIterMut {
            values: self.values.iter_mut().enumerate(),
            slots: &self.slots,
        }
    }

    /// Every handle, in the order of [`values`](Self::values).
    #[doc(alias = "keys")]
    #[inline]
    pub fn handles(&self) -> impl ExactSizeIterator<Item = PoolHandle<T>> {
        self.iter().map(|(handle, _)| handle)
    }

    /// Removes every value, and yields each with the handle that it had, from the last of
    /// [`values`](Self::values) to the first. Cold data is dropped, and so is what is not taken.
    pub fn drain(&mut self) -> impl ExactSizeIterator<Item = (PoolHandle<T>, T)> {
        Drain(self)
    }
}

/// Removes one value at a time, so the pool stays consistent even if this iterator is leaked.
struct Drain<'a, T, C>(&'a mut Pool<T, C>);

impl<T, C> Iterator for Drain<'_, T, C> {
    type Item = (PoolHandle<T>, T);

    fn next(&mut self) -> Option<Self::Item> {
        let last = self.0.len().checked_sub(1)?;
        Some((self.0.handle_at(last)?, self.0.remove_at(last).0))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl<T, C> ExactSizeIterator for Drain<'_, T, C> {}

impl<T, C> Drop for Drain<'_, T, C> {
    fn drop(&mut self) {
        self.0.clear();
    }
}

/// Yields each of a [`Pool`]'s values with its handle.
pub struct PoolIter<'a, T> {
    values: Enumerate<slice::Iter<'a, T>>,
    slots: &'a Slots,
}

/// Yields each of a [`Pool`]'s values, mutably, with its handle.
pub struct PoolIterMut<'a, T> {
    values: Enumerate<slice::IterMut<'a, T>>,
    slots: &'a Slots,
}

/// Moves each value out of a [`Pool`], with its handle.
pub struct PoolIntoIter<T> {
    values: Enumerate<vec::IntoIter<T>>,
    slots: Slots,
}

macro_rules! with_handles {
    ($name:ident $(<$life:lifetime>)?, $value:ty) => {
        impl<$($life,)? T> Iterator for $name<$($life,)? T> {
            type Item = (PoolHandle<T>, $value);

            #[inline]
            fn next(&mut self) -> Option<Self::Item> {
                let (index, value) = self.values.next()?;
                Some((PoolHandle::new(self.slots.key_at(index)), value))
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.values.size_hint()
            }
        }

        impl<$($life,)? T> DoubleEndedIterator for $name<$($life,)? T> {
            #[inline]
            fn next_back(&mut self) -> Option<Self::Item> {
                let (index, value) = self.values.next_back()?;
                Some((PoolHandle::new(self.slots.key_at(index)), value))
            }
        }

        impl<$($life,)? T> ExactSizeIterator for $name<$($life,)? T> {}

        impl<$($life,)? T> FusedIterator for $name<$($life,)? T> {}

        impl<$($life,)? T> fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).field("len", &self.len()).finish()
            }
        }
    };
}

with_handles!(PoolIter<'a>, &'a T);
with_handles!(PoolIterMut<'a>, &'a mut T);
with_handles!(PoolIntoIter, T);

impl<T> Clone for PoolIter<'_, T> {
    fn clone(&self) -> Self {
        Self {
            values: self.values.clone(),
            slots: self.slots,
        }
    }
}

impl<'a, T, C> IntoIterator for &'a Pool<T, C> {
    type Item = (PoolHandle<T>, &'a T);
    type IntoIter = PoolIter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T, C> IntoIterator for &'a mut Pool<T, C> {
    type Item = (PoolHandle<T>, &'a mut T);
    type IntoIter = PoolIterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

/// Cold data is dropped.
impl<T, C> IntoIterator for Pool<T, C> {
    type Item = (PoolHandle<T>, T);
    type IntoIter = PoolIntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        PoolIntoIter {
            values: self.values.into_iter().enumerate(),
            slots: self.slots,
        }
    }
}
