//! Lists a residency's items in the report.

use bevy_app::App;
use bevy_ecs::prelude::*;
use frame_telemetry::Streamed;
use streaming_budget::{ItemInfo, ResidencyStats, Status};

use super::wanted::Key;
use crate::{
    hooks::frame::{self, FrameStep},
    telemetry::{FrameTelemetry, WatchGauges},
};

pub(super) fn describe(item: &ItemInfo<'_, Key>, status: Status) -> Streamed {
    Streamed {
        name: item.key.to_string(),
        bytes: item.bytes as u64,
        is_resident: item.status == Status::Resident,
        status: if item.is_wanted || status != Status::Resident {
            status.to_string()
        } else {
            "cached".to_owned()
        },
    }
}

/// Has the telemetry follow the residency in `R`, and list its items if there is a census.
pub(super) fn watch<R: Resource>(
    app: &mut App,
    name: &'static str,
    stats: fn(&R) -> ResidencyStats,
    items: fn(&R) -> Vec<Streamed>,
) {
    let list = move |owner: If<Res<R>>,
                     mut telemetry: If<ResMut<FrameTelemetry>>,
                     mut listed: Local<(ResidencyStats, bool)>| {
        telemetry.update_census(|census, is_due| {
            // A reason for waiting may settle just after the figures have.
            if is_due && (listed.0 != stats(&owner) || listed.1) {
                *listed = (stats(&owner), listed.0 != stats(&owner));
                census.streamed.insert(name.to_owned(), items(&owner));
            }
        });
    };
    frame::add_systems(app.watch_gauge(name, stats), FrameStep::Collect, list);
}
