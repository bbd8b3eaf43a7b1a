//! Turns an animation's tracks into a clip with one timeline, which plain interpolation can play.
//!
//! The clip has a key wherever a track has one, two where a track steps, and more where a spline
//! or a wide rotation would otherwise stray from its true curve.

use anyhow::{Context, Result, ensure};
use glam::Vec4;

use super::animation::Animation;
use super::nodes::Joints;
use super::track::{Interpolation, Property, Side, Track};
use crate::engine::animation::{Joints8, Keys, LANES, Transform};

/// The largest error allowed in a baked track, as a fraction of the track's largest component.
const TOLERANCE: f32 = 5e-5;

/// How many times the span between two keys may be halved.
const MAX_HALVINGS: u32 = 9;

/// Bakes the tracks that move one of `joints`. Fails if the clip would take over `max_bytes`.
pub fn bake(animation: &Animation, joints: &Joints, max_bytes: usize) -> Result<Keys> {
    let tracks = animation
        .tracks
        .iter()
        .filter_map(|track| Some((track, joints.of_node[track.node]?)));
    let curves = tracks
        .clone()
        .map(|(track, _)| track)
        .filter(|track| is_curved(track));
    let mut baker = Baker {
        tracks: tracks.collect(),
        curves: curves
            .map(|track| {
                (
                    track,
                    TOLERANCE
                        * if track.property == Property::Rotation {
                            1.0
                        } else {
                            track.magnitude()
                        },
                )
            })
            .collect(),
        rest: &joints.rest,
        plan: Vec::new(),
        max_keys: max_bytes / (joints.rest.len().div_ceil(LANES).max(1) * size_of::<Joints8>()),
    };
    baker
        .plan()
        .and_then(|()| baker.keys())
        .with_context(|| format!("clip {}", animation.label))
}

/// Whether linear interpolation between the track's own keys would differ from the track.
fn is_curved(track: &Track) -> bool {
    match track.interpolation {
        Interpolation::Step => false,
        Interpolation::Linear => track.property == Property::Rotation,
        Interpolation::CubicSpline => true,
    }
}

struct Baker<'a> {
    /// Each track, with the joint that it moves.
    tracks: Vec<(&'a Track, usize)>,
    /// The curved tracks, each with the largest error allowed in it.
    curves: Vec<(&'a Track, f32)>,
    rest: &'a [Transform],
    /// The time of each key to bake. All are chosen, and counted against the limit, before any
    /// memory is spent on poses.
    plan: Vec<(f32, Side)>,
    max_keys: usize,
}

impl Baker<'_> {
    fn plan(&mut self) -> Result<()> {
        let times = self.tracks.iter().flat_map(|(track, _)| &track.times);
        let mut times: Vec<_> = times
            .copied()
            .filter(|&time| time > 0.0)
            .chain([0.0])
            .collect();
        times.sort_by(f32::total_cmp);
        times.dedup();
        self.check_len(times.len())?;

        self.push(0.0, Side::After)?;
        for span in times.windows(2) {
            let (start, end) = (span[0], span[1]);
            self.refine(start, end, MAX_HALVINGS)?;
            if self
                .tracks
                .iter()
                .any(|(track, _)| track.at(end, Side::Before) != track.at(end, Side::After))
            {
                self.push(end, Side::Before)?;
            }
            self.push(end, Side::After)?;
        }
        Ok(())
    }

    /// Adds the keys that are needed strictly between `start` and `end`.
    fn refine(&mut self, start: f32, end: f32, halvings: u32) -> Result<()> {
        let middle = start.midpoint(end);
        let is_straight = || {
            self.curves
                .iter()
                .all(|&(track, tolerance)| playback_error(track, start, end) <= tolerance)
        };
        if halvings == 0 || middle <= start || middle >= end || is_straight() {
            return Ok(());
        }
        self.refine(start, middle, halvings - 1)?;
        self.push(middle, Side::After)?;
        self.refine(middle, end, halvings - 1)
    }

    /// Evaluates every track at each planned time.
    fn keys(&self) -> Result<Keys> {
        let (mut keys, mut pose) = (Keys::default(), self.rest.to_vec());
        for &(time, side) in &self.plan {
            for &(track, joint) in &self.tracks {
                let value = track.at(time, side);
                ensure!(
                    value.is_finite(),
                    "node {} is not finite at {time} seconds",
                    track.node
                );
                track.set(&mut pose[joint], value);
            }
            keys.push(time, &pose);
        }
        Ok(keys)
    }

    fn push(&mut self, time: f32, side: Side) -> Result<()> {
        self.plan.push((time, side));
        self.check_len(self.plan.len())
    }

    fn check_len(&self, keys: usize) -> Result<()> {
        ensure!(
            keys <= self.max_keys,
            "too many keys: within the size limit of a form there is room for {} of {} joints",
            self.max_keys,
            self.rest.len()
        );
        Ok(())
    }
}

/// The error that playback would make with keys only at `start` and `end`, tried at three times.
fn playback_error(track: &Track, start: f32, end: f32) -> f32 {
    let (from, to) = (track.at(start, Side::After), track.at(end, Side::Before));
    let is_rotation = track.property == Property::Rotation;
    // `q` and `-q` are the same rotation, so take whichever is nearer to `other`.
    let same_sign = |value: Vec4, other: Vec4| {
        if is_rotation && value.dot(other) < 0.0 {
            -value
        } else {
            value
        }
    };
    let error = |t: f32| {
        // `time` is rounded, so compute the fraction from it as playback does, instead of using `t`.
        let time = start + (end - start) * t;
        let played = from.lerp(same_sign(to, from), (time - start) / (end - start));
        let played = if is_rotation {
            played.normalize()
        } else {
            played
        };
        (same_sign(
            track.at(
                time,
                if time < end {
                    Side::After
                } else {
                    Side::Before
                },
            ),
            played,
        ) - played)
            .abs()
            .max_element()
    };
    error(0.25).max(error(0.5)).max(error(0.75))
}
