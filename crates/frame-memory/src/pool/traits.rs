//! Indexing, copying and printing a pool.

use alloc::vec::Vec;
use core::fmt;
use core::mem::take;
use core::ops::{Index, IndexMut};

use super::{Pool, PoolHandle};

/// Panics if the handle's value is not in the pool.
impl<T, C> Index<PoolHandle<T>> for Pool<T, C> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, handle: PoolHandle<T>) -> &T {
        match self.get(handle) {
            Some(value) => value,
            None => not_found(handle),
        }
    }
}

impl<T, C> IndexMut<PoolHandle<T>> for Pool<T, C> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, handle: PoolHandle<T>) -> &mut T {
        match self.get_mut(handle) {
            Some(value) => value,
            None => not_found(handle),
        }
    }
}

#[cold]
#[track_caller]
fn not_found<T>(handle: PoolHandle<T>) -> ! {
    panic!("{handle:?} is not in this pool: its value was removed, or it is another pool's")
}

/// The copy has the same capacity, and gives the same handles and evictions from here on.
impl<T: Clone, C: Clone> Clone for Pool<T, C> {
    fn clone(&self) -> Self {
        Self {
            values: refilled(Vec::new(), &self.values, self.capacity()),
            cold: refilled(Vec::new(), &self.cold, self.capacity()),
            slots: self.slots.clone(),
            ..*self
        }
    }

    /// Makes no heap call of its own if the capacities are equal, so it suits rollback.
    fn clone_from(&mut self, source: &Self) {
        // Clear first, so that the pool is empty and consistent if a value's `clone` panics.
        self.clear();
        let values = refilled(take(&mut self.values), &source.values, source.capacity());
        let cold = refilled(take(&mut self.cold), &source.cold, source.capacity());
        self.slots.clone_from(&source.slots);
        (self.values, self.cold) = (values, cold);
        (self.peak_len, self.recycled) = (source.peak_len, source.recycled);
        self.refused = source.refused;
    }
}

/// `Vec::clone` would leave no spare room, and the copy would call the heap as it filled.
fn refilled<T: Clone>(mut empty: Vec<T>, items: &[T], capacity: usize) -> Vec<T> {
    empty.reserve_exact(capacity);
    empty.extend_from_slice(items);
    empty
}

impl<T, C> fmt::Debug for Pool<T, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pool").field(&self.stats()).finish()
    }
}
