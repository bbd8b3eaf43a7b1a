//! Poses every visible character, on all workers.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use frame_telemetry::zone;
use rayon::prelude::*;

use super::{Crowd, Streaming, Visible};
use crate::engine::animation::{Actor, Affine, LANES, pose_batch};
use crate::engine::memory::Memory;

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
    let actor = |&index: &u32| {
        let character = &characters[index as usize];
        Actor {
            animator: &character.animator,
            parameters: character.parameters,
            // Neighbours in the list share a style, so its clips stay in the cache.
            style: (index * styles / characters.len() as u32) as usize,
            position: character.position,
            facing: character.facing,
        }
    };
    skinning.len = visible.len() * joints;
    let batches = visible
        .par_chunks(LANES)
        .zip(skinning.buffer.par_chunks_mut(LANES * joints));
    // Without a cap, rayon leaves each worker a few long runs, and one finishes well after the rest.
    batches.with_max_len(2).for_each(|(batch, matrices)| {
        let _zone = zone!("pose batch");
        let batch: ArrayVec<_, LANES> = batch.iter().map(actor).collect();
        memory.with_scratch(|scratch| pose_batch(&batch, &form, scratch, matrices));
    });
}
