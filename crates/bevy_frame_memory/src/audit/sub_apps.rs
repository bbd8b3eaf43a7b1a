//! Brings sub-apps, such as the renderer, under the audit, and ends each frame after the last one.
//!
//! Bevy has no hook at the end of an update, and only extraction sees both worlds. So a sub-app's
//! update runs at the end of its extraction, a moment before Bevy would have run it.

use std::mem;

use bevy_app::{App, SubApp, SubApps};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor},
};
use frame_telemetry::{Account, Auditor, RowKind};

use super::{Accounts, AllocationAudit, schedules};
use crate::frame::EndFrame;

/// Stands in for a sub-app's update schedule, and runs it unless extraction already has.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct RemainingUpdate;

/// The audit's state for one sub-app, kept in that sub-app's world.
#[derive(Resource)]
struct Update {
    schedule: Option<InternedScheduleLabel>,
    account: Account,
    has_run: bool,
    /// The number of the outermost wrapper of the extract function. The function is wrapped again
    /// whenever a plugin may have wrapped or replaced it, and the inner wrappers only forward the
    /// call.
    wrapper: u32,
}

/// Counts the sub-apps' updates, to tell when the last has ended.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    expected: usize,
    ended: usize,
    frame_is_open: bool,
}

impl Progress {
    pub(super) fn begin_frame(&mut self) {
        // A sub-app may have been removed, so this frame expects as many as the last one had.
        self.expected = mem::take(&mut self.ended);
        self.frame_is_open = true;
    }

    /// Whether the frame should end now: when every sub-app has run, or regardless if
    /// `whatever_is_missing`. It returns `true` at most once for each frame.
    pub(super) fn take_end(&mut self, whatever_is_missing: bool) -> bool {
        (whatever_is_missing || self.ended >= self.expected) && mem::take(&mut self.frame_is_open)
    }
}

/// Wraps the sub-apps that the app has now. It may be called any number of times.
pub(crate) fn charge(app: &mut App) {
    let SubApps { main, sub_apps } = app.sub_apps_mut();
    let Some(accounts) = main.world().get_resource::<Accounts>().cloned() else {
        return;
    };
    if let Some(mut audit) = main.world_mut().get_resource_mut::<AllocationAudit>() {
        audit.sub_apps.ended = sub_apps.len();
    }
    for (label, sub_app) in sub_apps {
        Auditor::own_work(|| wrap(sub_app, &format!("{label:?}"), &accounts));
    }
}

fn wrap(sub_app: &mut SubApp, name: &str, accounts: &Accounts) {
    let (mut schedule, mut wrapper) = (None, 0);
    if let Some(earlier) = sub_app.world().get_resource::<Update>() {
        (schedule, wrapper) = (earlier.schedule, earlier.wrapper + 1);
    } else {
        let mut remaining = Schedule::new(RemainingUpdate);
        remaining.set_executor(SingleThreadedExecutor::new());
        remaining.add_systems(run_remaining_update);
        let _ = remaining.initialize(sub_app.world_mut());
        sub_app.add_schedule(remaining);
    }
    if sub_app.update_schedule != Some(RemainingUpdate.intern()) {
        schedule = sub_app.update_schedule;
        sub_app.update_schedule = schedule.and(Some(RemainingUpdate.intern()));
    }
    sub_app.insert_resource(Update {
        schedule,
        account: accounts.open(&format!("{name} sub-app"), RowKind::Background),
        has_run: false,
        wrapper,
    });
    sub_app.insert_resource(accounts.clone());

    let extraction = accounts.open(&format!("{name} extraction"), RowKind::Outside);
    let mut inner = sub_app.take_extract();
    sub_app.set_extract(move |main, own| {
        let mut extract = |own: &mut World| inner.as_mut().map(|inner| inner(main, own));
        if (own.get_resource::<Update>()).is_none_or(|update| update.wrapper != wrapper) {
            extract(own);
            return;
        }
        schedules::adopt(own);
        extraction.run(|| extract(own));
        run_update(own);
        own.resource_mut::<Update>().has_run = true;
        if let Some(mut audit) = main.get_resource_mut::<AllocationAudit>() {
            audit.sub_apps.ended += 1;
            if audit.sub_apps.take_end(false) {
                main.run_schedule(EndFrame);
            }
        }
    });
}

fn run_update(world: &mut World) {
    let update = world.resource::<Update>();
    if let Some(schedule) = update.schedule {
        let account = update.account.clone();
        account.run(|| world.run_schedule(schedule));
    }
}

fn run_remaining_update(world: &mut World) {
    if !mem::take(&mut world.resource_mut::<Update>().has_run) {
        schedules::adopt(world);
        run_update(world);
    }
}

/// Turns pipelined rendering off. A pipelined renderer and the main app run each other's tasks, so
/// neither could be charged exactly. Bevy starts no render thread if `RenderExtractApp`, which
/// feeds that thread, is removed before cleanup.
pub(crate) fn stop_pipelined_rendering(app: &mut App) {
    // If `RenderApp` is gone, the render thread has already started and needs `RenderExtractApp`.
    if let (Some(_), Some(feed)) = (find(app, "RenderApp"), find(app, "RenderExtractApp")) {
        app.sub_apps_mut().sub_apps.remove(&feed);
    }
}

pub(crate) fn rendering_is_pipelined(app: &App) -> bool {
    find(app, "RenderExtractApp").is_some()
}

/// Finds a sub-app's label by name, to keep `bevy_render` out of our dependencies.
fn find(app: &App, name: &str) -> Option<bevy_app::InternedAppLabel> {
    let mut labels = app.sub_apps().sub_apps.keys().copied();
    labels.find(|label| format!("{label:?}") == name)
}
