//! Makes a body for any rig, from its bones alone: a limb for each bone, and a head.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3};

use crate::engine::animation::RestJoint;
use crate::game::world::Character;

/// How many sides a limb has.
const SIDES: u32 = 6;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// In bind space, which the skinning matrices transform from.
    position: Vec3,
    /// Which of a character's skinning matrices moves it.
    joint: u32,
    /// 0 for the trunk, 1 for a limb and 2 for the head.
    part: u32,
}

#[derive(Clone, Copy)]
enum Part {
    Trunk,
    Limb,
    Head,
}

#[derive(Default)]
pub struct Body {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    /// The scale that brings the rig, whatever its units, to the size of a character.
    pub scale: f32,
}

/// A joint that has a skinning matrix.
#[derive(Clone, Copy)]
struct Joint {
    at: Vec3,
    /// Its nearest ancestor that has one too, which comes earlier in the list.
    parent: Option<usize>,
    skin_index: u32,
    /// The inverse of its skinning matrix in the rest pose.
    unskin: Mat4,
    /// The length of all the bones below it.
    reach: f32,
}

impl Body {
    pub fn new(rig: &[RestJoint]) -> Self {
        let joints = skinned_joints(rig);
        let kept = main_branch(&joints);
        let points = || kept.iter().map(|&joint| joints[joint].at);
        let extent =
            points().fold(Vec3::NEG_INFINITY, Vec3::max) - points().fold(Vec3::INFINITY, Vec3::min);
        // Outstretched arms do not make a figure large, so width counts for less.
        let size = (extent * Vec3::new(0.6, 1.0, 0.9)).max_element();
        let size = if size.is_normal() && size > 0.0 {
            size
        } else {
            1.0
        };
        let mut body = Self {
            scale: 0.88 * Character::HEIGHT / size,
            ..Self::default()
        };
        let Some(root) = kept.first().map(|&root| joints[root]) else {
            return body;
        };

        let is_central = |joint: &Joint| (joint.at.x - root.at.x).abs() < 0.015 * size;
        // As in a tree, a limb is thicker the more that hangs from it.
        let girth = |reach: f32| size * (0.02 + 0.05 * (reach / size).min(1.5).sqrt());
        for joint in kept[1..].iter().map(|&joint| &joints[joint]) {
            let parent = &joints[joint.parent.expect("only the root has none")];
            let length = joint.at.distance(parent.at);
            // Fingers and the bones of a face would be under a pixel.
            if length < 0.005 * size || length + joint.reach < 0.07 * size {
                continue;
            }
            let [from, to] = [joint.reach + length, joint.reach].map(girth);
            let (part, radii) = match (is_central(parent), is_central(joint)) {
                // A neck or a tail starts nearly as thick as the trunk that it leaves.
                (true, true) => (Part::Trunk, [from.max(0.8 * girth(parent.reach)), to]),
                (true, false) => (Part::Trunk, [from, 0.72 * to]),
                _ => (Part::Limb, [0.72 * from, 0.72 * to]),
            };
            body.add_limb(parent, [parent.at, joint.at], radii, part);
        }

        let central = kept
            .iter()
            .map(|&joint| &joints[joint])
            .filter(|joint| is_central(joint));
        let head = central
            .max_by(|a, b| a.at.y.total_cmp(&b.at.y))
            .unwrap_or(&root);
        // The head carries on from the neck: upwards on two legs, and forwards on four.
        let neck = head
            .parent
            .and_then(|parent| (head.at - joints[parent].at).try_normalize());
        let ends = [0.0, 0.07].map(|along| head.at + neck.unwrap_or(Vec3::Y) * along * size);
        body.add_limb(head, ends, [0.074 * size, 0.068 * size], Part::Head);
        body
    }

    /// Adds a capsule: a ring of vertices round each end, and a tip beyond each ring.
    fn add_limb(&mut self, joint: &Joint, ends: [Vec3; 2], radii: [f32; 2], part: Part) {
        let along = (ends[1] - ends[0]).normalize();
        let (right, up) = along.any_orthonormal_pair();
        let rings = (0..2 * SIDES).map(|corner| {
            let (sin, cos) = (TAU * corner as f32 / SIDES as f32).sin_cos();
            let end = (corner / SIDES) as usize;
            ends[end] + (right * cos + up * sin) * radii[end]
        });
        let tips = [
            ends[0] - along * 0.7 * radii[0],
            ends[1] + along * 0.7 * radii[1],
        ];

        let first = self.vertices.len() as u32;
        self.vertices.extend(rings.chain(tips).map(|at| Vertex {
            position: joint.unskin.transform_point3(at),
            joint: joint.skin_index,
            part: part as u32,
        }));
        for a in 0..SIDES {
            let b = (a + 1) % SIDES;
            let (c, d, tip) = (a + SIDES, b + SIDES, 2 * SIDES);
            let triangles = [tip, b, a, a, b, d, a, d, c, c, d, tip + 1];
            self.indices.extend(triangles.map(|corner| first + corner));
        }
    }
}

fn skinned_joints(rig: &[RestJoint]) -> Vec<Joint> {
    let (mut joints, mut nearest) = (Vec::<Joint>::new(), Vec::<Option<usize>>::new());
    for joint in rig {
        let parent = joint.parent.and_then(|parent| nearest[parent]);
        let skin = (joint.skin)
            .map(|(index, inverse_bind)| (index, (joint.world * inverse_bind).inverse()))
            .filter(|(_, unskin)| unskin.is_finite());
        nearest.push(skin.map(|_| joints.len()).or(parent));
        joints.extend(skin.map(|(skin_index, unskin)| Joint {
            at: joint.world.w_axis.truncate(),
            parent,
            skin_index,
            unskin,
            reach: 0.0,
        }));
    }
    for index in (0..joints.len()).rev() {
        let joint = joints[index];
        if let Some(parent) = joint.parent.map(|parent| &mut joints[parent]) {
            parent.reach += joint.reach + joint.at.distance(parent.at);
        }
    }
    joints
}

/// The joints of the figure itself, its root first. A rig often starts with a joint on the floor,
/// which carries both the figure and the handles that animators pose it by.
fn main_branch(joints: &[Joint]) -> Vec<usize> {
    let largest_under = |parent: Option<usize>| {
        (0..joints.len())
            .filter(|&joint| joints[joint].parent == parent)
            .max_by(|&a, &b| joints[a].reach.total_cmp(&joints[b].reach))
    };
    let Some(mut root) = largest_under(None) else {
        return Vec::new();
    };
    while let Some(child) = largest_under(Some(root)).filter(|&child| {
        joints[root].at.length() <= 1e-3 * joints[root].reach && joints[child].reach > 0.0
    }) {
        root = child;
    }
    let mut is_kept = vec![false; joints.len()];
    for (index, joint) in joints.iter().enumerate() {
        is_kept[index] = index == root || joint.parent.is_some_and(|parent| is_kept[parent]);
    }
    (0..joints.len()).filter(|&joint| is_kept[joint]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A root on the floor with a handle far away, and a figure of hips, head and two feet.
    fn rig(unit: f32, inverse_bind: impl Fn(Mat4) -> Mat4) -> Vec<RestJoint> {
        let joints = [
            (None, Vec3::ZERO),
            (Some(0), Vec3::Z * 9.0),
            (Some(0), Vec3::Y),
            (Some(2), Vec3::Y * 2.0),
            (Some(2), Vec3::X * 0.2),
            (Some(2), Vec3::X * -0.2),
        ];
        let joint = |(index, (parent, at))| {
            let world = Mat4::from_scale(Vec3::splat(unit)) * Mat4::from_translation(at);
            RestJoint {
                parent,
                world,
                skin: Some((index, inverse_bind(world))),
            }
        };
        (0..).zip(joints).map(joint).collect()
    }

    #[test]
    fn a_body_has_a_characters_size_whatever_the_units_and_the_bind_pose() {
        let binds: [fn(Mat4) -> Mat4; 2] = [|world| world.inverse(), |_| Mat4::IDENTITY];
        for (unit, bind) in [0.01, 1.0, 100.0]
            .into_iter()
            .flat_map(|unit| binds.map(|bind| (unit, bind)))
        {
            let rig = rig(unit, bind);
            let body = Body::new(&rig);
            let top = body.vertices.iter().fold(Vec3::ZERO, |top, vertex| {
                let joint = rig[vertex.joint as usize];
                let skinning = joint.world * joint.skin.unwrap().1;
                top.max(skinning.transform_point3(vertex.position) * body.scale)
            });
            assert!(
                (top.y - Character::HEIGHT).abs() < 0.1 && top.z < 0.3,
                "{top}"
            );
            // Three bones and the head, and nothing for the floor or the handle.
            assert_eq!(body.indices.len() as u32, 4 * 12 * SIDES);
        }
    }

    #[test]
    fn a_rig_of_one_joint_gets_a_head_and_a_flattened_one_gets_nothing() {
        let body = Body::new(&rig(1.0, |world| world.inverse())[..1]);
        assert!(
            !body.vertices.is_empty() && body.vertices.iter().all(|it| it.position.is_finite())
        );
        assert!(Body::new(&rig(0.0, |_| Mat4::IDENTITY)).vertices.is_empty());
    }
}
