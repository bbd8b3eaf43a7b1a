//! The built-in forms: a two-legged rig of 60 joints, or 64 with a tail, and clips for it.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Quat, Vec3};

use super::gait::{Gait, Limbs};
use crate::engine::animation::{
    FormSource, Keys, LANES, Lanes, NO_PARENT, Role, Transform, world_matrices,
};
use crate::engine::records::Records;

pub const MAX_JOINTS: usize = 64;

/// A larger form has more styles, each of about this size: clips of 1.3 s at 30 keys a second.
const STYLE_BYTES: usize = 512 << 10;

/// An upper bound on the bytes of the rig and the table's header.
const RIG_BYTES: usize = 8 << 10;

/// The most that a joint sways, in radians.
const SWAY: f32 = 0.06;

/// A form whose file has at most `bytes`, and within a few percent of that.
pub fn generate(seed: u64, bytes: usize) -> Records {
    let mut random = Rng::with_seed(seed);
    let (mut form, limbs) = rig(&mut random);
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
            let clip = clip(&form.rest, &limbs, role, keys, &mut random);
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

fn rig(random: &mut Rng) -> (FormSource, Limbs) {
    let size = 0.8 + 0.4 * random.f32();
    let step = |x: f32, y: f32, z: f32| Vec3::new(x, y, z) * size;
    let mut form = FormSource::default();

    let root = form.chain(NO_PARENT, 1, step(0.0, 0.9, 0.0), 0.0);
    let pelvis = form.chain(root, 1, step(0.0, 0.06, 0.0), 0.0);
    let hips = [-1.0, 1.0].map(|side| {
        let hip = form.chain(pelvis, 1, step(side * 0.1, -0.06, 0.0), 0.0);
        let ankle = form.chain(hip, 2, step(0.0, -0.42, 0.0), 0.0);
        form.chain(ankle, 2, step(0.0, -0.02, 0.08), 0.0);
        usize::from(hip)
    });
    if random.bool() {
        form.chain(pelvis, 4, step(0.0, 0.0, -0.15), 0.0);
    }
    let joints = form.parents.len();
    form.lower_joints = joints.next_multiple_of(LANES);
    let padding = joints..form.lower_joints;
    form.chain(NO_PARENT, padding.len(), Vec3::ZERO, 0.0);

    let waist = form.parents.len();
    let chest = form.chain(pelvis, 3, step(0.0, 0.16, 0.0), 0.25);
    let head = form.chain(chest, 2, step(0.0, 0.1, 0.0), 0.5);
    form.chain(head, 1, step(0.0, -0.03, 0.05), 0.0);
    let shoulders = [-1.0, 1.0].map(|side| {
        form.chain(head, 1, step(side * 0.03, 0.04, 0.08), 0.0);
        form.chain(head, 1, step(side * 0.08, 0.05, 0.0), 0.0);
        let shoulder = form.chain(chest, 2, step(side * 0.11, -0.01, 0.0), 1.0);
        let hand = form.chain(shoulder, 2, step(side * 0.03, -0.27, 0.0), 1.0);
        for finger in [-2.0, -1.0, 0.0, 1.0, 2.0] {
            form.chain(hand, 3, step(0.0, -0.03, finger * 0.007), 1.0);
        }
        usize::from(shoulder)
    });

    let bind = world_matrices(&form.rest, &form.parents).into_iter();
    form.skin = (bind.enumerate())
        .filter(|(joint, _)| !padding.contains(joint))
        .map(|(joint, bind)| (joint, bind.inverse()))
        .collect();
    (
        form,
        Limbs {
            waist,
            hips,
            shoulders,
        },
    )
}

/// One cycle of the role's gait. On top of it each joint sways about a random axis, so that every
/// joint is animated and no two styles are alike.
fn clip(rest: &[Transform], limbs: &Limbs, role: Role, keys: usize, random: &mut Rng) -> Keys {
    let (gait, vigour) = (Gait::of(role), 0.8 + 0.4 * random.f32());
    let mut swing = |_| {
        let axis = Vec3::new(1.0, random.f32() - 0.5, random.f32() - 0.5).normalize();
        (axis, SWAY * random.f32(), TAU * random.f32())
    };
    let swings: Vec<_> = rest.iter().map(&mut swing).collect();
    let mut clip = Keys::default();
    for key in 0..keys {
        let angle = TAU * key as f32 / (keys - 1) as f32;
        let mut pose = rest.to_vec();
        for (joint, &(axis, reach, offset)) in pose.iter_mut().zip(&swings) {
            joint.rotation = Quat::from_axis_angle(axis, reach * (angle + offset).sin());
        }
        gait.apply(limbs, angle, vigour, &mut pose);
        clip.push(key as f32 / 30.0, &pose);
    }
    clip
}
