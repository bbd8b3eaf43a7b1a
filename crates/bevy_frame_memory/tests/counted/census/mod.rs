//! Games that leak entities, observers or assets, and who is blamed for each.

#[cfg(feature = "assets")]
mod assets;
mod entities;

use std::{hint::black_box, mem};

use bevy_app::prelude::*;
use bevy_diagnostic::DiagnosticsStore;
use bevy_ecs::prelude::*;
use bevy_frame_memory::{
    frame_telemetry::{Finding, FindingKind, Memory, Report},
    prelude::*,
};
use bevy_state::{app::StatesPlugin, prelude::*};

use crate::{heap_calls, quiet, update};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let all = [
        entities::trials(),
        #[cfg(feature = "assets")]
        assets::trials(),
    ];
    all.into_iter().flatten().collect()
}

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Screen {
    #[default]
    Menu,
    Level,
}

/// How a game is watched.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Watch {
    Sites,
    Audit,
    Census,
}

const EVERY_WAY: [Watch; 3] = [Watch::Sites, Watch::Audit, Watch::Census];

fn game(watch: Watch) -> App {
    let mut app = App::new();
    match watch {
        Watch::Sites => app.add_plugins(quiet().with_call_sites().with_warmup_frames(10)),
        Watch::Audit => app.add_plugins(quiet().with_warmup_frames(10)),
        Watch::Census => app.add_plugins(FrameTelemetryPlugin::default().with_census()),
    };
    app.add_plugins(StatesPlugin).init_state::<Screen>();
    app
}

fn go(app: &mut App, screen: Screen, frames: u64) {
    app.world_mut()
        .resource_mut::<NextState<Screen>>()
        .set(screen);
    update(app, frames);
}

fn play_levels(app: &mut App, levels: u64) {
    update(app, 15);
    for level in 0..levels {
        go(app, Screen::Level, 20 + level * 7 % 11);
        go(app, Screen::Menu, 4);
    }
}

fn report(app: &App) -> Report {
    app.world().resource::<FrameTelemetry>().report()
}

/// Each leak as its memory, its name and the last segments of its systems.
fn leaks(report: &Report) -> Vec<(Finding, String)> {
    let leaks = report
        .findings()
        .into_iter()
        .filter(|it| it.kind == FindingKind::Leak);
    let described = leaks.map(|leak| {
        let rows = leak
            .rows
            .iter()
            .map(|&row| &report.audit.as_ref().unwrap().rows[row].name);
        let mut systems: Vec<_> = rows.map(|name| name.rsplit("::").next().unwrap()).collect();
        systems.sort_unstable();
        let name = leak.name.rsplit("::").next().unwrap();
        let text = format!("{:?} {name} by {}", leak.memory, systems.join(", "));
        (leak, text)
    });
    described.collect()
}

#[track_caller]
fn the_leak(app: &App, watch: Watch, what: &str, systems: &str) -> Finding {
    let report = report(app);
    let (mut found, texts): (Vec<_>, Vec<_>) = leaks(&report).into_iter().unzip();
    let systems = if watch == Watch::Census { "" } else { systems };
    assert_eq!(
        texts,
        [format!("{what} by {systems}")],
        "{watch:?}: {report}"
    );
    found.remove(0)
}
