//! Sub-apps, such as the renderer: each runs after the main app, and gets a row of its own.

use std::{
    sync::{Arc, Mutex},
    thread::{self, ThreadId},
};

use bevy_app::{App, SubApps};
use bevy_ecs::{
    prelude::*,
    schedule::{ScheduleLabel, SingleThreadedExecutor},
};
use frame_telemetry::RowKind;

use super::AllocationAudit;

/// Runs a sub-app's own update schedule, and charges it.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ChargedUpdate;

/// The thread that the main app last updated on.
#[derive(Clone, Debug)]
pub(super) struct FrameThread(Arc<Mutex<ThreadId>>);

impl FrameThread {
    pub(super) fn current() -> Self {
        Self(Arc::new(Mutex::new(thread::current().id())))
    }

    pub(super) fn set_to_current(&self) {
        if let Ok(mut id) = self.0.lock() {
            *id = thread::current().id();
        }
    }

    fn is_current(&self) -> bool {
        self.0.lock().is_ok_and(|id| *id == thread::current().id())
    }
}

/// Call this once every plugin is built, and before they are cleaned up.
pub(super) fn charge(app: &mut App) {
    stop_pipelined_rendering(app.sub_apps_mut());
    let SubApps { main, sub_apps } = app.sub_apps_mut();
    let Some(audit) = main.world().get_resource::<AllocationAudit>() else {
        return;
    };
    for (label, sub_app) in sub_apps {
        let charged = ChargedUpdate.intern();
        let Some(update) = sub_app.update_schedule.filter(|own| *own != charged) else {
            continue;
        };
        let account = (audit.auditor).account(&format!("{label:?} sub-app"), RowKind::Background);
        let frame_thread = audit.frame_thread.clone();
        let mut schedule = Schedule::new(charged);
        schedule.set_executor(SingleThreadedExecutor::new());
        schedule.add_systems(move |world: &mut World| {
            // On another thread it overlaps the main app's systems, and would take their charges.
            if frame_thread.is_current() {
                account.run(|| world.run_schedule(update));
            } else {
                world.run_schedule(update);
            }
        });
        sub_app.add_schedule(schedule).update_schedule = Some(charged);
    }
}

/// A pipelined renderer and the main app run each other's tasks, so neither could be charged
/// exactly. Bevy starts no render thread if this sub-app is gone by cleanup. The labels go by name,
/// to keep `bevy_render` out of our dependencies.
fn stop_pipelined_rendering(apps: &mut SubApps) {
    let find = |name| {
        apps.sub_apps
            .keys()
            .copied()
            .find(|label| format!("{label:?}") == name)
    };
    // Without `RenderApp` the thread has already started, and needs its sub-app.
    if let (Some(_), Some(pipeline)) = (find("RenderApp"), find("RenderExtractApp")) {
        apps.sub_apps.remove(&pipeline);
    }
}
