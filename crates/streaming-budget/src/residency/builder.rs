use std::{fmt::Display, hash::Hash};

use super::{Budget, ByteBudget, Payload, RegionBudget, Residency};
use crate::{BuildError, Head};

/// The settings of a [`Residency`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ResidencyBuilder {
    pub(super) max_items: usize,
    pub(super) max_in_flight_bytes: usize,
    pub(super) max_in_flight_loads: usize,
    pub(super) patience: u32,
    pub(super) compaction_allowance: usize,
}

impl Default for ResidencyBuilder {
    fn default() -> Self {
        Self {
            max_items: 4096,
            max_in_flight_bytes: 32 << 20,
            max_in_flight_loads: 16,
            patience: 60,
            compaction_allowance: 4 << 20,
        }
    }
}

impl ResidencyBuilder {
    /// Sizes the table of items, which is made up front at about 600 bytes an item. It must hold
    /// every item that is wanted in any two consecutive updates. Spare entries remember cached and
    /// failed items, and those wanted longest ago are forgotten first. The default is 4,096.
    pub fn max_items(mut self, items: usize) -> Self {
        self.max_items = items;
        self
    }

    /// Caps the bytes and the loads in flight. An item over either cap loads alone. The defaults
    /// are 32 MiB and 16.
    pub fn max_in_flight(mut self, bytes: usize, loads: usize) -> Self {
        (self.max_in_flight_bytes, self.max_in_flight_loads) = (bytes, loads);
        self
    }

    /// Sets how many updates count as *recent*, to stop two sets of items from evicting each other
    /// over and over. The default is 60, and 0 turns this off.
    ///
    /// Suppose that an item is evicted, loaded and evicted again, with at most this many updates
    /// between one step and the next. It then waits this many updates before it evicts an item that
    /// was wanted recently. Pinned items never wait for this. Also, the load of an item that has
    /// just come back is not cancelled merely because the item is no longer wanted.
    pub fn patience(mut self, updates: u32) -> Self {
        self.patience = updates;
        self
    }

    /// Caps the bytes that one update copies to close holes. A block over the cap moves alone, and
    /// no update moves more than 1,024 blocks. The default is 4 MiB, and with 0 nothing ever moves.
    pub fn compaction_allowance(mut self, bytes: usize) -> Self {
        self.compaction_allowance = bytes;
        self
    }

    /// Makes a residency whose items lie in blocks of `head`'s region. Items use `head` unless
    /// their [`Want`](super::Want) names the other. Blocks that you take yourself are left alone.
    /// The region's side table grows by `max_items`, so that it never keeps an item out.
    ///
    /// # Errors
    ///
    /// If the table of items cannot be allocated.
    pub fn build_in<K, T>(self, head: &Head) -> Result<Residency<K, T>, BuildError>
    where
        K: Clone + Eq + Hash + Display,
        T: Payload,
    {
        let (max_items, residency) = (self.max_items, self.build(RegionBudget::new(head))?);
        (head.allow_more_blocks(max_items)).ok_or(BuildError::ItemTableTooLarge { max_items })?;
        Ok(residency)
    }

    /// Makes a residency whose items live elsewhere, and whose sizes add up to at most `bytes`.
    ///
    /// # Errors
    ///
    /// If the table of items cannot be allocated.
    pub fn build_counting<K, T>(
        self,
        bytes: usize,
    ) -> Result<Residency<K, T, ByteBudget>, BuildError>
    where
        K: Clone + Eq + Hash + Display,
        T: Payload,
    {
        self.build(ByteBudget::new(bytes))
    }

    fn build<K, T, B>(self, budget: B) -> Result<Residency<K, T, B>, BuildError>
    where
        K: Clone + Eq + Hash + Display,
        T: Payload,
        B: Budget,
    {
        let max_items = self.max_items;
        Residency::new(self, budget).ok_or(BuildError::ItemTableTooLarge { max_items })
    }
}
