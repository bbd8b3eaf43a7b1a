//! The build pass that wraps a schedule's systems. Bevy runs it whenever the schedule has changed,
//! just before it next runs, so a system that is added later is charged from its first run.

use std::{
    any::TypeId,
    collections::{HashMap, HashSet},
    iter,
};

use bevy_app::Main;
use bevy_ecs::{
    prelude::*,
    schedule::{
        ConditionWithAccess, FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass,
        ScheduleGraph, SystemKey, SystemSetKey, graph::DiGraph,
    },
};
use bevy_platform::hash::FixedHasher;
use frame_telemetry::{Account, RowKind, as_the_audit};
use indexmap::IndexSet;

use super::charged::{wrap_condition, wrap_system};

/// An empty set that marks a schedule as having the pass. Adding it also forces a rebuild, which is
/// what lets the pass reach systems that have already run.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Audited;

pub(in crate::hooks) fn is_in(schedule: &Schedule) -> bool {
    let sets = &schedule.graph().system_sets;
    sets.get_key(Audited.intern()).is_some()
}

pub(in crate::hooks) fn add_to(schedule: &mut Schedule) {
    (schedule.add_build_pass(ChargeSystems::default())).configure_sets(Audited);
}

/// Charges the systems that the game has put directly in the app's `Main` schedule, where the frame
/// begins and ends. It already runs them one at a time.
pub(crate) fn add_to_main(main: &mut Schedule) {
    let pass = ChargeSystems {
        is_for_main: true,
        ..ChargeSystems::default()
    };
    main.add_build_pass(pass).configure_sets(Audited);
}

/// Gives a row to each system in a schedule that has never run, so that a gate can list it.
pub(crate) fn open_unbuilt_systems(world: &World) {
    let schedules = world.get_resource::<Schedules>().into_iter();
    for (_, schedule) in schedules.flat_map(Schedules::iter) {
        for (_, system, _) in schedule.graph().systems.iter() {
            if system.system_type() != TypeId::of::<ApplyDeferred>() && !is_ours(&system.name()) {
                let _ = Account::open(&system.name(), RowKind::System);
            }
        }
    }
}

/// Whether the system with this name is one of this crate's.
pub(super) fn is_ours(name: &str) -> bool {
    name.starts_with("bevy_frame_memory::") || name.contains(" as bevy_frame_memory::")
}

#[derive(Debug, Default)]
struct ChargeSystems {
    is_for_main: bool,
    wrapped_systems: HashSet<SystemKey>,
    /// How many of each set's conditions are wrapped. New ones are appended, so they follow these.
    wrapped_set_conditions: HashMap<SystemSetKey, usize>,
}

impl ScheduleBuildPass for ChargeSystems {
    type EdgeOptions = ();

    fn build(
        &mut self,
        world: &mut World,
        graph: &mut ScheduleGraph,
        _: FlattenedDependencies<'_>,
    ) -> Result<(), ScheduleBuildError> {
        as_the_audit(|| {
            self.wrap_systems(world, graph);
            self.wrap_set_conditions(graph);
        });
        Ok(())
    }

    fn add_dependency(&mut self, _: NodeId, _: NodeId, _: Option<&()>) {}

    fn collapse_set(
        &mut self,
        _: SystemSetKey,
        _: &IndexSet<SystemKey, FixedHasher>,
        _: &DiGraph<NodeId>,
    ) -> impl Iterator<Item = (NodeId, NodeId)> {
        iter::empty()
    }
}

impl ChargeSystems {
    fn wrap_systems(&mut self, world: &mut World, graph: &mut ScheduleGraph) {
        let run_main = IntoSystem::into_system(Main::run_main).system_type();
        let keys: Vec<_> = graph.systems.iter().map(|(key, ..)| key).collect();
        for key in keys {
            let Some(system) = graph.systems.get_mut(key) else {
                continue;
            };
            let (name, system_type) = (system.name(), system.system_type());
            let holds_the_frame = self.is_for_main && (is_ours(&name) || system_type == run_main);
            if holds_the_frame || !self.wrapped_systems.insert(key) {
                continue;
            }
            // The executor applies commands itself where it finds an `ApplyDeferred`.
            if system_type != TypeId::of::<ApplyDeferred>() {
                wrap_system(system, Account::open(&name, RowKind::System), world);
            }
            if let Some(conditions) = graph.systems.get_conditions_mut(key) {
                wrap_conditions(conditions, 0);
            }
        }
    }

    fn wrap_set_conditions(&mut self, graph: &mut ScheduleGraph) {
        let keys: Vec<_> = graph.system_sets.iter().map(|(key, ..)| key).collect();
        for key in keys {
            if let Some(conditions) = graph.system_sets.get_conditions_mut(key) {
                let wrapped = self.wrapped_set_conditions.insert(key, conditions.len());
                wrap_conditions(conditions, wrapped.unwrap_or(0));
            }
        }
    }
}

fn wrap_conditions(conditions: &mut Vec<ConditionWithAccess>, from: usize) {
    for condition in conditions.split_off(from.min(conditions.len())) {
        let account = Account::open(&condition.name(), RowKind::Condition);
        conditions.push(wrap_condition(condition, account));
    }
}
