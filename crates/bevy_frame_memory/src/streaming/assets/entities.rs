//! Reads each entity's want, and tells it the outcome, for every type of asset that has been wanted.

use std::{
    any::{TypeId, type_name},
    mem,
    sync::Arc,
};

use bevy_asset::{Asset, Handle};
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use streaming_budget::{Status, Want};

use super::{
    budget::AssetBudget,
    components::{StreamedAsset, WantedAsset},
};
use crate::measures::inspect;

type Insert<A> = dyn Fn(&mut EntityWorldMut<'_>, Handle<A>) + Send + Sync;

/// How an entity shows its asset.
pub(super) struct Show<A: Asset> {
    pub(super) insert: Arc<Insert<A>>,
    pub(super) remove: fn(&mut EntityWorldMut<'_>),
}

pub(super) fn hide<B: Bundle>(entity: &mut EntityWorldMut<'_>) {
    // Bevy leaves a scene's entities where they are when its root is removed.
    #[cfg(feature = "render")]
    {
        use bevy_world_serialization::{WorldAssetRoot, WorldInstance, WorldInstanceSpawner};
        let root = entity.world().component_id::<WorldAssetRoot>();
        let has_the_root =
            B::get_component_ids(entity.world().components()).any(|id| id.is_some() && id == root);
        if let Some(instance) = entity
            .get::<WorldInstance>()
            .filter(|_| has_the_root)
            .map(|it| **it)
        {
            entity.world_scope(|world| {
                world.try_resource_scope(|world, mut spawner: Mut<WorldInstanceSpawner>| {
                    spawner.despawn_instance_sync(world, &instance);
                });
            });
            entity.remove::<WorldInstance>();
        }
    }
    entity.remove::<B>();
}

type NewType = fn(&mut World) -> Box<dyn OfOneType>;

/// Each type that has been wanted, in the order of their first wants.
#[derive(Resource, Default)]
pub(super) struct NewTypes(Vec<(TypeId, NewType)>);

pub(super) fn add_type<A: Asset>(mut world: DeferredWorld<'_>, _: HookContext) {
    let has_it = |types: &NewTypes| types.0.iter().any(|it| it.0 == TypeId::of::<A>());
    if !world.get_resource().is_some_and(has_it) {
        world.commands().queue(move |world: &mut World| {
            let mut types = world.get_resource_or_init::<NewTypes>();
            if !has_it(&types) {
                types.0.push((TypeId::of::<A>(), Wanters::<A>::boxed));
            }
        });
    }
}

#[derive(Default)]
pub(super) struct Types(Vec<Box<dyn OfOneType>>);

impl Types {
    pub(super) fn add_new(&mut self, world: &mut World) {
        while let Some(&(_, new)) = world
            .get_resource::<NewTypes>()
            .and_then(|it| it.0.get(self.0.len()))
        {
            self.0.push(new(world));
        }
    }

    pub(super) fn want(&mut self, world: &World, budget: &mut AssetBudget) {
        self.0.iter_mut().for_each(|it| it.want(world, budget));
    }

    pub(super) fn publish(&mut self, world: &mut World, budget: &AssetBudget) {
        self.0.iter_mut().for_each(|it| it.publish(world, budget));
    }

    pub(super) fn show_and_hide(&mut self, world: &mut World) {
        self.0.iter_mut().for_each(|it| it.show_and_hide(world));
    }
}

pub(super) trait OfOneType: Send + Sync {
    fn want(&mut self, world: &World, budget: &mut AssetBudget);
    fn publish(&mut self, world: &mut World, budget: &AssetBudget);
    fn show_and_hide(&mut self, world: &mut World);
}

struct Wanters<A: Asset> {
    query: QueryState<(Entity, &'static WantedAsset<A>, &'static StreamedAsset<A>)>,
    /// Why no asset of this type can be loaded.
    fault: Option<String>,
    /// The entities that want one in this update, and those that did in the last. A query would miss one
    /// that has since been disabled.
    now: Vec<Entity>,
    before: Vec<Entity>,
    /// Those that must start or stop showing theirs.
    changed: Vec<Entity>,
}

impl<A: Asset> Wanters<A> {
    fn boxed(world: &mut World) -> Box<dyn OfOneType> {
        let fault = (!inspect::prepare::<A>(world)).then(|| {
            let name = type_name::<A>();
            format!("nothing measures a {name}: call `AssetBudgetPlugin::measuring`, or for a type of Bevy's turn on the `render` or `audio` feature")
        });
        let (now, before, changed) = Default::default();
        Box::new(Self {
            query: world.query(),
            fault,
            now,
            before,
            changed,
        })
    }
}

impl<A: Asset> OfOneType for Wanters<A> {
    fn want(&mut self, world: &World, budget: &mut AssetBudget) {
        mem::swap(&mut self.now, &mut self.before);
        self.now.clear();
        for (entity, wanted, asset) in self.query.iter(world) {
            let mut want = Want::new(wanted.estimate).with_priority(wanted.priority);
            want.pinned = wanted.pinned;
            let is_shown = asset.hide.is_some() && asset.progress.key.as_ref() == Some(&wanted.key);
            budget.want(
                &wanted.key,
                want,
                wanted.settings.as_ref(),
                is_shown,
                self.fault.as_deref(),
            );
            self.now.push(entity);
        }
    }

    fn publish(&mut self, world: &mut World, budget: &AssetBudget) {
        let gone = self.before.iter().take(if self.before == self.now {
            0
        } else {
            usize::MAX
        });
        let gone: Vec<_> = gone
            .filter(|&&entity| self.query.get_manual(world, entity).is_err())
            .collect();
        let all =
            (self.now.iter().map(|it| (it, true))).chain(gone.into_iter().map(|it| (it, false)));
        for (&entity, wants) in all {
            let Ok(mut whole) = world.get_entity_mut(entity) else {
                continue;
            };
            let Ok((wanted, mut asset)) =
                whole.get_components_mut::<(Option<&WantedAsset<A>>, &mut StreamedAsset<A>)>()
            else {
                continue;
            };
            let wanted = wanted.filter(|_| wants);
            let key = wanted.map(|wanted| &wanted.key);
            let recalled = key
                .is_some_and(|key| budget.is_recalled(key))
                .then_some(Status::Recalled);
            let progress = &mut asset.bypass_change_detection().progress;
            let has_changed =
                progress.follow(key, &budget.residency, budget.has_new_failures, recalled);
            if has_changed {
                let held = key
                    .and_then(|key| budget.residency.get(key))
                    .filter(|_| recalled.is_none());
                asset.handle = held.map(|held| Arc::downgrade(&held.handle));
            }
            let should_show = asset.handle.is_some() && wanted.is_some_and(|it| it.show.is_some());
            if should_show != asset.hide.is_some() || has_changed && should_show {
                self.changed.push(entity);
            }
        }
    }

    fn show_and_hide(&mut self, world: &mut World) {
        for entity in self.changed.drain(..) {
            let asset = world.get_mut::<StreamedAsset<A>>(entity);
            if let Some(hide) = asset.and_then(|mut it| it.bypass_change_detection().hide.take()) {
                hide(&mut world.entity_mut(entity));
            }
            let Ok(mut entity) = world.get_entity_mut(entity) else {
                continue;
            };
            let handle = entity
                .get::<StreamedAsset<A>>()
                .and_then(StreamedAsset::handle);
            let show = entity
                .get::<WantedAsset<A>>()
                .and_then(|it| it.show.as_ref());
            if let Some((handle, (insert, remove))) =
                handle.zip(show.map(|it| (Arc::clone(&it.insert), it.remove)))
            {
                entity
                    .get_mut::<StreamedAsset<A>>()
                    .into_iter()
                    .for_each(|mut it| it.hide = Some(remove));
                insert(&mut entity, handle);
            }
        }
    }
}
