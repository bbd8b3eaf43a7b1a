//! The table of items: how one enters it, and how one leaves.

use std::{cmp::Reverse, collections::HashMap, fmt::Display, hash::Hash, sync::Arc};

use super::{
    Budget, Payload, Residency, ResidencyBuilder, ResidencyStats, Status, TooManyItems, WaitReason,
    Want, item::Item, load::Cell, room::Candidates,
};

/// An empty vector with room for `len`, if the system has the memory.
pub(super) fn reserved<T>(len: usize) -> Option<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(len).ok().map(|()| vector)
}

impl<K: Clone + Eq + Hash + Display, T: Payload, B: Budget> Residency<K, T, B> {
    pub(super) fn new(settings: ResidencyBuilder, budget: B) -> Option<Self> {
        let len = settings.max_items;
        let (mut items, mut places) = (reserved(len)?, HashMap::new());
        // Reserve twice the entries. A `HashMap` that is at most half full reclaims the slots of
        // removed keys in place, so it never allocates again.
        places
            .try_reserve(len.checked_add(1)?.checked_mul(2)?)
            .ok()?;
        let [active, in_flight, queue] = [reserved(len)?, reserved(len)?, reserved(len)?];
        let (candidates, spare) = (Candidates::new(len)?, reserved(len)?);
        items.resize_with(len, || Item::new(None, Cell::new()));
        Some(Self {
            settings,
            stats: ResidencyStats {
                budget_bytes: budget.capacity(),
                is_in_a_region: !B::IS_ESTIMATED,
                ..ResidencyStats::default()
            },
            budget,
            items,
            places,
            active,
            in_flight,
            queue,
            in_order_of_need: reserved(if B::IS_ESTIMATED { len } else { 0 })?,
            candidates,
            spare,
            spare_listed_at: 0,
            now: 1,
            arrivals: 0,
        })
    }

    /// Says that an item is wanted in the coming update. The key is cloned only if it is new.
    ///
    /// If an item is wanted twice in one update, the greater priority counts, and it is pinned if
    /// either want pins it. Its size and head come from the first want of the update in which its
    /// load begins. If it is wanted with a greater alignment than it has, it is loaded again as soon
    /// as it is not in use.
    ///
    /// # Errors
    ///
    /// If the key is new, and the table has no item that can be forgotten.
    pub fn want(&mut self, key: &K, want: Want) -> Result<(), TooManyItems> {
        let place = match self.places.get(key) {
            Some(&place) => place,
            None => self.enter(key)?,
        };
        let item = &mut self.items[place];
        if item.wanted_at == self.now {
            item.want.priority = item.want.priority.max(want.priority);
            item.want.pinned |= want.pinned;
            if want.align.is_power_of_two() {
                item.wanted_align = item.wanted_align.max(want.align);
            }
            return Ok(());
        }

        if item.wanted_at == 0 || item.wanted_at + 1 < self.now {
            self.stats.hits += u64::from(item.status == Status::Resident);
            self.arrivals += 1;
            item.arrival = self.arrivals;
        }
        (item.wanted_at, item.wanted_align) = (self.now, want.align);
        (item.want.priority, item.want.pinned) = (want.priority, want.pinned);
        if item.is_forgotten {
            item.want = want;
        } else if matches!(item.status, Status::Absent | Status::Waiting(_)) {
            let len = if item.is_measured {
                item.want.len
            } else {
                want.len
            };
            let want = Want { len, ..want };
            if item.status == Status::Absent || item.want != want {
                (item.want, item.status) = (want, Status::Waiting(WaitReason::NextUpdate));
            }
        }
        if !std::mem::replace(&mut item.is_active, true) {
            self.active.push(place);
        }
        Ok(())
    }

    /// Drops an item's contents or its failure at once, and cancels its load. If it is wanted again
    /// it is loaded afresh, so this is how to retry it, or to pick up a file that has changed.
    ///
    /// Returns `false`, and changes nothing, if the item is in use.
    pub fn forget(&mut self, key: &K) -> bool {
        let Some(&place) = self.places.get(key) else {
            return true;
        };
        match self.items[place].status {
            Status::Resident if self.items[place].is_in_use() => return false,
            Status::Resident => self.release(place),
            Status::Loading => self.cancel(place),
            _ => {}
        }
        let item = &mut self.items[place];
        item.is_forgotten = item.is_in_flight();
        if !item.is_forgotten {
            item.status = Status::Absent;
        }
        (item.failure, item.contended_at, item.is_measured) = (None, None, false);
        item.wanted_at = 0;
        true
    }

    fn enter(&mut self, key: &K) -> Result<usize, TooManyItems> {
        let max_items = self.items.len();
        let place = match self.places.len() {
            used if used < max_items => used,
            _ => self.spare_place().ok_or(TooManyItems { max_items })?,
        };
        let keys = (key.clone(), key.clone());
        if self.items[place].status == Status::Resident {
            self.evict(place);
        }
        let item = &mut self.items[place];
        if let Some(old) = &item.key {
            self.places.remove(old);
        }
        *item = Item::new(Some(keys.0), Arc::clone(&item.cell));
        self.places.insert(keys.1, place);
        Ok(place)
    }

    /// The place of the idle item that was wanted longest ago. The idle items are sorted into
    /// `spare` only when that list runs out, and at most once in an update.
    fn spare_place(&mut self) -> Option<usize> {
        let is_idle = |item: &Item<K, T>| !item.is_active && !item.is_in_use();
        loop {
            while let Some((wanted_at, place)) = self.spare.pop() {
                if self.items[place].wanted_at <= wanted_at && is_idle(&self.items[place]) {
                    return Some(place);
                }
            }
            if std::mem::replace(&mut self.spare_listed_at, self.now) == self.now {
                return None;
            }
            let idle = self
                .items
                .iter()
                .enumerate()
                .filter(|(_, item)| is_idle(item));
            (self.spare).extend(idle.map(|(place, item)| (item.wanted_at, place)));
            self.spare.sort_unstable_by_key(|&spare| Reverse(spare));
        }
    }
}
