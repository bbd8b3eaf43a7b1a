//! Keeps every schedule of a world under the audit: its systems wrapped, and run one at a time.

use std::{
    any::TypeId,
    collections::HashMap,
    mem,
    sync::{Arc, Weak},
};

use bevy_app::{App, Main};
use bevy_ecs::{
    error::ErrorHandler,
    prelude::*,
    schedule::{
        FixedBitSet, InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor, SystemExecutor,
        SystemSchedule,
    },
};
use frame_telemetry::{Auditor, RowKind};

use super::{
    Accounts, AllocationAudit, is_ours, observers, pass::ChargeSystems, sub_apps::RemainingUpdate,
};
use crate::frame::EndFrame;

/// An empty set that marks a schedule as having our build pass. Adding it also forces a rebuild,
/// which is what lets the pass reach systems that have already run.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Audited;

/// Bevy cannot say which executor a schedule has. So each of our executors owns a token, and a dead
/// weak reference here shows that the executor has been replaced.
#[derive(Resource, Default)]
struct Executors(HashMap<InternedScheduleLabel, Weak<()>>);

/// Audits the systems that the game has put directly in `Main`. [`adopt`] cannot reach that
/// schedule, because it runs inside it. `Main` already runs its systems one at a time.
pub(super) fn adopt_main(app: &mut App) {
    app.edit_schedule(Main, |main| {
        main.add_build_pass(ChargeSystems::for_main());
        main.configure_sets(Audited);
    });
}

/// Brings under the audit each schedule that is new, or whose executor has been replaced.
pub(crate) fn adopt(world: &mut World) {
    Auditor::own_work(|| {
        observers::adopt(world);
        let is_main_world = world.contains_resource::<AllocationAudit>();
        let mut tokens = mem::take(&mut world.get_resource_or_init::<Executors>().0);
        let mut to_rebuild = Vec::new();
        if let Some(mut schedules) = world.get_resource_mut::<Schedules>() {
            let ours = [EndFrame.intern(), RemainingUpdate.intern()];
            let main = is_main_world.then_some(Main.intern());
            for (_, schedule) in schedules.bypass_change_detection().iter_mut() {
                let (label, was_built) = (schedule.label(), !schedule.is_changed());
                let is_exempt = ours.contains(&label) || main == Some(label);
                if !is_exempt && take_on(schedule, tokens.entry(label).or_default()) && was_built {
                    to_rebuild.push(label);
                }
            }
        }
        world.resource_mut::<Executors>().0 = tokens;
        // Rebuild now. If it were left to the schedule's next run, a rebuild that we caused would
        // be charged to the game.
        for label in to_rebuild {
            build(world, label);
        }
    });
}

/// Builds the schedule now. An error is ignored, since Bevy reports it when the schedule next runs.
pub(crate) fn build(world: &mut World, label: InternedScheduleLabel) {
    let _ = world.try_schedule_scope(label, |world, schedule| schedule.initialize(world).is_ok());
}

/// Gives a row to each system in a schedule that has never run, so that the gate can list it.
pub(crate) fn open_unbuilt_systems(world: &World) {
    let resources = (world.get_resource::<Schedules>()).zip(world.get_resource::<Accounts>());
    let Some((schedules, accounts)) = resources else {
        return;
    };
    for (_, schedule) in schedules.iter() {
        for (_, system, _) in schedule.graph().systems.iter() {
            if system.system_type() != TypeId::of::<ApplyDeferred>() && !is_ours(&system.name()) {
                accounts.open(&system.name(), RowKind::System);
            }
        }
    }
}

/// Gives the schedule our build pass and our executor, if it lacks either. Returns whether it did.
fn take_on(schedule: &mut Schedule, token: &mut Weak<()>) -> bool {
    let sets = &schedule.graph().system_sets;
    if sets.get_key(Audited.intern()).is_none() {
        schedule.add_build_pass(ChargeSystems::default());
        schedule.configure_sets(Audited);
    } else if token.strong_count() > 0 {
        return false;
    }
    let executor = OneAtATime::default();
    *token = Arc::downgrade(&executor.token);
    // The renderer applies extraction's commands itself. Bevy keeps that setting in the executor
    // that we replace, with no way to read it.
    let applies_commands = format!("{:?}", schedule.label()) != "ExtractSchedule";
    (schedule.set_executor(executor)).set_apply_final_deferred(applies_commands);
    true
}

struct OneAtATime {
    inner: SingleThreadedExecutor,
    token: Arc<()>,
}

impl Default for OneAtATime {
    fn default() -> Self {
        Self {
            // `SingleThreadedExecutor::default` would leave a schedule's last commands unapplied.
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
