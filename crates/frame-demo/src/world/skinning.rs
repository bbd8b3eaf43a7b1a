//! Poses every visible character, on all workers.

use std::array;

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use frame_telemetry::zone;
use rayon::prelude::*;

use super::tree::Inputs;
use super::{Affine, Affine8, Form, LANES, Lanes, skeleton};
use crate::memory::{Memory, Scratch};
use crate::world::{Character, Crowd, Streaming, Visible};

/// The buffer that a renderer would upload. It outlives the frame.
#[derive(Resource)]
pub struct Skinning {
    buffer: Vec<Affine>,
    len: usize,
}

impl Skinning {
    pub fn new(characters: usize, joints: usize) -> Self {
        Self {
            buffer: vec![Affine::IDENTITY; characters.next_multiple_of(LANES) * joints],
            len: 0,
        }
    }

    /// Each visible character's matrices, one character after another.
    pub fn matrices(&self) -> &[Affine] {
        &self.buffer[..self.len]
    }
}

pub fn animate<M: Memory>(
    memory: Res<M>,
    crowd: Res<Crowd>,
    streaming: Res<Streaming>,
    visible: Res<Visible<M>>,
    mut skinning: ResMut<Skinning>,
) {
    let _zone = zone!("animate");
    let (memory, characters, form) = (&*memory, &crowd.characters, streaming.form());
    let (visible, joints, styles) = (memory.read(&visible.0), form.skin_len, form.styles() as u32);
    // Neighbours in the list share a style, so its clips stay in the cache.
    let style = |index: u32| (index * styles / characters.len() as u32) as usize;
    skinning.len = visible.len() * joints;
    let batches = visible
        .par_chunks(LANES)
        .zip(skinning.buffer.par_chunks_mut(LANES * joints));
    // Without a cap, rayon leaves each worker a few long runs, and one finishes well after the rest.
    batches.with_max_len(2).for_each(|(batch, matrices)| {
        let _zone = zone!("pose batch");
        let batch: ArrayVec<_, LANES> = (batch.iter())
            .map(|&index| (&characters[index as usize], style(index)))
            .collect();
        memory.with_scratch(|scratch| pose(&batch, &form, scratch, matrices));
    });
}

/// Poses some characters, each with its style. Lanes past the last character repeat it.
fn pose(
    batch: &[(&Character, usize)],
    form: &Form,
    scratch: &impl Scratch,
    skinning: &mut [Affine],
) {
    let filled = |lane: usize| lane.min(batch.len() - 1);
    let part = |part: fn(&Character) -> f32| Lanes::from_fn(|lane| part(batch[filled(lane)].0));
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
            let blend = |&(character, style): &(&Character, usize)| {
                let inputs = Inputs {
                    form,
                    style,
                    groups: groups.clone(),
                    parameters: character.parameters.to_array(),
                };
                if is_upper {
                    inputs.blend(&character.animator.upper_trees(), tmp)
                } else {
                    inputs.blend(&character.animator.lower_trees(), tmp)
                }
            };
            let poses: ArrayVec<_, LANES> = batch.iter().map(blend).collect();
            let poses = array::from_fn(|lane| &*poses[filled(lane)]);
            skeleton::skin(poses, steps, slots, skinning);
        });
    }
}
