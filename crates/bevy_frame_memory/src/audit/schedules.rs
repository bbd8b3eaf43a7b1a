//! Keeps every schedule of a world under the audit: its systems wrapped, and run one at a time.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use bevy_ecs::{
    error::ErrorHandler,
    prelude::*,
    schedule::{
        FixedBitSet, InternedScheduleLabel, SingleThreadedExecutor, SystemExecutor, SystemSchedule,
    },
};

use super::pass::ChargeSystems;

/// An empty set that marks a schedule as having our build pass. Adding it also forces a rebuild,
/// which is what lets the pass reach systems that have already run.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Audited;

/// Bevy cannot say which executor a schedule has, so each of ours holds a token that dies with it.
#[derive(Resource, Default)]
pub(super) struct Executors(HashMap<InternedScheduleLabel, Weak<()>>);

/// Takes on each schedule that is new, or that has been given another executor.
pub(super) fn adopt(world: &mut World) {
    if let Some(mut executors) = world.get_resource_mut::<Executors>() {
        let mut tokens = std::mem::take(&mut executors.0);
        if let Some(mut schedules) = world.get_resource_mut::<Schedules>() {
            adopt_all(schedules.bypass_change_detection(), &mut tokens);
        }
        world.resource_mut::<Executors>().0 = tokens;
    }
}

fn adopt_all(schedules: &mut Schedules, tokens: &mut HashMap<InternedScheduleLabel, Weak<()>>) {
    let marker = Audited.intern();
    for (_, schedule) in schedules.iter_mut() {
        let is_new = schedule.graph().system_sets.get_key(marker).is_none();
        if is_new {
            schedule.add_build_pass(ChargeSystems::default());
            schedule.configure_sets(Audited);
        }
        let token = tokens.entry(schedule.label()).or_default();
        if is_new || token.strong_count() == 0 {
            let executor = OneAtATime::default();
            *token = Arc::downgrade(&executor.token);
            schedule.set_executor(executor);
        }
    }
}

struct OneAtATime {
    inner: SingleThreadedExecutor,
    token: Arc<()>,
}

impl Default for OneAtATime {
    fn default() -> Self {
        Self {
            // Its `default` would leave a schedule's last commands unapplied.
            inner: SingleThreadedExecutor::new(),
            token: Arc::default(),
        }
    }
}

impl SystemExecutor for OneAtATime {
    fn init(&mut self, schedule: &SystemSchedule) {
        self.inner.init(schedule);
    }

    fn run(
        &mut self,
        schedule: &mut SystemSchedule,
        world: &mut World,
        skip_systems: Option<&FixedBitSet>,
        error_handler: ErrorHandler,
    ) {
        self.inner.run(schedule, world, skip_systems, error_handler);
        // A system may have made a schedule that runs later in this same frame.
        adopt(world);
    }

    fn set_apply_final_deferred(&mut self, value: bool) {
        self.inner.set_apply_final_deferred(value);
    }
}
