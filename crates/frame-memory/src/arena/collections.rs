//! Vectors, maps and text in an arena.

#![expect(
    unsafe_code,
    reason = "builds a `str` from the pieces that a formatter wrote"
)]

use core::alloc::Layout;
use core::fmt::{self, Write};

use super::Arena;
use crate::ArenaFullCause;
use crate::typed::{self, Panic, assert_no_destructor};

/// A vector in an arena, with the standard vector's methods. It drops its items.
///
/// Like the standard vector, it aborts the process if it cannot grow, which only a
/// [fixed](Arena::fixed) arena makes likely. Call `try_reserve` first to get an error instead.
pub type ArenaVec<'a, T> = allocator_api2::vec::Vec<T, &'a Arena>;

/// A hash map in an arena. It drops its entries, and fails to grow as [`ArenaVec`] does.
#[cfg(feature = "hashbrown")]
pub type ArenaHashMap<'a, K, V> =
    hashbrown::HashMap<K, V, hashbrown::DefaultHashBuilder, &'a Arena>;

/// A hash set in an arena. It drops its items, and fails to grow as [`ArenaVec`] does.
#[cfg(feature = "hashbrown")]
pub type ArenaHashSet<'a, T> = hashbrown::HashSet<T, hashbrown::DefaultHashBuilder, &'a Arena>;

#[expect(
    clippy::mut_from_ref,
    reason = "each call returns bytes that nothing else refers to"
)]
impl Arena {
    /// An empty vector. While it is the newest allocation, it grows without copying.
    ///
    /// `vec.leak()` turns it into a slice that lasts as long as the arena's other allocations.
    ///
    /// ```
    /// let arena = frame_memory::Arena::with_capacity(4096);
    /// let mut hits = arena.vec();
    /// hits.extend([7, 3]);
    /// hits.push(5);
    /// assert_eq!(hits, [7, 3, 5]);
    /// ```
    #[inline]
    #[must_use]
    pub fn vec<T>(&self) -> ArenaVec<'_, T> {
        ArenaVec::new_in(self)
    }

    /// An empty vector with room for `capacity` items.
    ///
    /// # Panics
    ///
    /// If the arena cannot provide the room.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn vec_with_capacity<T>(&self, capacity: usize) -> ArenaVec<'_, T> {
        let Ok(room) = typed::array::<Panic, T>(self, align_of::<T>(), capacity);
        // SAFETY: this arena allocated the room, with the layout of `capacity` items.
        unsafe { ArenaVec::from_raw_parts_in(room, 0, capacity, self) }
    }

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
        let items = items.into_iter();
        let mut vec = self.vec();
        reserve(&mut vec, items.size_hint().0);
        items.for_each(|item| {
            reserve(&mut vec, 1);
            vec.push(item);
        });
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

/// Makes room for `more` items, with a panic where the vector itself would abort.
#[inline(always)]
fn reserve<T>(vec: &mut ArenaVec<'_, T>, more: usize) {
    if vec.capacity() - vec.len() < more {
        grow(vec, more);
    }
}

#[inline(never)]
fn grow<T>(vec: &mut ArenaVec<'_, T>, more: usize) {
    // Doubling may not fit in a fixed arena that still has room for the items themselves.
    if vec.try_reserve(more).is_err() && vec.try_reserve_exact(more).is_err() {
        let (arena, len) = (*vec.allocator(), vec.len().saturating_add(more));
        let cause = match Layout::array::<T>(len) {
            Err(_) => ArenaFullCause::ImpossibleLayout,
            Ok(_) if arena.cursor.store().config.spills => ArenaFullCause::HeapRefused,
            Ok(_) => ArenaFullCause::NoRoom,
        };
        typed::fail::<Panic>(
            arena,
            cause,
            len.saturating_mul(size_of::<T>()),
            align_of::<T>(),
        );
    }
}

struct Text<'a>(ArenaVec<'a, u8>);

impl Write for Text<'_> {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        reserve(&mut self.0, piece.len());
        self.0.spare_capacity_mut()[..piece.len()].write_copy_of_slice(piece.as_bytes());
        // SAFETY: the line above initialised that many more bytes.
        unsafe { self.0.set_len(self.0.len() + piece.len()) };
        Ok(())
    }
}
