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

#[derive(Clone, Copy)]
struct Slot {
    /// The slot's number in the low bits, and its generation in all the rest.
    key: NonZeroU64,
    /// Where its value is, or `NONE` if it is vacant.
    index: u32,
    /// The next older live slot.
    older: u32,
    /// The next newer live slot or, if this one is vacant, the next free one.
    newer: u32,
}

pub(super) struct Slots {
    slots: Box<[Slot]>,
    /// The slot of the value at each index.
    owners: Box<[u32]>,
    /// The bits of a key that number its slot.
    mask: u64,
    free: u32,
    oldest: u32,
    newest: u32,
}

impl Slots {
    pub(super) fn new(capacity: usize) -> Self {
        let generation = capacity.next_power_of_two() as u64;
        let slots = (0..capacity as u32).map(|number| Slot {
            key: NonZeroU64::MIN.saturating_add(generation - 1 + u64::from(number)),
            index: NONE,
            older: NONE,
            newer: if number as usize + 1 < capacity {
                number + 1
            } else {
                NONE
            },
        });
        Self {
            slots: slots.collect(),
            owners: alloc::vec![NONE; capacity].into(),
            mask: generation - 1,
            free: 0,
            oldest: NONE,
            newest: NONE,
        }
    }

    pub(super) fn capacity(&self) -> usize {
        self.slots.len()
    }

    /// The index of the key's value. It is past the end of any pool if the key is not live.
    #[inline]
    pub(super) fn index_of(&self, key: NonZeroU64) -> usize {
        match self.slots.get((key.get() & self.mask) as usize) {
            Some(slot) if slot.key == key => slot.index as usize,
            _ => usize::MAX,
        }
    }

    #[inline]
    pub(super) fn key_at(&self, index: usize) -> NonZeroU64 {
        self.slots[self.owners[index] as usize].key
    }

    #[inline]
    pub(super) fn next_key(&self) -> Option<NonZeroU64> {
        self.slots.get(self.free as usize).map(|slot| slot.key)
    }

    #[inline]
    pub(super) fn has_free(&self) -> bool {
        self.free != NONE
    }

    #[inline]
    pub(super) fn oldest_index(&self) -> Option<usize> {
        self.slots
            .get(self.oldest as usize)
            .map(|slot| slot.index as usize)
    }

    /// Gives a free slot, as the newest, to the value that is about to be pushed at `index`.
    #[inline]
    pub(super) fn occupy(&mut self, index: usize) -> Option<NonZeroU64> {
        let number = self.free;
        let slot = self.slots.get_mut(number as usize)?;
        let key = slot.key;
        self.free = slot.newer;
        *slot = Slot {
            key,
            index: index as u32,
            older: self.newest,
            newer: NONE,
        };
        match self.slots.get_mut(self.newest as usize) {
            Some(newest) => newest.newer = number,
            None => self.oldest = number,
        }
        self.newest = number;
        self.owners[index] = number;
        Some(key)
    }

    /// Frees the slot of the value at `index`, whose place the value at `last` is about to take.
    #[inline(always)]
    pub(super) fn vacate(&mut self, index: usize, last: usize) {
        let (number, moved) = (self.owners[index], self.owners[last]);
        self.owners[index] = moved;
        self.slots[moved as usize].index = index as u32;

        let slot = &mut self.slots[number as usize];
        let Slot { older, newer, .. } = *slot;
        slot.index = NONE;
        // A slot with no generation left is retired, rather than let an old handle match again.
        if let Some(key) = slot.key.checked_add(self.mask + 1) {
            slot.key = key;
            slot.newer = self.free;
            self.free = number;
        }
        match self.slots.get_mut(older as usize) {
            Some(slot) => slot.newer = newer,
            None => self.oldest = newer,
        }
        match self.slots.get_mut(newer as usize) {
            Some(slot) => slot.older = older,
            None => self.newest = older,
        }
    }
}

impl Clone for Slots {
    fn clone(&self) -> Self {
        Self {
            slots: self.slots.clone(),
            owners: self.owners.clone(),
            ..*self
        }
    }

    /// Makes no heap call if the capacities are equal.
    fn clone_from(&mut self, source: &Self) {
        self.slots.clone_from(&source.slots);
        self.owners.clone_from(&source.owners);
        (self.mask, self.free) = (source.mask, source.free);
        (self.oldest, self.newest) = (source.oldest, source.newest);
    }
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use crate::Pool;

    /// A pool whose first slot can be used only `generations` more times.
    fn worn_pool(capacity: usize, generations: u64) -> Pool<u32> {
        let mut pool = Pool::with_capacity(capacity);
        let step = pool.slots.mask + 1;
        pool.slots.slots[0].key = 0u64.wrapping_sub(step * generations).try_into().unwrap();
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
