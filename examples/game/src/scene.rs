//! What the player sees.

use std::fmt::Write;

use bevy::prelude::*;

use crate::{
    combat::{DRONES, Drone, Score, Turret},
    screens::Screen,
};

#[derive(Resource)]
pub struct Floor(pub Handle<Image>);

#[derive(Component)]
pub struct ScoreText;

pub fn spawn_arena(
    mut commands: Commands,
    assets: Res<AssetServer>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let floor: Handle<Image> = assets.load("floor.png");
    commands.insert_resource(Floor(floor.clone()));
    commands.spawn((
        Mesh3d(meshes.add(Circle::new(10.0))),
        MeshMaterial3d(materials.add(floor)),
        Transform::from_rotation(Quat::from_rotation_x(-std::f32::consts::FRAC_PI_2)),
    ));
    let looking_down_from = |x, y, z| Transform::from_xyz(x, y, z).looking_at(Vec3::ZERO, Vec3::Y);
    commands.spawn((
        DirectionalLight::default(),
        looking_down_from(-3.0, 8.0, 4.0),
    ));
    commands.spawn((Camera3d::default(), looking_down_from(0.0, 10.0, 14.0)));
}

pub fn spawn_level(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut score: ResMut<Score>,
) {
    score.0 = 0;
    let in_the_level = || DespawnOnExit(Screen::Level);
    let steel = MeshMaterial3d(materials.add(Color::srgb(0.4, 0.8, 0.9)));
    commands.spawn((
        Turret,
        in_the_level(),
        Mesh3d(meshes.add(Cylinder::new(0.7, 1.2))),
        steel.clone(),
        children![(
            Mesh3d(meshes.add(Cuboid::new(0.25, 0.25, 1.6))),
            steel,
            Transform::from_xyz(0.0, 0.5, -0.8),
        )],
    ));

    let body = Mesh3d(meshes.add(Cuboid::from_length(0.45)));
    let paint = MeshMaterial3d(materials.add(Color::srgb(1.0, 0.45, 0.2)));
    for number in 0..DRONES {
        commands.spawn((
            Drone::new(number),
            in_the_level(),
            body.clone(),
            paint.clone(),
        ));
    }

    commands.spawn((
        ScoreText,
        in_the_level(),
        Text(String::with_capacity(32)),
        Node {
            position_type: PositionType::Absolute,
            right: px(16),
            top: px(12),
            ..default()
        },
    ));
}

/// Rewrites the text in place, and only when the score has changed.
pub fn show_score(score: Res<Score>, mut text: Single<&mut Text, With<ScoreText>>) -> Result {
    if score.is_changed() {
        text.clear();
        write!(text.0, "Score {:04}", score.0)?;
    }
    Ok(())
}
