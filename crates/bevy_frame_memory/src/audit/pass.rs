//! The build pass that wraps a schedule's systems. Bevy runs it whenever the schedule has changed,
//! just before it next runs, so a system that is added later is charged from its first run.

use std::{
    any::TypeId,
    collections::{HashMap, HashSet},
    iter,
};

use bevy_ecs::{
    prelude::*,
    schedule::{
        ConditionWithAccess, FlattenedDependencies, NodeId, ScheduleBuildError, ScheduleBuildPass,
        ScheduleGraph, SystemKey, SystemSetKey, graph::DiGraph,
    },
};
use bevy_platform::hash::FixedHasher;
use frame_telemetry::RowKind;
use indexmap::IndexSet;

use super::{
    AllocationAudit,
    charged::{wrap_condition, wrap_system},
};

#[derive(Debug, Default)]
pub(super) struct ChargeSystems {
    wrapped_systems: HashSet<SystemKey>,
    /// A set can gain conditions, at the end of its list.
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
        self.wrap_systems(world, graph);
        self.wrap_set_conditions(world, graph);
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
        let keys: Vec<_> = graph.systems.iter().map(|(key, ..)| key).collect();
        for key in keys {
            let Some(audit) = world.get_resource::<AllocationAudit>() else {
                return;
            };
            if !self.wrapped_systems.insert(key) {
                continue;
            }
            if let Some(conditions) = graph.systems.get_conditions_mut(key) {
                wrap_conditions(audit, conditions, 0);
            }
            // The executor applies commands itself where it finds an `ApplyDeferred`.
            if let Some(system) = graph.systems.get_mut(key)
                && system.system_type() != TypeId::of::<ApplyDeferred>()
            {
                let account = audit.auditor.account(&system.name(), RowKind::System);
                wrap_system(system, account, world);
            }
        }
    }

    fn wrap_set_conditions(&mut self, world: &World, graph: &mut ScheduleGraph) {
        let Some(audit) = world.get_resource::<AllocationAudit>() else {
            return;
        };
        let keys: Vec<_> = graph.system_sets.iter().map(|(key, ..)| key).collect();
        for key in keys {
            if let Some(conditions) = graph.system_sets.get_conditions_mut(key) {
                let wrapped = self.wrapped_set_conditions.insert(key, conditions.len());
                wrap_conditions(audit, conditions, wrapped.unwrap_or(0));
            }
        }
    }
}

fn wrap_conditions(
    audit: &AllocationAudit,
    conditions: &mut Vec<ConditionWithAccess>,
    from: usize,
) {
    for condition in conditions.split_off(from.min(conditions.len())) {
        let account = audit.auditor.account(&condition.name(), RowKind::Condition);
        conditions.push(wrap_condition(condition, account));
    }
}
