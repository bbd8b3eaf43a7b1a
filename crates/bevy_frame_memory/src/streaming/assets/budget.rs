//! Drives a residency whose items share their contents.
//!
//! A shared part is charged to the most important item that holds it. Items are evicted from the least
//! important up, so each eviction then frees just what its item was charged.

use std::{
    any::TypeId,
    fmt, io, mem,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bevy_asset::{Asset, AssetPath, AssetServer, StrongHandle};
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use frame_telemetry::{Printable, Streamed};
use streaming_budget::{
    ByteBudget, Load, Payload, Residency, ResidencyBuilder, ResidencyStats, Status, WaitReason,
    Want,
};

use super::{
    super::{listing, wanted::Key},
    loads::{Request, Settings},
    parts::{Name, Parts, Totals, file_of},
};

/// Bevy itself holds a handle for a frame or two, as while it spawns a scene.
const UPDATES_BEFORE_A_RECALL: u32 = 4;
/// The game gets this many updates to answer a recall, before the log names it.
const UPDATES_BEFORE_A_WARNING: u32 = 12;
/// How many items that are neither wanted nor resident keep what is known of their parts.
const REMEMBERED: usize = 4096;

/// The budget of [`AssetBudgetPlugin`](super::AssetBudgetPlugin).
#[derive(Resource)]
pub struct AssetBudget {
    pub(super) residency: Residency<Key, Held, ByteBudget>,
    items: HashMap<Key, Item>,
    pub(super) parts: Parts,
    totals: Totals,
    /// The items whose loads the residency has allowed.
    allowed: Vec<Key>,
    /// The largest item of each type so far, which is a guess at the next.
    largest: HashMap<TypeId, usize>,
    /// For how many updates only the game could have made room.
    blocked_for: u32,
    in_flight_bytes: usize,
    now: u64,
    pub(super) has_new_failures: bool,
}

#[derive(Default)]
struct Item {
    wanted_at: u64,
    settings: Option<Settings>,
    /// Why it can never load.
    fault: Option<String>,
    /// How many entities show it, each with a handle.
    shown: usize,
    /// The indices of its parts, its own first, while it is resident.
    parts: Vec<usize>,
    /// The parts that it had when it was last loaded, with their bytes.
    known: Option<Vec<(Option<Name>, usize)>>,
    load: Option<Load<Held>>,
    request: Option<Request>,
    /// The room that its load was allowed.
    reserved: usize,
    is_recalled: bool,
    has_been_named: bool,
}

pub(super) struct Held {
    pub(super) handle: Arc<StrongHandle>,
    size: usize,
    /// How many handles to it are not the game's.
    ours: AtomicUsize,
}

impl Payload for Held {
    fn size(&self) -> Option<usize> {
        Some(self.size)
    }

    fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.handle) > self.ours.load(Relaxed)
    }
}

impl AssetBudget {
    /// Loads, evictions, hits, waits and bytes.
    ///
    /// The resident bytes include each asset that was evicted, until Bevy has freed it. Those in flight
    /// include the parts of a file that were decoded with a wanted one.
    #[must_use]
    pub fn stats(&self) -> ResidencyStats {
        let mut stats = self.residency.stats();
        stats.resident_bytes = self.totals.all() - self.totals.unwanted;
        stats.in_flight_bytes = self.in_flight_bytes.saturating_add(self.totals.unwanted);
        stats
    }

    /// Changes the budget, as for a quality setting. If too much is then held, the next update evicts
    /// what matters least, and [recalls](Status::Recalled) what the game holds. Pinned assets stay.
    pub fn set_capacity(&mut self, bytes: usize) {
        self.residency.set_capacity(bytes);
    }

    /// Evicts every asset that no entity wants, as for a phone's memory warning.
    pub fn drop_cache(&mut self) {
        self.residency.evict_cached(usize::MAX);
    }

    /// Forgets that an asset failed, so that it is tried again if it is wanted.
    pub fn retry<A: Asset>(&mut self, path: impl Into<AssetPath<'static>>) {
        let key = Key::new::<A>(path.into());
        if self.residency.status(&key) == Status::Failed {
            self.residency.forget(&key);
            self.items.remove(&key);
        }
    }

    pub(super) fn new(bytes: usize, settings: ResidencyBuilder) -> Self {
        Self {
            residency: settings
                .build_counting(bytes)
                .unwrap_or_else(|error| panic!("{error}")),
            items: HashMap::new(),
            parts: Parts::default(),
            totals: Totals::default(),
            allowed: Vec::new(),
            largest: HashMap::new(),
            blocked_for: 0,
            in_flight_bytes: 0,
            now: 1,
            has_new_failures: false,
        }
    }

    /// `fault` says why an asset of this type cannot be loaded.
    pub(super) fn want(
        &mut self,
        key: &Key,
        want: Want,
        settings: Option<&Settings>,
        is_shown: bool,
        fault: Option<&str>,
    ) {
        // The entity's status will say if the table was full.
        if self.residency.want(key, want).is_ok() {
            let item = self.items.entry_ref(key).or_default();
            if mem::replace(&mut item.wanted_at, self.now) != self.now {
                (item.settings, item.shown) = (settings.cloned(), 0);
            }
            item.fault = item.fault.take().or_else(|| fault.map(str::to_owned));
            item.shown += usize::from(is_shown);
        }
    }

    pub(super) fn is_recalled(&self, key: &Key) -> bool {
        self.blocked_for > 0 && self.items.get(key).is_some_and(|item| item.is_recalled)
    }

    pub(super) fn list(&self) -> Vec<Streamed> {
        let items = self.residency.items();
        let status = |key, own| {
            if self.is_recalled(key) {
                Status::Recalled
            } else {
                own
            }
        };
        items
            .map(|item| listing::describe(&item, status(item.key, item.status)))
            .collect()
    }

    pub(super) fn is_loading(&self) -> bool {
        !self.allowed.is_empty()
    }

    /// Takes a handle to each wanted part of the files that Bevy has just decoded.
    pub(super) fn claim_parts(&mut self, world: &World) {
        let (server, mut files) = (world.resource::<AssetServer>(), Vec::new());
        for key in &self.allowed {
            let request = self
                .items
                .get_mut(key)
                .and_then(|item| item.request.as_mut());
            if let Some(request) =
                request.filter(|it| !it.has_been_decoded && server.is_loaded(&it.handle))
            {
                request.has_been_decoded = true;
                files.push(file_of(key));
            }
        }
        if files.is_empty() {
            return;
        }
        self.parts.add_all_of(world, &files);
        for (key, item) in self
            .items
            .iter_mut()
            .filter(|it| it.1.wanted_at + 1 == self.now && it.1.request.is_none())
        {
            let is_to_come = matches!(
                self.residency.status(key),
                Status::Loading | Status::Waiting(_)
            );
            let is_there = || {
                server
                    .get_path_ids(&key.path)
                    .iter()
                    .any(|id| id.type_id() == key.type_id && server.is_loaded(*id))
            };
            if is_to_come && files.contains(&file_of(key)) && is_there() {
                item.request = Some(Request::new(server, key, None));
            }
        }
    }

    pub(super) fn update(&mut self, world: &World) {
        let failures = self.residency.stats().failures;
        let ended = self.poll(world);
        self.count_holders();
        self.parts.age(world);
        self.adopt_what_lingers();
        self.share_out(ended);
        self.residency
            .set_outside_bytes(self.parts.totals().lingering);

        let Self {
            residency,
            items,
            allowed,
            ..
        } = self;
        residency.update(|key, load, ()| {
            items.entry_ref(key).or_default().load = Some(load);
            allowed.push(key.clone());
        });
        self.has_new_failures = self.residency.stats().failures > failures;
        self.recall(world);
        self.let_go();
        self.begin_loads(world.resource());
        self.forget_the_oldest();
        self.now += 1;
    }

    /// Fails the loads that have failed, and returns those that have arrived.
    fn poll(&mut self, world: &World) -> Vec<(Key, Arc<StrongHandle>)> {
        let mut ended = Vec::new();
        self.allowed.retain(|key| {
            let Some(item) = self.items.get_mut(key) else {
                return false;
            };
            let fault = item
                .fault
                .as_ref()
                .map(|fault| Err(io::Error::other(&**fault)));
            let Some(outcome) = fault.or_else(|| item.request.as_mut()?.poll(world.resource()))
            else {
                return true;
            };
            let request = item.request.take();
            match outcome {
                Ok(handle) => {
                    item.parts = (request.iter())
                        .flat_map(|it| self.parts.add_with_dependencies(world, it.handle.id()))
                        .collect();
                    ended.push((key.clone(), handle));
                }
                Err(error) => _ = item.load.take().map(|load| load.finish(Err(error))),
            }
            false
        });
        ended
    }

    fn count_holders(&mut self) {
        self.parts.begin_update();
        for (key, item) in self.items.iter_mut().filter(|it| !it.1.parts.is_empty()) {
            if item.load.is_none() && self.residency.status(key) != Status::Resident {
                item.parts = Vec::new();
            }
            item.parts.iter().for_each(|&part| self.parts.hold(part));
        }
    }

    /// Charges an asset that no item lists, but that Bevy has not freed, to the items from its file. One
    /// of them must hold it through a dependency that we cannot inspect.
    fn adopt_what_lingers(&mut self) {
        for index in 0..self.parts.slots.len() {
            let part = self.parts.slots[index]
                .as_ref()
                .filter(|part| part.is_newly_stray());
            let Some(file) = part.and_then(|part| part.file) else {
                continue;
            };
            for (_, item) in self
                .items
                .iter_mut()
                .filter(|(key, item)| !item.parts.is_empty() && file_of(key) == file)
            {
                item.parts.push(index);
                self.parts.hold(index);
            }
        }
    }

    /// Tells the residency what each item costs now, and ends the loads that have arrived.
    fn share_out(&mut self, ended: Vec<(Key, Arc<StrongHandle>)>) {
        let Self {
            residency,
            items,
            parts,
            ..
        } = self;
        for (key, item) in items.iter().filter(|it| !it.1.parts.is_empty()) {
            if let Some(held) = residency.get(key) {
                // If another item depends on it, that item's handles look like the game's, so never count it as in use.
                let is_a_dependency = parts.get(item.parts[0]).holders > 1;
                let shown = if item.wanted_at == self.now {
                    item.shown
                } else {
                    0
                };
                held.ours.store(
                    if is_a_dependency {
                        usize::MAX
                    } else {
                        1 + shown
                    },
                    Relaxed,
                );
            }
            let importance = residency.importance(key);
            for &part in &item.parts {
                let payer = &mut parts.get(part).payer;
                *payer = importance.max(*payer);
            }
        }
        let share = |parts: &mut Parts, item: &Item, importance| {
            let paid = item.parts.iter().map(|&part| {
                Some(parts.get(part))
                    .filter(|it| it.payer == importance)
                    .map_or(0, |it| it.bytes)
            });
            paid.fold(0, usize::saturating_add).min(usize::MAX >> 2)
        };
        for (key, item) in items.iter().filter(|it| {
            it.1.load.is_none() && (it.1.wanted_at == self.now || !it.1.parts.is_empty())
        }) {
            let importance = residency.importance(key);
            // A waiting item needs no room for parts that stay anyway: those that a more important item holds,
            // and those that something outside the budget holds.
            let stays = |name: &Name| {
                parts
                    .named(*name)
                    .is_some_and(|it| it.lingers() || it.payer > importance)
            };
            let lacking = |known: &Vec<(Option<Name>, usize)>| {
                known
                    .iter()
                    .filter(|it| !it.0.as_ref().is_some_and(stays))
                    .map(|it| it.1)
                    .fold(0, usize::saturating_add)
            };
            let bytes = match item.parts.is_empty() {
                true => item.known.as_ref().map(lacking),
                false => Some(share(parts, item, importance)),
            };
            bytes.inspect(|&bytes| residency.resize(key, bytes));
        }
        for (key, handle) in ended {
            let Some(item) = items.get_mut(&key) else {
                continue;
            };
            let size = share(parts, item, residency.importance(&key));
            let known: Vec<_> = item
                .parts
                .iter()
                .map(|&part| (parts.get(part).name, parts.get(part).bytes))
                .collect();
            let largest = self.largest.entry(key.type_id).or_default();
            (*largest, item.known) = (size.max(*largest), Some(known));
            if let Some(load) = item.load.take() {
                let ours = AtomicUsize::new(usize::MAX);
                load.finish(Ok(Held { handle, size, ours }));
            }
        }
    }

    /// Asks the game for what only it can give back, and names that in the log if it does not.
    fn recall(&mut self, world: &World) {
        let (items, is_due) = (&mut self.items, self.blocked_for >= UPDATES_BEFORE_A_RECALL);
        if self.blocked_for > 0 {
            items.values_mut().for_each(|item| item.is_recalled = false);
        }
        let (mut is_blocked, mut unnamed) = (false, Vec::new());
        let is_late = self.blocked_for >= UPDATES_BEFORE_A_WARNING;
        let waiting = self.residency.in_the_way(|key| {
            is_blocked = true;
            if let Some(item) = items.get_mut(key) {
                item.is_recalled = is_due;
                unnamed.extend(
                    (is_late && !mem::replace(&mut item.has_been_named, true))
                        .then(|| key.to_string()),
                );
            }
        });
        self.blocked_for = if is_blocked {
            self.blocked_for.saturating_add(1)
        } else {
            0
        };
        if !unnamed.is_empty() {
            let need = waiting.map_or_else(
                || "the asset budget is exceeded".to_owned(),
                |key| format!("\"{key}\" waits for room"),
            );
            log::warn!(
                "{} until the game drops its handles to {}. Use `shown_as`, or let go of an asset when its `StreamedAsset` has no handle.",
                Printable(&need),
                Printable(&unnamed.join(", "))
            );
        }
        let lingering = self.parts.totals().lingering;
        let stats = self.residency.stats();
        let free = stats
            .budget_bytes
            .saturating_sub(stats.resident_bytes + stats.in_flight_bytes - stats.cached_bytes);
        let mut waiting = self
            .residency
            .items()
            .take_while(|_| lingering > 0)
            .filter(|it| it.status == Status::Waiting(WaitReason::NoRoom) && it.bytes <= free);
        if let Some(item) = waiting.find(|it| {
            items
                .get_mut(it.key)
                .is_some_and(|it| !mem::replace(&mut it.has_been_named, true))
        }) {
            let held: Vec<_> = self.parts.lingering(world).take(5).collect();
            log::warn!(
                "\"{}\" waits for room until the game drops its handles to {}.",
                Printable(&item.key.to_string()),
                Printable(&held.join(", "))
            );
        }
    }

    /// Drops the handles of the loads that are no longer needed, which makes Bevy stop them.
    fn let_go(&mut self) {
        for (key, item) in self
            .items
            .iter_mut()
            .filter(|it| it.1.load.is_some() || it.1.request.is_some())
        {
            item.load.take_if(|load| load.is_cancelled());
            // A part that was claimed may have to wait for its turn, but not for room.
            let has_its_turn_to_come = matches!(
                self.residency.status(key),
                Status::Waiting(WaitReason::InFlightLimit | WaitReason::NextUpdate)
            );
            item.request
                .take_if(|_| item.load.is_none() && !has_its_turn_to_come);
        }
        self.allowed
            .retain(|key| self.items.get(key).is_some_and(|item| item.load.is_some()));
        self.count_holders();
        self.totals = self.parts.totals();
    }

    /// Asks the server for each allowed load once Bevy has really freed its room. One of unknown size
    /// runs alone, so that the budget is exceeded by at most one asset.
    fn begin_loads(&mut self, server: &AssetServer) {
        let Self {
            residency,
            items,
            allowed,
            ..
        } = self;
        self.in_flight_bytes = 0;
        if allowed.is_empty() {
            return;
        }
        for info in residency.items().filter(|it| it.status == Status::Loading) {
            items
                .get_mut(info.key)
                .into_iter()
                .for_each(|item| item.reserved = info.bytes);
        }
        allowed.sort_by_key(|key| std::cmp::Reverse(residency.importance(key)));
        let is_unknown = |item: &Item| item.known.is_none() && item.reserved == 0;
        let running = || {
            allowed
                .iter()
                .filter_map(|key| Some((key, &items[key], items[key].request.as_ref()?)))
        };
        let mut in_flight = running()
            .filter(|it| !it.2.has_been_decoded)
            .map(|it| it.1.reserved)
            .sum::<usize>();
        let mut is_guessing = running().any(|it| is_unknown(it.1) && !it.2.has_stalled());
        let mut decoding: Vec<_> = running()
            .filter(|it| !it.2.has_been_decoded)
            .map(|it| file_of(it.0))
            .collect();
        let (capacity, totals) = (residency.stats().budget_bytes, self.totals);
        for key in allowed.iter() {
            let Some(item) = items
                .get_mut(key)
                .filter(|it| it.request.is_none() && it.fault.is_none())
            else {
                continue;
            };
            let excess = |bytes: usize| {
                totals
                    .all()
                    .saturating_add(in_flight)
                    .saturating_add(bytes)
                    .saturating_sub(capacity)
            };
            let is_draining = totals.draining + totals.unwanted > 0;
            if decoding.contains(&file_of(key))
                || excess(item.reserved) > 0 && is_draining
                || is_unknown(item) && is_guessing
            {
                continue;
            }
            if is_unknown(item) {
                is_guessing = true;
                // The cache is worth less than staying within the budget.
                let (lacking, evictions) = (
                    excess(self.largest.get(&key.type_id).copied().unwrap_or(0)),
                    residency.stats().evictions,
                );
                residency.evict_cached(lacking.saturating_sub(totals.draining + totals.unwanted));
                if lacking > 0 && (is_draining || residency.stats().evictions > evictions) {
                    continue;
                }
            }
            in_flight += item.reserved;
            decoding.push(file_of(key));
            item.request = Some(Request::new(server, key, item.settings.as_ref()));
        }
        self.in_flight_bytes = in_flight;
    }

    fn forget_the_oldest(&mut self) {
        let is_idle =
            |item: &Item| item.wanted_at < self.now && item.parts.is_empty() && item.load.is_none();
        if self.now.is_multiple_of(256)
            && self.items.values().filter(|it| is_idle(it)).count() > REMEMBERED
        {
            let mut times: Vec<_> = self
                .items
                .values()
                .filter(|it| is_idle(it))
                .map(|it| it.wanted_at)
                .collect();
            let (_, &mut middle, _) = times.select_nth_unstable_by(REMEMBERED / 2, |a, b| b.cmp(a));
            self.items
                .retain(|_, item| !is_idle(item) || item.wanted_at > middle);
        }
    }
}

impl fmt::Debug for AssetBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AssetBudget").field(&self.residency).finish()
    }
}
