//! A sub-app's arenas, which are reset just before extraction.
//!
//! That is the one moment at which neither world is running systems, with or without pipelining. So
//! it is also when the sub-app's figures are copied to the main world's telemetry.

use std::sync::{Arc, Weak};

use bevy_app::{App, MainScheduleOrder, SubApp};
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};

use super::{ResetFrameMemory, figures};

/// A weak reference to a token that our extract function owns. If the token is dead, `set_extract`
/// has replaced that function.
#[derive(Resource)]
struct Hook(Weak<()>);

pub(super) fn is_followed(world: &World) -> bool {
    world.contains_resource::<Hook>()
}

/// If `app` is a sub-app, wraps its extract function so that the reset runs first. It does nothing
/// if the wrapper is already in place.
///
/// Bevy presents a sub-app to a plugin as if it were a main app. We recognise a sub-app by its
/// having an extract function, or no `MainScheduleOrder`.
pub(super) fn follow(app: &mut SubApp) {
    if (app.world().get_resource::<Hook>()).is_some_and(|hook| hook.0.strong_count() > 0) {
        return;
    }
    let mut extract = app.take_extract();
    if let Some(mut order) = app.world_mut().get_resource_mut::<MainScheduleOrder>() {
        if extract.is_none() {
            return;
        }
        (order.labels).retain(|label| *label != ResetFrameMemory.intern());
    }
    figures::name_sub_app(app.world_mut(), None);
    let token = Arc::new(());
    app.insert_resource(Hook(Arc::downgrade(&token)));
    app.set_extract(move |main, own| {
        let _alive = &token;
        figures::record_sub_app(main, own);
        own.run_schedule(ResetFrameMemory);
        if let Some(extract) = &mut extract {
            extract(main, own);
        }
    });
}

/// Names each sub-app's figures after its label, which only the main app knows.
pub(super) fn name_all(app: &mut App) {
    for (label, sub_app) in &mut app.sub_apps_mut().sub_apps {
        figures::name_sub_app(sub_app.world_mut(), Some(&format!("{label:?}")));
    }
}
