//! Ending a frame.

use std::hint::black_box;

use benches::Metric::Instructions;
use benches::{Comparison, Meter, Row, Table};
use frame_memory::Arena;

const MANY: usize = 1_000_000;
const AFTER_FEW: &str = "after 10 allocations";

pub fn table() -> Table {
    Table {
        title: "Reset",
        operation: "reset",
        metrics: &[Instructions],
        rows: vec![
            Row::new("`Arena::reset`", 1)
                .with("after a million allocations", |meter| {
                    reset_after(meter, MANY)
                })
                .with(AFTER_FEW, |meter| reset_after(meter, 10)),
        ],
        comparisons: vec![
            Comparison::ratio(Instructions, "a reset after 10", &[AFTER_FEW]).gated(),
        ],
    }
}

fn reset_after(meter: Meter, allocations: usize) {
    let arena = Arena::with_capacity(MANY * size_of::<u64>());
    for value in 0..allocations as u64 {
        black_box(arena.alloc(value));
    }
    meter.count_once(arena, Arena::reset);
}
