//! A hash table of 16-byte entries, with linear probing.
//!
//! A general table would do, but this one is on the path of every allocation under an audit. It
//! leaves no tombstones, so it never rehashes in a steady frame, and it survives a refused resize.

use std::mem;

use super::slab::Slab;

pub(super) type Value = [u32; 2];

#[derive(Clone, Copy, Default)]
struct Entry {
    /// 0 marks a vacant entry.
    key: u64,
    value: Value,
}

/// Maps keys other than 0 to values. It doubles when three quarters full, so past its first 16
/// entries each key costs 21 to 43 bytes.
pub(super) struct Table {
    /// Empty, or a power of two long with at least one vacancy.
    entries: Slab<Entry>,
    /// How many more keys fit before it doubles.
    room: usize,
    /// Turns a 64-bit hash into an index.
    shift: u32,
}

impl Table {
    pub(super) const fn new() -> Self {
        Self {
            entries: Slab::empty(),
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
    pub(super) fn get(&self, key: u64) -> Option<Value> {
        let (index, found) = self.probe(key)?;
        found.then(|| self.entries[index].value)
    }

    /// Sets `key`'s value. It changes nothing and gives `false` if there is no memory for it.
    #[inline(always)]
    pub(super) fn insert(&mut self, key: u64, value: Value) -> bool {
        if self.room == 0 && !self.grow() {
            return false;
        }
        self.place(Entry { key, value });
        true
    }

    #[inline(always)]
    fn place(&mut self, entry: Entry) {
        if let Some((index, found)) = self.probe(entry.key) {
            self.entries[index] = entry;
            self.room -= usize::from(!found);
        }
    }

    #[cold]
    fn grow(&mut self) -> bool {
        let len = (self.entries.len() * 2).max(16);
        let Some(larger) = Slab::try_new(len) else {
            return false;
        };
        let old = mem::replace(&mut self.entries, larger);
        (self.room, self.shift) = (len / 4 * 3, 64 - len.ilog2());
        for entry in old.iter().filter(|entry| entry.key != 0) {
            self.place(*entry);
        }
        true
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, key: u64) -> Option<Value> {
        let (mut vacancy, true) = self.probe(key)? else {
            return None;
        };
        let value = self.entries[vacancy].value;
        self.room += 1;
        // Moves back each later entry that a probe could no longer reach across the vacancy.
        let mut index = vacancy;
        loop {
            index = self.after(index);
            let entry = self.entries[index];
            if entry.key == 0 {
                self.entries[vacancy].key = 0;
                return Some(value);
            }
            let distance = |from: usize| index.wrapping_sub(from) & (self.entries.len() - 1);
            if distance(self.home(entry.key)) >= distance(vacancy) {
                self.entries[vacancy] = entry;
                vacancy = index;
            }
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
                    assert!(table.insert(key, [step, 7]));
                    model.insert(key, [step, 7]);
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
            assert!(table.insert(keys * 32, [0, 0]));
            assert!(keys < 16 || size_of_val(&*table.entries) as u64 <= 43 * keys);
        }
    }
}
