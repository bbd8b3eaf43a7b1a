//! Collected slices and maps in an arena.

#[cfg(feature = "hashbrown")]
use hashbrown::DefaultHashBuilder;

use super::Arena;
use crate::typed::assert_no_destructor;

/// A hash map in an arena. It drops its entries.
///
/// Like the standard map, it aborts the process if it cannot grow, which only a
/// [fixed](Arena::fixed) arena makes likely. Call `try_reserve` first to get an error instead.
#[cfg(feature = "hashbrown")]
pub type ArenaHashMap<'a, K, V, S = DefaultHashBuilder> = hashbrown::HashMap<K, V, S, &'a Arena>;

/// A hash set in an arena. It drops its items, and fails to grow as [`ArenaHashMap`] does.
#[cfg(feature = "hashbrown")]
pub type ArenaHashSet<'a, T, S = DefaultHashBuilder> = hashbrown::HashSet<T, S, &'a Arena>;

impl Arena {
    /// Collects an iterator of any length into a slice, and gives back the room left over.
    ///
    /// A `T` with a destructor fails to build: extend a [`vec`](Self::vec) instead.
    ///
    /// ```
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// assert_eq!(arena.collect((0..10u8).filter(|n| n % 4 == 0)), [0, 4, 8]);
    /// assert_eq!(arena.stats().used_bytes, 3);
    /// ```
    ///
    /// # Panics
    ///
    /// If the arena cannot hold the items.
    #[doc(alias = "alloc_slice_fill_iter")]
    #[inline]
    pub fn collect<T>(&self, items: impl IntoIterator<Item = T>) -> &mut [T] {
        const { assert_no_destructor::<T>() };
        let mut vec = self.vec();
        vec.extend(items);
        vec.shrink_to_fit();
        vec.leak()
    }

    /// An empty hash map. Each one has a seed of its own, so its order differs from frame to frame.
    ///
    /// ```
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// let mut damage = arena.hash_map();
    /// *damage.entry("orc").or_insert(0) += 12;
    /// assert_eq!(damage["orc"], 12);
    /// ```
    #[cfg(feature = "hashbrown")]
    #[inline]
    #[must_use]
    pub fn hash_map<K, V>(&self) -> ArenaHashMap<'_, K, V> {
        ArenaHashMap::new_in(self)
    }

    /// An empty hash map with a hasher of your own.
    ///
    /// With one that has a fixed seed, such as Bevy's `FixedHasher` or `EntityHash`, the same
    /// insertions give the same order in every frame.
    ///
    /// ```
    /// use std::hash::{BuildHasherDefault, DefaultHasher};
    ///
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// let order = || {
    ///     let mut map = arena.hash_map_with_hasher(BuildHasherDefault::<DefaultHasher>::new());
    ///     map.extend((0..20).zip(0..));
    ///     arena.collect(map.into_keys())
    /// };
    /// assert_eq!(order(), order());
    /// ```
    #[cfg(feature = "hashbrown")]
    #[inline]
    #[must_use]
    pub fn hash_map_with_hasher<K, V, S>(&self, hasher: S) -> ArenaHashMap<'_, K, V, S> {
        ArenaHashMap::with_hasher_in(hasher, self)
    }

    /// An empty hash set with a hasher of your own.
    #[cfg(feature = "hashbrown")]
    #[inline]
    #[must_use]
    pub fn hash_set_with_hasher<T, S>(&self, hasher: S) -> ArenaHashSet<'_, T, S> {
        ArenaHashSet::with_hasher_in(hasher, self)
    }

    /// An empty hash set, whose order differs from frame to frame.
    #[cfg(feature = "hashbrown")]
    #[inline]
    #[must_use]
    pub fn hash_set<T: core::hash::Hash + Eq>(&self) -> ArenaHashSet<'_, T> {
        ArenaHashSet::new_in(self)
    }
}
