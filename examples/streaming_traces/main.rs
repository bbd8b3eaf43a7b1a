//! Replays long streaming traces through the region, a first-fit heap, the `offset-allocator`
//! crate and two fixed stacks, and prints the smallest budget with which each never fails.

mod allocators;
mod traces;

use allocators::{Allocator, FirstFit, Heads, Offsets};
use traces::{ALIGN, MIB, Trace};

/// More than any allocator needs for any of the traces.
const AMPLE: usize = 256 * MIB;

fn main() {
    println!("Smallest budget that never fails, in MiB\n");
    println!(
        "{:32} {:>9} {:>9} {:>9} {:>16} {:>10}",
        "trace", "peak live", "region", "first fit", "offset-allocator", "two stacks"
    );
    for trace in traces::all(1) {
        let budgets = [
            trace.peak,
            region_budget(&trace),
            bisect(|budget| FirstFit::new(budget).serves(&trace)),
            offset_allocator_budget(&trace),
            fixed_stacks_budget(&trace),
        ];
        if trace.stack_like {
            assert_eq!(budgets[1], trace.peak, "the region wasted bytes");
        }
        let [peak, region, first_fit, offsets, stacks] =
            budgets.map(|bytes| bytes as f64 / MIB as f64);
        println!(
            "{:32} {peak:9.1} {region:9.1} {first_fit:9.1} {offsets:16.1} {stacks:10.1}",
            trace.name
        );
    }
}

fn region_budget(trace: &Trace) -> usize {
    bisect(|budget| Heads::of_one_region(budget).serves(trace))
}

/// Each stack is sized with hindsight, as tightly as it can be.
fn fixed_stacks_budget(trace: &Trace) -> usize {
    bisect(|level| Heads::of_fixed_stacks([level, AMPLE]).serves(trace))
        + bisect(|form| Heads::of_fixed_stacks([AMPLE, form]).serves(trace))
}

/// Its choices depend on the budget, so it can fail with more than it has succeeded with. That
/// rules out bisection; this takes the first success in steps of 64 KiB, lucky or not.
fn offset_allocator_budget(trace: &Trace) -> usize {
    (trace.peak..AMPLE)
        .step_by(64 << 10)
        .find(|&budget| Offsets::new(budget).serves(trace))
        .expect("an ample budget is enough")
}

/// The least multiple of `ALIGN` that `is_enough`, given that every greater one is too.
fn bisect(is_enough: impl Fn(usize) -> bool) -> usize {
    assert!(is_enough(AMPLE));
    let (mut too_small, mut enough) = (0, AMPLE / ALIGN);
    while enough - too_small > 1 {
        let middle = too_small.midpoint(enough);
        if is_enough(middle * ALIGN) {
            enough = middle;
        } else {
            too_small = middle;
        }
    }
    enough * ALIGN
}

#[test]
fn the_region_needs_exactly_the_peak_of_live_bytes_unless_the_oldest_goes_first() {
    for trace in (1..=3).flat_map(traces::all) {
        let serves = |budget| Heads::of_one_region(budget).serves(&trace);
        assert_eq!(serves(trace.peak), trace.stack_like, "{}", trace.name);
        assert!(!serves(trace.peak - ALIGN), "{}", trace.name);
    }
}

#[test]
fn first_fit_takes_the_lowest_hole_and_merges_neighbours() {
    let mut heap = FirstFit::new(64);
    let starts = [16, 1, 32].map(|len| heap.take(0, len));
    assert_eq!(starts, [Some(0), Some(16), Some(32)]);
    heap.give_back(0);
    assert_eq!(heap.take(0, 32), None);
    heap.give_back(16);
    assert_eq!(heap.take(0, 32), Some(0));
}
