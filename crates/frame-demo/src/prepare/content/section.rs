//! A section of the level: square tiles of terrain with props, stored as a record table and used
//! where it was loaded. Alone, a section repeats beyond its edges. In an open world it has
//! neighbours, and each is one tile of that world.

use std::f32::consts::TAU;
use std::{array, slice};

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;
use glam::{IVec2, UVec2, Vec2, Vec3};

use crate::engine::records::{Records, Table, record};

const SIDE: f32 = Section::SIDE;

const TILES_A_SIDE: usize = 4;
const TILES: usize = TILES_A_SIDE * TILES_A_SIDE;
const MAX_PROPS_A_TILE: usize = 24;

/// An upper bound on the bytes of the props and the table's header.
const OTHER_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Prop {
    pub position: Vec3,
    pub radius: f32,
}

/// A stored section, read in place. Each tile has a record of heights and then one of props.
#[derive(Clone, Copy)]
struct Ground<'a> {
    heights: [&'a [f32]; TILES],
    props: [&'a [Prop]; TILES],
    /// Heights along a tile's side, both edges included.
    resolution: usize,
}

impl<'a> Ground<'a> {
    fn new(records: &'a dyn Table) -> Self {
        let heights: [&[f32]; TILES] = array::from_fn(|tile| record(records, 2 * tile));
        Self {
            heights,
            props: array::from_fn(|tile| record(records, 2 * tile + 1)),
            resolution: heights[0].len().isqrt(),
        }
    }
}

/// The ground round the player.
pub struct Section<'a> {
    /// The ground that is tiled wherever `nearby` does not reach.
    repeating: Ground<'a>,
    /// In an open world, the player's section and the eight round it, row by row.
    nearby: Option<[Ground<'a>; 9]>,
    /// How far the player is from the section's corner, in metres.
    travelled: Vec2,
}

impl<'a> Section<'a> {
    /// The side of a section, in metres.
    pub const SIDE: f32 = 32.0;

    /// No ground is above this.
    pub const HIGHEST: f32 = 0.5;

    /// `progress` is how far across it the player is, from 0 to 1.
    pub fn new(records: &'a dyn Table, progress: f32) -> Self {
        Self {
            repeating: Ground::new(records),
            nearby: None,
            travelled: Vec2::new(progress * SIDE, 0.0),
        }
    }

    /// An open world. `loaded` gives the section at an offset from the player's, and `coarse` stands
    /// in for those that are missing or further off.
    pub fn among_tiles(
        coarse: &'a dyn Table,
        travelled: Vec2,
        loaded: impl Fn(IVec2) -> Option<&'a dyn Table>,
    ) -> Self {
        let repeating = Ground::new(coarse);
        let nearby = array::from_fn(|at| loaded(nearby_offset(at)).map_or(repeating, Ground::new));
        Self {
            repeating,
            nearby: Some(nearby),
            travelled,
        }
    }

    /// The height of the ground at an x and z.
    #[inline]
    pub fn height(&self, at: Vec2) -> f32 {
        // Adding 32 whole sections makes the coordinates positive even in the largest crowd, so that
        // truncating rounds down.
        let in_tiles = (at + self.travelled + 32.0 * SIDE) * (TILES_A_SIDE as f32 / SIDE);
        let tile = in_tiles.as_uvec2();
        let among_nearby = (tile / TILES_A_SIDE as u32).wrapping_sub(UVec2::splat(31));
        let Ground {
            heights,
            resolution,
            ..
        } = match &self.nearby {
            Some(nearby) if among_nearby.max_element() < 3 => {
                &nearby[(3 * among_nearby.y + among_nearby.x) as usize]
            }
            _ => &self.repeating,
        };
        let resolution = *resolution;
        let in_cells = (in_tiles - tile.as_vec2()) * (resolution - 1) as f32;
        let cell = in_cells.as_uvec2().min(UVec2::splat(resolution as u32 - 2));
        let t = in_cells - cell.as_vec2();

        let heights =
            heights[tile.y as usize % TILES_A_SIDE * TILES_A_SIDE + tile.x as usize % TILES_A_SIDE];
        let corners = &heights[cell.y as usize * resolution + cell.x as usize..][..resolution + 2];
        let along = |first: usize| corners[first] + (corners[first + 1] - corners[first]) * t.x;
        along(0) + (along(resolution) - along(0)) * t.y
    }

    /// The props, relative to the player. For a section that repeats, each is the nearest copy.
    pub fn props(&self) -> impl Iterator<Item = Prop> {
        self.grounds()
            .iter()
            .enumerate()
            .flat_map(move |(at, ground)| {
                ground
                    .props
                    .iter()
                    .copied()
                    .flatten()
                    .map(move |&(mut prop)| {
                        prop.position -= Vec3::new(self.travelled.x, 0.0, self.travelled.y);
                        if self.nearby.is_some() {
                            // A prop is stored relative to its section's middle.
                            let middle = (nearby_offset(at).as_vec2() + 0.5) * SIDE;
                            prop.position += Vec3::new(middle.x, 0.0, middle.y);
                        } else if prop.position.x < -SIDE / 2.0 {
                            prop.position.x += SIDE;
                        }
                        prop
                    })
            })
    }

    pub fn prop_count(&self) -> usize {
        let lists = self.grounds().iter().flat_map(|ground| ground.props);
        lists.map(<[Prop]>::len).sum()
    }

    fn grounds(&self) -> &[Ground<'a>] {
        match &self.nearby {
            Some(nearby) => nearby,
            None => slice::from_ref(&self.repeating),
        }
    }

    /// A section whose file has at most `bytes`. A larger one has finer terrain.
    pub fn generate(seed: u64, bytes: usize) -> Records {
        Self::generate_with_phase(seed, bytes, TAU)
    }

    /// A section that is level at its edges, so that it meets any neighbour.
    pub fn generate_tile(seed: u64, bytes: usize) -> Records {
        Self::generate_with_phase(seed, bytes, 0.0)
    }

    /// The terrain is a product of two sine waves, each with a random phase of up to `most_phase`.
    fn generate_with_phase(seed: u64, bytes: usize, most_phase: f32) -> Records {
        let mut random = Rng::with_seed(seed);
        let resolution = ((bytes - OTHER_BYTES) / TILES / size_of::<f32>()).isqrt();
        let cells = TILES_A_SIDE * (resolution - 1);
        let mut ridges = || {
            let (waves, offset) = (f32::from(random.u8(1..4)), most_phase * random.f32());
            (0..=cells)
                .map(|cell| (offset + TAU * waves * cell as f32 / cells as f32).sin())
                .collect::<Vec<_>>()
        };
        let (along_x, along_z) = (ridges(), ridges());

        let mut records = Records::default();
        for tile in 0..TILES {
            let (x, z) = (
                tile % TILES_A_SIDE * (resolution - 1),
                tile / TILES_A_SIDE * (resolution - 1),
            );
            let mut heights = Vec::with_capacity(resolution * resolution);
            for z in &along_z[z..][..resolution] {
                heights.extend(
                    along_x[x..][..resolution]
                        .iter()
                        .map(|x| Self::HIGHEST * (0.95 * x * z + 0.05 * random.f32())),
                );
            }
            let props: Vec<_> = (0..random.usize(..=MAX_PROPS_A_TILE))
                .map(|_| {
                    let (i, j) = (random.usize(..resolution), random.usize(..resolution));
                    let metres = |cell: usize| (cell as f32 / cells as f32 - 0.5) * SIDE;
                    Prop {
                        position: Vec3::new(
                            metres(x + i),
                            heights[j * resolution + i],
                            metres(z + j),
                        ),
                        radius: 0.2 + random.f32(),
                    }
                })
                .collect();
            records.push(&heights);
            records.push(&props);
        }
        records
    }
}

fn nearby_offset(at: usize) -> IVec2 {
    IVec2::new(at as i32 % 3, at as i32 / 3) - 1
}

#[cfg(test)]
mod tests {
    use glam::Vec3Swizzles;
    use streaming_budget::{PackedRecords, Region};

    use super::*;

    #[test]
    fn an_open_worlds_props_stand_on_the_ground_of_their_own_tile() {
        let (head, _) = Region::with_capacity(2 << 20).split();
        let tiles: [_; 10] = array::from_fn(|seed| {
            let mut file = Vec::new();
            Section::generate_tile(seed as u64, 100_000)
                .write(&mut file)
                .unwrap();
            PackedRecords::open(head.try_alloc(file.len()).unwrap().load(&file[..]).unwrap())
                .unwrap()
        });
        let loaded =
            |offset: IVec2| Some(&tiles[(3 * offset.y + offset.x + 4) as usize] as &dyn Table);
        let world = Section::among_tiles(&tiles[9], Vec2::new(5.0, 27.0), loaded);
        assert!(world.props().count() == world.prop_count() && world.prop_count() > 1000);
        for prop in world.props() {
            // Where two tiles meet, each has noise of its own.
            assert!((world.height(prop.position.xz()) - prop.position.y).abs() < 0.03);
        }
    }
}
