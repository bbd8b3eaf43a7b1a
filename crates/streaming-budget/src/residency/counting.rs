//! What only a residency with a byte budget can do: change its budget, and its items' sizes.

use std::{cmp::Reverse, fmt::Display, hash::Hash};

use super::{ByteBudget, FailureCause, Payload, Residency, Status, WaitReason, budget::Account};

/// How much an item matters, from [`Residency::importance`]. The least is evicted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Importance(bool, (u64, i32, Reverse<u64>));

impl<K: Clone + Eq + Hash + Display, T: Payload> Residency<K, T, ByteBudget> {
    /// Changes the budget. If too much is then held, the next update evicts what matters least, but
    /// never what is pinned or in use. An item that failed for being too large is tried again if it
    /// now fits.
    pub fn set_capacity(&mut self, bytes: usize) {
        (self.budget.capacity, self.stats.budget_bytes) = (bytes, bytes);
        for item in &mut self.items[..self.places.len()] {
            let cause = item.failure.as_ref().map(|failure| &failure.cause);
            if matches!(cause, Some(&FailureCause::NeverFits { len, .. }) if len <= bytes) {
                (item.failure, item.status) = (None, Status::Absent);
            } else if matches!(item.status, Status::Waiting(_)) {
                item.status = Status::Waiting(WaitReason::NextUpdate);
            }
        }
    }

    /// Sets how many bytes of the budget are taken by something other than the items.
    pub fn set_outside_bytes(&mut self, bytes: usize) {
        let budget = &mut self.budget;
        budget.used = (budget.used - budget.outside).saturating_add(bytes);
        budget.outside = bytes;
    }

    /// Changes the size of an item that is resident or waits, as when it comes to share its contents.
    pub fn resize(&mut self, key: &K, bytes: usize) {
        let Some(item) = self.places.get(key).map(|&place| &mut self.items[place]) else {
            return;
        };
        match item.status {
            Status::Resident => {
                let old = std::mem::replace(&mut item.held_bytes, bytes);
                self.budget.used = self.budget.used - old + bytes;
                self.stats.resident_bytes = self.stats.resident_bytes - old + bytes;
            }
            Status::Waiting(_) if item.want.len != bytes => {
                item.status = Status::Waiting(WaitReason::NextUpdate)
            }
            _ => return,
        }
        (item.want.len, item.is_measured) = (bytes, true);
    }

    /// Where an item stands in the order of eviction, given what has been wanted for the coming update.
    /// Contents that several items share are freed only with the greatest of them.
    #[must_use]
    pub fn importance(&self, key: &K) -> Option<Importance> {
        let item = self.item(key)?;
        let stays = item.want.pinned && item.wanted_at == self.now || item.is_in_use();
        Some(Importance(stays, item.eviction_order()))
    }

    /// Finds the items that the game must stop using, least important first. Call it just after an
    /// update. `list` is given each.
    ///
    /// They are those that keep the budget exceeded. If it is not, they are those that keep out the most
    /// important item that could load without them, which is returned.
    pub fn in_the_way<'a>(&'a mut self, mut list: impl FnMut(&'a K)) -> Option<&'a K> {
        let (items, last) = (&self.items, self.now - 1);
        let is_wanted = |place: usize| items[place].wanted_at == last;
        let may_go = |&place: &usize| {
            items[place].status == Status::Resident
                && !(is_wanted(place) && items[place].want.pinned)
        };
        if self.stats.waiting == 0 && self.budget.excess() == 0
            || !items[..self.places.len()]
                .iter()
                .any(|item| item.is_in_use())
        {
            return None;
        }
        self.queue.clear();
        self.queue.extend((0..self.places.len()).filter(may_go));
        self.queue
            .sort_unstable_by_key(|&place| items[place].eviction_order());
        self.in_order_of_need.clear();
        let waits = |&place: &usize| items[place].status == Status::Waiting(WaitReason::NoRoom);
        self.in_order_of_need
            .extend(self.active.iter().copied().filter(waits));
        self.in_order_of_need
            .sort_unstable_by_key(|&place| Reverse(items[place].eviction_order()));

        // Each waiting item may evict no more than the one before it.
        let (mut yielding, free) = (
            &self.queue[..],
            self.budget.capacity as i128 - self.budget.used as i128,
        );
        let mut room = free
            + yielding
                .iter()
                .map(|&place| items[place].held_bytes as i128)
                .sum::<i128>();
        let mut waiting = self.in_order_of_need.iter().map(|&place| &items[place]);
        let blocked = match free < 0 {
            true => None,
            false => Some(waiting.find(|item| {
                while let [rest @ .., top] = yielding
                    && !items[*top].yields_to(item.want, last)
                {
                    (yielding, room) = (rest, room - items[*top].held_bytes as i128);
                }
                item.want.len as i128 <= room
            })?),
        };
        let idle = yielding.iter().filter(|&&place| !items[place].is_in_use());
        let idle: i128 = idle.map(|&place| items[place].held_bytes as i128).sum();
        let mut lacking = blocked.map_or(0, |item| item.want.len as i128) - free - idle;
        for item in yielding
            .iter()
            .map(|&place| &items[place])
            .filter(|item| item.is_in_use())
        {
            if lacking > 0 {
                lacking -= item.held_bytes as i128;
                list(item.key());
            }
        }
        blocked.map(|item| item.key())
    }
}
