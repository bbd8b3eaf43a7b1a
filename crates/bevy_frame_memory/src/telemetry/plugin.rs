//! Keeps the record of each frame.

use std::mem;

use bevy_app::{App, AppExit, Plugin};
use bevy_ecs::{message::MessageCursor, prelude::*};
use frame_telemetry::Telemetry;

use super::{diagnostics, resource::FrameTelemetry};
#[cfg(feature = "audit")]
use crate::census::CensusTaker;
use crate::hooks::{
    frame::{self, EndFrame, FrameStep},
    sub_apps,
};

/// Adds [`FrameTelemetry`] and its diagnostics, and nothing else. It leaves the app's executors as
/// they are, and makes no heap call in a steady frame.
///
/// The plugins for the arenas and the audit include it. An app has one recorder however many ask
/// for it, in whatever order. If several give a setting, the largest holds, and each gets its
/// report.
///
/// ```
/// # use bevy_app::App;
/// # use bevy_frame_memory::prelude::*;
/// App::new().add_plugins(FrameTelemetryPlugin::default());
/// ```
#[derive(Resource, Clone, Debug, Default)]
#[must_use]
pub struct FrameTelemetryPlugin {
    history_frames: Option<usize>,
    warmup_frames: Option<u64>,
    has_tracy_detail: bool,
    has_census: bool,
    pub(crate) prints_on_exit: Option<bool>,
    #[cfg(feature = "html")]
    report: Option<std::path::PathBuf>,
}

impl FrameTelemetryPlugin {
    /// Sets how many frames the telemetry keeps. The default is 3,600.
    pub fn with_history_frames(mut self, frames: usize) -> Self {
        self.history_frames = Some(frames);
        self
    }

    /// Sets how many frames reports treat as [warm-up](Telemetry::with_warmup_frames). The default
    /// is 10.
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.warmup_frames = Some(frames);
        self
    }

    /// Takes a [census](frame_telemetry::Census) of the process, the heap and the GPU, and of entities
    /// and assets. The [findings](Telemetry::findings) then have their leaks, and the diagnostics
    /// their totals. Entities need the `audit` feature, and the GPU and Bevy's assets need `render`.
    pub fn with_census(mut self) -> Self {
        self.has_census = true;
        self
    }

    /// Takes a [census](Self::with_census), and [keeps the report](Telemetry::with_report) up to date
    /// in `PATH.html` and `PATH.json`.
    #[cfg(feature = "html")]
    pub fn with_report(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.report = Some(path.into());
        self.with_census()
    }

    /// Has Tracy plot [every metric, and each system's heap calls](Telemetry::with_tracy_detail).
    pub fn with_tracy_detail(mut self) -> Self {
        self.has_tracy_detail = true;
        self
    }

    fn apply(&self, mut telemetry: Telemetry, all: &mut Self) -> Telemetry {
        if self.history_frames > all.history_frames {
            all.history_frames = self.history_frames;
            telemetry = telemetry.with_history_frames(self.history_frames.unwrap_or(0));
        }
        if self.warmup_frames > all.warmup_frames {
            all.warmup_frames = self.warmup_frames;
            telemetry = telemetry.with_warmup_frames(self.warmup_frames.unwrap_or(0));
        }
        if self.has_census {
            telemetry = telemetry.with_census();
        }
        if self.has_tracy_detail {
            telemetry = telemetry.with_tracy_detail();
        }
        if let Some(print) = self.prints_on_exit {
            telemetry = telemetry.with_print_on_exit(print);
        }
        #[cfg(feature = "html")]
        if let Some(path) = &self.report {
            telemetry = telemetry.with_report(path);
        }
        telemetry
    }
}

impl Plugin for FrameTelemetryPlugin {
    fn build(&self, app: &mut App) {
        // As a resource, this type holds the settings so far.
        let mut all = app
            .world_mut()
            .remove_resource::<Self>()
            .unwrap_or_else(|| {
                frame::add_systems(app, FrameStep::Begin, begin_first_frame);
                #[cfg(feature = "tracy-standalone")]
                frame::add_systems(
                    app,
                    FrameStep::Prepare,
                    super::tracy::explain_a_missing_client,
                );
                app.init_resource::<FrameTelemetry>()
                    .add_systems(EndFrame, (end_frame, diagnostics::publish, exit).chain());
                diagnostics::register(app.world_mut());
                Self::default()
            });
        let telemetry = &mut app
            .world_mut()
            .resource_mut::<FrameTelemetry>()
            .into_inner()
            .0;
        *telemetry = self.apply(mem::replace(telemetry, Telemetry::new(0)), &mut all);
        #[cfg(feature = "audit")]
        if self.has_census && !mem::replace(&mut all.has_census, true) {
            #[cfg(feature = "assets")]
            crate::measures::add_bevys(app.world_mut());
            let system = take_census(CensusTaker::new(app.world()));
            app.add_systems(EndFrame, system.before(end_frame).ambiguous_with_all());
        }
        app.insert_resource(all);
    }

    fn finish(&self, app: &mut App) {
        sub_apps::follow(app);
    }

    fn is_unique(&self) -> bool {
        false
    }
}

/// Every later frame begins where the last one ended.
fn begin_first_frame(mut telemetry: If<ResMut<FrameTelemetry>>) {
    if telemetry.live().frames == 0 {
        telemetry.begin_frame();
    }
}

/// The census reads the whole world, so the telemetry is swapped out of it meanwhile. Removing the
/// resource would call the heap, and would trigger the game's observers.
#[cfg(feature = "audit")]
fn take_census(mut taker: CensusTaker) -> impl FnMut(&mut World) {
    let mut outside = Telemetry::new(0);
    move |world| {
        let swap = |world: &mut World, outside: &mut Telemetry| {
            let telemetry = world.get_resource_mut::<FrameTelemetry>();
            telemetry.map(|mut inside| mem::swap(&mut inside.0, outside))
        };
        if swap(world, &mut outside).is_some() {
            taker.take(world, &mut outside);
            swap(world, &mut outside);
        }
    }
}

fn end_frame(mut telemetry: If<ResMut<FrameTelemetry>>) {
    telemetry.end_frame([]);
}

/// Some exits send no `AppExit`, such as quitting from the macOS menu. The telemetry then finishes
/// as it is dropped.
fn exit(
    mut telemetry: If<ResMut<FrameTelemetry>>,
    messages: If<Res<Messages<AppExit>>>,
    mut exits: Local<MessageCursor<AppExit>>,
) {
    if exits.read(&messages).count() > 0 {
        telemetry.finish();
    }
}
