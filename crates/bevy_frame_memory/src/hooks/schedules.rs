//! Gives a world's schedules the serial executor and, under an audit, charges their systems.

use std::{
    collections::HashMap,
    sync::Weak,
    thread::{self, ThreadId},
};

use bevy_app::App;
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel},
};
use frame_telemetry::as_the_audit;

#[cfg(feature = "audit")]
use super::charging;
use super::{
    executor::SerialExecutor,
    frame::{self, EndFrame, FrameStep},
};

/// What the plugins have asked of a world's schedules. Each sub-app has a copy of the main app's.
#[derive(Resource, Clone)]
pub(crate) struct Takeover {
    /// Schedules that keep their executors, unless there is an audit.
    pub(crate) excepted: Vec<InternedScheduleLabel>,
    pub(crate) is_audited: bool,
    /// Our own schedules, which begin and end frames.
    pub(super) exempt: [InternedScheduleLabel; 2],
    main_thread: ThreadId,
}

/// The executor that each schedule was given.
#[derive(Resource, Default)]
struct Executors(HashMap<InternedScheduleLabel, Weak<()>>);

/// Has the main world's schedules run one system at a time from the next frame on, those made later
/// included. [`sub_apps::follow`](super::sub_apps::follow) extends that to the other worlds.
pub(crate) fn take_over(app: &mut App) -> Mut<'_, Takeover> {
    if !app.world().contains_resource::<Takeover>() {
        frame::add_systems(app, FrameStep::Prepare, adopt);
    }
    app.world_mut().get_resource_or_insert_with(|| Takeover {
        excepted: Vec::new(),
        is_audited: false,
        exempt: [bevy_app::Main.intern(), EndFrame.intern()],
        main_thread: thread::current().id(),
    })
}

pub(crate) fn is_audited(world: &World) -> bool {
    (world.get_resource::<Takeover>()).is_some_and(|takeover| takeover.is_audited)
}

/// Takes over each schedule that is new. An audit also takes back one whose executor the game has
/// replaced.
pub(crate) fn adopt(world: &mut World) {
    as_the_audit(|| {
        #[cfg(feature = "audit")]
        if is_audited(world) {
            charging::observers::adopt(world);
        }
        for label in to_adopt(world).unwrap_or_default() {
            let _ = world.try_schedule_scope(label, adopt_one);
        }
    });
}

fn to_adopt(world: &World) -> Option<Vec<InternedScheduleLabel>> {
    let (takeover, executors) = (world.get_resource::<Takeover>()?, world.get_resource());
    let is_wanted = |schedule: &&Schedule| {
        let label = schedule.label();
        let given = executors.and_then(|Executors(all)| all.get(&label));
        #[cfg(feature = "audit")]
        if takeover.is_audited {
            return given.is_none_or(|it| it.strong_count() == 0)
                || !charging::pass::is_in(schedule);
        }
        given.is_none() && !takeover.excepted.contains(&label)
    };
    let schedules = world.get_resource::<Schedules>()?.iter().map(|it| it.1);
    let labels = schedules.filter(is_wanted).map(Schedule::label);
    Some(labels.filter(|it| !takeover.exempt.contains(it)).collect())
}

fn adopt_one(world: &mut World, schedule: &mut Schedule) {
    let (label, was_built) = (schedule.label(), !schedule.is_changed());
    let executors = world.get_resource_or_init::<Executors>();
    if (executors.0.get(&label)).is_none_or(|given| given.strong_count() == 0) {
        let main_thread = world.resource::<Takeover>().main_thread;
        let given = SerialExecutor::install(schedule, world, main_thread, |world| {
            // A system may have made a schedule that runs later in this same frame.
            if is_audited(world) {
                adopt(world);
            }
        });
        world.resource_mut::<Executors>().0.insert(label, given);
    }
    #[cfg(feature = "audit")]
    if is_audited(world) && !charging::pass::is_in(schedule) {
        charging::pass::add_to(schedule);
    }
    // If this were left to the schedule's next run, a build that we caused would be charged to the
    // game. Bevy reports any error then.
    if was_built {
        let _ = schedule.initialize(world);
    }
}
