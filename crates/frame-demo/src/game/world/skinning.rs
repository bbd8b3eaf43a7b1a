//! Poses every visible character, on all workers.

use arrayvec::ArrayVec;
use bevy_ecs::prelude::*;
use frame_telemetry::zone;
use rayon::prelude::*;

use super::{Animation, Character, Crowd, Placement, Streaming, Visible};
use crate::engine::animation::{Actor, Affine, Form, LANES, pose_batch};
use crate::engine::memory::Memory;

/// What posing reads of each character.
type Actors<'w, 's> = Query<'w, 's, (&'static Character, &'static Placement, &'static Animation)>;

/// The buffer that a renderer uploads. It outlives the frame.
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

    /// Replaces the matrices with those of `characters`. The buffer grows if it was made for fewer.
    pub fn pose(
        &mut self,
        characters: &[Entity],
        actors: &Actors,
        crowd: &Crowd,
        form: &Form,
        memory: &impl Memory,
    ) {
        let (joints, styles) = (form.skin_len, form.styles() as u32);
        let actor = |&entity: &Entity| {
            let (character, placement, animation) = actors.get(entity).expect("it is a character");
            Actor {
                animator: &animation.animator,
                parameters: animation.parameters,
                // Neighbours in the list share a style, so its clips stay in the cache.
                style: (character.0 * styles / crowd.len as u32) as usize,
                position: placement.position,
                facing: placement.facing,
            }
        };
        self.len = characters.len() * joints;
        let room = characters.len().next_multiple_of(LANES) * joints;
        if room > self.buffer.len() {
            self.buffer.resize(room, Affine::IDENTITY);
        }
        // Posing takes eight characters at once, so this loop is over the list and not the query.
        let batches = characters
            .par_chunks(LANES)
            .zip(self.buffer.par_chunks_mut(LANES * joints));
        // Small tasks keep the workers evenly loaded. rayon's default makes a few long ones.
        batches.with_max_len(2).for_each(|(batch, matrices)| {
            let _zone = zone!("pose batch");
            let batch: ArrayVec<_, LANES> = batch.iter().map(actor).collect();
            memory.with_scratch(|scratch| pose_batch(&batch, form, scratch, matrices));
        });
    }
}

pub fn animate<M: Memory>(
    memory: Res<M>,
    crowd: Res<Crowd>,
    streaming: Res<Streaming>,
    visible: Res<Visible<M>>,
    actors: Actors,
    mut skinning: ResMut<Skinning>,
) {
    let _zone = zone!("animate");
    let visible = memory.read(&visible.0);
    skinning.pose(visible, &actors, &crowd, &streaming.form(), &*memory);
}
