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
    /// The greatest alignment that it was wanted with, in the latest update in which it was.
    pub(super) wanted_align: usize,
    /// Whether `want.len` is the true size, found by a load. Later wants do not change it.
    pub(super) is_measured: bool,
    /// The latest update in which it was wanted.
    pub(super) wanted_at: u64,
    /// Orders items of one priority by when they became wanted.
    pub(super) arrival: u64,
    /// Whether it is in the residency's `active` list.
    pub(super) is_active: bool,
    /// Whether its present wait has been counted in the statistics.
    pub(super) has_waited: bool,
    /// Whether the budget has recorded a refusal for its present wait.
    pub(super) was_refused: bool,
    /// Whether the result of its cancelled load must not be kept.
    pub(super) is_forgotten: bool,
    /// When it last competed for room: the update in which it was last wanted before losing its
    /// room, or in which it regained its room or had to wait for it to settle.
    pub(super) contended_at: Option<u64>,
    /// Whether its latest load began within `patience` updates of losing its room.
    pub(super) has_come_back: bool,
    /// How many updates it has waited with [`WaitReason::Settling`](super::WaitReason::Settling).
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
            wanted_align: 0,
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

    /// Whether the game is using the item. No other thread can start to share a cell that is
    /// unshared, because only the residency makes the first extra reference to it.
    pub(super) fn is_in_use(&self) -> bool {
        self.status == Status::Resident
            && (Arc::strong_count(&self.cell) > 1 || self.cell.value().is_some_and(T::is_in_use))
    }

    /// Whether an item of high enough priority could take this item's room in update `now`.
    pub(super) fn is_evictable(&self, now: u64) -> bool {
        matches!(self.status, Status::Resident | Status::Loading)
            && !(self.want.pinned && self.wanted_at == now)
            && !self.is_in_use()
    }

    pub(super) fn yields_to(&self, want: Want, now: u64) -> bool {
        self.wanted_at < now || self.want.priority < want.priority
    }

    /// A sort key, smallest evicted first: cached items, starting with the one wanted longest ago,
    /// and then wanted items, starting with the least important.
    pub(super) fn eviction_order(&self) -> (u64, i32, Reverse<u64>) {
        (self.wanted_at, self.want.priority, Reverse(self.arrival))
    }

    /// Drops the contents. No load or user may be sharing them.
    pub(super) fn clear(&mut self) {
        let cell = Arc::get_mut(&mut self.cell).expect("the item is not in use");
        cell.outcome.take();
        *cell.is_cancelled.get_mut() = false;
    }
}
