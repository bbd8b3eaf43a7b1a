//! What a residency knows of one item.

use std::{cmp::Reverse, sync::Arc};

use super::{Failure, Payload, Status, Want, load::Cell};

pub(super) struct Item<K, T> {
    /// `None` until this place in the table is first used.
    pub(super) key: Option<K>,
    pub(super) cell: Arc<Cell<T>>,
    pub(super) status: Status,
    pub(super) failure: Option<Failure>,
    pub(super) want: Want,
    /// Whether a load has found `want.len`, which then stands whatever the game says.
    pub(super) is_measured: bool,
    /// The latest update in which it was wanted.
    pub(super) wanted_at: u64,
    /// Orders items of one priority by when they became wanted.
    pub(super) arrival: u64,
    /// Whether it is in the residency's `active` list.
    pub(super) is_active: bool,
    /// Whether its present wait has been counted, and whether the budget has refused it.
    pub(super) has_waited: bool,
    pub(super) was_refused: bool,
    /// Whether the result of its cancelled load must not be kept.
    pub(super) is_forgotten: bool,
    /// The latest update in which it was wanted and then lost its room, came back, or was kept from
    /// coming back.
    pub(super) contended_at: Option<u64>,
    /// Whether its latest load began a moment after it had lost its room.
    pub(super) has_come_back: bool,
    /// The updates that it has spent settling.
    pub(super) settled_for: u32,
    /// The room that it holds, while it is in flight or resident.
    pub(super) held_bytes: usize,
    pub(super) room_id: u64,
    pub(super) is_movable: bool,
}

impl<K, T: Payload> Item<K, T> {
    pub(super) fn new(key: Option<K>, cell: Arc<Cell<T>>) -> Self {
        Self {
            key,
            cell,
            status: Status::Absent,
            failure: None,
            want: Want::new(0),
            is_measured: false,
            wanted_at: 0,
            arrival: 0,
            is_active: false,
            has_waited: false,
            was_refused: false,
            is_forgotten: false,
            contended_at: None,
            has_come_back: false,
            settled_for: 0,
            held_bytes: 0,
            room_id: 0,
            is_movable: false,
        }
    }

    pub(super) fn key(&self) -> &K {
        self.key
            .as_ref()
            .expect("an item that was wanted has a key")
    }

    pub(super) fn is_in_flight(&self) -> bool {
        matches!(self.status, Status::Loading | Status::Cancelling)
    }

    /// If this is false the cell stays unshared, as only the residency makes a new reference to it.
    pub(super) fn is_in_use(&self) -> bool {
        self.status == Status::Resident
            && (Arc::strong_count(&self.cell) > 1 || self.cell.value().is_some_and(T::is_in_use))
    }

    /// Whether anything at all could take this item's room in update `now`.
    pub(super) fn is_evictable(&self, now: u64) -> bool {
        matches!(self.status, Status::Resident | Status::Loading)
            && !(self.want.pinned && self.wanted_at == now)
            && !self.is_in_use()
    }

    pub(super) fn yields_to(&self, want: Want, now: u64) -> bool {
        self.wanted_at < now || self.want.priority < want.priority
    }

    /// The least goes first: cached items from the one wanted longest ago, and then wanted items
    /// from the least important.
    pub(super) fn eviction_order(&self) -> impl Ord + use<K, T> {
        (self.wanted_at, self.want.priority, Reverse(self.arrival))
    }

    /// Drops the contents. No load or user may be sharing them.
    pub(super) fn clear(&mut self) {
        let cell = Arc::get_mut(&mut self.cell).expect("the item is not in use");
        cell.outcome.take();
        *cell.is_cancelled.get_mut() = false;
    }
}
