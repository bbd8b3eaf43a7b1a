//! A hash table of 16-byte entries, with linear probing.
//!
//! It leaves no tombstones, so it never rehashes in a steady frame, and it survives a refused
//! resize.

use std::mem;

use super::list::{self, List};

#[derive(Clone, Copy, Default)]
struct Entry {
    /// 0 marks a vacant entry.
    key: u64,
    value: u64,
}

/// Maps keys other than 0 to values. It doubles when three quarters full, so past its first 16
/// entries each key costs 21 to 43 bytes.
pub(super) struct Table {
    /// Empty, or a power of two long with at least one vacancy.
    entries: List<Entry>,
    /// How many more keys fit before it doubles.
    room: usize,
    /// Turns a 64-bit hash into an index.
    shift: u32,
}

impl Table {
    pub(super) const fn new() -> Self {
        Self {
            entries: list::empty(),
            room: 0,
            shift: 0,
        }
    }

    /// Fibonacci hashing, which spreads evenly spaced addresses evenly.
    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }

    #[inline(always)]
    fn after(&self, index: usize) -> usize {
        (index + 1) & (self.entries.len() - 1)
    }

    /// The index of `key`'s entry, or else of the vacancy where it belongs.
    #[inline(always)]
    fn probe(&self, key: u64) -> Option<(usize, bool)> {
        let mut index = self.home(key);
        loop {
            match self.entries.get(index)?.key {
                0 => return Some((index, false)),
                found if found == key => return Some((index, true)),
                _ => index = self.after(index),
            }
        }
    }

    #[cfg(any(feature = "call-sites", test))]
    #[inline]
    pub(super) fn get(&self, key: u64) -> Option<u64> {
        let (index, found) = self.probe(key)?;
        found.then(|| self.entries[index].value)
    }

    /// Says whether one more key fits, after growing if need be.
    #[inline]
    pub(super) fn make_room(&mut self) -> bool {
        self.room > 0 || self.grow()
    }

    /// Sets `key`'s value. It changes nothing and gives `false` if there is no memory for it.
    #[inline]
    pub(super) fn insert(&mut self, key: u64, value: u64) -> bool {
        let has_room = self.make_room();
        if has_room {
            self.place(key, value);
        }
        has_room
    }

    #[inline(always)]
    fn place(&mut self, key: u64, value: u64) {
        if let Some((index, found)) = self.probe(key) {
            self.entries[index] = Entry { key, value };
            self.room -= usize::from(!found);
        }
    }

    #[cold]
    fn grow(&mut self) -> bool {
        let len = (self.entries.len() * 2).max(16);
        let Some(larger) = list::of_defaults(len) else {
            return false;
        };
        let old = mem::replace(&mut self.entries, larger);
        (self.room, self.shift) = (len / 4 * 3, 64 - len.ilog2());
        for entry in old.iter().filter(|entry| entry.key != 0) {
            self.place(entry.key, entry.value);
        }
        true
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, key: u64) -> Option<u64> {
        let (index, true) = self.probe(key)? else {
            return None;
        };
        let Entry { value, .. } = mem::take(&mut self.entries[index]);
        self.room += 1;
        self.close_the_gap(index);
        Some(value)
    }

    /// Backward-shift deletion: moves back each later entry that a probe could no longer reach
    /// across the vacancy.
    #[inline(always)]
    fn close_the_gap(&mut self, mut vacancy: usize) {
        let mut index = self.after(vacancy);
        while self.entries[index].key != 0 {
            let distance = |from: usize| index.wrapping_sub(from) & (self.entries.len() - 1);
            if distance(self.home(self.entries[index].key)) >= distance(vacancy) {
                self.entries.swap(vacancy, index);
                vacancy = index;
            }
            index = self.after(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn random_operations_agree_with_a_hash_map() {
        let mut random = fastrand::Rng::with_seed(1);
        for keys in [5, 40, 3000] {
            let keys: Vec<_> = (0..keys).map(|_| random.u64(1..)).collect();
            let (mut table, mut model) = (Table::new(), HashMap::new());
            for step in 0..100_000 {
                let key = keys[random.usize(..keys.len())];
                assert_eq!(table.get(key), model.get(&key).copied());
                if random.u8(..5) < 3 {
                    assert!(table.insert(key, step));
                    model.insert(key, step);
                } else {
                    assert_eq!(table.remove(key), model.remove(&key));
                }
            }
            assert_eq!(table.entries.len() / 4 * 3 - table.room, model.len());
        }
    }

    #[test]
    fn a_key_never_costs_more_than_43_bytes() {
        let mut table = Table::new();
        for keys in 1..200_000 {
            assert!(table.insert(keys * 32, 0));
            assert!(keys < 16 || size_of_val(&*table.entries) as u64 <= 43 * keys);
        }
    }
}
