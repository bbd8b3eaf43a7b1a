//! Removing values in a loop over all of them.

use core::iter::zip;

use super::Pool;
use super::slots::Slots;

/// How many removals wait before their slots are freed.
const BATCH: usize = 64;

impl<T, C> Pool<T, C> {
    /// Visits each value once, and removes those for which `keep` returns `false`.
    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(&mut T) -> bool) {
        self.retain_with_cold(|value, _| keep(value));
    }

    /// As [`retain`](Self::retain), with each value's cold data.
    #[inline]
    pub fn retain_with_cold(&mut self, mut keep: impl FnMut(&mut T, &mut C) -> bool) {
        self.peak_len = self.peak_len.max(self.len());
        let mut removals = Removals {
            len: self.len(),
            slots: &mut self.slots,
            indices: [0; BATCH],
            count: 0,
        };
        let mut index = 0;
        // Between removals this is a plain loop over two slices, with no bounds checks.
        while let Some(kept) = zip(&mut self.values[index..], &mut self.cold[index..])
            .position(|(value, cold)| !keep(value, cold))
        {
            index += kept;
            removals.push(index);
            drop((self.values.swap_remove(index), self.cold.swap_remove(index)));
        }
    }
}

/// Removals whose values have gone, and whose slots are still to be freed.
///
/// In a large pool, freeing a slot misses the cache. Freeing several in a row lets those misses
/// overlap. Dropping this frees the rest, so the pool is consistent after a panic too.
struct Removals<'a> {
    slots: &'a mut Slots,
    /// How many values there were before the first of these removals.
    len: usize,
    indices: [u32; BATCH],
    count: usize,
}

impl Removals<'_> {
    #[inline]
    fn push(&mut self, index: usize) {
        self.indices[self.count % BATCH] = index as u32;
        self.count += 1;
        if self.count == BATCH {
            self.free_slots();
        }
    }

    fn free_slots(&mut self) {
        for &index in &self.indices[..self.count] {
            self.slots
                .vacate(self.slots.key_at(index as usize), self.len);
            self.len -= 1;
        }
        self.count = 0;
    }
}

impl Drop for Removals<'_> {
    #[inline]
    fn drop(&mut self) {
        self.free_slots();
    }
}
