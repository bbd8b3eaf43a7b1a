//! Searches of a grid, with their queues in an arena and on the heap.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::hint::black_box;

use benches::Metric::Nanoseconds;
use benches::{Comparison, Meter, Row, Table};
use fastrand::Rng;
use frame_memory::Arena;

use crate::contenders::{CAPACITY, OURS};

const SIDE: usize = 64;
const CELLS: usize = SIDE * SIDE;
const STANDARD: &str = "the standard collection";

/// A grid whose edges wrap.
struct Grid {
    /// What it costs to enter each cell.
    tolls: Vec<u32>,
    /// The cost of reaching each cell from the first.
    costs: Vec<u32>,
    arena: Arena,
}

fn neighbours(cell: usize) -> [usize; 4] {
    [1, SIDE, CELLS - 1, CELLS - SIDE].map(|step| (cell + step) % CELLS)
}

/// A contender's work: `$search` visits every cell, with a queue that starts empty.
macro_rules! search {
    ($search:ident, |$arena:pat_param| $empty:expr) => {
        |meter: Meter| {
            let mut rng = Rng::with_seed(1);
            let grid = Grid {
                tolls: (0..CELLS).map(|_| rng.u32(1..10)).collect(),
                costs: vec![0; CELLS],
                arena: Arena::with_capacity(CAPACITY),
            };
            meter.measure(grid, |grid| {
                grid.costs[1..].fill(u32::MAX);
                let $arena = &grid.arena;
                $search!(grid, $empty);
                black_box(&grid.costs);
                grid.arena.reset();
            });
        }
    };
}

macro_rules! cheapest_first {
    ($grid:ident, $empty:expr) => {{
        let mut open = $empty;
        open.push(Reverse((0u32, 0u32)));
        while let Some(Reverse((cost, cell))) = open.pop() {
            for next in neighbours(cell as usize) {
                let cost = cost + $grid.tolls[next];
                if cost < $grid.costs[next] {
                    $grid.costs[next] = cost;
                    open.push(Reverse((cost, next as u32)));
                }
            }
        }
    }};
}

macro_rules! flood_fill {
    ($grid:ident, $empty:expr) => {{
        let mut open = $empty;
        open.push_back(0u32);
        while let Some(cell) = open.pop_front() {
            for next in neighbours(cell as usize) {
                if $grid.costs[next] == u32::MAX {
                    $grid.costs[next] = $grid.costs[cell as usize] + 1;
                    open.push_back(next as u32);
                }
            }
        }
    }};
}

pub fn table() -> Table {
    Table {
        title: "Queues",
        operation: "cell",
        metrics: &[Nanoseconds],
        rows: vec![
            Row::new("Dijkstra's search, with a binary heap", CELLS)
                .with(OURS, search!(cheapest_first, |arena| arena.binary_heap()))
                .with(STANDARD, search!(cheapest_first, |_| BinaryHeap::new())),
            Row::new("a flood fill, with a queue", CELLS)
                .with(OURS, search!(flood_fill, |arena| arena.vec_deque()))
                .with(STANDARD, search!(flood_fill, |_| VecDeque::new())),
        ],
        comparisons: vec![Comparison::ratio(Nanoseconds, STANDARD, &[STANDARD])],
    }
}
