//! Random wants, loaders and users, with the promises checked after every update.

use std::{collections::BTreeMap, io::ErrorKind};

use fastrand::Rng;
use streaming_budget::{Block, InUse, Region, Residency, Side, Status, WaitReason, Want};

use crate::Game;

const TILES: u8 = 24;
const CAPACITY: usize = 1024;
const IN_FLIGHT_BYTES: usize = 300;
const PATIENCE: u32 = 5;

struct Run {
    game: Game,
    random: Rng,
    /// Each tile's size, head and alignment.
    shapes: Vec<Want>,
    wants: BTreeMap<u8, Want>,
    in_use: Vec<(u8, InUse<Block>)>,
    /// Every load that was started, and where.
    history: Vec<(u8, usize)>,
}

impl Run {
    /// With `is_plain`, no block has padding, so that bytes alone decide what can fit.
    fn new(seed: u64, is_plain: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let blocks = if is_plain { 64 } else { random.usize(3..20) };
        let minimum = if is_plain { 0 } else { random.usize(..200) };
        let region = Region::builder().max_blocks(blocks).minimums(0, minimum);
        let (level, _) = region.build(CAPACITY).unwrap().split();
        let builder = Residency::builder()
            .max_items(TILES.into())
            .max_in_flight(IN_FLIGHT_BYTES, 4)
            .patience(PATIENCE)
            .compaction_allowance(random.usize(usize::from(is_plain)..3) * 150);
        let shapes = (0..TILES).map(|_| {
            let want = match is_plain {
                true => Want::new(16 * random.usize(1..24)),
                false => Want::new(random.usize(..400)).with_align(1 << random.u8(..8)),
            };
            want.with_side([Side::Bottom, Side::Bottom, Side::Top][random.usize(..3)])
        });
        Self {
            shapes: shapes.collect(),
            game: Game {
                tiles: builder.build_in(&level).unwrap(),
                level,
                loading: Vec::new(),
            },
            random,
            wants: BTreeMap::new(),
            in_use: Vec::new(),
            history: Vec::new(),
        }
    }

    fn stir(&mut self) {
        let tile = self.random.u8(..TILES);
        let want = self.shapes[usize::from(tile)].with_priority(self.random.i32(0..6));
        match self.random.u8(..20) {
            0..7 => drop(self.wants.insert(tile, want)),
            7 => drop(self.wants.insert(tile, want.pinned())),
            8..15 => drop(self.wants.remove(&tile)),
            15 | 16 => self
                .in_use
                .extend(self.game.tiles.share(&tile).map(|block| (tile, block))),
            17 => drop(self.game.tiles.forget(&tile)),
            _ => self.in_use.retain(|_| self.random.bool()),
        }
        let ended: Vec<_> = self
            .game
            .loading
            .extract_if(.., |_| self.random.bool())
            .collect();
        for (tile, load, mut block) in ended {
            block.fill(tile);
            match self.random.u8(..40) {
                0 => load.finish(Err(ErrorKind::NotFound.into())),
                1..20 if load.is_cancelled() => {}
                _ => load.finish(Ok(block)),
            }
        }
    }

    fn update(&mut self) -> Vec<u8> {
        let before = self.game.resident();
        let wants: Vec<_> = self
            .wants
            .iter()
            .map(|(&tile, &want)| (tile, want))
            .collect();
        let started = self.game.update(&wants);
        let loading = &self.game.loading;
        let new = loading[loading.len() - started.len()..].iter();
        self.history
            .extend(new.map(|load| (load.0, load.2.offset())));

        let priority = |tile: &u8| self.wants.get(tile).map(|want| want.priority);
        assert!(started.is_sorted_by(|first, second| priority(first) >= priority(second)));
        let after = self.game.resident();
        for evicted in before.iter().filter(|tile| !after.contains(tile)) {
            assert!(self.in_use.iter().all(|(tile, _)| tile != evicted));
            assert!(self.wants.get(evicted).is_none_or(|want| !want.pinned));
            assert!(
                self.wants
                    .keys()
                    .any(|tile| priority(tile) > priority(evicted))
            );
            // Nothing less important of its own head was spared.
            let side = |tile: u8| self.shapes[usize::from(tile)].side;
            for &kept in after.iter().filter(|&&kept| side(kept) == side(*evicted)) {
                assert!(priority(&kept) >= priority(evicted) || self.is_fixed(kept));
            }
        }
        self.check_bytes(&after);
        started
    }

    fn is_fixed(&self, tile: u8) -> bool {
        self.wants.get(&tile).is_some_and(|want| want.pinned)
            || self.in_use.iter().any(|in_use| in_use.0 == tile)
    }

    fn check_bytes(&self, resident: &[u8]) {
        let (mut resident_bytes, mut cached_bytes) = (0, 0);
        for tile in resident {
            let (block, shape) = (
                self.game.tiles.get(tile).unwrap(),
                self.shapes[usize::from(*tile)],
            );
            assert!(block.iter().all(|byte| byte == tile));
            assert_eq!(
                (block.len(), block.as_ptr().addr() % shape.align),
                (shape.len, 0)
            );
            resident_bytes += block.len();
            cached_bytes += block.len() * usize::from(!self.wants.contains_key(tile));
        }
        let in_flight: usize = self.game.loading.iter().map(|load| load.2.len()).sum();
        assert!(in_flight <= IN_FLIGHT_BYTES || self.game.loading.len() == 1);
        let (stats, region) = (self.game.tiles.stats(), self.game.level.stats());
        assert_eq!(
            (stats.resident_bytes, stats.cached_bytes),
            (resident_bytes, cached_bytes)
        );
        assert_eq!(stats.in_flight_bytes, in_flight);
        assert_eq!(
            region.bottom.live_bytes + region.top.live_bytes,
            resident_bytes + in_flight
        );
    }

    /// Holds the wants still, and requires that all activity ends.
    fn come_to_rest(&mut self) {
        for _ in 0..150 {
            self.game.finish_loads();
            self.update();
        }
        let stats = self.game.tiles.stats();
        assert_eq!((self.update(), self.game.tiles.stats()), (vec![], stats));
        for tile in self.wants.keys() {
            let status = self.game.status(*tile);
            let at_rest = [
                Status::Resident,
                Status::Failed,
                Status::Waiting(WaitReason::NoRoom),
            ];
            assert!(at_rest.contains(&status), "{status:?}");
        }
    }

    fn check_that_nothing_starves(&self) {
        let resident = self.game.resident();
        for (&tile, want) in &self.wants {
            let keeps_its_room = |other: &&Want| other.pinned || other.priority >= want.priority;
            let others = resident.iter().filter_map(|other| self.wants.get(other));
            let kept_bytes: usize = others.filter(keeps_its_room).map(|other| other.len).sum();
            if matches!(self.game.status(tile), Status::Waiting(_)) {
                assert!(kept_bytes + want.len > CAPACITY, "tile {tile} could fit");
            }
        }
    }
}

fn run(seed: u64) -> Vec<(u8, usize)> {
    let is_plain = seed.is_multiple_of(2);
    let mut run = Run::new(seed, is_plain);
    for _ in 0..3 {
        for _ in 0..120 {
            run.stir();
            run.update();
        }
        if is_plain {
            run.in_use.clear();
        }
        run.come_to_rest();
        if is_plain {
            run.check_that_nothing_starves();
        }
    }
    run.history
}

#[test]
fn contents_budget_and_order_hold_and_nothing_that_can_fit_starves() {
    let seeds = std::env::var("RESIDENCY_SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
    let loads: usize = (0..seeds).map(|seed| run(seed).len()).sum();
    assert!(loads > 30 * seeds as usize);
}

#[test]
fn the_same_calls_lead_to_the_same_loads_in_the_same_places() {
    for seed in 0..4 {
        assert_eq!(run(seed), run(seed));
    }
}
