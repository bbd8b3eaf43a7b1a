//! The name of a value in a pool.

use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::marker::PhantomData;
use core::num::NonZeroU64;

/// Names one value in a [`Pool`](crate::Pool), in 8 bytes, with or without an `Option` around it.
///
/// Once the value is removed, recycled or cleared, the handle finds nothing, for good. A handle
/// does not know its pool: in another pool it finds nothing or an unrelated value, and never
/// panics.
pub struct PoolHandle<T> {
    pub(super) key: NonZeroU64,
    value: PhantomData<fn() -> T>,
}

impl<T> PoolHandle<T> {
    #[inline]
    pub(super) const fn new(key: NonZeroU64) -> Self {
        Self {
            key,
            value: PhantomData,
        }
    }

    /// The handle as a number, for a script, a physics engine or a packet. It is never 0.
    #[inline]
    #[must_use]
    pub const fn to_bits(self) -> u64 {
        self.key.get()
    }

    /// The handle that [`to_bits`](Self::to_bits) gave this number for; `None` for 0.
    ///
    /// Any other number is harmless: like another pool's handle, it finds nothing or some value.
    #[inline]
    #[must_use]
    pub const fn from_bits(bits: u64) -> Option<Self> {
        match NonZeroU64::new(bits) {
            Some(key) => Some(Self::new(key)),
            None => None,
        }
    }
}

// Written by hand, since a derive would require each trait of `T` too.
impl<T> Clone for PoolHandle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for PoolHandle<T> {}

impl<T> PartialEq for PoolHandle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl<T> Eq for PoolHandle<T> {}

impl<T> PartialOrd for PoolHandle<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for PoolHandle<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

impl<T> Hash for PoolHandle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl<T> fmt::Debug for PoolHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PoolHandle").field(&self.key).finish()
    }
}
