//! The eviction policy: which items give up their room to a waiting item, and in what order.
//!
//! Nothing is evicted unless a forecast shows that the waiting item can be made to fit. Cached
//! items are evicted first, oldest first. If that cannot be enough, blocks are compacted. Only then
//! are wanted items evicted, the least important first.

use std::{cmp::Reverse, fmt::Display, hash::Hash, sync::Arc};

use super::{
    Budget, Payload, Residency, Status, WaitReason, Want, budget::Holder, item::Item,
    table::reserved,
};
use crate::{
    Side,
    region::{Fate, Forecast},
};

/// The most blocks that one update moves. The allowance in bytes does not bound the time for small
/// blocks, where updating the ledger costs more than the copy.
const MAX_MOVES: usize = 1024;

/// The items that hold room. The lists are built only in an update that runs out of room.
pub(super) struct Candidates {
    is_listed: bool,
    /// Every item that holds room, sorted by the id of its room.
    holders: Vec<Holder>,
    /// For each head, the items that could be evicted. The next to be evicted is at the end.
    victims: [Vec<usize>; 2],
}

impl Candidates {
    pub(super) fn new(max_items: usize) -> Option<Self> {
        Some(Self {
            is_listed: false,
            holders: reserved(max_items)?,
            victims: [reserved(max_items)?, reserved(max_items)?],
        })
    }

    pub(super) fn forget(&mut self) {
        self.is_listed = false;
    }

    /// Records an item that has just been given room. It is not added to `victims`, because the
    /// items later in the queue are no more important, and so cannot evict it.
    pub(super) fn add_holder(&mut self, id: u64, place: usize) {
        if self.is_listed {
            self.holders.push((id, place));
        }
    }
}

/// State that lasts for one update.
pub(super) struct Round {
    /// For each head and each power of two, an upper bound on the size that can still fit at that
    /// alignment. A larger item later in the queue is refused without another look.
    largest: [[usize; usize::BITS as usize]; 2],
    moved_bytes: usize,
    moved_blocks: usize,
}

impl Default for Round {
    fn default() -> Self {
        Self {
            largest: [[usize::MAX; _]; 2],
            moved_bytes: 0,
            moved_blocks: 0,
        }
    }
}

impl<K: Clone + Eq + Hash + Display, T: Payload, B: Budget> Residency<K, T, B> {
    /// Makes the item fit, or says why it must wait.
    pub(super) fn make_room(&mut self, place: usize, round: &mut Round) -> Result<(), WaitReason> {
        let want = self.items[place].want;
        let bounds = &round.largest[self.budget.side(want) as usize];
        if want.len > bounds[want.align.ilog2() as usize]
            || !self.budget.fits(want) && !self.could_fit(want, round)
        {
            return Err(WaitReason::NoRoom);
        }
        let needs_load = self.items[place].cell.value().is_none();
        if needs_load && self.would_exceed_in_flight_limit(want) {
            return Err(WaitReason::InFlightLimit);
        }

        // An item that lost its room once gets it back at once. If it lost it twice within
        // `patience` updates, the player is probably pacing over a border, so it waits before it
        // evicts anything that was wanted recently.
        let is_cautious = self.is_unsettled(place)
            && self.items[place].has_come_back
            && self.items[place].settled_for < self.settings.patience
            && !want.pinned;
        let mut cache_is_enough = None;
        while !self.budget.fits(want) {
            let victim = self.next_victim(want);
            let is_precious = victim.is_none_or(|victim| {
                let wanted_at = self.items[victim].wanted_at;
                wanted_at == self.now || is_cautious && self.is_recent(wanted_at)
            });
            // If enough bytes are already free but scattered, evicting more helps only by joining
            // holes. Compact instead, unless evicting the whole cache would open a large enough
            // hole.
            let is_in_vain = !is_precious
                && self.budget.fits_after_compaction(want)
                && !*cache_is_enough.get_or_insert_with(|| {
                    self.forecast(want, |item, now| item.wanted_at < now, false)
                        .fits
                });
            if (is_precious || is_in_vain) && self.make_room_gently(want, round)? {
                break;
            }
            let victim = victim.ok_or(WaitReason::NoRoom)?;
            if is_precious && is_cautious {
                let item = &mut self.items[place];
                item.contended_at = Some(self.now);
                item.settled_for += 1;
                return Err(WaitReason::Settling);
            }
            match self.items[victim].status {
                Status::Loading => self.cancel(victim),
                _ => self.evict(victim),
            }
        }
        Ok(())
    }

    /// Evicts what matters least until no more is held than the budget allows, or nothing more may go.
    pub(super) fn shed_the_excess(&mut self) {
        self.candidates.forget();
        let mut excess = self.budget.excess();
        let cancelling = self.in_flight.iter().map(|&place| &self.items[place]);
        let cancelling = cancelling.filter(|item| item.status == Status::Cancelling);
        excess = cancelling.fold(excess, |rest, item| rest.saturating_sub(item.held_bytes));
        while excess > 0 {
            self.list_candidates();
            let Some(victim) = self.candidates.victims[Side::Bottom as usize].pop() else {
                return;
            };
            excess = excess.saturating_sub(self.items[victim].held_bytes);
            match self.items[victim].status {
                Status::Loading => self.cancel(victim),
                _ => self.evict(victim),
            }
        }
    }

    /// Evicts cached items, starting with the one wanted longest ago, until they have given up `bytes`
    /// or none is left that is not in use. With `usize::MAX` it drops the whole cache.
    ///
    /// An item is cached if it was not wanted in the last update, and has not been since.
    pub fn evict_cached(&mut self, mut bytes: usize) {
        self.queue.clear();
        let is_cached = |item: &Item<K, T>| {
            item.status == Status::Resident && !item.is_active && !item.is_in_use()
        };
        self.queue
            .extend((0..self.places.len()).filter(|&place| is_cached(&self.items[place])));
        self.queue
            .sort_unstable_by_key(|&place| Reverse(self.items[place].eviction_order()));
        while let Some(place) = self.queue.pop_if(|_| bytes > 0) {
            let held = self.items[place].held_bytes;
            bytes = bytes.saturating_sub(held);
            self.stats.cached_bytes = self.stats.cached_bytes.saturating_sub(held);
            self.evict(place);
        }
    }

    /// Whether the item lost its room, regained it or tried to, in the last `patience` updates.
    pub(super) fn is_unsettled(&self, place: usize) -> bool {
        (self.items[place].contended_at).is_some_and(|update| self.is_recent(update))
    }

    fn is_recent(&self, update: u64) -> bool {
        self.now - update <= self.settings.patience.into()
    }

    fn would_exceed_in_flight_limit(&self, want: Want) -> bool {
        let bytes = self.stats.in_flight_bytes.saturating_add(want.len);
        !self.in_flight.is_empty()
            && (bytes > self.settings.max_in_flight_bytes
                || self.in_flight.len() >= self.settings.max_in_flight_loads)
    }

    /// Whether `want` would fit after evicting every item that it may evict, and compacting the
    /// rest.
    fn could_fit(&mut self, want: Want, round: &mut Round) -> bool {
        let side = self.budget.side(want) as usize;
        let may_move = self.settings.compaction_allowance > 0;
        let forecast = self.forecast(want, |item, now| item.yields_to(want, now), may_move);
        let largest = forecast.largest.min(if forecast.fits {
            usize::MAX
        } else {
            want.len.saturating_sub(1)
        });
        for bound in &mut round.largest[side][want.align.ilog2() as usize..] {
            *bound = largest.min(*bound);
        }
        forecast.fits
    }

    /// What would fit if every item for which `yields` is true were evicted. Those items must come
    /// first in eviction order.
    fn forecast(
        &mut self,
        want: Want,
        yields: impl Fn(&Item<K, T>, u64) -> bool,
        may_move: bool,
    ) -> Forecast {
        self.list_candidates();
        let (items, now) = (&self.items, self.now);
        let goes = |item: &Item<K, T>| item.is_evictable(now) && yields(item, now);

        // Usually the block of a single victim is large enough, which saves walking the whole
        // region.
        let victims = &self.candidates.victims[self.budget.side(want) as usize];
        let victims = victims.iter().rev().map(|&place| &items[place]);
        if victims.take_while(|item| yields(item, now)).any(|item| {
            goes(item) && item.held_bytes >= want.len.max(1) && item.want.align >= want.align
        }) {
            return Forecast {
                fits: true,
                largest: usize::MAX,
            };
        }

        self.budget
            .forecast(want, &self.candidates.holders, |place| {
                let item = &items[place];
                let fate = if item.status == Status::Cancelling || goes(item) {
                    Fate::Goes
                } else if may_move && item.is_movable && !item.is_in_use() {
                    Fate::Slides
                } else {
                    Fate::Stays
                };
                (fate, item.held_bytes)
            })
    }

    fn list_candidates(&mut self) {
        let Candidates {
            is_listed,
            holders,
            victims,
        } = &mut self.candidates;
        if std::mem::replace(is_listed, true) {
            return;
        }
        holders.clear();
        victims.iter_mut().for_each(Vec::clear);
        for (place, item) in self.items[..self.places.len()].iter().enumerate() {
            if item.status == Status::Resident || item.is_in_flight() {
                holders.push((item.room_id, place));
            }
            if item.is_evictable(self.now) {
                victims[self.budget.side(item.want) as usize].push(place);
            }
        }
        holders.sort_unstable();
        for victims in victims {
            victims.sort_unstable_by_key(|&place| self.items[place].eviction_order());
            victims.reverse();
        }
    }

    /// The next item to evict for `want`: one that it may evict, and whose room it could use.
    fn next_victim(&mut self, want: Want) -> Option<usize> {
        self.list_candidates();
        let (items, now) = (&self.items, self.now);
        let firsts = [Side::Bottom, Side::Top].into_iter().filter_map(|side| {
            let victims = &mut self.candidates.victims[side as usize];
            while victims
                .pop_if(|place| !items[*place].is_evictable(now))
                .is_some()
            {}
            let first = *victims.last()?;
            (items[first].yields_to(want, now) && self.budget.gains_from(want, side))
                .then_some(first)
        });
        firsts.min_by_key(|&place| items[place].eviction_order())
    }

    /// Tries to make room without evicting: by moving blocks, or by waiting for loads to end.
    /// Returns whether `want` now fits.
    fn make_room_gently(&mut self, want: Want, round: &mut Round) -> Result<bool, WaitReason> {
        let is_cancelling = |&place: &usize| self.items[place].status == Status::Cancelling;
        if self.in_flight.iter().any(is_cancelling) {
            return Err(WaitReason::RoomInFlight);
        }
        let allowance = self.settings.compaction_allowance;
        if allowance == 0 || !self.budget.fits_after_compaction(want) {
            return Ok(false);
        }

        let idle = self
            .items
            .iter_mut()
            .filter(|item| item.status == Status::Resident && !item.is_in_use());
        let blocks = idle.filter_map(|item| Arc::get_mut(&mut item.cell)?.value_mut()?.block_mut());
        let done = self.budget.compact(want, blocks, |done, len| {
            let moves = round.moved_blocks + done.moved_blocks;
            moves == 0
                || moves < MAX_MOVES && round.moved_bytes + done.moved_bytes + len <= allowance
        });
        round.moved_bytes += done.moved_bytes;
        round.moved_blocks += done.moved_blocks;
        self.stats.moved_bytes += done.moved_bytes as u64;

        if self.budget.fits(want) {
            Ok(true)
        } else if done.ran_out {
            Err(WaitReason::Compaction)
        } else if !self.in_flight.is_empty() {
            // A block cannot move while it is being filled.
            Err(WaitReason::RoomInFlight)
        } else {
            Ok(false)
        }
    }
}
