//! A pool through serde. `docs/formats/pool.md` describes the format.

use alloc::vec::Vec;
use core::num::NonZeroU64;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::slots::{SavedSlots, Slots};
use super::{Pool, PoolHandle};

const VERSION: u32 = 1;

/// The limit on a loaded counter. No real run reaches it, and a higher one could overflow.
const MAX_COUNT: u64 = 1 << 63;

/// Borrows the values to save them, and owns them when they are loaded.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Pool")]
struct Saved<Values, Cold> {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    slots: SavedSlots,
    values: Values,
    cold: Cold,
    peak_len: usize,
    recycled: u64,
    refused: u64,
}

/// Checked as it is read, so that a later format is refused by its number and not by its fields.
fn known_version<'de, D: Deserializer<'de>>(input: D) -> Result<u32, D::Error> {
    match u32::deserialize(input)? {
        VERSION => Ok(VERSION),
        other => Err(D::Error::custom(format_args!(
            "the saved pool has version {other}, and this release reads version {VERSION}"
        ))),
    }
}

impl<T: Serialize, C: Serialize> Serialize for Pool<T, C> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let saved = Saved {
            version: VERSION,
            slots: self.slots.save(self.len()),
            values: &self.values,
            cold: &self.cold,
            peak_len: self.stats().peak_len,
            recycled: self.recycled,
            refused: self.refused,
        };
        saved.serialize(output)
    }
}

/// The loaded pool gives the same handles and evictions as the saved one would have. Bookkeeping
/// that no pool could have is an error.
impl<'de, T: Deserialize<'de>, C: Deserialize<'de>> Deserialize<'de> for Pool<T, C> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let damaged = |cause| D::Error::custom(format_args!("the saved pool is damaged: {cause}"));
        let mut saved = Saved::<Vec<T>, Vec<C>>::deserialize(input)?;
        let len = saved.values.len();
        let slots = Slots::load(&saved.slots, len, saved.recycled > 0).map_err(damaged)?;
        if saved.cold.len() != len {
            return Err(damaged("its values and cold data differ in number"));
        }
        if !(len..=slots.capacity()).contains(&saved.peak_len)
            || saved.recycled.max(saved.refused) > MAX_COUNT
        {
            return Err(damaged("its figures are impossible"));
        }
        let room = slots.capacity() - len;
        (saved.values.try_reserve_exact(room))
            .and_then(|()| saved.cold.try_reserve_exact(room))
            .map_err(|_| D::Error::custom("the heap refused the saved pool's capacity"))?;
        Ok(Self {
            values: saved.values,
            cold: saved.cold,
            slots,
            peak_len: saved.peak_len,
            recycled: saved.recycled,
            refused: saved.refused,
        })
    }
}

/// As its [bits](PoolHandle::to_bits).
impl<T> Serialize for PoolHandle<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.key.serialize(output)
    }
}

impl<'de, T> Deserialize<'de> for PoolHandle<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        NonZeroU64::deserialize(input).map(Self::new)
    }
}
