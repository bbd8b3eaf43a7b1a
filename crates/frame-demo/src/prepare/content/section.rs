//! A section of the level: square tiles of terrain with props, stored as a record table and used
//! where it was loaded. The terrain repeats beyond the section's edges.

use std::array;
use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;
use glam::{UVec2, Vec2, Vec3};
use streaming_budget::PackedRecords;

use crate::engine::records::{Records, record};

/// The side of a section, in metres.
const SIDE: f32 = 32.0;

const TILES_A_SIDE: usize = 4;
const TILES: usize = TILES_A_SIDE * TILES_A_SIDE;
const MAX_PROPS_A_TILE: usize = 24;

/// More than the props and the table's own bytes take.
const OTHER_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Prop {
    pub position: Vec3,
    pub radius: f32,
}

/// A stored section, read in place. Each tile has a record of heights and then one of props.
pub struct Section<'a> {
    heights: [&'a [f32]; TILES],
    props: [&'a [Prop]; TILES],
    /// Heights along a tile's side, both edges included.
    resolution: usize,
    /// How far along the section the player is, in metres.
    travelled: f32,
}

impl<'a> Section<'a> {
    /// No ground is above this.
    pub const HIGHEST: f32 = 0.5;

    /// `progress` is how far across it the player is, from 0 to 1.
    pub fn new(records: &'a PackedRecords<impl AsRef<[u8]>>, progress: f32) -> Self {
        let heights: [&[f32]; TILES] = array::from_fn(|tile| record(records, 2 * tile));
        Self {
            heights,
            props: array::from_fn(|tile| record(records, 2 * tile + 1)),
            resolution: heights[0].len().isqrt(),
            travelled: progress * SIDE,
        }
    }

    /// The height of the ground at an x and z.
    #[inline]
    pub fn height(&self, at: Vec2) -> f32 {
        // Whole sections are added so that truncating rounds down, anywhere in the largest crowd.
        let in_tiles =
            (at + Vec2::new(self.travelled, 0.0) + 32.0 * SIDE) * (TILES_A_SIDE as f32 / SIDE);
        let tile = in_tiles.as_uvec2();
        let in_cells = (in_tiles - tile.as_vec2()) * (self.resolution - 1) as f32;
        let cell = in_cells
            .as_uvec2()
            .min(UVec2::splat(self.resolution as u32 - 2));
        let t = in_cells - cell.as_vec2();

        let heights = self.heights
            [tile.y as usize % TILES_A_SIDE * TILES_A_SIDE + tile.x as usize % TILES_A_SIDE];
        let corners =
            &heights[cell.y as usize * self.resolution + cell.x as usize..][..self.resolution + 2];
        let along = |first: usize| corners[first] + (corners[first + 1] - corners[first]) * t.x;
        along(0) + (along(self.resolution) - along(0)) * t.y
    }

    /// Each prop, where it repeats nearest to the player.
    pub fn props(&self) -> impl Iterator<Item = Prop> {
        self.props.iter().copied().flatten().map(|&(mut prop)| {
            prop.position.x -= self.travelled;
            prop.position.x += if prop.position.x < -SIDE / 2.0 {
                SIDE
            } else {
                0.0
            };
            prop
        })
    }

    pub fn prop_count(&self) -> usize {
        self.props.iter().map(|props| props.len()).sum()
    }

    /// A section whose file has at most `bytes`. A larger one has finer terrain.
    pub fn generate(seed: u64, bytes: usize) -> Records {
        let mut random = Rng::with_seed(seed);
        let resolution = ((bytes - OTHER_BYTES) / TILES / size_of::<f32>()).isqrt();
        let cells = TILES_A_SIDE * (resolution - 1);
        let mut ridges = || {
            let (waves, offset) = (f32::from(random.u8(1..4)), TAU * random.f32());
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
