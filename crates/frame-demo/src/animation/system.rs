//! Poses every visible character, on all workers.

use bevy_ecs::prelude::*;
use frame_telemetry::zone;
use glam::Vec4;
use rayon::prelude::*;

use super::tree::Inputs;
use super::{Affine, Form, skeleton};
use crate::memory::{Memory, Scratch};
use crate::world::{Character, Crowd, Streaming, Visible};

/// Characters in one task: a few microseconds of work, so that workers finish close together.
const BATCH: usize = 8;

/// The buffer that a renderer would upload. It outlives the frame.
#[derive(Resource)]
pub struct Skinning {
    buffer: Vec<Affine>,
    len: usize,
}

impl Skinning {
    pub fn with_capacity(matrices: usize) -> Self {
        Self {
            buffer: vec![Affine::IDENTITY; matrices],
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
    let (visible, joints, styles) = (
        memory.read(&visible.0),
        form.skin.len(),
        form.styles() as u32,
    );
    // Neighbours in the list share a style, so its clips stay in the cache.
    let style = |index: u32| (index * styles / characters.len() as u32) as usize;
    skinning.len = visible.len() * joints;
    let batches = visible
        .par_chunks(BATCH)
        .zip(skinning.buffer.par_chunks_mut(BATCH * joints));
    // Without a cap, rayon leaves each worker a few long runs, and one finishes well after the rest.
    batches.with_max_len(2).for_each(|(batch, matrices)| {
        let _zone = zone!("pose batch");
        memory.with_scratch(|scratch| {
            for (&index, matrices) in batch.iter().zip(matrices.chunks_mut(joints)) {
                scratch.scope(|tmp| {
                    pose(
                        &characters[index as usize],
                        &form,
                        style(index),
                        tmp,
                        matrices,
                    )
                });
            }
        });
    });
}

fn pose(
    character: &Character,
    form: &Form,
    style: usize,
    scratch: &impl Scratch,
    skinning: &mut [Affine],
) {
    let inputs = |groups| Inputs {
        form,
        style,
        groups,
        parameters: character.parameters.to_array(),
    };
    let lower = inputs(form.lower_body()).blend(&character.animator.lower_trees(), scratch);
    let upper = inputs(form.upper_body()).blend(&character.animator.upper_trees(), scratch);
    let (lower, upper) = (&*lower, &*upper);

    let mut matrices = scratch.slice(form.rest.len(), |group| {
        lower
            .get(group)
            .unwrap_or_else(|| &upper[group - lower.len()])
            .matrices()
    });
    let (at, facing) = (character.position, character.facing);
    let placement = Affine([
        Vec4::new(facing.y, 0.0, facing.x, at.x),
        Vec4::new(0.0, 1.0, 0.0, at.y),
        Vec4::new(-facing.x, 0.0, facing.y, at.z),
    ]);
    skeleton::to_world(matrices.as_flattened_mut(), form.parents, &placement);
    skeleton::skin(matrices.as_flattened(), form.skin, skinning);
}
