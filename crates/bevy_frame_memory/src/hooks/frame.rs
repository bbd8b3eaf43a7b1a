//! Where a frame begins and ends: in `Main`, around the system that runs all other schedules.

use std::mem;

use bevy_app::{App, Main};
use bevy_ecs::{
    prelude::*,
    schedule::{ScheduleLabel, SingleThreadedExecutor},
};

/// The sets of `Main` in which this crate's plugins do their own work. An audit gives it no rows.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FrameStep {
    /// Before the frame is recorded as begun.
    Prepare,
    Begin,
    /// After the app's own schedules.
    Collect,
}

/// Records the frame. It runs after [`FrameStep::Collect`], or after the last sub-app that the
/// frame [waits for](wait_for_sub_apps).
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EndFrame;

/// Counts the sub-apps' updates, to tell when the last has ended.
#[derive(Resource, Default)]
struct Progress {
    expected: usize,
    ended: usize,
    frame_is_open: bool,
}

/// Adds `systems` to a step. The first call sets up the steps, whichever plugin makes it.
pub(crate) fn add_systems<M>(
    app: &mut App,
    step: FrameStep,
    systems: impl IntoScheduleConfigs<bevy_ecs::system::ScheduleSystem, M>,
) {
    use FrameStep::{Begin, Collect, Prepare};
    if !app.world().contains_resource::<Progress>() {
        let steps = (
            (Prepare, Begin).chain().before(Main::run_main),
            Collect.after(Main::run_main),
        );
        let ends = (
            begin.before(Prepare),
            end.after(Collect).after(Main::run_main),
        );
        app.init_resource::<Progress>()
            .configure_sets(Main, steps)
            .add_systems(Main, ends.ambiguous_with_all())
            .add_schedule(without_heap_calls(EndFrame));
    }
    app.add_systems(Main, systems.in_set(step).ambiguous_with_all());
}

/// A schedule of our own. The multi-threaded executor would call the heap each time it ran.
pub(crate) fn without_heap_calls(label: impl ScheduleLabel) -> Schedule {
    let mut schedule = Schedule::new(label);
    schedule.set_executor(SingleThreadedExecutor::new());
    schedule
}

fn begin(world: &mut World) {
    // The last frame may have waited for a sub-app that did not run.
    end_if(world, |_| true);
    if let Some(mut progress) = world.get_resource_mut::<Progress>() {
        // A sub-app may have been removed, so this frame expects as many as the last one had.
        progress.expected = mem::take(&mut progress.ended);
        progress.frame_is_open = true;
    }
}

fn end(world: &mut World) {
    end_if(world, |progress| progress.ended >= progress.expected);
}

fn end_if(world: &mut World, is_over: fn(&Progress) -> bool) {
    let progress = world.get_resource_mut::<Progress>();
    if progress.is_some_and(|mut it| is_over(&it) && mem::take(&mut it.frame_is_open)) {
        world.run_schedule(EndFrame);
    }
}

/// Makes the next frame end only after this many calls of [`sub_app_has_updated`].
pub(super) fn wait_for_sub_apps(main: &mut World, sub_apps: usize) {
    if let Some(mut progress) = main.get_resource_mut::<Progress>() {
        // As if the last frame had seen them all, which `begin` then expects of the next.
        progress.ended = sub_apps;
    }
}

pub(super) fn sub_app_has_updated(main: &mut World) {
    if let Some(mut progress) = main.get_resource_mut::<Progress>() {
        progress.ended += 1;
    }
    end(main);
}
