//! Plays the game in a window under the audit. The report is kept up to date meanwhile.

use std::path::PathBuf;

use bevy::{
    dev_tools::diagnostics_overlay::{
        DiagnosticsOverlay, DiagnosticsOverlayItem, DiagnosticsOverlayPlugin,
        DiagnosticsOverlayStatistic,
    },
    diagnostic::FrameCount,
    prelude::*,
    window::PrimaryWindow,
    winit::WinitSettings,
};
use bevy_frame_memory::prelude::*;
use game::{Fault, GamePlugin, Pacing, walk};

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

/// A small game whose memory the audit explains. The arrow keys turn the turret.
#[derive(argh::FromArgs)]
struct Flags {
    /// plant four leaks, a spike and some churn
    #[argh(switch)]
    faults: bool,
    /// walk an endless world of glTF scenes under an asset budget, in place of the game
    #[argh(switch)]
    walk: bool,
    /// close the window after this many frames
    #[argh(option)]
    frames: Option<u32>,
    /// make each level last this many frames, and the menu a third as many
    #[argh(option)]
    level_frames: Option<u32>,
    /// where to save the report, less its extension; the default is target/memory
    #[argh(option, default = "\"target/memory\".into()")]
    report: PathBuf,
}

fn main() -> AppExit {
    let flags: Flags = argh::from_env();
    let faults = Fault::ALL.into_iter().filter(|_| flags.faults).collect();
    let window = WindowPlugin {
        primary_window: Some(Window {
            title: "Turret".into(),
            resolution: (640, 360).into(),
            ..default()
        }),
        ..default()
    };
    let audit = AllocationAuditPlugin::default().with_warmup_frames(30);
    let pacing = (flags.level_frames).map(|level| Pacing {
        menu: level / 3,
        level,
    });
    let is_over = move |count: Res<FrameCount>| Some(count.0) == flags.frames;

    let (mut app, bevy) = (
        App::new(),
        (DefaultPlugins.set(window), DiagnosticsOverlayPlugin),
    );
    match flags.walk {
        true => app.add_plugins((walk::WalkPlugin, bevy, walk::walk_in_a_window)),
        false => app.add_plugins((bevy, GamePlugin(faults))),
    };
    app.add_plugins(audit.with_call_sites().with_report(flags.report))
        .insert_resource(pacing.unwrap_or_default())
        .insert_resource(WinitSettings::continuous())
        .add_systems(Startup, show_overlay)
        .add_systems(Update, close_window.run_if(is_over))
        .run()
}

fn show_overlay(mut commands: Commands) {
    let paths = [
        FrameTelemetry::HEAP_ALLOCATIONS,
        FrameTelemetry::HEAP_LIVE_BYTES,
    ];
    let items = paths.map(|path| DiagnosticsOverlayItem {
        path,
        statistic: DiagnosticsOverlayStatistic::Value,
        precision: 0,
    });
    commands.spawn(DiagnosticsOverlay::new("Heap", items.into()));
}

fn close_window(mut commands: Commands, window: Single<Entity, With<PrimaryWindow>>) {
    commands.entity(*window).despawn();
}
