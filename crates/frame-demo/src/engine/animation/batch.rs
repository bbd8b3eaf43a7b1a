//! Computes the skinning matrices of up to eight characters at once.

use std::array;

use arrayvec::ArrayVec;
use frame_telemetry::zone;
use glam::{Vec2, Vec3};

use super::tree::Inputs;
use super::{Affine, Affine8, Animator, Form, LANES, Lanes, skeleton};
use crate::engine::memory::Scratch;

/// What posing needs to know of a character.
pub struct Actor<'a> {
    pub animator: &'a Animator,
    /// Speed, strafe and effort.
    pub parameters: Vec3,
    pub style: usize,
    pub position: Vec3,
    /// A unit vector of x and z.
    pub facing: Vec2,
}

/// Poses one to eight actors. `skinning` must have room for eight, as any spare lanes repeat the
/// last actor.
pub fn pose_batch(batch: &[Actor], form: &Form, scratch: &impl Scratch, skinning: &mut [Affine]) {
    let filled = |lane: usize| lane.min(batch.len() - 1);
    let part = |part: fn(&Actor) -> f32| Lanes::from_fn(|lane| part(&batch[filled(lane)]));
    let (sin, cos) = (part(|it| it.facing.x), part(|it| it.facing.y));
    let (zero, one) = (Lanes::ZERO, Lanes::ONE);
    let placement = Affine8([
        [cos, zero, sin, part(|it| it.position.x)],
        [zero, one, zero, part(|it| it.position.y)],
        [zero - sin, zero, cos, part(|it| it.position.z)],
    ]);

    let mut slots = scratch.repeat(form.slots, placement);
    for (is_upper, groups) in [(false, form.lower_body()), (true, form.upper_body())] {
        let (slots, steps) = (&mut *slots, form.steps_of(&groups));
        scratch.scope(|tmp| {
            let blend = |actor: &Actor| {
                let inputs = Inputs {
                    form,
                    style: actor.style,
                    groups: groups.clone(),
                    parameters: actor.parameters.to_array(),
                };
                if is_upper {
                    inputs.blend(&actor.animator.upper_trees(), tmp)
                } else {
                    inputs.blend(&actor.animator.lower_trees(), tmp)
                }
            };
            let blending = zone!("blend");
            let poses: ArrayVec<_, LANES> = batch.iter().map(blend).collect();
            drop(blending);
            let _zone = zone!("skin");
            let poses = array::from_fn(|lane| &*poses[filled(lane)]);
            skeleton::skin(poses, steps, slots, skinning);
        });
    }
}
