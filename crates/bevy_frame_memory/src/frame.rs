//! Where measurement sits in an update: in `Main`, around the system that runs all other schedules.

use bevy_app::{App, Main};
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};

#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FrameStep {
    Begin,
    PrepareAudit,
    /// After the app's own schedules.
    Collect,
    Record,
}

/// Records the frame. It runs in [`FrameStep::Record`], or under the audit after the last sub-app.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EndFrame;

#[derive(Resource)]
struct StepsOrdered;

/// Orders the steps, once, for whichever plugin is added first.
pub(crate) fn order_steps(app: &mut App) {
    use FrameStep::{Begin, Collect, PrepareAudit, Record};
    if !app.world().contains_resource::<StepsOrdered>() {
        app.insert_resource(StepsOrdered).configure_sets(
            Main,
            (
                (Begin, PrepareAudit).chain().before(Main::run_main),
                (Collect, Record).chain().after(Main::run_main),
            ),
        );
    }
}
