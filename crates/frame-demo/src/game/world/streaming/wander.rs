//! The player of an open world, who wanders over an endless grid of tiles and often turns back.

use fastrand::Rng;
use glam::{IVec2, Vec2};

use crate::prepare::content::Section;

/// Metres in a frame: a tile a second.
const SPEED: f32 = Section::SIDE / 60.0;

pub struct Wanderer {
    random: Rng,
    pub tile: IVec2,
    /// From the tile's corner, in metres.
    pub within: Vec2,
    heading: Vec2,
    frames_to_turn: u32,
    /// The window reaches this many tiles each way.
    view_distance: i32,
}

impl Wanderer {
    pub fn new(seed: u64, view_distance: usize) -> Self {
        Self {
            random: Rng::with_seed(seed),
            tile: IVec2::ZERO,
            within: Vec2::splat(Section::SIDE / 2.0),
            heading: Vec2::X,
            frames_to_turn: 120,
            view_distance: view_distance as i32,
        }
    }

    pub fn step(&mut self) {
        if self.frames_to_turn == 0 {
            self.frames_to_turn = self.random.u32(20..180);
            self.heading = match self.random.u8(..3) {
                0 => -self.heading,
                _ => (Vec2::new(self.random.f32(), self.random.f32()) - 0.5).normalize_or(Vec2::X),
            };
        }
        self.frames_to_turn -= 1;
        self.within += SPEED * self.heading;
        let crossed = (self.within / Section::SIDE).floor();
        self.within -= crossed * Section::SIDE;
        self.tile += crossed.as_ivec2();
    }

    /// The tiles round the player.
    pub fn window(&self) -> impl Iterator<Item = IVec2> + use<> {
        let (centre, offsets) = (self.tile, -self.view_distance..=self.view_distance);
        (offsets.clone()).flat_map(move |z| offsets.clone().map(move |x| centre + IVec2::new(x, z)))
    }

    pub fn sees(&self, tile: IVec2) -> bool {
        (tile - self.tile).abs().max_element() <= self.view_distance
    }

    /// The nearer a tile's middle is, the more it matters.
    pub fn priority(&self, tile: IVec2) -> i32 {
        let middle = ((tile - self.tile).as_vec2() + 0.5) * Section::SIDE;
        -(middle.distance(self.within) as i32)
    }
}
