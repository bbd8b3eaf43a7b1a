//! Files and assets that entities want, read from a real folder.

mod assets;
mod files;
mod model;
mod scenes;
mod stalled;
mod tiles;

use std::{fs, thread, time::Duration};

use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::{AssetApp, AssetPlugin};
use bevy_ecs::prelude::*;
use tempfile::TempDir;

/// An app whose assets are files of the given sizes, each full of its name's first letter.
fn app(files: &[(&str, usize)]) -> (App, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    for &(name, len) in files {
        fs::write(folder.path().join(name), vec![name.as_bytes()[0]; len]).unwrap();
    }
    let assets = AssetPlugin {
        file_path: folder.path().to_str().unwrap().into(),
        ..AssetPlugin::default()
    };
    let mut app = App::new();
    app.register_asset_source("odd", stalled::source())
        .add_plugins((TaskPoolPlugin::default(), assets));
    (app, folder)
}

/// Updates until `is_done`. The limit only turns a hang into a failure.
#[track_caller]
fn update_until(app: &mut App, is_done: impl Fn(&World) -> bool) {
    for _ in 0..20_000 {
        app.update();
        if is_done(app.world()) {
            return;
        }
        thread::sleep(Duration::from_millis(1));
    }
    panic!("it never happened");
}
