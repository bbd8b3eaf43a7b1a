//! The built-in forms: a two-legged rig of 60 joints, or 64 with a tail, and clips for it.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Quat, Vec3};

use crate::engine::animation::{
    FormSource, Keys, LANES, Lanes, NO_PARENT, Role, Transform, world_matrices,
};
use crate::engine::records::Records;

pub const MAX_JOINTS: usize = 64;

/// A larger form has more styles, each of about this size: clips of 1.3 s at 30 keys a second.
const STYLE_BYTES: usize = 512 << 10;

/// An upper bound on the bytes of the rig and the table's header.
const RIG_BYTES: usize = 8 << 10;

/// A form whose file has at most `bytes`, and within a few percent of that.
pub fn generate(seed: u64, bytes: usize) -> Records {
    let mut random = Rng::with_seed(seed);
    let mut form = rig(&mut random);
    let styles = (bytes / STYLE_BYTES).max(1);
    // Each key stores every group's rotations, the root group's offsets and a time. Each clip also
    // stores one whole pose.
    let (groups, vector) = (form.rest.len().div_ceil(LANES), size_of::<Lanes>());
    let (key_bytes, clip_bytes) = (
        (4 * groups + 6) * vector + size_of::<f32>(),
        11 * groups * vector,
    );
    let keys = ((bytes - RIG_BYTES) / (styles * Role::ALL.len()) - clip_bytes) / key_bytes;
    for _ in 0..styles {
        let style = Role::ALL.map(|role| {
            let clip = clip(&form.rest, role, keys, &mut random);
            form.clips.push(if role.is_additive() {
                clip.additive()
            } else {
                clip
            });
            form.clips.len() - 1
        });
        form.styles.push(style);
    }
    form.to_records()
}

impl FormSource {
    /// Adds a chain of `len` joints, each `offset` from the one before, and returns its last.
    fn chain(&mut self, mut parent: u16, len: usize, offset: Vec3, in_arm: f32) -> u16 {
        for _ in 0..len {
            self.parents.push(parent);
            self.rest.push(Transform {
                translation: offset,
                ..Transform::IDENTITY
            });
            self.arms.push(in_arm);
            parent = self.parents.len() as u16 - 1;
        }
        parent
    }
}

fn rig(random: &mut Rng) -> FormSource {
    let size = 0.8 + 0.4 * random.f32();
    let step = |x: f32, y: f32, z: f32| Vec3::new(x, y, z) * size;
    let mut form = FormSource::default();

    let pelvis = form.chain(NO_PARENT, 2, step(0.0, 0.48, 0.0), 0.0);
    for side in [-1.0, 1.0] {
        let ankle = form.chain(pelvis, 3, step(side * 0.04, -0.3, 0.0), 0.0);
        form.chain(ankle, 2, step(0.0, -0.02, 0.08), 0.0);
    }
    if random.bool() {
        form.chain(pelvis, 4, step(0.0, 0.0, -0.15), 0.0);
    }
    let joints = form.parents.len();
    form.lower_joints = joints.next_multiple_of(LANES);
    let padding = joints..form.lower_joints;
    form.chain(NO_PARENT, padding.len(), Vec3::ZERO, 0.0);

    let chest = form.chain(pelvis, 3, step(0.0, 0.16, 0.0), 0.25);
    let head = form.chain(chest, 2, step(0.0, 0.1, 0.0), 0.5);
    form.chain(head, 1, step(0.0, -0.03, 0.05), 0.0);
    for side in [-1.0, 1.0] {
        form.chain(head, 1, step(side * 0.03, 0.04, 0.08), 0.0);
        form.chain(head, 1, step(side * 0.08, 0.05, 0.0), 0.0);
        let hand = form.chain(chest, 4, step(side * 0.18, 0.0, 0.0), 1.0);
        for finger in [-2.0, -1.0, 0.0, 1.0, 2.0] {
            form.chain(hand, 3, step(side * 0.03, 0.0, finger * 0.007), 1.0);
        }
    }

    let bind = world_matrices(&form.rest, &form.parents).into_iter();
    form.skin = (bind.enumerate())
        .filter(|(joint, _)| !padding.contains(joint))
        .map(|(joint, bind)| (joint, bind.inverse()))
        .collect();
    form
}

/// One cycle in which each joint swings about an axis of its own, and the root bobs.
fn clip(rest: &[Transform], role: Role, keys: usize, random: &mut Rng) -> Keys {
    let vigour = match role {
        Role::Idle | Role::Aim | Role::Breathe => 0.08,
        Role::Walk | Role::StrafeLeft | Role::StrafeRight | Role::Flinch => 0.3,
        Role::Run | Role::Jump | Role::Attack => 0.6,
    };
    let mut swing = |_| {
        let axis = Vec3::new(1.0, random.f32() - 0.5, random.f32() - 0.5).normalize();
        (axis, vigour * random.f32(), TAU * random.f32())
    };
    let swings: Vec<_> = rest.iter().map(&mut swing).collect();
    let mut clip = Keys::default();
    for key in 0..keys {
        let angle = TAU * key as f32 / (keys - 1) as f32;
        let mut pose = rest.to_vec();
        for (joint, &(axis, reach, offset)) in pose.iter_mut().zip(&swings) {
            joint.rotation = Quat::from_axis_angle(axis, reach * (angle + offset).sin());
        }
        pose[0].translation.y += 0.1 * vigour * (2.0 * angle).sin();
        clip.push(key as f32 / 30.0, &pose);
    }
    clip
}
