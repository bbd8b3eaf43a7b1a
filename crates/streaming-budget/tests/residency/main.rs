//! Residency, through its public API.

mod failures;
mod model;
mod policy;

use streaming_budget::{Block, Head, Load, Region, Residency, ResidencyBuilder, Status, Want};

/// A residency of numbered tiles, and a loader that finishes its loads when it is told to.
struct Game {
    tiles: Residency<u8>,
    level: Head,
    loading: Vec<(u8, Load<Block>, Block)>,
}

impl Game {
    fn new(capacity: usize, builder: ResidencyBuilder) -> Self {
        let (level, _) = Region::with_capacity(capacity).split();
        Self {
            tiles: builder.build_in(&level).unwrap(),
            level,
            loading: Vec::new(),
        }
    }

    /// Runs one update, and returns the tiles whose loads it started.
    fn update(&mut self, wants: &[(u8, Want)]) -> Vec<u8> {
        for (tile, want) in wants {
            self.tiles.want(tile, *want).unwrap();
        }
        let started = self.loading.len();
        (self.tiles).update(|&tile, load, block| self.loading.push((tile, load, block)));
        self.loading[started..].iter().map(|load| load.0).collect()
    }

    fn finish_loads(&mut self) {
        for (tile, load, mut block) in self.loading.drain(..) {
            block.fill(tile);
            load.finish(Ok(block));
        }
    }

    /// Updates until no load is in flight, and returns every tile that was loaded.
    fn settle(&mut self, wants: &[(u8, Want)]) -> Vec<u8> {
        let mut loaded = self.update(wants);
        while !self.loading.is_empty() {
            self.finish_loads();
            loaded.extend(self.update(wants));
        }
        loaded
    }

    fn resident(&self) -> Vec<u8> {
        (0..32)
            .filter(|tile| self.status(*tile) == Status::Resident)
            .collect()
    }

    fn status(&self, tile: u8) -> Status {
        self.tiles.status(&tile)
    }
}

fn want(len: usize, priority: i32) -> Want {
    Want::new(len).with_priority(priority)
}

/// Settings under which nothing waits for having been dropped.
fn impatient() -> ResidencyBuilder {
    Residency::builder().patience(0)
}
