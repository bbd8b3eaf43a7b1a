//! Text that Bevy owns or looks up, and so cannot simply move into an arena.

use bevy_app::prelude::*;
use bevy_asset::{AssetPath, AssetPlugin, AssetServer};
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

use crate::{Health, Recipe, show};

pub const RECIPES: &[Recipe] = &[
    (
        "a Text",
        |app| _ = with_score(app).add_systems(Update, score_before),
        |app| _ = with_score(app).add_systems(Update, score_after),
    ),
    (
        "an asset's path",
        |app| _ = with_assets(app).add_systems(Update, hearts_before),
        |app| _ = with_assets(app).add_systems(Update, hearts_after),
    ),
];

/// Stands for Bevy's `Text`, which is the same.
#[derive(Component)]
struct Text(String);

/// Stands for Bevy's `Image`.
type Image = ();

#[derive(Resource)]
struct Score(u32);

fn with_score(app: &mut App) -> &mut App {
    app.world_mut().spawn(Text(String::with_capacity(32)));
    app.insert_resource(Score(0))
        .add_systems(PreUpdate, |mut score: ResMut<Score>| score.0 += 25)
}

fn with_assets(app: &mut App) -> &mut App {
    app.add_plugins(AssetPlugin::default())
}

// Before
fn score_before(score: Res<Score>, mut text: Single<&mut Text>) {
    text.0 = format!("Score: {}", score.0);
}

// After
fn score_after(frame: Res<FrameMemory>, score: Res<Score>, mut text: Single<&mut Text>) {
    let line: &str = frame.local().format(format_args!("Score: {}", score.0));
    if text.0 != line {
        line.clone_into(&mut text.0);
    }
}

// Before
fn hearts_before(server: Res<AssetServer>, units: Query<&Health>) {
    for hp in units.iter().take(4) {
        let path = format!("hearts/{}.png", hp.0 / 25);
        show(server.get_handle::<Image>(path));
    }
}

// After
fn hearts_after(frame: Res<FrameMemory>, server: Res<AssetServer>, units: Query<&Health>) {
    let arena = frame.local();
    for hp in units.iter().take(4) {
        let path = arena.format(format_args!("hearts/{}.png", hp.0 / 25));
        show(server.get_handle::<Image>(AssetPath::parse(path)));
    }
}
