//! One update: collect the loads that have ended, cancel those no longer wanted, and start more.

use std::{cmp::Reverse, fmt::Display, hash::Hash, mem, sync::Arc};

use super::{
    Budget, Failure, FailureCause, Load, Payload, Residency, Status, WaitReason, load::Outcome,
    room::Round,
};
use crate::Label;

impl<K: Clone + Eq + Hash + Display, T: Payload, B: Budget> Residency<K, T, B> {
    /// Acts on what has been wanted since the last update, and on the loads that have ended.
    ///
    /// `start` is called for each load that should begin, the most important first. It gets the
    /// item's key, the [`Load`] to finish, and the room to fill: a [`Block`](crate::Block), or `()`
    /// under a [`ByteBudget`](super::ByteBudget). A load that it finishes on the spot takes effect
    /// in the next update, like any other.
    pub fn update(&mut self, mut start: impl FnMut(&K, Load<T>, B::Room)) {
        self.collect();
        self.fill_queue();
        self.shed_the_excess();

        let mut round = Round::default();
        self.candidates.forget();
        // Once room is being made for one item, none after it may take that room.
        let mut hold_up = None;
        for at in 0..self.queue.len() {
            let place = self.queue[at];
            let is_loaded = self.items[place].cell.value().is_some();
            let outcome = match hold_up {
                Some(reason) if !(is_loaded && reason == WaitReason::InFlightLimit) => Err(reason),
                _ => {
                    (self.make_room(place, &mut round)).and_then(|()| self.begin(place, &mut start))
                }
            };
            if let Err(reason) = outcome {
                self.wait(place, reason);
                hold_up = match reason {
                    WaitReason::NoRoom | WaitReason::Settling => hold_up,
                    WaitReason::InFlightLimit => Some(reason),
                    _ => Some(WaitReason::Queued),
                };
            }
        }
        self.sum_up();
        self.now += 1;
    }

    /// Takes the result of each load that has been finished or dropped.
    fn collect(&mut self) {
        let mut in_flight = mem::take(&mut self.in_flight);
        in_flight.retain(|&place| {
            let has_ended = Arc::get_mut(&mut self.items[place].cell).is_some();
            if has_ended {
                self.end_load(place);
            }
            !has_ended
        });
        self.in_flight = in_flight;
    }

    fn end_load(&mut self, place: usize) {
        let item = &mut self.items[place];
        let held_bytes = mem::take(&mut item.held_bytes);
        self.stats.in_flight_bytes -= held_bytes;
        self.budget.give_back(held_bytes);
        let was_cancelled = mem::replace(&mut item.status, Status::Absent) == Status::Cancelling;
        let cell = Arc::get_mut(&mut item.cell).expect("the load has ended");
        if mem::take(&mut item.is_forgotten) {
            return item.clear();
        }

        if let Some(value) = cell.value_mut() {
            let size = value.size().unwrap_or(held_bytes);
            item.is_movable = value.block_mut().is_some();
            if B::IS_ESTIMATED {
                (item.want.len, item.is_measured) = (size, true);
                if size > held_bytes {
                    // The item is larger than its estimate. It keeps its contents for now, and
                    // queues for room at its true size.
                    return;
                }
                if self.budget.take(item.want, &"").is_none() {
                    return;
                }
            }
            return self.make_resident(place, size);
        }

        let outcome = cell.outcome.take();
        item.clear();
        match outcome {
            Some(Outcome::Needs(len)) => (item.want.len, item.is_measured) = (len, true),
            // A cancelled loader may report an error just to stop, so that is no failure.
            _ if was_cancelled => {}
            Some(Outcome::Failed(error)) => self.fail(place, FailureCause::Load(error)),
            _ => self.fail(place, FailureCause::Abandoned),
        }
    }

    /// Cancels the loads of items that are no longer wanted, and queues the items that need room,
    /// most important first.
    fn fill_queue(&mut self) {
        self.queue.clear();
        let mut active = mem::take(&mut self.active);
        active.retain(|&place| {
            if self.items[place].wanted_at == self.now {
                self.enqueue(place);
            } else {
                self.let_go(place);
            }
            self.items[place].is_active
        });
        self.active = active;
        self.queue.sort_unstable_by_key(|&place| {
            let item = &self.items[place];
            (Reverse(item.want.priority), item.arrival)
        });
    }

    fn enqueue(&mut self, place: usize) {
        let item = &self.items[place];
        let is_misaligned =
            item.wanted_align.is_power_of_two() && item.wanted_align > item.want.align;
        if is_misaligned && !B::IS_ESTIMATED && item.status == Status::Resident && !item.is_in_use()
        {
            self.release(place);
        }
        let item = &mut self.items[place];
        if is_misaligned && matches!(item.status, Status::Absent | Status::Waiting(_)) {
            (item.want.align, item.status) =
                (item.wanted_align, Status::Waiting(WaitReason::NextUpdate));
        }
        match item.status {
            Status::Absent | Status::Waiting(WaitReason::NextUpdate) => {
                if !item.want.align.is_power_of_two() {
                    return self.fail(place, FailureCause::InvalidAlignment);
                }
                let (len, limit) = (item.want.len, self.budget.limit(item.want));
                if len > limit {
                    return self.fail(place, FailureCause::NeverFits { len, limit });
                }
            }
            Status::Waiting(_) => {}
            _ => return,
        }
        self.queue.push(place);
    }

    fn let_go(&mut self, place: usize) {
        if self.items[place].status == Status::Loading && !self.is_unsettled(place) {
            self.cancel(place);
        }
        let item = &mut self.items[place];
        if matches!(item.status, Status::Absent | Status::Waiting(_)) {
            item.status = Status::Absent;
            item.clear();
        }
        (item.has_waited, item.was_refused, item.settled_for) = (false, false, 0);
        item.is_active = item.is_in_flight();
    }

    /// Gives an item the room that has been made for it.
    fn begin(
        &mut self,
        place: usize,
        start: &mut impl FnMut(&K, Load<T>, B::Room),
    ) -> Result<(), WaitReason> {
        let is_coming_back = self.is_unsettled(place);
        let item = &mut self.items[place];
        // Another thread may have taken the room since it was made.
        let (room, id) = (self.budget.take(item.want, item.key())).ok_or(WaitReason::NoRoom)?;
        let len = item.want.len;
        (item.has_waited, item.was_refused, item.settled_for) = (false, false, 0);
        (item.room_id, item.has_come_back) = (id, is_coming_back);
        item.contended_at = is_coming_back.then_some(self.now);
        self.candidates.add_holder(id, place);
        if item.cell.value().is_some() {
            self.make_resident(place, len);
            return Ok(());
        }
        (item.status, item.held_bytes, item.is_movable) = (Status::Loading, len, true);
        self.stats.in_flight_bytes += len;
        self.in_flight.push(place);
        start(item.key(), Load(Arc::clone(&item.cell)), room);
        Ok(())
    }

    fn wait(&mut self, place: usize, reason: WaitReason) {
        let item = &mut self.items[place];
        item.status = Status::Waiting(reason);
        // An item that outgrew its estimate cannot stay in memory without room.
        item.clear();
        self.stats.waits += u64::from(!mem::replace(&mut item.has_waited, true));
        if reason == WaitReason::NoRoom {
            item.settled_for = 0;
            // Make the request once for each wait, knowing that it will fail, so that the region
            // counts the refusal and tells its observers which item it was.
            if !mem::replace(&mut item.was_refused, true) && !self.budget.fits(item.want) {
                self.budget.take(item.want, item.key());
            }
        }
    }

    fn make_resident(&mut self, place: usize, size: usize) {
        let item = &mut self.items[place];
        (item.status, item.held_bytes) = (Status::Resident, size);
        self.stats.resident_bytes += size;
        self.stats.loads += 1;
    }

    fn fail(&mut self, place: usize, cause: FailureCause) {
        let item = &mut self.items[place];
        let label = Label::new(item.key());
        (item.status, item.failure) = (Status::Failed, Some(Failure { label, cause }));
        item.clear();
        self.stats.failures += 1;
    }

    pub(super) fn cancel(&mut self, place: usize) {
        self.note_loss(place);
        let item = &mut self.items[place];
        item.cell.cancel();
        item.status = Status::Cancelling;
        self.stats.cancellations += 1;
    }

    pub(super) fn evict(&mut self, place: usize) {
        self.release(place);
        self.note_loss(place);
        let item = &mut self.items[place];
        if item.wanted_at == self.now {
            item.status = Status::Waiting(WaitReason::NextUpdate);
        }
        self.stats.evictions += 1;
    }

    fn note_loss(&mut self, place: usize) {
        let is_unsettled = self.is_unsettled(place);
        let item = &mut self.items[place];
        item.has_come_back &= is_unsettled;
        item.contended_at = Some(item.wanted_at);
    }

    /// Drops a resident item's contents.
    pub(super) fn release(&mut self, place: usize) {
        let item = &mut self.items[place];
        let held_bytes = mem::take(&mut item.held_bytes);
        self.stats.resident_bytes -= held_bytes;
        self.budget.give_back(held_bytes);
        item.status = Status::Absent;
        item.clear();
    }

    fn sum_up(&mut self) {
        let stats = &mut self.stats;
        stats.in_flight = self.in_flight.len();
        (stats.budget_bytes, stats.is_in_a_region) = (self.budget.capacity(), !B::IS_ESTIMATED);
        (stats.cached_bytes, stats.wanted_bytes, stats.waiting) = (stats.resident_bytes, 0, 0);
        let active = self.active.iter().map(|&place| &self.items[place]);
        for item in active.filter(|item| item.wanted_at == self.now && item.failure.is_none()) {
            stats.wanted_bytes = stats.wanted_bytes.saturating_add(item.want.len);
            match item.status {
                Status::Resident => stats.cached_bytes -= item.held_bytes,
                Status::Waiting(_) => stats.waiting += 1,
                _ => {}
            }
        }
    }
}
