//! Clips, and the one sampler that the crowd and `frame-demo pose` both use.
//!
//! Every joint of a clip shares one timeline, with a whole pose at each key. Sampling is then one
//! search and one pass of SIMD. A step is two keys at the same time.

use std::ops::Range;

use glam::Vec4;

use super::{Joints4, Transform};
use crate::memory::Scratch;

/// A clip that is read in place. It has at least one key, and the first is at time 0.
#[derive(Clone, Copy)]
pub struct Clip<'a> {
    pub times: &'a [f32],
    /// One pose after another, each `groups` long.
    pub poses: &'a [Joints4],
    pub groups: usize,
}

impl Clip<'_> {
    pub fn duration(&self) -> f32 {
        self.times[self.times.len() - 1]
    }

    /// The two keys around `time`, and how far it is from the first to the second.
    #[inline]
    fn locate(&self, time: f32) -> (usize, usize, f32) {
        let last = self.times.len() - 1;
        if time >= self.duration() {
            return (last, last, 0.0);
        }
        if time < 0.0 {
            return (0, 0, 0.0);
        }
        // Keys are mostly evenly spaced, so a guess saves the search, with no cursor to keep.
        let mut key = ((time / self.duration() * last as f32) as usize).min(last - 1);
        if !(self.times[key]..self.times[key + 1]).contains(&time) {
            key = self.times.partition_point(|&at| at <= time) - 1;
        }
        (
            key,
            key + 1,
            (time - self.times[key]) / (self.times[key + 1] - self.times[key]),
        )
    }

    /// Some groups of the pose at `time`. Outside the clip, its first or last pose holds.
    #[inline(always)]
    pub fn sample<S: Scratch>(
        self,
        time: f32,
        groups: Range<usize>,
        scratch: &S,
    ) -> S::Slice<'_, Joints4> {
        let (from, to, t) = self.locate(time);
        let len = groups.len();
        let key = |key: usize| &self.poses[key * self.groups + groups.start..][..len];
        let (from, to, t) = (key(from), key(to), Vec4::splat(t));
        scratch.slice(len, move |group| from[group].between(&to[group], t))
    }
}

/// A clip under construction.
#[derive(Clone, Debug, Default)]
pub struct Keys {
    times: Vec<f32>,
    poses: Vec<Joints4>,
    last_pose: Vec<Transform>,
}

impl Keys {
    /// Adds a key, no earlier than the last. The first is at time 0.
    pub fn push(&mut self, time: f32, pose: &[Transform]) {
        self.last_pose.resize(pose.len(), Transform::IDENTITY);
        for (last, joint) in self.last_pose.iter_mut().zip(pose) {
            // Choosing the hemisphere once, here, saves the sampler from doing it.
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
        self.poses.extend(Joints4::pack(&self.last_pose));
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
            self.poses[key * joints.div_ceil(4) + joint / 4].joint(joint % 4)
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

    pub fn clip(&self) -> Clip<'_> {
        Clip {
            times: &self.times,
            poses: &self.poses,
            groups: self.last_pose.len().div_ceil(4),
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};

    use super::*;
    use crate::memory::Heap;

    fn along_x(keys: &[(f32, f32)]) -> Keys {
        let mut clip = Keys::default();
        for &(time, x) in keys {
            clip.push(
                time,
                &[Transform {
                    translation: Vec3::X * x,
                    ..Transform::IDENTITY
                }],
            );
        }
        clip
    }

    fn at(keys: &Keys, time: f32) -> Transform {
        keys.clip().sample(time, 0..1, &Heap)[0].joint(0)
    }

    #[test]
    fn the_last_key_holds_at_and_past_the_end() {
        let keys = along_x(&[(0.0, 1.0), (1.0, 3.0)]);
        for time in [1.0, 1.001, 1e9, f32::INFINITY] {
            assert_eq!(
                at(&keys, time),
                Transform {
                    translation: Vec3::X * 3.0,
                    ..Transform::IDENTITY
                }
            );
        }
    }

    #[test]
    fn a_single_key_holds_at_every_time() {
        let keys = along_x(&[(0.0, 7.0)]);
        for time in [-1.0, 0.0, 0.5] {
            assert_eq!(
                at(&keys, time),
                Transform {
                    translation: Vec3::X * 7.0,
                    ..Transform::IDENTITY
                }
            );
        }
    }

    #[test]
    fn uneven_keys_and_steps_are_found() {
        let keys = along_x(&[
            (0.0, 0.0),
            (0.125, 8.0),
            (0.25, 8.0),
            (0.25, 20.0),
            (4.25, 0.0),
        ]);
        for (time, x) in [
            (-1.0, 0.0),
            (0.0625, 4.0),
            (0.24, 8.0),
            (0.25, 20.0),
            (1.25, 15.0),
            (3.25, 5.0),
        ] {
            assert_eq!(at(&keys, time).translation.x, x, "at {time}");
        }
    }

    #[test]
    fn keys_in_opposite_hemispheres_take_the_short_way() {
        let mut keys = Keys::still(&[Transform::IDENTITY]);
        keys.push(
            1.0,
            &[Transform {
                rotation: -Quat::from_rotation_y(1.0),
                ..Transform::IDENTITY
            }],
        );
        assert!(
            at(&keys, 0.5)
                .rotation
                .abs_diff_eq(Quat::from_rotation_y(0.5), 1e-6)
        );
    }
}
