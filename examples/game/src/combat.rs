//! Drones close in, and the turret shoots the nearest one in front of it.

use bevy::prelude::*;
use bevy_frame_memory::prelude::*;

pub const DRONES: u32 = 40;
const OUTER_RING: f32 = 9.0;
const STEPS_BETWEEN_SHOTS: u32 = 10;

#[derive(Component)]
pub struct Drone {
    pub number: u32,
    pub distance: f32,
    angle: f32,
}

impl Drone {
    pub fn new(number: u32) -> Self {
        Self {
            number,
            distance: OUTER_RING * (0.3 + 0.7 * number as f32 / DRONES as f32),
            angle: number as f32 * 2.4,
        }
    }
}

#[derive(Component)]
pub struct Turret;

#[derive(Resource, Default)]
pub struct Score(pub u32);

#[derive(EntityEvent)]
pub struct Hit(Entity);

pub fn advance(time: Res<Time>, mut drones: Query<(&mut Drone, &mut Transform)>) {
    for (mut drone, mut transform) in &mut drones {
        drone.distance = (drone.distance - time.delta_secs()).max(1.5);
        drone.angle += 2.0 * time.delta_secs() / drone.distance;
        let place = Vec2::from_angle(drone.angle) * drone.distance;
        transform.translation = Vec3::new(place.x, 0.5, place.y);
    }
}

/// The arrow keys turn the turret. With none held, it sweeps by itself.
pub fn steer(
    time: Res<Time>,
    keys: Res<ButtonInput<KeyCode>>,
    mut turret: Single<&mut Transform, With<Turret>>,
) {
    let speed = match [KeyCode::ArrowLeft, KeyCode::ArrowRight].map(|key| keys.pressed(key)) {
        [true, false] => 4.0,
        [false, true] => -4.0,
        _ => -1.5,
    };
    turret.rotate_y(speed * time.delta_secs());
}

pub fn shoot(
    mut commands: Commands,
    frame: Res<FrameMemory>,
    turret: Single<&Transform, With<Turret>>,
    drones: Query<(Entity, &Drone, &Transform)>,
    mut steps: Local<u32>,
) {
    *steps += 1;
    if !steps.is_multiple_of(STEPS_BETWEEN_SHOTS) {
        return;
    }
    let is_ahead = |place: &Transform| turret.forward().angle_between(place.translation) < 0.6;
    // The list lives in this frame's arena, so it costs no heap call.
    let targets = (frame.local()).collect(drones.iter().filter(|(.., place)| is_ahead(place)));
    targets.sort_unstable_by(|a, b| a.1.distance.total_cmp(&b.1.distance));
    if let Some(&(nearest, ..)) = targets.first() {
        commands.trigger(Hit(nearest));
    }
}

pub fn on_hit(hit: On<Hit>, mut drones: Query<&mut Drone>, mut score: ResMut<Score>) -> Result {
    drones.get_mut(hit.0)?.distance = OUTER_RING;
    score.0 += 1;
    Ok(())
}
