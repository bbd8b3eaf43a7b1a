//! Tells the census which system made each entity and asset.
//!
//! Bevy notes the change tick at which each entity was spawned. So whatever has the whole world, such
//! as a system's commands, is given ticks of its own, and a log says whose each was.
#![expect(
    unsafe_code,
    reason = "reads a resource that a system has just written"
)]

use std::sync::Arc;

use bevy_ecs::{
    change_detection::Tick, component::ComponentId, prelude::*, system::SystemAccess,
    world::unsafe_world_cell::UnsafeWorldCell,
};
use frame_telemetry::Uncounted;

/// The name of a row, or `None` outside every system.
pub(crate) type Maker = Option<&'static str>;

/// Who has had the world since each tick, oldest first. Only an audited main world has it.
#[derive(Resource)]
pub(crate) struct Makers(Uncounted<Vec<(Tick, Maker)>>);

impl Default for Makers {
    fn default() -> Self {
        Self(Uncounted::new(Vec::new))
    }
}

impl Makers {
    pub(crate) fn at(&self, tick: Tick, now: Tick) -> Maker {
        let age = |tick: Tick| now.get().wrapping_sub(tick.get());
        let earlier = self.0.partition_point(|entry| age(entry.0) >= age(tick));
        self.0[..earlier].last()?.1
    }

    /// Call it outside every system, once each entity so far has been looked up.
    pub(crate) fn clear(&mut self) {
        self.0.with(Vec::clear);
    }
}

/// Gives the world to `maker`, and returns who had it.
pub(super) fn hand_over(world: &mut World, maker: Maker) -> Maker {
    let earlier = world
        .get_resource::<Makers>()?
        .0
        .last()
        .and_then(|entry| entry.1);
    if let Some(Watchers(watchers)) = world.get_resource() {
        // SAFETY: we have the whole world.
        (watchers.iter())
            .for_each(|it| unsafe { it.tell(world.as_unsafe_world_cell_readonly(), earlier) });
    }
    world.increment_change_tick();
    let entry = (world.change_tick(), maker);
    (world.resource_mut::<Makers>().0).with(|log| log.push(entry));
    earlier
}

type Look = dyn Fn(UnsafeWorldCell<'_>, Maker) + Send + Sync;

/// Looks at one resource after each system that could have changed it.
#[derive(Clone)]
pub(super) struct Watcher {
    resource: ComponentId,
    look: Arc<Look>,
}

impl Watcher {
    /// # Safety
    ///
    /// `world` must allow reading the resource, and nothing may be writing to it.
    pub(super) unsafe fn tell(&self, world: UnsafeWorldCell<'_>, maker: Maker) {
        (self.look)(world, maker);
    }
}

#[derive(Resource, Default)]
struct Watchers(Vec<Watcher>);

/// Under an audit, has `look` see `R` before and after each system that may write to it. It is told
/// who has had it since the last time. Systems that have already run are not watched.
#[cfg(feature = "assets")]
pub(crate) fn watch<R: Resource>(
    world: &mut World,
    look: impl Fn(&R, Maker) + Send + Sync + 'static,
) {
    let watcher = Watcher {
        resource: world.register_component::<R>(),
        look: Arc::new(move |world, maker| {
            // SAFETY: only `tell` calls this, and its caller may read the resource.
            unsafe { world.get_resource::<R>() }.inspect(|resource| look(resource, maker));
        }),
    };
    world.get_resource_or_init::<Watchers>().0.push(watcher);
}

/// The watchers of the resources that a system with this access may write to, whatever their entities.
pub(super) fn watchers_of(access: &SystemAccess, world: &World) -> Vec<Watcher> {
    let (SystemAccess::Shared(access), Some(Watchers(all))) = (access, world.get_resource()) else {
        return Vec::new();
    };
    let may_write = |watcher: &&Watcher| {
        access.filtered_accesses().iter().any(|part| {
            let is_a_resources =
                |id| Some(id) == world.component_id::<bevy_ecs::resource::IsResource>();
            let mut wanted = part.with_filters();
            part.access().has_write(watcher.resource)
                && part.without_filters().next().is_none()
                && wanted.all(|id| id == watcher.resource || is_a_resources(id))
        })
    };
    all.iter().filter(may_write).cloned().collect()
}
