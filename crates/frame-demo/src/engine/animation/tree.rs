//! Blend trees, evaluated recursively.
//!
//! A node's first child becomes its result, so blending needs no pose of its own. Each other child is
//! evaluated in a scope, blended in and released, so the poses in use at once number no more than
//! the tree is deep.

use std::ops::Range;

use frame_telemetry::zone;
use multiversion::multiversion;

use super::{Form, Joints8, Lanes, Role};
use crate::engine::memory::Scratch;

/// A value from 0 to 1 that steers a tree.
#[derive(Clone, Copy, Debug)]
pub enum Parameter {
    /// From standing to running.
    Speed,
    /// From leftwards, through forwards, to rightwards.
    Strafe,
    /// How strongly layers apply.
    Effort,
}

#[derive(Debug)]
pub enum Node {
    Clip(Role),
    /// Blends the two children around the parameter. They are evenly spaced from 0 to 1.
    Blend1D(Parameter, &'static [Node]),
    /// Blends the four children around a point of an evenly spaced grid, given row by row.
    Blend2D {
        x: Parameter,
        y: Parameter,
        rows: &'static [&'static [Node]],
    },
    /// Adds `layer`, a clip of differences, to `base`.
    Additive {
        base: &'static Node,
        layer: Role,
        weight: Parameter,
    },
    /// Blends `layer` over `base`, by each joint's weight in the arms' mask.
    Masked {
        base: &'static Node,
        layer: &'static Node,
    },
}

/// What evaluating a tree needs, for the lower or the upper body of one character.
pub struct Inputs<'a> {
    pub form: &'a Form<'a>,
    pub style: usize,
    pub groups: Range<usize>,
    /// Indexed by [`Parameter`].
    pub parameters: [f32; 3],
}

/// A tree to evaluate at a phase from 0 to 1, with its weight in a blend.
pub type Weighted = (&'static Node, f32, f32);

impl Inputs<'_> {
    /// The weighted blend of some trees. If no weight is above 0, that is the rest pose.
    pub fn blend<'s, S: Scratch>(
        &self,
        trees: &[Weighted],
        scratch: &'s S,
    ) -> S::Slice<'s, Joints8> {
        let mut trees = trees
            .iter()
            .filter(|(_, _, weight)| *weight > 0.0)
            .peekable();
        let Some(&(first, phase, mut total)) = trees.next() else {
            return scratch.copy(&self.form.rest[self.groups.clone()]);
        };
        let mut pose = self.evaluate(first, phase, scratch);
        while let Some(&(tree, phase, weight)) = trees.next() {
            total += weight;
            let (pose, last) = (&mut *pose, trees.peek().is_none());
            scratch.scope(|tmp| mix(pose, &self.evaluate(tree, phase, tmp), weight / total, last));
        }
        pose
    }

    fn evaluate<'s, S: Scratch>(
        &self,
        node: &Node,
        phase: f32,
        scratch: &'s S,
    ) -> S::Slice<'s, Joints8> {
        match *node {
            Node::Clip(role) => self.sample(role, phase, scratch),
            Node::Blend1D(parameter, children) => {
                let around = self.around(parameter, children);
                self.blend(
                    &around.map(|(child, weight)| (child, phase, weight)),
                    scratch,
                )
            }
            Node::Blend2D { x, y, rows } => {
                let corners = self.around(y, rows).map(|(row, row_weight)| {
                    self.around(x, row)
                        .map(|(child, weight)| (child, phase, weight * row_weight))
                });
                self.blend(corners.as_flattened(), scratch)
            }
            Node::Additive {
                base,
                layer,
                weight,
            } => {
                let mut pose = self.evaluate(base, phase, scratch);
                let (base, weight) = (&mut *pose, self.parameters[weight as usize]);
                scratch.scope(|tmp| add(base, &self.sample(layer, phase, tmp), weight));
                pose
            }
            Node::Masked { base, layer } => {
                let mut pose = self.evaluate(base, phase, scratch);
                let (base, mask) = (&mut *pose, &self.form.arms[self.groups.clone()]);
                scratch.scope(|tmp| mix_masked(base, &self.evaluate(layer, phase, tmp), mask));
                pose
            }
        }
    }

    fn sample<'s, S: Scratch>(
        &self,
        role: Role,
        phase: f32,
        scratch: &'s S,
    ) -> S::Slice<'s, Joints8> {
        let _zone = zone!("sample");
        let clip = self.form.clip(self.style, role);
        self.form
            .keys
            .sample(clip, phase * clip.duration, self.groups.clone(), scratch)
    }

    /// The two of `items` that the parameter lies between, with their weights.
    #[inline(always)]
    fn around<T>(&self, parameter: Parameter, items: &'static [T]) -> [(&'static T, f32); 2] {
        let position = self.parameters[parameter as usize] * (items.len() - 1) as f32;
        let index = (position as u32 as usize).min(items.len() - 2);
        let t = position - index as f32;
        [(&items[index], 1.0 - t), (&items[index + 1], t)]
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn mix(pose: &mut [Joints8], other: &[Joints8], share: f32, is_last: bool) {
    for (joints, other) in pose.iter_mut().zip(other) {
        joints.mix(other, Lanes::splat(share));
        if is_last {
            joints.normalize();
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn mix_masked(pose: &mut [Joints8], other: &[Joints8], mask: &[Lanes]) {
    for ((joints, other), &shares) in pose.iter_mut().zip(other).zip(mask) {
        joints.mix(other, shares);
        joints.normalize();
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn add(pose: &mut [Joints8], deltas: &[Joints8], weight: f32) {
    for (joints, delta) in pose.iter_mut().zip(deltas) {
        joints.add(delta, Lanes::splat(weight));
    }
}

#[cfg(test)]
mod tests;
