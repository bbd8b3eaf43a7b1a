//! Finds which projectiles are near which characters, with a grid that is rebuilt each frame.

use bevy_ecs::prelude::*;
use frame_telemetry::zone;
use glam::{U16Vec2, Vec2, Vec3, Vec3Swizzles};

use super::Projectiles;
use crate::engine::memory::{List, Memory, Scratch};
use crate::game::world::{Character, Crowd, Placement};
use crate::prepare::content::Section;

/// The side of a cell, in metres. It holds about one character.
const CELL: f32 = 2.0;

/// A projectile that may be touching a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    /// Its index in [`Projectiles::all`].
    pub projectile: u32,
    pub character: Entity,
}

/// This frame's pairs, sorted by projectile.
#[derive(Resource)]
pub struct Pairs<M: Memory>(pub M::Shared<Pair>);

pub fn find_pairs<M: Memory>(
    memory: Res<M>,
    crowd: Res<Crowd>,
    characters: Query<(Entity, &Placement)>,
    projectiles: Res<Projectiles>,
    mut pairs: ResMut<Pairs<M>>,
) {
    let _zone = zone!("find pairs");
    let flights = projectiles.all().0;
    memory.share(&mut pairs.0, flights.len() / 4, |pairs| {
        let positions = flights.iter().map(|flight| flight.position);
        let characters = characters
            .iter()
            .map(|(entity, placement)| (entity, placement.position));
        memory.with_scratch(|scratch| search(crowd.side, characters, positions, scratch, pairs));
    });
}

fn search(
    side: f32,
    characters: impl ExactSizeIterator<Item = (Entity, Vec3)>,
    projectiles: impl Iterator<Item = Vec3>,
    scratch: &impl Scratch,
    pairs: &mut impl List<Pair>,
) {
    const END: u32 = u32::MAX;
    let width = (side / CELL) as usize + 1;
    // The cast clamps negative coordinates to 0. `u16` is enough, as no grid is 600 cells wide.
    let cell = |at: Vec2| {
        ((at + side / 2.0) / CELL)
            .as_u16vec2()
            .min(U16Vec2::splat(width as u16 - 1))
            .as_usizevec2()
    };

    // Each cell starts a list of its characters, linked through `next`.
    let mut first = scratch.repeat(width * width, END);
    let mut next = scratch.repeat(characters.len(), END);
    // Copies save a look-up in the query for each character that a projectile passes over.
    let mut places = scratch.repeat(characters.len(), (Entity::PLACEHOLDER, Vec2::ZERO));
    let (first, next, places) = (&mut *first, &mut *next, &mut *places);
    characters
        .enumerate()
        .for_each(|(index, (entity, position))| {
            let cell = cell(position.xz());
            next[index] = std::mem::replace(&mut first[cell.y * width + cell.x], index as u32);
            places[index] = (entity, position.xz());
        });

    let low = (0..)
        .zip(projectiles)
        .filter(|(_, position)| position.y < Section::HIGHEST + Character::HEIGHT);
    for (projectile, position) in low {
        let (from, to) = (
            cell(position.xz() - Character::RADIUS),
            cell(position.xz() + Character::RADIUS),
        );
        for row in from.y..to.y + 1 {
            for &(mut index) in &first[row * width + from.x..row * width + to.x + 1] {
                while index != END {
                    let (character, at) = places[index as usize];
                    if (at - position.xz()).abs().max_element() <= Character::RADIUS {
                        pairs.push(Pair {
                            projectile,
                            character,
                        });
                    }
                    index = next[index as usize];
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::memory::Heap;

    #[test]
    fn the_grid_misses_no_pair_that_trying_all_would_find() {
        let (crowd, mut random) = (Crowd::new(200, 1), fastrand::Rng::with_seed(2));
        let mut coordinate = || (random.f32() - 0.5) * (crowd.side + 4.0);
        let projectiles: Vec<_> = (0..5000)
            .map(|_| Vec3::new(coordinate(), 1.0, coordinate()))
            .collect();
        let mut pairs = Vec::new();
        let mut world = World::new();
        let characters: Vec<_> = (crowd.characters())
            .map(|(_, placement, ..)| (world.spawn_empty().id(), placement.position))
            .collect();
        search(
            crowd.side,
            characters.iter().copied(),
            projectiles.iter().copied(),
            &Heap,
            &mut pairs,
        );

        let mut touching = 0;
        for (projectile, at) in (0..).zip(&projectiles) {
            for &(character, position) in &characters {
                if at.xz().distance(position.xz()) < Character::RADIUS {
                    touching += 1;
                    assert!(pairs.contains(&Pair {
                        projectile,
                        character
                    }));
                }
            }
        }
        assert!(
            touching > 100 && pairs.len() < 2 * touching,
            "{touching} of {}",
            pairs.len()
        );
    }
}
