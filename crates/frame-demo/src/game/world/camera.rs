//! The moving camera, and culling by its frustum.

use std::f32::consts::TAU;

use bevy_ecs::prelude::*;
use frame_telemetry::zone;
use glam::{Mat4, Vec2, Vec3, Vec4};

use super::{Character, Crowd, Frame};
use crate::engine::memory::{List, Memory};

/// The camera circles the crowd once in this many frames, and pans from side to side in the other.
const ORBIT_FRAMES: usize = 1100;
const PAN_FRAMES: usize = 280;

#[derive(Resource, Default)]
pub struct Camera {
    pub eye: Vec3,
    /// The x, y, z and offset of the four side planes, a plane to a lane. They meet at the eye, so
    /// nothing behind it is inside them, and the crowd's field needs no far plane.
    planes: [Vec4; 4],
}

impl Camera {
    /// A view 45 degrees high, at 16:9.
    fn looking(eye: Vec3, direction: Vec3) -> Self {
        let forward = direction.normalize();
        let right = forward.cross(Vec3::Y).normalize();
        let (up, slope) = (right.cross(forward), (TAU / 16.0).tan());
        let plane = |outwards: Vec3, slope: f32| {
            let normal = (forward * slope - outwards).normalize();
            normal.extend(-normal.dot(eye))
        };
        let wide = slope * 16.0 / 9.0;
        let planes = Mat4::from_cols(
            plane(right, wide),
            plane(-right, wide),
            plane(up, slope),
            plane(-up, slope),
        )
        .transpose();
        Self {
            eye,
            planes: [planes.x_axis, planes.y_axis, planes.z_axis, planes.w_axis],
        }
    }

    #[inline]
    pub fn sees(&self, centre: Vec3, radius: f32) -> bool {
        let [x, y, z, offset] = self.planes;
        (x * centre.x + y * centre.y + (z * centre.z + offset))
            .cmpge(Vec4::splat(-radius))
            .all()
    }
}

pub fn move_camera(frame: Res<Frame>, crowd: Res<Crowd>, mut camera: ResMut<Camera>) {
    let angle = |period: usize| TAU * (frame.0 % period) as f32 / period as f32;
    let outwards = Vec2::from_angle(angle(ORBIT_FRAMES));
    let ahead = Vec2::from_angle(0.6 * angle(PAN_FRAMES).sin()).rotate(-outwards);
    let eye = Vec3::new(outwards.x * 0.5, 0.08, outwards.y * 0.5) * crowd.side.max(10.0);
    *camera = Camera::looking(eye, Vec3::new(ahead.x, -0.2, ahead.y));
}

/// The indices of the characters that the camera sees in this frame.
#[derive(Resource)]
pub struct Visible<M: Memory>(pub M::Shared<u32>);

pub fn cull<M: Memory>(
    memory: Res<M>,
    crowd: Res<Crowd>,
    camera: Res<Camera>,
    mut visible: ResMut<Visible<M>>,
) {
    let _zone = zone!("cull");
    memory.share(&mut visible.0, crowd.characters.len(), |visible| {
        for (index, character) in (0..).zip(&crowd.characters) {
            if camera.sees(
                character.position + Vec3::Y * (Character::HEIGHT / 2.0),
                Character::HEIGHT / 2.0,
            ) {
                visible.push(index);
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_camera_sees_spheres_that_touch_its_frustum() {
        let camera = Camera::looking(Vec3::Y, Vec3::Z);
        // At 10 m, the view reaches 4.14 m up and 7.36 m sideways.
        for (x, y, z, radius, seen) in [
            (7.3, 5.1, 10.0, 0.0, true),
            (7.4, 1.0, 10.0, 0.0, false),
            (0.0, -3.2, 10.0, 0.0, false),
            (-8.0, 1.0, 10.0, 1.0, true),
            (0.0, 1.0, -10.0, 1.0, false),
        ] {
            assert_eq!(camera.sees(Vec3::new(x, y, z), radius), seen, "{x} {y} {z}");
        }
    }
}
