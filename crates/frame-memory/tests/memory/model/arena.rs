//! Drives an arena and its [`Ledger`] with the same operations.

#![expect(unsafe_code, reason = "calls `Allocator`'s unsafe methods")]

use std::alloc::Layout;
use std::iter::successors;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;

use allocator_api2::alloc::Allocator;
use fastrand::Rng;
use frame_memory::{Arena, ArenaConfig, ArenaFullCause};

use super::block::{Block, Claims, random_layout};
use super::ledger::Ledger;
use super::{RUN, for_each_seed};
use crate::{heap, layout};

const MAX_DEPTH: usize = 14;

/// The arenas that are in reach: the innermost scope's, and those outside it.
struct Open<'a> {
    arena: &'a Arena,
    level: usize,
    outer: Option<&'a Open<'a>>,
}

/// The payload of a panic that the driver raises on purpose.
struct Unwind;

/// How often the rarer paths were taken, so that the test fails if it stops reaching one.
#[derive(Debug, Default)]
struct Reached {
    deepest: usize,
    outer_allocations: u64,
    scopes_on_outer_arenas: u64,
    resized_in_place: u64,
    moved: u64,
    spills: u64,
    refusals: u64,
    panics: u64,
    growths: u64,
    placed_in_holes: u64,
    most_holes: usize,
}

struct Driver<'a> {
    rng: Rng,
    spills: bool,
    ledger: Ledger,
    claims: Claims,
    /// Each level's live blocks.
    blocks: Vec<Vec<Block>>,
    ops_left: u64,
    /// Of 100 operations, how many open a scope.
    scope_rate: u8,
    /// Of 100 operations, how many read the statistics. Reading samples the peak, so to read after
    /// every one would hide a sample that is missing.
    check_rate: u8,
    reached: &'a mut Reached,
}

#[test]
fn an_arena_agrees_with_its_model() {
    let mut reached = Reached::default();
    for_each_seed(|rng| run(rng, &mut reached));
    println!("{reached:?}");
    assert_eq!(reached.deepest, MAX_DEPTH);
    let counts = [
        reached.outer_allocations,
        reached.scopes_on_outer_arenas,
        reached.resized_in_place,
        reached.moved,
        reached.spills,
        reached.refusals,
        reached.panics,
        reached.growths,
        reached.placed_in_holes,
    ];
    assert!(reached.most_holes >= 4, "too few holes: {reached:?}");
    assert!(!counts.contains(&0), "too few operations: {reached:?}");
}

fn run(mut rng: Rng, reached: &mut Reached) {
    let limit = [1, 100, 2_000, 20_000, 200_000][rng.usize(..5)];
    let capacity = rng.usize(..limit);
    let (config, spills, max_capacity) = match rng.u8(..3) {
        0 => (ArenaConfig::fixed(capacity), false, capacity),
        1 => (ArenaConfig::spilling(capacity), true, capacity),
        _ => {
            let max = rng.usize(..50_000);
            (ArenaConfig::growing(capacity, max), true, max)
        }
    };
    let mut arena = Arena::from_config(config);
    let mut driver = Driver {
        rng,
        spills,
        ledger: Ledger::default(),
        claims: Claims::default(),
        blocks: Vec::new(),
        ops_left: 0,
        scope_rate: 0,
        check_rate: 0,
        reached,
    };
    driver.ledger.stats.capacity = capacity;

    let mut ops_left = RUN;
    while ops_left > 0 {
        let ops = driver.rng.u64(1..400).min(ops_left);
        ops_left -= ops;
        driver.frame(&arena, ops);
        arena.reset();
        let stats = &mut driver.ledger.stats;
        let grown = (2 * stats.max_peak_bytes).min(max_capacity);
        if stats.spilled_bytes > 0 && grown > stats.capacity {
            stats.capacity = grown;
            driver.reached.growths += 1;
        }
    }
    driver.reached.placed_in_holes += driver.ledger.placed_in_holes;
    driver.reached.most_holes = driver.reached.most_holes.max(driver.ledger.most_holes);
}

impl Driver<'_> {
    fn frame(&mut self, arena: &Arena, ops: u64) {
        self.ops_left = ops;
        self.scope_rate = [5, 12, 25][self.rng.usize(..3)];
        self.check_rate = [0, 2, 100][self.rng.usize(..3)];
        self.blocks.push(Vec::new());
        if self.ledger.stats.capacity == 0 {
            self.ledger.start_frame(0);
        } else {
            // The frame's first byte tells the model where the buffer is.
            let byte = layout(1, 1);
            let first = arena.try_alloc_layout(byte).unwrap();
            self.ledger.start_frame(first.addr().get());
            self.settle(0, byte, Some(first), false);
            self.blocks[0].push(self.claims.claim(first, byte));
        }
        let root = Open {
            arena,
            level: 0,
            outer: None,
        };
        while self.ops_left > 0 {
            self.operate(&root);
        }
        assert_eq!(arena.stats(), self.ledger.stats);
        self.release_level();
    }

    /// Makes operations until one ends the innermost scope.
    fn operate(&mut self, open: &Open<'_>) {
        while self.ops_left > 0 {
            self.ops_left -= 1;
            let outwards = match self.rng.u8(..8) {
                0 => self.rng.usize(..=open.level),
                1 => open.level.min(1),
                _ => 0,
            };
            let mut chain = successors(Some(open), |open| open.outer);
            let target = chain.nth(outwards).unwrap();
            if self.rng.u8(..100) < self.check_rate {
                assert_eq!(target.arena.stats(), self.ledger.stats);
            }
            if self.rng.u8(..100) < self.scope_rate && open.level < MAX_DEPTH {
                self.reached.scopes_on_outer_arenas += u64::from(outwards > 0);
                self.scope(open, target.arena);
                continue;
            }
            match self.rng.u8(..100) {
                0..14 => return,
                14 if open.level > 0 => {
                    self.reached.panics += 1;
                    panic::resume_unwind(Box::new(Unwind));
                }
                14..40 => self.resize(target),
                40..52 => self.free(target),
                _ => {
                    self.reached.outer_allocations += u64::from(outwards > 0);
                    self.allocate(target);
                }
            }
        }
    }

    fn scope(&mut self, open: &Open<'_>, asker: &Arena) {
        let level = open.level + 1;
        self.reached.deepest = self.reached.deepest.max(level);
        self.ledger.open_scope();
        self.blocks.push(Vec::new());
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            asker.scope(|arena| {
                let outer = Some(open);
                let inner = Open {
                    arena,
                    level,
                    outer,
                };
                // The scope's blocks can be checked only before it ends.
                let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.operate(&inner)));
                self.release_level();
                outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
            });
        }));
        self.ledger.end_scope();
        if let Err(payload) = outcome
            && (!payload.is::<Unwind>() || (open.level > 0 && self.rng.bool()))
        {
            panic::resume_unwind(payload);
        }
    }

    fn release_level(&mut self) {
        for block in self.blocks.pop().unwrap() {
            self.claims.release(&block);
        }
    }

    /// Calls the arena, sometimes with a heap that refuses. Also says whether it took a chunk.
    fn call<T, E>(&mut self, call: impl FnOnce() -> Result<T, E>) -> (Result<T, E>, bool) {
        let grants = usize::from(self.rng.u8(..16) > 0);
        let (result, usage) = heap::measure(|| heap::refusing_after(grants, call));
        assert!(result.is_ok() || !self.spills || grants == 0);
        assert!(usage.allocations == 0 || (self.spills && result.is_ok()));
        (result, usage.allocations > 0)
    }

    /// Checks the outcome of a request for new bytes against the model.
    fn settle(&mut self, level: usize, layout: Layout, first: Option<NonNull<u8>>, chunk: bool) {
        let start = first.map(|first| first.addr().get());
        if layout.size() == 0 {
            assert!(start.is_some() && !chunk);
        } else if let Some(place) = self.ledger.place(level, layout) {
            assert_eq!((start, chunk), (Some(place), false), "{layout:?}");
        } else if let Some(start) = start {
            assert!(self.spills);
            self.ledger.spill(level, start, layout, chunk);
            self.reached.spills += 1;
        } else {
            self.reached.refusals += 1;
            return;
        }
        self.ledger.stats.allocations += 1;
    }

    fn allocate(&mut self, &Open { arena, level, .. }: &Open<'_>) {
        fn typed<T>(value: &mut T) -> NonNull<u8> {
            NonNull::from(value).cast()
        }
        // Small types have an inline path of their own.
        let kind = self.rng.u8(..8);
        let layout = match kind {
            0 => Layout::new::<u64>(),
            1 => Layout::new::<[u8; 3]>(),
            _ => random_layout(&mut self.rng),
        };
        let (result, chunk) = self.call(|| match kind {
            0 => arena.try_alloc(0u64).map(typed),
            1 => arena.try_alloc([0u8; 3]).map(typed),
            _ => arena.try_alloc_layout(layout),
        });
        self.settle(level, layout, result.ok(), chunk);
        match result {
            Ok(first) => self.blocks[level].push(self.claims.claim(first, layout)),
            Err(error) => {
                assert_eq!(error.cause == ArenaFullCause::NoRoom, !self.spills);
                assert_eq!(error.requested_bytes, layout.size());
                assert_eq!(error.free_bytes, self.ledger.free().len());
            }
        }
    }

    /// Takes one of the level's blocks, usually its newest.
    fn pick(&mut self, level: usize) -> Option<Block> {
        let blocks = &mut self.blocks[level];
        let newest = blocks.len().checked_sub(1)?;
        let index = self.rng.usize(..=3 * newest).min(newest);
        let block = blocks.remove(index);
        self.claims.release(&block);
        Some(block)
    }

    fn free(&mut self, &Open { arena, level, .. }: &Open<'_>) {
        if let Some(block) = self.pick(level) {
            // SAFETY: the block is this arena's, and is not used again.
            unsafe { arena.deallocate(block.first, block.layout) };
            self.ledger.resize(level, block.start()..block.end(), 0);
        }
    }

    fn resize(&mut self, &Open { arena, level, .. }: &Open<'_>) {
        let Some(block) = self.pick(level) else {
            return;
        };
        let (old, mut new) = (block.layout, random_layout(&mut self.rng));
        match self.rng.u8(..16) {
            0..4 => {}
            // To the last free byte, or one past it.
            4 if block.end() == self.ledger.free().start => {
                let size = old.size() + self.ledger.free().len() + self.rng.usize(..2);
                new = layout(size, old.align());
            }
            _ => new = layout(new.size(), old.align()),
        }
        let grows = new.size() > old.size() || (new.size() == old.size() && self.rng.bool());
        // SAFETY: the block is this arena's, and the sizes suit the method.
        let (result, chunk) = self.call(|| unsafe {
            if grows {
                arena.grow(block.first, old, new)
            } else {
                arena.shrink(block.first, old, new)
            }
        });
        assert!(result.ok().is_none_or(|bytes| bytes.len() == new.size()));
        let first = result.ok().map(NonNull::cast);

        let aligned = block.start().is_multiple_of(new.align());
        let in_place = aligned
            && self
                .ledger
                .resize(level, block.start()..block.end(), new.size());
        if in_place || (aligned && !grows) {
            assert_eq!(first, Some(block.first));
            self.ledger.stats.allocations += u64::from(grows);
            self.reached.resized_in_place += u64::from(in_place);
        } else {
            self.settle(level, new, first, chunk);
            self.reached.moved += 1;
        }
        let (first, layout) = first.map_or((block.first, old), |first| (first, new));
        block.assert_copied_to(first, old.size().min(layout.size()));
        self.blocks[level].push(self.claims.claim(first, layout));
    }
}
