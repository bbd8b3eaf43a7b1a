//! Collected slices, text and maps in an arena.

#![expect(
    unsafe_code,
    reason = "builds a `str` from the pieces that a formatter wrote"
)]

use core::fmt::{self, Write};

use super::{Arena, ArenaVec};
use crate::typed::assert_no_destructor;

/// A hash map in an arena. It drops its entries.
///
/// Like the standard map, it aborts the process if it cannot grow, which only a
/// [fixed](Arena::fixed) arena makes likely. Call `try_reserve` first to get an error instead.
#[cfg(feature = "hashbrown")]
pub type ArenaHashMap<'a, K, V> =
    hashbrown::HashMap<K, V, hashbrown::DefaultHashBuilder, &'a Arena>;

/// A hash set in an arena. It drops its items, and fails to grow as [`ArenaHashMap`] does.
#[cfg(feature = "hashbrown")]
pub type ArenaHashSet<'a, T> = hashbrown::HashSet<T, hashbrown::DefaultHashBuilder, &'a Arena>;

#[expect(
    clippy::mut_from_ref,
    reason = "each call returns bytes that nothing else refers to"
)]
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
    #[inline]
    pub fn collect<T>(&self, items: impl IntoIterator<Item = T>) -> &mut [T] {
        const { assert_no_destructor::<T>() };
        let mut vec = self.vec();
        vec.extend(items);
        vec.shrink_to_fit();
        vec.leak()
    }

    /// Formats text into the arena.
    ///
    /// ```
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// let damage = 12.34;
    /// assert_eq!(arena.format(format_args!("-{damage:.1} hp")), "-12.3 hp");
    /// ```
    ///
    /// # Panics
    ///
    /// If the arena cannot hold the text, or a formatting trait returns an error.
    pub fn format(&self, text: fmt::Arguments<'_>) -> &mut str {
        let mut writer = Text(self.vec());
        writer
            .write_fmt(text)
            .expect("a formatting trait returned an error of its own");
        writer.0.shrink_to_fit();
        // SAFETY: the bytes are whole `str`s, one after another.
        unsafe { core::str::from_utf8_unchecked_mut(writer.0.leak()) }
    }

    /// An empty hash map.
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

    /// An empty hash set.
    #[cfg(feature = "hashbrown")]
    #[inline]
    #[must_use]
    pub fn hash_set<T: core::hash::Hash + Eq>(&self) -> ArenaHashSet<'_, T> {
        ArenaHashSet::new_in(self)
    }
}

struct Text<'a>(ArenaVec<'a, u8>);

impl Write for Text<'_> {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.0.extend_from_slice(piece.as_bytes());
        Ok(())
    }
}
