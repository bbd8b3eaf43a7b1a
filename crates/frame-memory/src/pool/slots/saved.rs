//! A pool's bookkeeping as plain lists, and the checks that turn them back.

use alloc::vec;
use alloc::vec::Vec;
use core::iter::successors;
use core::mem::replace;
use core::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::{MAX_CAPACITY, NONE, Slots};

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
        let list = |first| {
            let newer = |&number: &u32| self.links.get(number as usize).map(|links| links.newer);
            successors(Some(first), newer).take_while(|&number| number != NONE)
        };
        SavedSlots {
            keys: (0..).map_while(|number| self.key_of(number)).collect(),
            owners: self.keys[..len]
                .iter()
                .map(|&key| self.number(key) as u32)
                .collect(),
            by_age: list(self.oldest).collect(),
            free: list(self.free).collect(),
        }
    }

    /// The bookkeeping of a pool with `len` values, or what is wrong with it.
    pub(in crate::pool) fn load(saved: &SavedSlots, len: usize) -> Result<Self, &'static str> {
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
            this.links[number].newer = NONE;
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
        for (index, &number) in saved.owners.iter().enumerate() {
            let key = *(saved.keys.get(number as usize)).ok_or("a slot does not exist")?;
            this.entries[number as usize] = key.get() ^ index as u64;
            this.keys[index] = key;
            has_value[number as usize] = true;
        }
        // The two lists are equally long, so this also shows that no two values share a slot.
        if (saved.by_age.iter()).any(|&number| !has_value[number as usize]) {
            return Err("a live slot has no value");
        }

        for pair in saved.by_age.windows(2).chain(saved.free.windows(2)) {
            this.links[pair[0] as usize].newer = pair[1];
            this.links[pair[1] as usize].older = pair[0];
        }
        let or_none = |number: Option<&u32>| number.copied().unwrap_or(NONE);
        this.free = or_none(saved.free.first());
        this.oldest = or_none(saved.by_age.first());
        this.newest = or_none(saved.by_age.last());
        Ok(this)
    }
}
