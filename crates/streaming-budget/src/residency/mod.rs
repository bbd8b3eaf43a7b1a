//! Residency: what to load and what to evict. `table` tracks the items, `update` takes each one
//! through its states, and `room` chooses what to evict.

mod budget;
mod builder;
mod counting;
mod item;
mod load;
mod room;
mod status;
mod table;
mod update;
mod want;

use std::{
    collections::HashMap,
    fmt::{self, Display},
    hash::Hash,
    sync::Arc,
};

pub use budget::{Budget, ByteBudget, Payload, RegionBudget};
pub use builder::ResidencyBuilder;
pub use counting::Importance;
pub use load::{InUse, Load};
pub use status::{
    Failure, FailureCause, ItemInfo, ResidencyStats, Status, TooManyItems, WaitReason,
};
pub use want::Want;

use crate::Block;
use item::Item;
use room::Candidates;

/// Decides what to load and what to evict, so that the items that matter most are in memory and
/// the budget is never exceeded. It does no I/O, and makes no heap call once it is built.
///
/// In each frame, [`want`](Self::want) every item that the game needs, and then
/// [`update`](Self::update). An item that is left out is no longer wanted: its load is cancelled,
/// or it stays cached until its room is needed. The same calls always lead to the same decisions.
///
/// `K` names an item, and its `Display` labels the item's block and errors. `T` is what a load
/// yields, and `B` is the kind of [`Budget`].
///
/// ```
/// use streaming_budget::{Region, Residency, Want};
///
/// let (level, _) = Region::with_capacity(4096).split();
/// let mut tiles: Residency<i32> = Residency::builder().build_in(&level)?;
///
/// for player in 0..100 {
///     for tile in player - 1..=player + 1 {
///         tiles.want(&tile, Want::new(1024).with_priority(-(tile - player).abs()))?;
///     }
///     // A game would send the load and its block to another thread.
///     tiles.update(|&tile, load, block| {
///         let file = std::io::repeat(tile as u8);
///         load.finish(block.load(file).map_err(Into::into));
///     });
/// }
/// assert_eq!(tiles.get(&99).unwrap()[0], 99);
/// assert!(tiles.get(&0).is_none());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Order and cost
///
/// Waiting items are served by priority, greatest first, and then in the order that they became
/// wanted. While room is being made for one, no later one can take it. [`WaitReason`] says why an
/// item waits. A failed item gives its bytes back, and is not tried again while the table remembers
/// it.
///
/// An update takes time in proportion to the items wanted. One that runs short of room also sorts
/// the resident items. While more is wanted than fits, most loads wait for blocks to move, so a
/// budget with some room to spare streams much faster.
pub struct Residency<K, T = Block, B = RegionBudget> {
    settings: ResidencyBuilder,
    budget: B,
    items: Vec<Item<K, T>>,
    /// Each key's index in `items`, called its *place*. The map is never iterated, so its random
    /// order cannot affect a decision.
    places: HashMap<K, usize>,
    /// The items that are in flight, or were wanted for the coming update or the last.
    active: Vec<usize>,
    in_flight: Vec<usize>,
    /// The waiting items, during an update.
    queue: Vec<usize>,
    /// Those that wait for room, while [`in_the_way`](Self::in_the_way) looks at them.
    in_order_of_need: Vec<usize>,
    candidates: Candidates,
    /// Places that a new key may reuse, each with its item's `wanted_at`. The oldest is at the end.
    spare: Vec<(u64, usize)>,
    spare_listed_at: u64,
    /// The number of the coming update, from 1.
    now: u64,
    arrivals: u64,
    stats: ResidencyStats,
}

impl Residency<(), ()> {
    /// Starts a residency of any kind.
    pub fn builder() -> ResidencyBuilder {
        ResidencyBuilder::default()
    }
}

impl<K: Clone + Eq + Hash + Display, T: Payload, B: Budget> Residency<K, T, B> {
    /// Where an item stands, and why if it is waiting.
    #[must_use]
    pub fn status(&self, key: &K) -> Status {
        self.item(key).map_or(Status::Absent, |item| item.status)
    }

    /// The item, if it is resident.
    #[must_use]
    pub fn get(&self, key: &K) -> Option<&T> {
        self.resident(key)?.cell.value()
    }

    /// The item, if it is resident, to keep across updates or send to another thread.
    #[must_use]
    pub fn share(&self, key: &K) -> Option<InUse<T>> {
        Some(InUse(Arc::clone(&self.resident(key)?.cell)))
    }

    /// Why an item has failed, if it has.
    #[must_use]
    pub fn failure(&self, key: &K) -> Option<&Failure> {
        self.item(key)?.failure.as_ref()
    }

    /// Each item that is wanted, in memory or failed.
    pub fn items(&self) -> impl Iterator<Item = ItemInfo<'_, K>> {
        let tracked = self.items[..self.places.len()].iter();
        tracked
            .filter(|item| item.status != Status::Absent)
            .map(|item| ItemInfo {
                key: item.key(),
                status: item.status,
                bytes: if item.status == Status::Resident {
                    item.held_bytes
                } else {
                    item.want.len
                },
                is_wanted: item.wanted_at + 1 >= self.now && item.is_active,
            })
    }

    /// The figures after the latest update.
    #[must_use]
    pub fn stats(&self) -> ResidencyStats {
        self.stats
    }

    fn item(&self, key: &K) -> Option<&Item<K, T>> {
        Some(&self.items[*self.places.get(key)?])
    }

    fn resident(&self, key: &K) -> Option<&Item<K, T>> {
        self.item(key)
            .filter(|item| item.status == Status::Resident)
    }
}

impl<K, T, B> Drop for Residency<K, T, B> {
    fn drop(&mut self) {
        for &place in &self.in_flight {
            self.items[place].cell.cancel();
        }
    }
}

impl<K, T, B> fmt::Debug for Residency<K, T, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Residency")
            .field("settings", &self.settings)
            .field("stats", &self.stats)
            .finish_non_exhaustive()
    }
}
