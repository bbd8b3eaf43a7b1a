//! Builds clips, and lays them out for the sampler.

use super::clip::{Clip, Clips, STILL};
use super::pose::{Offsets8, Rotations8};
use super::{Joints8, LANES, Transform};
use crate::engine::memory::Heap;

/// Keys count as evenly spaced if each is off by no more than this share of the spacing.
const EVEN_ENOUGH: f32 = 1e-5;

/// A clip under construction, with a whole pose at each key.
#[derive(Clone, Debug, Default)]
pub struct Keys {
    times: Vec<f32>,
    poses: Vec<Joints8>,
    last_pose: Vec<Transform>,
}

impl Keys {
    /// Adds a key, no earlier than the last. The first is at time 0.
    pub fn push(&mut self, time: f32, pose: &[Transform]) {
        self.last_pose.resize(pose.len(), Transform::IDENTITY);
        for (last, joint) in self.last_pose.iter_mut().zip(pose) {
            // `q` and `-q` are one rotation. Picking the one nearer the previous key here lets the
            // sampler interpolate without checking.
            let flip = joint.rotation.dot(last.rotation) < 0.0;
            *last = Transform {
                rotation: if flip {
                    -joint.rotation
                } else {
                    joint.rotation
                },
                ..*joint
            };
        }
        self.times.push(time);
        self.poses.extend(Joints8::pack(&self.last_pose));
    }

    /// A clip that holds one pose.
    pub fn still(pose: &[Transform]) -> Self {
        let mut keys = Self::default();
        keys.push(0.0, pose);
        keys
    }

    /// The same motion as an additive layer: each key relative to the first.
    pub fn additive(&self) -> Self {
        let joints = self.last_pose.len();
        let joint = |key: usize, joint: usize| {
            self.poses[key * joints.div_ceil(LANES) + joint / LANES].joint(joint % LANES)
        };
        let mut deltas = Self::default();
        for (key, &time) in self.times.iter().enumerate() {
            let pose: Vec<_> = (0..joints)
                .map(|index| joint(key, index).relative_to(joint(0, index)))
                .collect();
            deltas.push(time, &pose);
        }
        deltas
    }

    fn count(&self) -> usize {
        self.times.len()
    }

    /// The bytes that its poses take now. The stored clip takes at most one pose more.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.poses)
    }

    /// The whole pose at `time`, as the crowd would get it from a form.
    pub fn sample(&self, time: f32) -> Vec<Joints8> {
        let mut store = ClipStore::default();
        let (clip, groups) = (store.add(self), self.groups());
        let ClipStore {
            times,
            rotations,
            first_poses,
            first_offsets,
            offsets,
        } = &store;
        Clips {
            groups_a_pose: groups,
            times,
            rotations,
            first_poses,
            first_offsets,
            offsets,
        }
        .sample(&clip, time, 0..groups, &Heap)
    }

    fn groups(&self) -> usize {
        self.last_pose.len().div_ceil(LANES)
    }
}

/// The arrays that [`Clips`] reads.
#[derive(Default)]
pub struct ClipStore {
    pub times: Vec<f32>,
    pub rotations: Vec<Rotations8>,
    pub first_poses: Vec<Joints8>,
    pub first_offsets: Vec<u32>,
    pub offsets: Vec<Offsets8>,
}

impl ClipStore {
    pub fn add(&mut self, keys: &Keys) -> Clip {
        let duration = keys.times[keys.count() - 1];
        let rate = (keys.count() - 1) as f32 / duration;
        let is_even = (keys.times.iter().enumerate())
            .all(|(key, time)| (time * rate - key as f32).abs() <= EVEN_ENOUGH);
        let clip = Clip {
            duration,
            rate: if is_even { rate } else { 0.0 },
            first_key: self.times.len() as u32,
            keys: keys.count() as u32,
            first_group: self.first_poses.len() as u32,
        };
        self.times.extend(&keys.times);
        self.rotations
            .extend(keys.poses.iter().map(|joints| joints.split().0));
        self.first_poses.extend(&keys.poses[..keys.groups()]);
        for group in 0..keys.groups() {
            let offsets = keys.poses[group..]
                .iter()
                .step_by(keys.groups())
                .map(|joints| joints.split().1);
            let moves = offsets
                .clone()
                .any(|offsets| offsets != keys.poses[group].split().1);
            self.first_offsets.push(if moves {
                self.offsets.len() as u32
            } else {
                STILL
            });
            if moves {
                self.offsets.extend(offsets);
            }
        }
        clip
    }
}
