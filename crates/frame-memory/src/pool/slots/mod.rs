//! A pool's bookkeeping, apart from its values: which key is at which index, and which is oldest.

#[cfg(feature = "serde")]
mod saved;

use alloc::boxed::Box;
use core::num::NonZeroU64;

#[cfg(feature = "serde")]
pub(super) use saved::SavedSlots;

const NONE: u32 = u32::MAX;

/// The largest capacity. It leaves each key at least 33 bits of generation.
pub(super) const MAX_CAPACITY: usize = 1 << 31;

/// A slot's place in the list of live slots, or in that of free ones.
#[derive(Clone, Copy)]
struct Links {
    /// The next older live slot.
    older: u32,
    /// The next newer live slot or, if this one is vacant, the next free one.
    newer: u32,
}

/// A key has its slot's number in the low bits, and the slot's generation in all the rest.
pub(super) struct Slots {
    /// For each slot, its key XOR the index of its value. XOR with the live key gives the index
    /// back; XOR with another generation's key gives a number above `mask`. So the bounds check on
    /// the values also checks the generation.
    ///
    /// A vacant slot stores the key that it will give next, with `mask` as the index. That index is
    /// always out of bounds, since a pool with a vacant slot has at most `mask` values.
    entries: Box<[u64]>,
    links: Box<[Links]>,
    /// The key of the value at each index.
    keys: Box<[NonZeroU64]>,
    /// The bits of a key that number its slot.
    mask: u64,
    free: u32,
    oldest: u32,
    newest: u32,
}

impl Slots {
    pub(super) fn new(capacity: usize) -> Self {
        let generation = capacity.next_power_of_two() as u64;
        let (mask, numbers) = (generation - 1, 0..capacity as u32);
        let entry = |number| (generation + u64::from(number)) ^ mask;
        let links = |number| Links {
            older: NONE,
            newer: if number as usize + 1 < capacity {
                number + 1
            } else {
                NONE
            },
        };
        Self {
            entries: numbers.clone().map(entry).collect(),
            links: numbers.map(links).collect(),
            keys: alloc::vec![NonZeroU64::MAX; capacity].into(),
            mask,
            free: 0,
            oldest: NONE,
            newest: NONE,
        }
    }

    pub(super) fn capacity(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    fn number(&self, key: NonZeroU64) -> usize {
        (key.get() & self.mask) as usize
    }

    /// The index of the key's value. It is past the pool's last value if the key is not live.
    #[inline]
    pub(super) fn index_of(&self, key: NonZeroU64) -> usize {
        let entry = self.entries.get(self.number(key));
        (entry.and_then(|entry| usize::try_from(entry ^ key.get()).ok())).unwrap_or(usize::MAX)
    }

    #[inline]
    pub(super) fn key_at(&self, index: usize) -> NonZeroU64 {
        self.keys[index]
    }

    /// A slot's key or, if it is vacant, the one that it will give next.
    #[inline]
    fn key_of(&self, number: u32) -> Option<NonZeroU64> {
        NonZeroU64::new(self.entries.get(number as usize)? & !self.mask | u64::from(number))
    }

    #[inline]
    pub(super) fn next_key(&self) -> Option<NonZeroU64> {
        NonZeroU64::new(self.entries.get(self.free as usize)? ^ self.mask)
    }

    #[inline]
    pub(super) fn has_free(&self) -> bool {
        self.free != NONE
    }

    #[inline]
    pub(super) fn oldest_index(&self) -> Option<usize> {
        self.key_of(self.oldest).map(|key| self.index_of(key))
    }

    /// Gives a free slot, as the newest, to the value that is about to be pushed at `index`.
    #[inline(always)]
    pub(super) fn occupy(&mut self, index: usize) -> Option<NonZeroU64> {
        let (number, key) = (self.free, self.next_key()?);
        self.entries[number as usize] = key.get() ^ index as u64;
        let links = &mut self.links[number as usize];
        self.free = links.newer;
        *links = Links {
            older: self.newest,
            newer: NONE,
        };
        match self.links.get_mut(self.newest as usize) {
            Some(newest) => newest.newer = number,
            None => self.oldest = number,
        }
        self.newest = number;
        self.keys[index] = key;
        Some(key)
    }

    /// Frees the slot of `key`, whose value is at `index`. The value at `last` takes its place.
    #[inline(always)]
    pub(super) fn vacate(&mut self, key: NonZeroU64, index: usize, last: usize) {
        let (number, moved) = (self.number(key), self.keys[last]);
        self.keys[index] = moved;
        self.entries[self.number(moved)] = moved.get() ^ index as u64;

        let links = &mut self.links[number];
        let Links { older, newer } = *links;
        // A slot with no generation left is retired, rather than let an old handle match again.
        let next = match key.checked_add(self.mask + 1) {
            Some(next) => {
                links.newer = self.free;
                self.free = number as u32;
                next
            }
            None => key,
        };
        self.entries[number] = next.get() ^ self.mask;
        match self.links.get_mut(older as usize) {
            Some(links) => links.newer = newer,
            None => self.oldest = newer,
        }
        match self.links.get_mut(newer as usize) {
            Some(links) => links.older = older,
            None => self.newest = older,
        }
    }
}

impl Clone for Slots {
    fn clone(&self) -> Self {
        Self {
            entries: self.entries.clone(),
            links: self.links.clone(),
            keys: self.keys.clone(),
            ..*self
        }
    }

    /// Makes no heap call if the capacities are equal.
    fn clone_from(&mut self, source: &Self) {
        self.entries.clone_from(&source.entries);
        self.links.clone_from(&source.links);
        self.keys.clone_from(&source.keys);
        (self.mask, self.free) = (source.mask, source.free);
        (self.oldest, self.newest) = (source.oldest, source.newest);
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use crate::{Pool, PoolHandle};

    /// A pool whose first slot can be used only `generations` more times.
    fn worn_pool(capacity: usize, generations: u64) -> Pool<u32> {
        let mut pool = Pool::with_capacity(capacity);
        let step = pool.slots.mask + 1;
        pool.slots.entries[0] = 0u64.wrapping_sub(step * generations) ^ pool.slots.mask;
        pool
    }

    #[test]
    fn no_old_handle_matches_after_a_generation_runs_out() {
        let mut pool = worn_pool(3, 5);
        let mut old = Vec::new();
        for value in 0..20 {
            let handle = pool.try_insert(value).unwrap();
            assert!(old.iter().all(|&old| pool.get(old).is_none()));
            assert_eq!(pool.remove(handle), Some(value));
            old.push(handle);
        }
        let fitted = (0..3)
            .filter(|&value| pool.try_insert(value).is_ok())
            .count();
        assert_eq!(fitted, 2, "the worn slot is retired");
    }

    #[test]
    fn no_key_finds_a_value_through_a_vacant_or_retired_slot() {
        for capacity in 1..=5 {
            let mut pool = worn_pool(capacity, 1);
            let retired = pool.try_insert(0).unwrap();
            pool.remove(retired);
            for value in 1..capacity as u32 {
                let found = (1..64)
                    .chain(u64::MAX - 64..=u64::MAX)
                    .filter(|&bits| pool.contains(PoolHandle::from_bits(bits).unwrap()));
                assert_eq!(found.count(), pool.len());
                pool.try_insert(value).unwrap();
            }
            assert!(!pool.contains(retired));
        }
    }

    #[test]
    fn recycling_goes_on_past_a_worn_slot() {
        let mut pool = worn_pool(2, 2);
        let mut evicted = Vec::new();
        for value in 0..10 {
            let (handle, old) = pool.insert_recycling(value);
            assert_eq!(pool.get(handle), Some(&value));
            evicted.extend(old);
        }
        assert_eq!(
            evicted,
            [0, 1, 2, 4, 5, 6, 7, 8],
            "3 made way too, when 2's slot retired"
        );
        assert_eq!(pool.stats().recycled, 9);
    }
}
