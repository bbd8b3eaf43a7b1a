//! Runs every schedule with no heap call.

#[cfg(feature = "rayon")]
mod pool;
mod serial;

use std::{
    collections::HashSet,
    thread::{self, ThreadId},
};

use bevy_app::{App, Main, Plugin, SubApps};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel},
};

#[cfg(feature = "rayon")]
pub(crate) use pool::helpers as rayon_helpers;

use crate::frame::{FrameStep, order_steps};
use serial::SerialExecutor;

/// Runs each schedule's systems one after another, so that no executor calls the heap.
///
/// Bevy's multi-threaded executor allocates about once for each system in every frame. This plugin
/// replaces it in every schedule of the app and its sub-apps, those made later included. Systems
/// then no longer overlap, so the parallel work moves inside them.
///
/// With the `rayon` feature, it also starts a rayon pool that the calling thread is part of.
/// `ParQuery` and rayon's own iterators then run there with no heap call, and the app stays on the
/// main thread, as a window needs. Add it on the thread that will run the app.
///
/// ```
/// # use bevy_app::App;
/// # use bevy_frame_memory::prelude::*;
/// App::new().add_plugins((FrameMemoryPlugin::default(), SerialExecutorPlugin::default()));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SerialExecutorPlugin {
    excepted: Vec<InternedScheduleLabel>,
    #[cfg(feature = "rayon")]
    threads: usize,
}

impl SerialExecutorPlugin {
    /// Leaves a schedule's executor as it is, in every world.
    ///
    /// Use it for a schedule whose systems should overlap, and for one of your own on which you
    /// call `set_apply_final_deferred(false)`, since Bevy keeps that setting in the executor.
    pub fn except(mut self, schedule: impl ScheduleLabel) -> Self {
        self.excepted.push(schedule.intern());
        self
    }

    /// Sets the size of the rayon pool, the calling thread included. The default, 0, is rayon's:
    /// one for each core. A thread that is already in a pool stays in that one.
    #[cfg(feature = "rayon")]
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    fn take_over(&self, apps: &mut SubApps) {
        let adopted = || Adopted {
            labels: self.excepted.iter().copied().collect(),
            main_thread: thread::current().id(),
        };
        apps.main.world_mut().get_resource_or_insert_with(adopted);
        for sub_app in apps.sub_apps.values_mut() {
            if !sub_app.world().contains_resource::<Adopted>() {
                let mut extract = sub_app.take_extract();
                sub_app.insert_resource(adopted());
                sub_app.set_extract(move |main, own| {
                    adopt(own);
                    if let Some(extract) = &mut extract {
                        extract(main, own);
                    }
                });
            }
        }
    }
}

impl Plugin for SerialExecutorPlugin {
    fn build(&self, app: &mut App) {
        #[cfg(feature = "rayon")]
        {
            pool::join(self.threads);
            crate::arenas::provide_arenas(app);
        }
        self.take_over(app.sub_apps_mut());
        order_steps(app);
        app.add_systems(Main, adopt.in_set(FrameStep::Begin).ambiguous_with_all());
    }

    fn finish(&self, app: &mut App) {
        self.take_over(app.sub_apps_mut());
        for sub_app in app.sub_apps_mut().iter_mut() {
            adopt(sub_app.world_mut());
        }
    }
}

/// The schedules that have been given our executor, or are excepted. Each gets it only once, so an
/// executor that is set later, such as the audit's, is not replaced.
#[derive(Resource)]
struct Adopted {
    labels: HashSet<InternedScheduleLabel>,
    main_thread: ThreadId,
}

fn adopt(world: &mut World) {
    let Some(mut adopted) = world.get_resource_mut::<Adopted>() else {
        return;
    };
    let (mut labels, main_thread) = (std::mem::take(&mut adopted.labels), adopted.main_thread);
    if let Some(mut schedules) = world.get_resource_mut::<Schedules>() {
        for (_, schedule) in schedules.bypass_change_detection().iter_mut() {
            if !labels.contains(&schedule.label()) {
                labels.insert(schedule.label());
                // The renderer applies extraction's commands itself, and Bevy gives no way to read
                // that setting from the old executor. The label is matched by name, to keep
                // `bevy_render` out of our dependencies.
                let applies = format!("{:?}", schedule.label()) != "ExtractSchedule";
                schedule.set_executor(SerialExecutor::new(main_thread));
                schedule.set_apply_final_deferred(applies);
            }
        }
    }
    world.resource_mut::<Adopted>().labels = labels;
}

#[cfg(not(feature = "rayon"))]
pub(crate) fn rayon_helpers() -> usize {
    0
}
