//! Gives each observer a row.
//!
//! Bevy calls an observer through a function pointer, its *runner*, which it copies into a lookup
//! table when the observer is registered. We register each observer again with a runner of ours,
//! which enters the observer's account and calls the original. The `Observer` itself is unchanged.
#![expect(unsafe_code, reason = "forwards an `ObserverRunner`")]

use std::{mem, ptr};

use bevy_ecs::{
    change_detection::MaybeLocation,
    entity::EntityHashMap,
    entity_disabling::Disabled,
    lifecycle::HookContext,
    observer::{ObservedBy, ObserverDescriptor, ObserverRunner, TriggerContext},
    prelude::*,
    ptr::PtrMut,
    relationship::RelationshipHookMode,
    world::DeferredWorld,
};
use frame_telemetry::{Account, RowKind, as_the_audit};

use super::{
    pass::is_ours,
    queued::{self, Finally},
};

/// An observer's own runner, and its account.
type Original = (ObserverRunner, &'static Account);

/// Each observer that has our runner.
#[derive(Resource, Default)]
struct Originals(EntityHashMap<Original>);

/// Reroutes the world's observers through our runner, and arranges the same for any added later.
pub(in crate::hooks) fn adopt(world: &mut World) {
    if world.contains_resource::<Originals>() {
        return;
    }
    world.init_resource::<Originals>();
    let mut observers = world.query_filtered::<Entity, (With<Observer>, Allow<Disabled>)>();
    for observer in observers.iter(world).collect::<Vec<_>>() {
        reroute(world, observer);
    }
    world.add_observer(adopt_new);
}

/// Reroutes a new observer. Bevy's hook has just queued the command that registers it, so the
/// command queued here runs after that one.
fn adopt_new(add: On<Add<Observer>>, mut world: DeferredWorld) {
    let observer = add.entity;
    let command = move |world: &mut World| _ = as_the_audit(|| reroute(world, observer));
    as_the_audit(|| world.commands().queue(command));
}

/// Registers the observer again with `run_charged` as its runner. Returns `None`, and changes
/// nothing, if it is ours, is already rerouted, or is not registered in the usual way.
fn reroute(world: &mut World, entity: Entity) -> Option<()> {
    // No other command may run while the stand-in below has the observer's place.
    world.flush();
    let observer = world.get::<Observer>(entity)?;
    let (name, descriptor) = (observer.system_name(), observer.descriptor().clone());
    let mut watched = descriptor.entities().to_vec();
    watched.retain(|&target| world.get::<ObservedBy>(target).is_some());
    watched.sort_unstable();
    watched.dedup();
    let original = registered_runner(world, entity, &descriptor, watched.first())?;
    if is_ours(&name) || ptr::fn_addr_eq(original, run_charged as ObserverRunner) {
        return None;
    }
    let account = Account::open(&name, RowKind::Observer);
    let context = HookContext {
        entity,
        component_id: world.component_id::<Observer>()?,
        caller: MaybeLocation::caller(),
        relationship_hook_mode: RelationshipHookMode::Run,
    };
    let register = Observer::on_add()?;
    remember(world, entity, (original, account))?;

    let mut stand_in = Observer::with_dynamic_runner(run_charged)
        .with_components(descriptor.components().iter().copied())
        .with_entities(watched.iter().copied());
    for &key in descriptor.event_keys() {
        // SAFETY: `run_charged` passes the event untouched to the runner that was registered for
        // these very keys.
        stand_in = unsafe { stand_in.with_event_key(key) };
    }
    // Registering would add the observer to each target's `ObservedBy` a second time, so take those
    // lists out and restore them afterwards.
    let lists: Vec<_> = (watched.iter())
        .map(|&target| replace(world, target, ObservedBy::default()))
        .collect();
    let real = replace(world, entity, stand_in);
    register(world.into(), context);
    world.flush();
    replace(world, entity, real);
    for (target, list) in watched.into_iter().zip(lists) {
        replace(world, target, list);
    }
    Some(())
}

/// Swaps a component's value with no hook, event or change tick.
fn replace<C: Component<Mutability = bevy_ecs::component::Mutable>>(
    world: &mut World,
    entity: Entity,
    value: C,
) -> C {
    let mut component = world
        .get_mut::<C>(entity)
        .expect("it was there a moment ago");
    mem::replace(component.bypass_change_detection(), value)
}

fn remember(world: &mut World, entity: Entity, original: Original) -> Option<()> {
    let mut originals = mem::take(&mut world.get_resource_mut::<Originals>()?.0);
    // Observers that are gone are forgotten whenever the map would grow.
    if originals.len() == originals.capacity() {
        originals.retain(|&known, _| world.get::<Observer>(known).is_some());
        let room = originals.len();
        originals.reserve(room);
    }
    originals.insert(entity, original);
    world.resource_mut::<Originals>().0 = originals;
    Some(())
}

fn registered_runner(
    world: &World,
    observer: Entity,
    descriptor: &ObserverDescriptor,
    target: Option<&Entity>,
) -> Option<ObserverRunner> {
    let cache = (world.observers()).try_get_observers(*descriptor.event_keys().first()?)?;
    let (global, by_target) = match descriptor.components().first() {
        None => (cache.global_observers(), cache.entity_observers()),
        Some(component) => {
            let cache = cache.component_observers().get(component)?;
            (cache.global_observers(), cache.entity_component_observers())
        }
    };
    let runners = match descriptor.entities() {
        [] => global,
        _ => by_target.get(target?)?,
    };
    runners.get(&observer).copied()
}

/// # Safety
///
/// As for the runner that `observer` was first registered with.
#[inline(never)] // It is recognised by its address, so it must have only one.
unsafe fn run_charged(
    mut world: DeferredWorld<'_>,
    observer: Entity,
    context: &TriggerContext,
    event: PtrMut<'_>,
    trigger: PtrMut<'_>,
) {
    let originals = world.get_resource::<Originals>();
    let Some((original, account)) = originals.and_then(|all| all.0.get(&observer).copied()) else {
        return;
    };
    queued::begin(world.reborrow(), account);
    let world = world.as_unsafe_world_cell();
    // SAFETY: the cell comes from a `DeferredWorld`, and this runs only after the observer has
    // returned and released its borrow.
    let _end = Finally(|| queued::end(unsafe { world.into_deferred() }));
    // SAFETY: the arguments are those that Bevy would have given `original`.
    account.run(|| unsafe { original(world.into_deferred(), observer, context, event, trigger) });
}
