//! A pool's bookkeeping as plain lists, and the checks that turn them back.

use alloc::vec;
use alloc::vec::Vec;
use core::mem::replace;
use core::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::{MAX_CAPACITY, Slots};

/// The fewest insertions that a loaded pool must have left before all its slots retire. A new pool
/// has about 2<sup>63</sup>, and no real run uses half of them.
const FEWEST_USES_LEFT: u128 = 1 << 61;

#[derive(Serialize, Deserialize)]
#[serde(rename = "PoolSlots")]
pub(in crate::pool) struct SavedSlots {
    /// Each slot's handle, or the one that it will give next.
    keys: Vec<NonZeroU64>,
    /// The slot of each value.
    owners: Vec<u32>,
    /// The live slots, oldest first.
    by_age: Vec<u32>,
    /// The vacant slots that are not retired, in the order of their reuse.
    free: Vec<u32>,
}

impl Slots {
    pub(in crate::pool) fn save(&self, len: usize) -> SavedSlots {
        let numbers = |keys: &[NonZeroU64]| -> Vec<u32> {
            keys.iter().map(|&key| self.number(key) as u32).collect()
        };
        let key = |(entry, number): (&u64, u64)| NonZeroU64::new(entry & !self.mask | number);
        let (live, free) = self.keys.split_at(len);
        let by_age = if self.ages.is_listed() {
            self.ages.listed().map(|number| number as u32).collect()
        } else {
            let mut live = numbers(live);
            live.sort_unstable_by_key(|&number| self.ages.birth(number as usize));
            live
        };
        SavedSlots {
            keys: self.entries.iter().zip(0..).filter_map(key).collect(),
            owners: numbers(live),
            by_age,
            free: numbers(free),
        }
    }

    /// The bookkeeping of a pool with `len` values, or what is wrong with it. A pool that
    /// `recycles` gets its list of ages now, so that no frame has to sort.
    pub(in crate::pool) fn load(
        saved: &SavedSlots,
        len: usize,
        recycles: bool,
    ) -> Result<Self, &'static str> {
        let capacity = saved.keys.len();
        if !(1..=MAX_CAPACITY).contains(&capacity) {
            return Err("it has no slots, or too many");
        }
        if saved.owners.len() != len || saved.by_age.len() != len {
            return Err("its values and live slots differ in number");
        }
        let mut this = Self::new(capacity);
        let (mask, step) = (this.mask, this.mask + 1);
        for (number, &key) in saved.keys.iter().enumerate() {
            if key.get() < step || this.number(key) != number {
                return Err("a handle does not belong to its slot");
            }
            this.entries[number] = key.get() ^ mask;
        }

        let mut listed = vec![false; capacity];
        for &number in saved.by_age.iter().chain(&saved.free) {
            let seen = (listed.get_mut(number as usize)).ok_or("a slot does not exist")?;
            if replace(seen, true) {
                return Err("a slot is listed twice");
            }
        }
        let uses_left = |key: &NonZeroU64| u128::from((u64::MAX - key.get()) / step);
        if (saved.keys.iter().zip(listed)).any(|(key, listed)| !listed && uses_left(key) > 0) {
            return Err("a slot is neither live, free nor retired");
        }
        if saved.keys.iter().map(uses_left).sum::<u128>() < FEWEST_USES_LEFT {
            return Err("its slots are more worn than any run could leave them");
        }

        let mut has_value = vec![false; capacity];
        this.keys.clear();
        for (index, &number) in saved.owners.iter().chain(&saved.free).enumerate() {
            let key = *(saved.keys.get(number as usize)).ok_or("a slot does not exist")?;
            this.entries[number as usize] = key.get() ^ index as u64;
            this.keys.push(key);
            has_value[number as usize] = index < len;
        }
        // The two lists are equally long, so this also shows that no two values share a slot.
        if (saved.by_age.iter()).any(|&number| !has_value[number as usize]) {
            return Err("a live slot has no value");
        }

        let by_age = saved.by_age.iter().map(|&number| number as usize);
        if recycles {
            this.ages.list(by_age);
        } else {
            by_age.for_each(|number| this.ages.add(number));
        }
        Ok(this)
    }
}
