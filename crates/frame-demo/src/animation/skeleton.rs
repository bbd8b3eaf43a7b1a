//! From local matrices to world and skinning matrices.

use bytemuck::{Pod, Zeroable};

use super::Affine;

/// The parent of a root joint.
pub const NO_PARENT: u16 = u16::MAX;

/// A joint that vertices are bound to.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct SkinJoint {
    inverse_bind: Affine,
    joint: u32,
    padding: [u32; 3],
}

impl SkinJoint {
    pub fn new(joint: usize, inverse_bind: Affine) -> Self {
        Self {
            inverse_bind,
            joint: joint as u32,
            padding: [0; 3],
        }
    }
}

/// Turns local matrices into world ones, in place. A parent comes before its children.
#[inline]
pub fn to_world(matrices: &mut [Affine], parents: &[u16], placement: &Affine) {
    let matrices = &mut matrices[..parents.len()];
    for (joint, &parent) in parents.iter().enumerate() {
        let parent = matrices.get(usize::from(parent)).unwrap_or(placement);
        matrices[joint] = parent.times(&matrices[joint]);
    }
}

#[inline]
pub fn skin(world: &[Affine], joints: &[SkinJoint], skinning: &mut [Affine]) {
    for (matrix, joint) in skinning.iter_mut().zip(joints) {
        *matrix = world[joint.joint as usize].times(&joint.inverse_bind);
    }
}

#[cfg(test)]
mod tests {
    use glam::{Mat4, Quat, Vec3};

    use super::*;
    use crate::animation::{Joints4, Transform};

    #[test]
    fn skinning_matrices_match_plain_matrix_products() {
        let locals = [0.3f32, 1.1, -2.0, 0.7, 2.9].map(|n| Transform {
            translation: Vec3::new(n, 1.0 - n, 0.5),
            rotation: Quat::from_axis_angle(Vec3::new(1.0, n, 2.0).normalize(), n),
            scale: Vec3::new(1.0, 0.5, 1.0 + n / 4.0),
        });
        let placement = Mat4::from_rotation_translation(Quat::from_rotation_y(1.0), Vec3::Z);
        let inverse_bind = locals[2].matrix().inverse();
        let mut world: Vec<_> = Joints4::pack(&locals)
            .flat_map(|group| group.matrices())
            .collect();
        to_world(
            &mut world,
            &[NO_PARENT, 0, 0, NO_PARENT, 1],
            &placement.into(),
        );
        let mut skinning = [Affine::IDENTITY; 2];
        skin(
            &world,
            &[4, 3].map(|joint| SkinJoint::new(joint, inverse_bind.into())),
            &mut skinning,
        );

        let [a, b, _, d, e] = locals.map(Transform::matrix);
        assert!(Mat4::from(skinning[0]).abs_diff_eq(placement * a * b * e * inverse_bind, 1e-4));
        assert!(Mat4::from(skinning[1]).abs_diff_eq(placement * d * inverse_bind, 1e-4));
    }
}
