//! Clips, and the one sampler that the crowd and `frame-demo pose` both use.
//!
//! Every joint of a clip shares one timeline, so sampling is one search and one pass of SIMD. A sudden
//! jump is two keys at one time. Sampling waits on memory more than on arithmetic, so translations
//! and scales are stored at each key only for the few groups in which they change.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;

use super::pose::{Offsets8, Rotations8};
use super::{Joints8, Lanes};
use crate::engine::memory::Scratch;

/// Where a clip is in the arrays of [`Clips`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Clip {
    pub duration: f32,
    /// Keys a second if they are evenly spaced, which saves the search, and otherwise 0.
    pub rate: f32,
    pub first_key: u32,
    /// At least 1. The first is at time 0.
    pub keys: u32,
    pub first_group: u32,
}

/// Marks, in [`Clips::first_offsets`], a group whose translations and scales never change.
pub const STILL: u32 = u32::MAX;

/// The keys of all of a rig's clips, read in place.
#[derive(Clone, Copy)]
pub struct Clips<'a> {
    pub groups_a_pose: usize,
    pub times: &'a [f32],
    /// For each key, the rotations of a whole pose.
    pub rotations: &'a [Rotations8],
    /// Each clip's first pose, from which a sample takes whatever does not change.
    pub first_poses: &'a [Joints8],
    /// For each group of `first_poses`, where its keys start in `offsets`, or [`STILL`].
    pub first_offsets: &'a [u32],
    pub offsets: &'a [Offsets8],
}

impl Clips<'_> {
    /// The two keys around `time`, and how far it is from the first to the second.
    #[inline(always)]
    fn locate(&self, clip: &Clip, time: f32) -> (usize, usize, f32) {
        let (last, time) = (clip.keys as usize - 1, time.max(0.0));
        if time >= clip.duration {
            return (last, last, 0.0);
        }
        if clip.rate > 0.0 {
            let key = ((time * clip.rate) as u32).min(clip.keys - 2);
            return (
                key as usize,
                key as usize + 1,
                time * clip.rate - key as f32,
            );
        }
        let times = &self.times[clip.first_key as usize..][..=last];
        let key = times.partition_point(|&at| at <= time) - 1;
        (
            key,
            key + 1,
            (time - times[key]) / (times[key + 1] - times[key]),
        )
    }

    /// Samples the joints in `groups` at `time`, which is clamped to the clip.
    #[inline(always)]
    pub fn sample<'s, S: Scratch>(
        &self,
        clip: &Clip,
        time: f32,
        groups: Range<usize>,
        scratch: &'s S,
    ) -> S::Slice<'s, Joints8> {
        let (key, next, t) = self.locate(clip, time);
        let (start, len) = (groups.start, groups.len());
        let rotations = |key| {
            &self.rotations[(clip.first_key as usize + key) * self.groups_a_pose + start..][..len]
        };
        let first = clip.first_group as usize + start;
        let mut pose = scratch.copy(&self.first_poses[first..][..len]);
        let keys = [(key, rotations(key)), (next, rotations(next))];
        interpolate(
            &mut pose,
            keys,
            t,
            &self.first_offsets[first..],
            self.offsets,
        );
        pose
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn interpolate(
    pose: &mut [Joints8],
    keys: [(usize, &[Rotations8]); 2],
    t: f32,
    first_offsets: &[u32],
    offsets: &[Offsets8],
) {
    let ([(key, from), (next, to)], t) = (keys, Lanes::splat(t));
    for ((joints, &first), (from, to)) in
        pose.iter_mut().zip(first_offsets).zip(from.iter().zip(to))
    {
        joints.turn_between(from, to, t);
        if first != STILL {
            let offsets = &offsets[first as usize..];
            joints.move_between(&offsets[key], &offsets[next], t);
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::{Quat, Vec3};

    use crate::engine::animation::{Keys, Transform};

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
        keys.sample(time)[0].joint(0)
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
    fn even_keys_are_found() {
        let keys = along_x(&[(0.0, 0.0), (0.5, 8.0), (1.0, 0.0), (1.5, 4.0)]);
        for (time, x) in [(0.25, 4.0), (0.5, 8.0), (0.875, 2.0), (1.25, 2.0)] {
            assert_eq!(at(&keys, time).translation.x, x, "at {time}");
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
