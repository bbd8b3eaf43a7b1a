//! How the built-in forms move their limbs in each role. They face +z.

use glam::{Quat, Vec3};

use crate::engine::animation::{Role, Transform};

/// Indices of joints. Each knee is the joint after its hip, and each elbow the one after its shoulder.
pub struct Limbs {
    pub waist: usize,
    pub hips: [usize; 2],
    pub shoulders: [usize; 2],
}

/// Angles in radians.
pub struct Gait {
    /// How far a leg swings each way, and the most that its knee bends.
    stride: f32,
    knee: f32,
    /// How far an arm swings each way, about a position that is raised forwards by `raise`.
    swing: f32,
    raise: f32,
    elbow: f32,
    /// How far the trunk leans forwards.
    lean: f32,
    /// The direction of the steps, from straight ahead.
    heading: f32,
}

impl Gait {
    pub fn of(role: Role) -> Self {
        let [stride, knee, swing, raise, elbow, lean, heading] = match role {
            Role::Idle | Role::Breathe => [0.03, 0.1, 0.04, 0.0, 0.25, 0.02, 0.0],
            Role::Walk => [0.55, 0.9, 0.5, 0.0, 0.45, 0.05, 0.0],
            Role::Run => [0.85, 1.6, 0.8, 0.0, 1.4, 0.2, 0.0],
            Role::StrafeLeft => [0.55, 1.0, 0.4, 0.0, 0.6, 0.05, 0.45],
            Role::StrafeRight => [0.55, 1.0, 0.4, 0.0, 0.6, 0.05, -0.45],
            Role::Jump => [0.8, 1.7, 0.5, 1.0, 0.7, 0.1, 0.0],
            Role::Aim => [0.03, 0.1, 0.05, 1.3, 0.3, 0.05, 0.0],
            Role::Attack => [0.2, 0.3, 1.0, 1.5, 0.7, 0.15, 0.0],
            Role::Flinch => [0.1, 0.3, 0.6, 0.0, 0.0, -0.4, 0.0],
        };
        Self {
            stride,
            knee,
            swing,
            raise,
            elbow,
            lean,
            heading,
        }
    }

    /// Moves `pose` to `angle` radians into the cycle. `vigour` scales the swings.
    pub fn apply(&self, limbs: &Limbs, angle: f32, vigour: f32, pose: &mut [Transform]) {
        // A positive turn about x swings a hanging limb backwards, and tips the trunk forwards.
        let mut turn = |joint: usize, axis: Vec3, radians: f32| {
            pose[joint].rotation = Quat::from_axis_angle(axis, radians) * pose[joint].rotation;
        };
        let across = Quat::from_rotation_y(self.heading) * Vec3::X;
        for (side, sign) in [1.0, -1.0].into_iter().enumerate() {
            let back = sign * vigour * angle.sin();
            // The knee bends while its leg comes forwards.
            let lift = self.knee * (-sign * (angle + 0.5).cos()).max(0.0);
            turn(limbs.hips[side], across, self.stride * back - 0.3 * lift);
            turn(limbs.hips[side] + 1, Vec3::X, lift);
            turn(
                limbs.shoulders[side],
                Vec3::X,
                -self.swing * back - self.raise,
            );
            turn(limbs.shoulders[side] + 1, Vec3::X, -self.elbow);
        }
        turn(limbs.waist, Vec3::X, self.lean * (1.0 - 0.5 * angle.cos()));
        pose[0].translation.y += 0.05 * self.stride * ((2.0 * angle).cos() - 1.0);
    }
}
