//! A pool's bookkeeping, apart from its values: which key is at which index, and which is oldest.

mod ages;
#[cfg(feature = "serde")]
mod saved;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::num::NonZeroU64;

use ages::Ages;
#[cfg(feature = "serde")]
pub(super) use saved::SavedSlots;

/// The largest capacity. It leaves each key at least 33 bits of generation.
pub(super) const MAX_CAPACITY: usize = 1 << 31;

/// A key has its slot's number in the low bits, and the slot's generation in all the rest.
pub(super) struct Slots {
    /// For each slot, its key XOR its index in `keys`. XOR with that key gives the index back;
    /// XOR with another generation's key gives a number above `mask`. So the bounds check on the
    /// values also checks the generation, and that the slot is not vacant.
    ///
    /// A retired slot has `mask` as its index. That is always out of bounds, since a pool with a
    /// retired slot has at most `mask` values.
    entries: Box<[u64]>,
    /// The key of each value, and then those that the vacant slots will give, in the order of their
    /// reuse. A vacant slot's entry is thus right for its next value already, and an insertion
    /// leaves it alone.
    keys: Vec<NonZeroU64>,
    /// The bits of a key that number its slot.
    mask: u64,
    ages: Ages,
}

impl Slots {
    pub(super) fn new(capacity: usize) -> Self {
        let generation = capacity.next_power_of_two() as u64;
        let key = |number| NonZeroU64::MIN.saturating_add(generation - 1 + number as u64);
        Self {
            // Each slot's index is its own number, so the two cancel.
            entries: alloc::vec![generation; capacity].into(),
            keys: (0..capacity).map(key).collect(),
            mask: generation - 1,
            ages: Ages::new(capacity),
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

    /// The key that a pool of `len` values gives next, unless it is full.
    #[inline]
    pub(super) fn next_key(&self, len: usize) -> Option<NonZeroU64> {
        self.keys.get(len).copied()
    }

    /// Starts to keep the order of age in a pool of `len` values, if it does not yet.
    #[inline]
    pub(super) fn list_ages(&mut self, len: usize) {
        if !self.ages.is_listed() {
            self.sort_into_ages(len);
        }
    }

    /// Sorts the keys where they are, to spare the heap, and then puts each back at its index.
    #[cold]
    fn sort_into_ages(&mut self, len: usize) {
        let (mask, keys) = (self.mask, &mut self.keys[..len]);
        let number = |key: &NonZeroU64| (key.get() & mask) as usize;
        keys.sort_unstable_by_key(|key| self.ages.birth(number(key)));
        self.ages.list(keys.iter().map(number));
        for index in 0..len {
            let mut home = self.index_of(self.key_at(index));
            while home != index {
                self.keys.swap(index, home);
                home = self.index_of(self.key_at(index));
            }
        }
    }

    /// The index of the oldest value. It needs [`list_ages`](Self::list_ages) first.
    #[inline]
    pub(super) fn oldest_index(&self) -> Option<usize> {
        let number = self.ages.listed().next()?;
        Some((self.entries[number] & self.mask) as usize ^ number)
    }

    /// Gives the first vacant slot of a pool of `len` values, as the newest, to the next one.
    #[inline(always)]
    pub(super) fn occupy(&mut self, len: usize) -> Option<NonZeroU64> {
        let key = self.next_key(len)?;
        self.ages.add(self.number(key));
        Some(key)
    }

    /// Frees the slot of `key` if that is live in a pool of `len` values, and gives its index. The
    /// last value's slot takes over that index.
    #[inline(always)]
    pub(super) fn vacate(&mut self, key: NonZeroU64, len: usize) -> Option<usize> {
        let (mask, number) = (self.mask, self.number(key));
        let (entries, keys) = (&mut self.entries[..], &mut self.keys[..len]);
        let index = usize::try_from(entries.get(number)? ^ key.get()).ok()?;
        if index >= len {
            return None;
        }
        let last = len - 1;
        let moved = keys[last];
        keys[index] = moved;
        entries[(moved.get() & mask) as usize] = moved.get() ^ index as u64;
        match key.checked_add(mask + 1) {
            Some(next) => {
                keys[last] = next;
                entries[number] = next.get() ^ last as u64;
            }
            None => self.retire(key, last),
        }
        self.ages.remove(number);
        Some(index)
    }

    /// Gives up a slot that has no generation left, rather than let an old handle match again.
    /// Another vacant slot, if there is one, takes over the index `vacant`.
    #[cold]
    fn retire(&mut self, key: NonZeroU64, vacant: usize) {
        self.entries[self.number(key)] = key.get() ^ self.mask;
        self.keys.swap_remove(vacant);
        if let Some(heir) = self.next_key(vacant) {
            self.entries[self.number(heir)] = heir.get() ^ vacant as u64;
        }
    }
}

impl Clone for Slots {
    fn clone(&self) -> Self {
        // With room for the retired slots too, which a later `clone_from` may bring back.
        let mut keys = Vec::with_capacity(self.capacity());
        keys.extend_from_slice(&self.keys);
        Self {
            entries: self.entries.clone(),
            keys,
            ages: self.ages.clone(),
            ..*self
        }
    }

    /// Makes no heap call if the capacities are equal.
    fn clone_from(&mut self, source: &Self) {
        self.entries.clone_from(&source.entries);
        self.keys.clear();
        self.keys.reserve_exact(source.capacity());
        self.keys.extend_from_slice(&source.keys);
        self.ages.clone_from(&source.ages);
        self.mask = source.mask;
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
        let key = 0u64.wrapping_sub(step * generations);
        (pool.slots.entries[0], pool.slots.keys[0]) = (key, key.try_into().unwrap());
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
