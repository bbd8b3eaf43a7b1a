//! From local poses to skinning matrices.
//!
//! A joint needs its parent's result, so one character's joints cannot share a SIMD operation. But
//! the whole crowd has one skeleton, so here each lane is a character.

use std::array;

use bytemuck::{Pod, Zeroable};
use glam::Mat4;
use multiversion::multiversion;

use super::{Affine, Affine8, Joints8, LANES, Transform};

/// The parent of a root joint.
pub const NO_PARENT: u16 = u16::MAX;

/// The slot with each character's position and heading, which acts as the parent of root joints.
const PLACEMENT: u32 = 0;

const NOT_SKINNED: u32 = u32::MAX;

/// What to do with one joint's local matrix.
///
/// A world matrix is needed only until the joint's last child is done, so joints reuse a few
/// *slots*, which stay in the first-level cache.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Step {
    inverse_bind: Affine,
    /// Which of the skinning matrices is this joint's, or [`NOT_SKINNED`].
    skin_index: u32,
    parent_slot: u32,
    slot: u32,
    padding: u32,
}

/// Returns a step for each joint, and the number of slots that they use. Parents must come before
/// their children. `skin` gives each skinning matrix's joint and inverse bind matrix, with no repeats.
pub fn plan(parents: &[u16], skin: &[(usize, Mat4)]) -> (Vec<Step>, usize) {
    let parent_of = |joint: usize| Some(usize::from(parents[joint])).filter(|&at| at < joint);
    let mut last_use: Vec<_> = (0..parents.len()).collect();
    for joint in 0..parents.len() {
        if let Some(parent) = parent_of(joint) {
            last_use[parent] = joint;
        }
    }
    let (mut steps, mut busy_until) = (Vec::<Step>::new(), vec![usize::MAX]);
    for (joint, &last_use) in last_use.iter().enumerate() {
        let free = busy_until.iter().position(|&until| until <= joint);
        let slot = free.unwrap_or(busy_until.len());
        busy_until.resize(busy_until.len().max(slot + 1), 0);
        busy_until[slot] = last_use;
        steps.push(Step {
            skin_index: NOT_SKINNED,
            parent_slot: parent_of(joint).map_or(PLACEMENT, |parent| steps[parent].slot),
            slot: slot as u32,
            ..Step::zeroed()
        });
    }
    for (index, &(joint, inverse_bind)) in (0..).zip(skin) {
        (steps[joint].skin_index, steps[joint].inverse_bind) = (index, inverse_bind.into());
    }
    (steps, busy_until.len())
}

/// Computes eight characters' skinning matrices for the lower or the upper body. Fill `slots` with
/// their placement before the first call. `skinning` holds one character's matrices after another's.
#[multiversion(targets("x86_64+avx2"))]
pub fn skin(
    poses: [&[Joints8]; LANES],
    steps: &[Step],
    slots: &mut [Affine8],
    skinning: &mut [Affine],
) {
    let each = skinning.len() / LANES;
    let mut characters = skinning.chunks_exact_mut(each);
    let characters: [_; LANES] =
        array::from_fn(|_| characters.next().expect("there is one for each lane"));
    let mut locals = [Joints8::zeroed(); LANES];
    for (group, steps) in steps.chunks(LANES).enumerate() {
        Joints8::across(|lane| &poses[lane][group], &mut locals);
        for (step, local) in steps.iter().zip(&locals) {
            let world = slots[step.parent_slot as usize].times(&local.matrices());
            slots[step.slot as usize] = world;
            if step.skin_index != NOT_SKINNED {
                let (index, inverse_bind) =
                    (step.skin_index as usize, Affine8::splat(&step.inverse_bind));
                world
                    .times(&inverse_bind)
                    .unzip(|lane, row, vector| characters[lane][index].0[row] = vector);
            }
        }
    }
}

/// A joint of a stored form, at rest.
#[cfg(feature = "window")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RestJoint {
    /// The parent's index, which is lower than this joint's.
    pub parent: Option<usize>,
    pub world: Mat4,
    /// The index of its skinning matrix, and its inverse bind matrix, if it has them.
    pub skin: Option<(u32, Mat4)>,
}

/// Undoes [`plan`]: a joint's parent is the last joint to have used the parent's slot.
#[cfg(feature = "window")]
pub fn rest_joints(steps: &[Step], slots: usize, rest: &[Joints8]) -> Vec<RestJoint> {
    let mut joints = Vec::<RestJoint>::with_capacity(steps.len());
    let mut users: Vec<Option<usize>> = vec![None; slots];
    for (index, step) in steps.iter().enumerate() {
        let parent = users[step.parent_slot as usize];
        users[step.slot as usize] = Some(index);
        let local = rest[index / LANES].joint(index % LANES).matrix();
        joints.push(RestJoint {
            parent,
            world: parent.map_or(local, |parent| joints[parent].world * local),
            skin: (step.skin_index != NOT_SKINNED)
                .then(|| (step.skin_index, step.inverse_bind.into())),
        });
    }
    joints
}

/// One pose's world matrices, for work outside the frame. A parent comes before its children.
pub fn world_matrices(pose: &[Transform], parents: &[u16]) -> Vec<Mat4> {
    let mut world: Vec<Mat4> = Vec::with_capacity(pose.len());
    for (local, &parent) in pose.iter().zip(parents) {
        world.push(*world.get(usize::from(parent)).unwrap_or(&Mat4::IDENTITY) * local.matrix());
    }
    world
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use glam::{Quat, Vec3};

    use super::*;

    fn any_transform(random: &mut Rng) -> Transform {
        let mut vector = || Vec3::new(random.f32(), random.f32(), random.f32()) - 0.5;
        Transform {
            translation: vector(),
            rotation: Quat::from_scaled_axis(vector() * 6.0),
            scale: vector() / 2.0 + 1.0,
        }
    }

    #[test]
    fn skinning_matrices_match_plain_matrix_products_for_any_skeleton() {
        let random = &mut Rng::with_seed(1);
        for joints in 1..40 {
            let parents: Vec<_> = (0..joints)
                .map(|joint| random.u16(..=joint).wrapping_sub(1))
                .collect();
            let mut bound: Vec<_> = (0..parents.len())
                .map(|joint| (joint, any_transform(random).matrix()))
                .collect();
            random.shuffle(&mut bound);
            bound.truncate(random.usize(1..=bound.len()));
            let poses: [Vec<_>; LANES] =
                array::from_fn(|_| (0..joints).map(|_| any_transform(random)).collect());
            let placement = any_transform(random).matrix();

            let (steps, slots) = plan(&parents, &bound);
            let mut slots = vec![Affine8::splat(&placement.into()); slots];
            let packed: [Vec<_>; LANES] =
                poses.each_ref().map(|pose| Joints8::pack(pose).collect());
            let mut skinning = vec![Affine::IDENTITY; LANES * bound.len()];
            skin(
                packed.each_ref().map(Vec::as_slice),
                &steps,
                &mut slots,
                &mut skinning,
            );

            for (pose, matrices) in poses.iter().zip(skinning.chunks(bound.len())) {
                for (&(joint, inverse_bind), &actual) in bound.iter().zip(matrices) {
                    let (mut expected, mut joint) = (inverse_bind, joint);
                    while let Some(local) = pose.get(joint) {
                        (expected, joint) = (local.matrix() * expected, parents[joint].into());
                    }
                    assert!(Mat4::from(actual).abs_diff_eq(placement * expected, 1e-4));
                }
            }
        }
    }

    #[cfg(feature = "window")]
    #[test]
    fn the_steps_give_back_each_joints_parent_and_rest_matrix() {
        let random = &mut Rng::with_seed(2);
        let parents: Vec<_> = (0..50)
            .map(|joint| random.u16(..=joint).wrapping_sub(1))
            .collect();
        let rest: Vec<_> = (0..50).map(|_| any_transform(random)).collect();
        let (steps, slots) = plan(&parents, &[(7, Mat4::IDENTITY)]);
        let joints = rest_joints(&steps, slots, &Joints8::pack(&rest).collect::<Vec<_>>());
        for (index, world) in world_matrices(&rest, &parents).into_iter().enumerate() {
            let joint = joints[index];
            assert_eq!(
                joint.parent.map_or(NO_PARENT, |it| it as u16),
                parents[index]
            );
            assert_eq!(joint.skin, (index == 7).then_some((0, Mat4::IDENTITY)));
            assert!(joint.world.abs_diff_eq(world, 1e-4));
        }
    }

    #[test]
    fn a_chain_takes_one_slot_and_each_open_fork_another() {
        assert_eq!(plan(&[NO_PARENT, 0, 1, 2, 3], &[]).1, 2);
        assert_eq!(plan(&[NO_PARENT, 0, 1, 0, 3], &[]).1, 3);
    }
}
