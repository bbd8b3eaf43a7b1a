//! Starts a Tracy client for an app that has no other.

use std::sync::Once;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use frame_telemetry::tracy::{Session, tracy_client::Client};

use crate::hooks::frame::{self, FrameStep};

/// Lets a Tracy viewer on this machine connect to the app, from its first frame on.
///
/// It starts a [`Session`], and says on standard error which port that has. If a client is running
/// by then, as under Bevy's `trace_tracy`, it leaves that one to its owner. Add it beside the plugin
/// for the arenas, the telemetry or the audit.
///
/// ```no_run
/// # use bevy_app::App;
/// # use bevy_frame_memory::prelude::*;
/// App::new()
///     .add_plugins(AllocationAuditPlugin::default().with_call_sites())
///     .add_plugins(TracyPlugin::default());
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct TracyPlugin {
    is_off: bool,
}

impl TracyPlugin {
    /// Sets whether it starts a client, for a game that is profiled only on request. The default is
    /// `true`.
    pub fn with_enabled(self, enabled: bool) -> Self {
        Self { is_off: !enabled }
    }
}

/// Shows that the app has the plugin, and keeps its session open.
#[derive(Resource, Default)]
pub(super) struct Asked(Option<Session>);

impl Plugin for TracyPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Asked>();
        if !self.is_off {
            frame::add_systems(app, FrameStep::Prepare, start);
        }
    }
}

/// It waits for the first frame, since a later plugin may start a client of its own.
fn start(mut asked: If<ResMut<Asked>>, mut has_tried: Local<bool>) {
    if std::mem::replace(&mut *has_tried, true) || Client::is_running() {
        return;
    }
    match Session::start() {
        Ok(session) => {
            eprintln!("Tracy can connect to 127.0.0.1, port {}", session.port());
            asked.0.0 = Some(session);
        }
        Err(error) => eprintln!("Tracy gets nothing from this app: {error}"),
    }
}

/// The feature does nothing without a client, which would otherwise go unnoticed.
pub(super) fn explain_a_missing_client(asked: Option<Res<Asked>>, mut has_run: Local<bool>) {
    static HAS_SAID_SO: Once = Once::new();
    if !std::mem::replace(&mut *has_run, true) && asked.is_none() && !Client::is_running() {
        HAS_SAID_SO.call_once(|| {
            eprintln!(
                "Tracy gets nothing from this app: `tracy-standalone` is on, but no client is \
                 running. Add `TracyPlugin`, or start a `tracy::Session`."
            );
        });
    }
}
