//! Searches of a map, whose queues and tables last for one search.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    mem::replace,
};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

use crate::{Position, Recipe, show};

pub const RECIPES: &[Recipe] = in_update! {
    "A*": route_before, route_after;
    "a flood fill": reach_before, reach_after;
};

const SIDE: usize = 32;
const CELLS: usize = SIDE * SIDE;
const GOAL: usize = CELLS - 2;

/// The cells that are one step from `cell`. Every fourth column is a wall with doors.
fn neighbours(cell: usize) -> impl Iterator<Item = usize> {
    let (x, y) = (cell % SIDE, cell / SIDE);
    [
        (x.wrapping_sub(1), y),
        (x + 1, y),
        (x, y.wrapping_sub(1)),
        (x, y + 1),
    ]
    .into_iter()
    .filter(|&(x, y)| x < SIDE && y < SIDE && (x % 4 != 3 || y % 8 == 0))
    .map(|(x, y)| y * SIDE + x)
}

/// The steps from `cell` to the goal, if there were no walls.
fn estimate(cell: usize) -> usize {
    (cell % SIDE).abs_diff(GOAL % SIDE) + (cell / SIDE).abs_diff(GOAL / SIDE)
}

// Before
fn route_before(units: Query<&Position>) {
    for start in units.iter().take(4).map(|at| at.0 as usize) {
        let mut steps = vec![usize::MAX; CELLS];
        let mut open = BinaryHeap::new();
        steps[start] = 0;
        open.push((Reverse(estimate(start)), start));
        while let Some((_, cell)) = open.pop().filter(|best| best.1 != GOAL) {
            for next in neighbours(cell) {
                if steps[cell] + 1 < steps[next] {
                    steps[next] = steps[cell] + 1;
                    open.push((Reverse(steps[next] + estimate(next)), next));
                }
            }
        }
        show(steps[GOAL]);
    }
}

// After
fn route_after(frame: Res<FrameMemory>, units: Query<&Position>) {
    for start in units.iter().take(4).map(|at| at.0 as usize) {
        frame.local().scope(|tmp| {
            let steps = tmp.alloc_slice_fill_copy(CELLS, usize::MAX);
            let mut open = tmp.binary_heap();
            steps[start] = 0;
            open.push((Reverse(estimate(start)), start));
            while let Some((_, cell)) = open.pop().filter(|best| best.1 != GOAL) {
                for next in neighbours(cell) {
                    if steps[cell] + 1 < steps[next] {
                        steps[next] = steps[cell] + 1;
                        open.push((Reverse(steps[next] + estimate(next)), next));
                    }
                }
            }
            show(steps[GOAL]);
        });
    }
}

// Before
fn reach_before() {
    let mut reached = vec![false; CELLS];
    let mut frontier = VecDeque::new();
    reached[GOAL] = true;
    frontier.push_back(GOAL);
    while let Some(cell) = frontier.pop_front() {
        frontier.extend(neighbours(cell).filter(|&next| !replace(&mut reached[next], true)));
    }
    show(reached);
}

// After
fn reach_after(frame: Res<FrameMemory>) {
    let reached = frame.local().alloc_slice_fill_copy(CELLS, false);
    let mut frontier = frame.local().vec_deque();
    reached[GOAL] = true;
    frontier.push_back(GOAL);
    while let Some(cell) = frontier.pop_front() {
        frontier.extend(neighbours(cell).filter(|&next| !replace(&mut reached[next], true)));
    }
    show(reached);
}
