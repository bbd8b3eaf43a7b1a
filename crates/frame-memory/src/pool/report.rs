//! What a pool tells its user: its figures, and that it is full.

use core::fmt;

/// What a [`Pool`](crate::Pool) has held since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// How many values it can hold.
    pub capacity: usize,
    /// How many it holds now.
    pub len: usize,
    /// The most that it has held at once.
    pub peak_len: usize,
    /// How many values were evicted to make room for newer ones.
    pub recycled: u64,
    /// How many insertions were refused.
    pub refused: u64,
}

/// A [`Pool`](crate::Pool) had no free slot.
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolFull<T> {
    /// What could not be inserted.
    pub value: T,
    /// How many values the pool holds.
    pub capacity: usize,
}

impl<T> fmt::Debug for PoolFull<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolFull")
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}

impl<T> fmt::Display for PoolFull<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the pool is full: all {} slots are in use",
            self.capacity
        )
    }
}

impl<T> core::error::Error for PoolFull<T> {}
