//! One channel's keys, interpolated as the glTF specification defines. Only baking evaluates them.

use anyhow::{Context, Result, bail, ensure};
use glam::{Quat, Vec4};

use super::accessor::{Accessors, Shape};
use super::schema::Sampler;
use crate::engine::animation::Transform;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Step,
    Linear,
    CubicSpline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
}

/// A track that jumps has two values at that instant: the one before the jump, and the one after.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// One property of one node over time.
#[derive(Debug)]
pub struct Track {
    pub node: usize,
    pub property: Property,
    pub interpolation: Interpolation,
    /// Never empty, and never decreasing.
    pub times: Vec<f32>,
    /// One for each time or, for a cubic spline, its in-tangent, value and out-tangent.
    values: Vec<Vec4>,
}

impl Track {
    pub fn new(
        node: usize,
        property: Property,
        sampler: &Sampler,
        accessors: &Accessors,
    ) -> Result<Self> {
        let interpolation = match sampler.interpolation.as_deref() {
            None | Some("LINEAR") => Interpolation::Linear,
            Some("STEP") => Interpolation::Step,
            Some("CUBICSPLINE") => Interpolation::CubicSpline,
            Some(other) => bail!("its interpolation \"{other}\" is unknown"),
        };
        let per_key = if interpolation == Interpolation::CubicSpline {
            3
        } else {
            1
        };
        let (keys, outputs) = (
            accessors.count(sampler.input)?,
            accessors.count(sampler.output)?,
        );
        ensure!(keys > 0, "it has no keys");
        ensure!(
            outputs == keys * per_key,
            "its output count is {outputs}, but {keys} keys need {}",
            keys * per_key
        );

        let times = accessors
            .floats(sampler.input, Shape::Scalar, keys as usize)
            .context("its key times")?;
        if let Some(key) = times.windows(2).position(|pair| pair[1] < pair[0]) {
            bail!("its key times go backwards at key {}", key + 1);
        }
        let shape = if property == Property::Rotation {
            Shape::Vec4
        } else {
            Shape::Vec3
        };
        let floats = accessors
            .floats(sampler.output, shape, outputs as usize)
            .context("its key values")?;
        let vector = |parts: &[f32]| {
            Vec4::new(
                parts[0],
                parts[1],
                parts[2],
                parts.get(3).copied().unwrap_or(0.0),
            )
        };
        let values = floats.chunks(shape as usize).map(vector).collect();

        let track = Self {
            node,
            property,
            interpolation,
            times,
            values,
        };
        if property == Property::Rotation
            && let Some(key) =
                (0..track.times.len()).find(|&key| track.key(key).try_normalize().is_none())
        {
            bail!("the rotation at key {key} is not a unit quaternion");
        }
        Ok(track)
    }

    /// A key's value, without its tangents.
    fn key(&self, key: usize) -> Vec4 {
        self.values[if self.interpolation == Interpolation::CubicSpline {
            3 * key + 1
        } else {
            key
        }]
    }

    /// The largest component of any key.
    pub fn magnitude(&self) -> f32 {
        (0..self.times.len())
            .map(|key| self.key(key).abs().max_element())
            .fold(0.0, f32::max)
    }

    /// The value at `time`. Outside the keys, the nearest key holds.
    pub fn at(&self, time: f32, side: Side) -> Vec4 {
        let next = self
            .times
            .partition_point(|&at| at < time || (at == time && side == Side::After));
        let value =
            if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
                self.key(next.saturating_sub(1))
            } else {
                self.between(next - 1, next, time)
            };
        if self.property == Property::Rotation {
            value.normalize_or(Vec4::W)
        } else {
            value
        }
    }

    /// Interpolates from `key` to `next`, which is the key after it.
    fn between(&self, key: usize, next: usize, time: f32) -> Vec4 {
        let seconds = self.times[next] - self.times[key];
        let (from, to, t) = (
            self.key(key),
            self.key(next),
            (time - self.times[key]) / seconds,
        );
        if t <= 0.0 {
            from
        } else if t >= 1.0 {
            to
        } else if self.interpolation == Interpolation::CubicSpline {
            // The cubic Hermite basis, factored.
            let (leaving, arriving, u) = (self.values[3 * key + 2], self.values[3 * next], 1.0 - t);
            u * u * ((1.0 + 2.0 * t) * from + t * seconds * leaving)
                + t * t * ((1.0 + 2.0 * u) * to - u * seconds * arriving)
        } else if self.property == Property::Rotation {
            Quat::from_vec4(from.normalize())
                .slerp(Quat::from_vec4(to.normalize()), t)
                .into()
        } else {
            from.lerp(to, t)
        }
    }

    /// Stores `value` in the property of `joint` that this track animates.
    pub fn set(&self, joint: &mut Transform, value: Vec4) {
        match self.property {
            Property::Translation => joint.translation = value.truncate(),
            Property::Rotation => joint.rotation = Quat::from_vec4(value),
            Property::Scale => joint.scale = value.truncate(),
        }
    }
}
