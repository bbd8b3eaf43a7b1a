//! Drives a residency whose items share their contents.

mod loading;
mod recall;
mod shares;

use std::{
    any::TypeId,
    fmt, mem,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bevy_asset::{Asset, AssetPath, StrongHandle};
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use frame_telemetry::Streamed;
use streaming_budget::{
    ByteBudget, Load, Payload, Residency, ResidencyBuilder, ResidencyStats, Status, Want,
};

use super::{
    super::{listing, wanted::Key},
    loads::{Request, Settings},
    parts::{Name, Parts, Totals},
};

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
