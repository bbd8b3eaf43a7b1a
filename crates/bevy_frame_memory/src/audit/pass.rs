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
use frame_telemetry::{Auditor, RowKind};
use indexmap::IndexSet;

use super::{
    Accounts,
    charged::{wrap_condition, wrap_system},
    is_ours,
};

#[derive(Debug, Default)]
pub(super) struct ChargeSystems {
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
        if let Some(accounts) = world.get_resource::<Accounts>().cloned() {
            Auditor::own_work(|| {
                self.wrap_systems(&accounts, world, graph);
                self.wrap_set_conditions(&accounts, graph);
            });
        }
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
    /// The pass for the app's `Main` schedule, where the frame begins and ends.
    pub(super) fn for_main() -> Self {
        Self {
            is_for_main: true,
            ..Self::default()
        }
    }

    fn wrap_systems(&mut self, accounts: &Accounts, world: &mut World, graph: &mut ScheduleGraph) {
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
                wrap_system(system, accounts.open(&name, RowKind::System), world);
            }
            if let Some(conditions) = graph.systems.get_conditions_mut(key) {
                wrap_conditions(accounts, conditions, 0);
            }
        }
    }

    fn wrap_set_conditions(&mut self, accounts: &Accounts, graph: &mut ScheduleGraph) {
        let keys: Vec<_> = graph.system_sets.iter().map(|(key, ..)| key).collect();
        for key in keys {
            if let Some(conditions) = graph.system_sets.get_conditions_mut(key) {
                let wrapped = self.wrapped_set_conditions.insert(key, conditions.len());
                wrap_conditions(accounts, conditions, wrapped.unwrap_or(0));
            }
        }
    }
}

fn wrap_conditions(accounts: &Accounts, conditions: &mut Vec<ConditionWithAccess>, from: usize) {
    for condition in conditions.split_off(from.min(conditions.len())) {
        let account = accounts.open(&condition.name(), RowKind::Condition);
        conditions.push(wrap_condition(condition, account));
    }
}
