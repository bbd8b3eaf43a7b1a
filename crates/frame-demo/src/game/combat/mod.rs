//! Projectiles, and who they hit.

mod broadphase;
mod projectiles;

use std::fmt;

use bevy_ecs::prelude::*;
use bytemuck::{Pod, Zeroable};
use frame_telemetry::zone;
use glam::{Vec3, Vec3Swizzles};

pub use broadphase::{Pairs, find_pairs};
pub use projectiles::{Projectiles, Vectors};

use crate::engine::memory::{List, Memory};
use crate::game::world::{Behaviour, Character, Placement, STEP, Streaming};
use crate::prepare::content::Section;

const GRAVITY: f32 = 9.8;
const ELEMENTS: [&str; 4] = ["fire", "frost", "shock", "poison"];

/// What every frame reads and writes of a projectile.
pub struct Flight {
    pub position: Vec3,
    pub velocity: Vec3,
}

/// What only a hit reads.
pub struct Payload {
    owner: Entity,
    damage: u16,
    pub element: u16,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Hit {
    /// Where the projectile struck.
    pub position: Vec3,
    /// The [`Character`]'s number.
    pub target: u32,
    pub damage: u16,
    pub element: u16,
}

/// Its damage label.
impl fmt::Display for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "-{} {}",
            self.damage,
            ELEMENTS[usize::from(self.element)]
        )
    }
}

#[derive(Resource)]
pub struct Hits<M: Memory>(pub M::Shared<Hit>);

/// Moves the projectiles, removes those that have landed, and lobs new ones.
pub fn fly(
    mut projectiles: ResMut<Projectiles>,
    mut characters: Query<(Entity, &Placement, &mut Behaviour)>,
    streaming: Res<Streaming>,
) {
    let _zone = zone!("fly");
    let (projectiles, section) = (&mut *projectiles, streaming.section());
    projectiles.retain(|flight| {
        flight.velocity.y -= GRAVITY * STEP;
        flight.position += flight.velocity * STEP;
        flight.position.y > Section::HIGHEST
            || flight.position.y > section.height(flight.position.xz())
    });
    let firing = characters
        .iter_mut()
        .filter(|(.., behaviour)| behaviour.fires());
    firing.for_each(|(owner, placement, mut behaviour)| {
        let random = &mut behaviour.random;
        let ahead = placement.facing * (8.0 + 6.0 * random.f32());
        let flight = Flight {
            position: placement.position + Vec3::Y * 1.5,
            velocity: Vec3::new(ahead.x, 5.0 + 4.0 * random.f32(), ahead.y),
        };
        let payload = Payload {
            owner,
            damage: random.u16(5..250),
            element: random.u16(..ELEMENTS.len() as u16),
        };
        projectiles.insert(flight, payload);
    });
}

/// Tests each pair exactly. A projectile hits at most one character, and never its owner.
pub fn resolve_hits<M: Memory>(
    memory: Res<M>,
    pairs: Res<Pairs<M>>,
    mut projectiles: ResMut<Projectiles>,
    placements: Query<&Placement>,
    mut characters: Query<(&Character, &mut Behaviour)>,
    mut hits: ResMut<Hits<M>>,
) {
    let _zone = zone!("resolve hits");
    let (projectiles, pairs) = (&mut *projectiles, memory.read(&pairs.0));
    memory.share(&mut hits.0, pairs.len(), |hits| {
        // A removal moves the last projectile, so going backwards keeps the other pairs' indices valid.
        for pairs in pairs.chunk_by(|a, b| a.projectile == b.projectile).rev() {
            let index = pairs[0].projectile as usize;
            let (flights, payloads) = projectiles.all();
            let position = flights[index].position;
            let struck = pairs.iter().map(|pair| pair.character).find(|&target| {
                let offset = position - placements.get(target).expect("it is a character").position;
                let touches = offset.xz().length_squared() < Character::RADIUS * Character::RADIUS
                    && offset.y < Character::HEIGHT;
                touches && payloads[index].owner != target
            });
            if let Some(target) = struck {
                let Payload {
                    damage, element, ..
                } = payloads[index];
                let (character, mut behaviour) =
                    characters.get_mut(target).expect("it is a character");
                hits.push(Hit {
                    position,
                    target: character.0,
                    damage,
                    element,
                });
                behaviour.flinch();
                projectiles.remove(index);
            }
        }
    });
}
