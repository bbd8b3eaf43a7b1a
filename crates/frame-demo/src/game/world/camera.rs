//! The moving camera, and culling by its frustum.

use std::f32::consts::TAU;

use bevy_ecs::prelude::*;
use frame_telemetry::zone;
use glam::{Mat4, Vec2, Vec3, Vec4};

use super::{Character, Crowd, Frame, Placement};
use crate::engine::memory::{List, Memory};

/// The frames that the camera takes to circle the crowd, and to pan from side to side and back.
const ORBIT_FRAMES: usize = 1100;
const PAN_FRAMES: usize = 280;

#[derive(Resource, Default)]
pub struct Camera {
    pub eye: Vec3,
    /// A unit vector.
    #[cfg_attr(
        not(feature = "window"),
        expect(dead_code, reason = "only the renderer reads it")
    )]
    pub forward: Vec3,
    /// The frustum's four side planes, one in each lane, as vectors of x, y, z and offset. They meet
    /// at the eye, so no near plane is needed, and the crowd's field is too small to need a far one.
    planes: [Vec4; 4],
}

impl Camera {
    /// The vertical angle of the view, in radians.
    pub const FIELD_OF_VIEW: f32 = TAU / 8.0;

    /// `aspect` is the view's width over its height.
    pub fn looking(eye: Vec3, direction: Vec3, aspect: f32) -> Self {
        let forward = direction.normalize();
        let right = forward.cross(Vec3::Y).normalize();
        let (up, slope) = (right.cross(forward), (Self::FIELD_OF_VIEW / 2.0).tan());
        let plane = |outwards: Vec3, slope: f32| {
            let normal = (forward * slope - outwards).normalize();
            normal.extend(-normal.dot(eye))
        };
        let wide = slope * aspect;
        let planes = Mat4::from_cols(
            plane(right, wide),
            plane(-right, wide),
            plane(up, slope),
            plane(-up, slope),
        )
        .transpose();
        Self {
            eye,
            forward,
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

    #[inline]
    pub fn sees_character(&self, placement: &Placement) -> bool {
        let radius = Character::HEIGHT / 2.0;
        self.sees(placement.position + Vec3::Y * radius, radius)
    }
}

pub fn move_camera(frame: Res<Frame>, crowd: Res<Crowd>, mut camera: ResMut<Camera>) {
    let angle = |period: usize| TAU * (frame.0 % period) as f32 / period as f32;
    let outwards = Vec2::from_angle(angle(ORBIT_FRAMES));
    let ahead = Vec2::from_angle(0.6 * angle(PAN_FRAMES).sin()).rotate(-outwards);
    let eye = Vec3::new(outwards.x * 0.5, 0.08, outwards.y * 0.5) * crowd.side.max(10.0);
    *camera = Camera::looking(eye, Vec3::new(ahead.x, -0.2, ahead.y), 16.0 / 9.0);
}

/// The characters that the camera sees in this frame.
#[derive(Resource)]
pub struct Visible<M: Memory>(pub M::Shared<Entity>);

pub fn cull<M: Memory>(
    memory: Res<M>,
    camera: Res<Camera>,
    characters: Query<(Entity, &Placement)>,
    mut visible: ResMut<Visible<M>>,
) {
    let _zone = zone!("cull");
    memory.share(&mut visible.0, characters.count(), |visible| {
        characters.iter().for_each(|(entity, placement)| {
            if camera.sees_character(placement) {
                visible.push(entity);
            }
        });
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_camera_sees_spheres_that_touch_its_frustum() {
        let camera = Camera::looking(Vec3::Y, Vec3::Z, 16.0 / 9.0);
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
