//! Counts the assets of each type that has a measure. It follows their events, so a frame costs only
//! as much as has changed in it.

use std::{
    any::{TypeId, type_name},
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use bevy_asset::{Asset, AssetEvent, AssetId, AssetServer, Assets};
use bevy_ecs::{message::MessageCursor, prelude::*};
use bevy_platform::{collections::HashMap, hash::FixedHasher};
use frame_telemetry::{Census, Group, Memory, Uncounted};
use indexmap::IndexMap;

use super::{groups::Groups, reflected::Reflected};
use crate::{
    bevy_crates::is_bevys,
    hooks::charging::makers::{self, Maker},
};

/// An asset can change with no event, so this many of each type are measured again in each count.
const CHECKED_EACH_COUNT: usize = 16;
/// The renderer takes a changed asset's data away within this many frames, with no event.
const FRAMES_TO_EXTRACT: u64 = 2;

/// An asset's bytes on the heap, and on the GPU unless its data has gone there and it no longer says.
pub(crate) type Measure<A> = Arc<dyn Fn(&A) -> (usize, Option<u64>) + Send + Sync>;
type NewCounter = Box<dyn Fn() -> Box<dyn Count> + Send + Sync>;

/// The types that have a measure, each with its path.
#[derive(Resource, Default)]
struct Measures(IndexMap<TypeId, (&'static str, NewCounter), FixedHasher>);

/// Has the census count the assets of type `A`.
pub(crate) fn follow<A: Asset>(world: &mut World, size: Measure<A>) {
    let claims = Arc::new(Claims::<A>::default());
    let watched = Arc::clone(&claims);
    makers::watch(world, move |assets, maker| watched.look(assets, maker));
    let new: NewCounter =
        Box::new(move || Box::new(Counter::new(Arc::clone(&size), Arc::clone(&claims))));
    world
        .get_resource_or_init::<Measures>()
        .0
        .insert(TypeId::of::<A>(), (type_name::<A>(), new));
}

/// A note on the game's own asset types that have no measure, if there are any.
pub(super) fn unmeasured(world: &World) -> Option<String> {
    let measures = world.get_resource::<Measures>();
    let has_a_measure =
        |path: &str| measures.is_some_and(|all| all.0.values().any(|it| it.0 == path));
    let names = world.iter_resources().filter_map(|(_, info, _)| {
        let name = info.name();
        let path = name
            .strip_prefix("bevy_asset::assets::Assets<")?
            .strip_suffix('>')?;
        let is_the_games = path.split_once("::").is_some_and(|it| !is_bevys(it.0));
        (is_the_games && !has_a_measure(path)).then(|| format!("`{path}`"))
    });
    let names = Vec::from_iter(names).join(", ");
    (!names.is_empty()).then(|| {
        format!(
            "The bytes of these assets were not counted: {names}. Give each type a `measure_asset`."
        )
    })
}

#[derive(Default)]
pub(super) struct AllAssets {
    counters: Vec<Box<dyn Count>>,
    reflected: Reflected,
    frame: u64,
    /// How many assets have been listed by path.
    listed: u64,
}

impl AllAssets {
    pub(super) fn count(&mut self, world: &World, census: &mut Census, is_due: bool) {
        let measures = world.get_resource::<Measures>().map(|it| &it.0);
        let new = measures
            .into_iter()
            .flat_map(|all| all.values().skip(self.counters.len()));
        self.counters
            .extend(new.map(|(_, new)| new()).collect::<Vec<_>>());
        self.frame += 1;
        let mut context = Context {
            has_a_gpu: census.storage.iter().any(|it| it.0 == Memory::Gpu),
            census,
            frame: self.frame,
            is_due,
            listed: &mut self.listed,
        };
        self.counters
            .iter_mut()
            .for_each(|counter| counter.count(world, &mut context));
        if is_due {
            let has_a_measure = |id| measures.is_some_and(|all| all.contains_key(&id));
            self.reflected.count(world, census, has_a_measure);
        }
    }
}

pub(super) fn new_group(path: &str, name: &str) -> Group {
    let mut group = Group::new(Memory::Assets, name.to_owned());
    group.is_the_games_own = !is_bevys(path.split("::").next().unwrap_or_default());
    group
}

/// Who added each asset, as far as an audit has seen.
struct Claims<A: Asset>(Mutex<Uncounted<Added<A>>>);

struct Added<A: Asset> {
    len: usize,
    makers: HashMap<AssetId<A>, Maker>,
}

impl<A: Asset> Default for Claims<A> {
    fn default() -> Self {
        Self(Mutex::new(Uncounted::new(|| Added {
            len: 0,
            makers: HashMap::new(),
        })))
    }
}

impl<A: Asset> Claims<A> {
    fn lock(&self) -> MutexGuard<'_, Uncounted<Added<A>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn look(&self, assets: &Assets<A>, maker: Maker) {
        let mut added = self.lock();
        if assets.len() == added.len {
            return;
        }
        added.with(|added| {
            let gained = assets
                .len()
                .saturating_sub(std::mem::replace(&mut added.len, assets.len()));
            if gained > 0 && maker.is_some_and(|name| !name.starts_with("bevy_asset::")) {
                let new: Vec<_> = assets
                    .ids()
                    .filter(|id| !added.makers.contains_key(id))
                    .collect();
                // If there are more, some were added by a system that removed as many.
                let maker = maker.filter(|_| new.len() == gained);
                added.makers.extend(new.into_iter().map(|id| (id, maker)));
            } else if gained > 0 {
                assets
                    .ids()
                    .for_each(|id| _ = added.makers.entry(id).or_default());
            }
        });
    }
}

struct Context<'a> {
    census: &'a mut Census,
    frame: u64,
    is_due: bool,
    has_a_gpu: bool,
    listed: &'a mut u64,
}

trait Count: Send + Sync {
    fn count(&mut self, world: &World, context: &mut Context<'_>);
}

struct Counter<A: Asset> {
    size: Measure<A>,
    claims: Arc<Claims<A>>,
    /// `None` until the assets that are older than the census have been counted.
    events: Option<MessageCursor<AssetEvent<A>>>,
    entries: IndexMap<AssetId<A>, Entry, FixedHasher>,
    groups: Groups<(Maker, bool)>,
    /// Assets that have changed, and the frame in which to measure them again.
    changed: VecDeque<(AssetId<A>, u64)>,
    next_to_check: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    group: usize,
    /// Its key among the census's assets, if it has a path.
    key: Option<u64>,
    heap_bytes: u64,
    gpu_bytes: u64,
}

impl<A: Asset> Count for Counter<A> {
    fn count(&mut self, world: &World, context: &mut Context<'_>) {
        let messages = world.get_resource::<Messages<AssetEvent<A>>>();
        let Some((assets, messages)) = world.get_resource::<Assets<A>>().zip(messages) else {
            return;
        };
        let (server, older) = (
            world.get_resource(),
            self.events.is_none().then(|| assets.ids()),
        );
        let mut events = self.events.take().unwrap_or_default();
        let ids = events.read(messages).map(|event| match *event {
            AssetEvent::Added { id }
            | AssetEvent::Modified { id }
            | AssetEvent::Removed { id }
            | AssetEvent::Unused { id }
            | AssetEvent::LoadedWithDependencies { id } => id,
        });
        for id in older.into_iter().flatten().chain(ids) {
            if self
                .update(id, assets, server, context)
                .is_some_and(|it| it.gpu_bytes > 0)
            {
                self.changed
                    .extend((1..=FRAMES_TO_EXTRACT).map(|delay| (id, context.frame + delay)));
            }
        }
        self.events = Some(events);

        for _ in 0..self.changed.len() {
            match self.changed.pop_front() {
                Some((id, frame)) if frame <= context.frame => {
                    _ = self.update(id, assets, server, context)
                }
                later => self.changed.extend(later),
            }
        }
        let checks = if context.is_due {
            CHECKED_EACH_COUNT.min(self.entries.len())
        } else {
            0
        };
        for _ in 0..checks {
            self.next_to_check = (self.next_to_check + 1) % self.entries.len().max(1);
            if let Some((&id, _)) = self.entries.get_index(self.next_to_check) {
                self.update(id, assets, server, context);
            }
        }
    }
}

impl<A: Asset> Counter<A> {
    fn new(size: Measure<A>, claims: Arc<Claims<A>>) -> Self {
        Self {
            size,
            claims,
            events: None,
            entries: IndexMap::default(),
            groups: Groups::default(),
            changed: VecDeque::new(),
            next_to_check: 0,
        }
    }

    /// Makes the census agree with what Bevy holds under `id`.
    fn update(
        &mut self,
        id: AssetId<A>,
        assets: &Assets<A>,
        server: Option<&AssetServer>,
        context: &mut Context<'_>,
    ) -> Option<Entry> {
        let old = self.entries.get(&id).copied();
        if let Some(old) = old {
            let group = &mut context.census.groups[old.group];
            group.count -= 1;
            group.heap_bytes -= old.heap_bytes;
            group.gpu_bytes -= old.gpu_bytes;
        }
        let Some(asset) = assets.get(id) else {
            self.claims.lock().with(|added| added.makers.remove(&id));
            context
                .census
                .assets
                .remove(&self.entries.swap_remove(&id)?.key?);
            return None;
        };
        let (mut entry, size) = (
            old.unwrap_or_else(|| self.admit(id, server, context)),
            (self.size)(asset),
        );
        entry.heap_bytes = (size_of::<A>() as u64)
            .saturating_add(size.0 as u64)
            .min(1 << 40);
        entry.gpu_bytes = (size.1)
            .filter(|_| context.has_a_gpu)
            .unwrap_or(entry.gpu_bytes)
            .min(1 << 40);
        let group = &mut context.census.groups[entry.group];
        group.count += 1;
        group.heap_bytes += entry.heap_bytes;
        group.gpu_bytes += entry.gpu_bytes;
        if let Some(listed) = entry
            .key
            .and_then(|key| context.census.assets.get_mut(&key))
        {
            (listed.heap_bytes, listed.gpu_bytes) = (entry.heap_bytes, entry.gpu_bytes);
        }
        self.entries.insert(id, entry);
        Some(entry)
    }

    fn admit(
        &mut self,
        id: AssetId<A>,
        server: Option<&AssetServer>,
        context: &mut Context<'_>,
    ) -> Entry {
        let path = server.and_then(|server| Some(server.get_path(id)?.to_string()));
        let maker = self
            .claims
            .lock()
            .with(|added| *added.makers.entry(id).or_default());
        let group = self.groups.index(
            context.census,
            (maker, path.is_some()),
            |&(maker, is_loaded)| {
                let mut group = new_group(A::type_path(), A::short_type_path());
                (group.system, group.is_from_assets) = (maker.map(str::to_owned), is_loaded);
                group
            },
        );
        let key = path.map(|path| {
            *context.listed += 1;
            let asset = frame_telemetry::Asset {
                path,
                group,
                ..Default::default()
            };
            context.census.assets.insert(*context.listed, asset);
            *context.listed
        });
        Entry {
            group,
            key,
            heap_bytes: 0,
            gpu_bytes: 0,
        }
    }
}
