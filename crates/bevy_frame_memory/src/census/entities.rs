//! Counts entities by their components and, under an audit, by who spawned them.

use std::panic::Location;

use bevy_ecs::{
    archetype::{Archetype, ArchetypeId},
    component::ComponentInfo,
    prelude::*,
    resource::IsResource,
};
use frame_telemetry::{Census, CodeLocation, Group, Memory};

use super::groups::Groups;
use crate::{
    bevy_crates::is_bevys,
    hooks::charging::makers::{Maker, Makers},
};

/// What Bevy keeps for each entity beside its components: its place, and its id in two lists.
const ENTITY_BYTES: usize = 40;
/// The two change ticks of each component.
const TICK_BYTES: usize = 8;
/// The most components in a name.
const NAMED: usize = 4;

type Origin = (Maker, Option<&'static Location<'static>>);

#[derive(Default)]
pub(super) struct Entities {
    /// For each archetype that has had entities, unless they are resources.
    kinds: Vec<Option<Option<Kind>>>,
    groups: Groups<(String, Origin)>,
    /// Under an audit, each entity as it was last seen, by its index.
    seen: Vec<Option<Seen>>,
    /// The most entities that there have been.
    most: u32,
}

/// What the entities of one archetype are.
struct Kind {
    name: String,
    is_the_games_own: bool,
    bytes: u64,
    /// The origin that was last looked up, and its group. Neighbours mostly share one.
    last: Option<(Origin, usize)>,
}

#[derive(Clone, Copy)]
struct Seen {
    entity: Entity,
    archetype: ArchetypeId,
    origin: Origin,
    group: usize,
}

impl Entities {
    /// Bevy's list of ids doubles when it is full, and keeps a few free ones aside. If it is longer
    /// than that explains, ids are being lost, as Bevy 0.20's `despawn_all_where` loses them.
    pub(super) fn count_ids(&mut self, world: &World, census: &mut Census) {
        let live: u32 = world.archetypes().iter().map(Archetype::len).sum();
        self.most = self.most.max(live);
        let ids = u64::from(world.entities().len());
        let are_lost = ids > 2 * (u64::from(self.most) + 256);
        census.lost_id_bytes = if are_lost {
            ids * ENTITY_BYTES as u64
        } else {
            0
        };
    }

    pub(super) fn count(&mut self, world: &World, census: &mut Census) {
        self.groups.empty(census);
        self.kinds.resize_with(world.archetypes().len(), || None);
        let makers = world.get_resource::<Makers>();
        for archetype in world.archetypes().iter().filter(|it| !it.is_empty()) {
            let kind = self.kinds[archetype.id().index()]
                .get_or_insert_with(|| Kind::of(archetype, world));
            let Some(kind) = kind else { continue };
            let Some(makers) = makers else {
                let group = kind.group(&mut self.groups, census, (None, None), None);
                kind.add(census, group, archetype.len().into());
                continue;
            };
            for entity in archetype.entities().iter().map(|it| it.id()) {
                let index = entity.index_u32() as usize;
                if index >= self.seen.len() {
                    self.seen.resize(index + 1, None);
                }
                let known = self.seen[index].filter(|seen| seen.entity == entity);
                let seen = known
                    .filter(|seen| seen.archetype == archetype.id())
                    .unwrap_or_else(|| {
                        let whole = world.entity(entity);
                        let origin =
                            known.map_or_else(|| origin(whole, makers, world), |it| it.origin);
                        let group = kind.group(&mut self.groups, census, origin, whole.get());
                        census.groups[group].spawned += u64::from(known.is_none());
                        *self.seen[index].insert(Seen {
                            entity,
                            archetype: archetype.id(),
                            origin,
                            group,
                        })
                    });
                kind.add(census, seen.group, 1);
            }
        }
    }
}

fn origin(entity: EntityRef<'_>, makers: &Makers, world: &World) -> Origin {
    // Cargo gives a relative path only to the files of the workspace that it is building.
    let is_the_games = |place: &&Location<'_>| std::path::Path::new(place.file()).is_relative();
    let place = entity.spawned_by().into_option().filter(is_the_games);
    (
        makers.at(entity.spawn_tick(), world.read_change_tick()),
        place,
    )
}

impl Kind {
    fn of(archetype: &Archetype, world: &World) -> Option<Self> {
        let has = |id: Option<_>| id.is_some_and(|id| archetype.contains(id));
        if has(world.component_id::<IsResource>()) {
            return None;
        }
        let all = archetype
            .iter_components()
            .filter_map(|id| Some((id, world.components().get_info(id)?)));
        let all: Vec<_> = all.collect();
        let is_own =
            |info: &ComponentInfo| !is_bevys(info.name().split("::").next().unwrap_or_default());
        let has_own = all.iter().any(|it| is_own(it.1));
        // The game's own components say what it is. So do those that no other one brought along.
        let telling = || all.iter().filter(|it| is_own(it.1) == has_own);
        let is_required =
            |id| telling().any(|it| it.1.required_components().iter_ids().any(|it| it == id));
        let roots = telling().filter(|it| !is_required(it.0));
        let mut names: Vec<_> = roots
            .map(|it| it.1.name().shortname().to_string())
            .collect();
        names.sort_unstable();
        // Almost anything can be a parent or a child. Bevy's generic components are its bookkeeping.
        let says_little = |name: &String| {
            name == "ChildOf" || name == "Children" || !has_own && name.contains('<')
        };
        if !names.iter().all(says_little) {
            names.retain(|name| !says_little(name));
        }
        let more = if names.len() > NAMED { " + …" } else { "" };
        let name = match names.is_empty() {
            true => "no components".to_owned(),
            false => names[..names.len().min(NAMED)].join(" + ") + more,
        };
        let sizes = all.iter().map(|it| it.1.layout().size() + TICK_BYTES);
        Some(Self {
            name,
            is_the_games_own: has_own || has(world.component_id::<Observer>()),
            bytes: (ENTITY_BYTES + sizes.sum::<usize>()) as u64,
            last: None,
        })
    }

    fn group(
        &mut self,
        groups: &mut Groups<(String, Origin)>,
        census: &mut Census,
        origin: Origin,
        observer: Option<&Observer>,
    ) -> usize {
        if let Some((_, group)) = self
            .last
            .filter(|last| last.0 == origin && observer.is_none())
        {
            return group;
        }
        let name = match observer {
            Some(observer) => format!("Observer ({})", observer.system_name().shortname()),
            None => self.name.clone(),
        };
        let group = groups.index(census, (name, origin), |(name, (maker, place))| {
            let mut group = Group::new(Memory::Entities, name.clone());
            group.system = maker.map(str::to_owned);
            group.place =
                place.map(|it| CodeLocation::new(maker.unwrap_or("unknown"), it.file(), it.line()));
            group.is_the_games_own = self.is_the_games_own;
            group
        });
        self.last.insert((origin, group)).1
    }

    fn add(&self, census: &mut Census, group: usize, count: u64) {
        census.groups[group].count += count;
        census.groups[group].heap_bytes += count * self.bytes;
    }
}
