//! An endless world of glTF scenes, streamed under a budget as the player walks along it.

mod scenes;

use bevy::{asset::io::AssetSourceBuilder, prelude::*};
use bevy_frame_memory::prelude::*;

/// The bytes that the scenes may take, on the heap and on the GPU.
pub const BUDGET: usize = 64 << 20;
/// How many scenes are wanted on each side of the player. That is more than fit in full detail.
const REACH: i32 = 4;

/// Add it before `DefaultPlugins`, since it brings an asset source.
#[derive(Debug)]
pub struct WalkPlugin;

/// The row that the player is on. No scene is wanted until it is inserted.
#[derive(Resource, Debug, Default)]
pub struct Player(pub f32);

/// A square of the world, in one of its two versions.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Square {
    /// Its row and its column.
    pub at: IVec2,
    /// A coarse version stands in while the full one is not there.
    pub is_coarse: bool,
}

impl Plugin for WalkPlugin {
    fn build(&self, app: &mut App) {
        let systems = (want_what_is_near, rank, stand_in).chain();
        app.register_asset_source("made", AssetSourceBuilder::new(|| Box::new(scenes::Maker)))
            .add_plugins(AssetBudgetPlugin::new(BUDGET))
            .add_systems(Update, systems.run_if(resource_exists::<Player>));
    }
}

fn want_what_is_near(
    mut commands: Commands,
    player: Res<Player>,
    squares: Query<(Entity, &Square)>,
) {
    let rows = player.0.round() as i32 - REACH..=player.0.round() as i32 + REACH;
    for (entity, _) in squares.iter().filter(|it| !rows.contains(&it.1.at.x)) {
        commands.entity(entity).despawn();
    }
    let new_rows = rows.filter(|&row| squares.iter().all(|it| it.1.at.x != row));
    for at in new_rows.flat_map(|row| (-REACH..=REACH).map(move |column| IVec2::new(row, column))) {
        for square in [true, false].map(|is_coarse| Square { at, is_coarse }) {
            let wanted = WantedAsset::new(format!("made://{}#Scene0", scenes::name(square)));
            // Only an estimate can keep a scene that is larger than the budget from being tried.
            let wanted = wanted.with_estimate(scenes::landmark_bytes(square).unwrap_or(0));
            let place = Transform::from_xyz(at.x as f32, 0.0, at.y as f32);
            commands.spawn((
                square,
                place,
                Visibility::default(),
                wanted.shown_as(WorldAssetRoot),
            ));
        }
    }
}

fn rank(player: Res<Player>, mut squares: Query<(&Square, &mut WantedAsset<WorldAsset>)>) {
    for (square, mut wanted) in &mut squares {
        let distance = square
            .at
            .as_vec2()
            .distance(Vec2::new(player.0.round() + 0.4, 0.0));
        wanted.priority = if square.is_coarse { 600 } else { 0 } - (100.0 * distance) as i32;
    }
}

fn stand_in(
    shown: Query<&Square, With<WorldAssetRoot>>,
    mut squares: Query<(&Square, &mut Visibility)>,
) {
    for (square, mut visibility) in squares.iter_mut().filter(|it| it.0.is_coarse) {
        let has_detail = shown.iter().any(|it| it.at == square.at && !it.is_coarse);
        visibility.set_if_neq(if has_detail {
            Visibility::Hidden
        } else {
            Visibility::Inherited
        });
    }
}

/// Has a camera walk along the world, at half a row a second.
pub fn walk_in_a_window(app: &mut App) {
    let follow = |time: Res<Time>,
                  mut player: ResMut<Player>,
                  mut camera: Single<&mut Transform, With<Camera>>| {
        player.0 += 0.5 * time.delta_secs().min(1.0 / 30.0);
        let target = Vec3::X * player.0;
        **camera = Transform::from_translation(target + Vec3::new(-7.0, 7.0, 0.0))
            .looking_at(target, Vec3::Y);
    };
    app.world_mut().spawn(Camera3d::default());
    app.init_resource::<Player>().add_systems(Update, follow);
}
