//! Replays long streaming traces through the region, a first-fit heap, the `offset-allocator`
//! crate and two separate regions, and prints the smallest budget with which each never fails.

mod allocators;
mod traces;

use allocators::{Allocator, FirstFit, Heads, Offsets};
use traces::{ALIGN, MIB, Trace};

/// More than any allocator needs for any of the traces.
const AMPLE: usize = 256 * MIB;

fn main() {
    println!("Smallest budget that never fails, in MiB\n");
    let header = [
        "trace",
        "peak live",
        "region",
        "compacting",
        "GiB moved",
        "first fit",
        "offset-allocator",
        "two regions",
    ];
    print_row(header.map(String::from));
    for trace in traces::all(1) {
        let budgets = Budgets::find(&trace);
        print_row(row(&trace, &budgets));
        budgets.check(&trace);
    }
    println!();
    for trace in traces::with_one_head(1) {
        print_row(row(&trace, &Budgets::find(&trace)));
    }
    println!("\nThe peak includes padding. Bytes moved are also given as a share of those loaded.");
}

/// What each allocator needs when the level and the form share it.
#[derive(Debug)]
struct Budgets {
    region: usize,
    first_fit: usize,
    offset_allocator: usize,
}

impl Budgets {
    fn find(trace: &Trace) -> Self {
        Self {
            region: bisect(|budget| Heads::of_one_region(budget).serves(trace)),
            first_fit: bisect(|budget| FirstFit::new(budget).serves(trace)),
            offset_allocator: offset_allocator_budget(trace),
        }
    }

    fn check(&self, trace: &Trace) {
        let ratio = self.region as f64 / trace.peak as f64;
        assert!(
            self.region <= self.first_fit.min(self.offset_allocator)
                && trace.target.is_none_or(|target| ratio <= target)
                && (self.region == trace.peak || !trace.stack_like),
            "{}: the region needs {ratio:.3} times the peak: {self:?}",
            trace.name
        );
    }
}

fn row(trace: &Trace, budgets: &Budgets) -> [String; 8] {
    let mib = |bytes: usize| format!("{:.1}", bytes as f64 / MIB as f64);
    let moved_bytes = Heads::of_one_region(trace.peak)
        .bytes_moved_to_serve(trace)
        .expect("with compaction, the peak is enough") as f64;
    let share = 100.0 * moved_bytes / trace.loaded_bytes() as f64;
    [
        trace.name.into(),
        mib(trace.peak),
        mib(budgets.region),
        mib(trace.peak),
        format!("{:.1} ({share:.0}%)", moved_bytes / f64::from(1 << 30)),
        mib(budgets.first_fit),
        mib(budgets.offset_allocator),
        mib(two_regions_budget(trace)),
    ]
}

fn print_row([name, figures @ ..]: [String; 8]) {
    print!("{name:31}");
    for (figure, width) in figures.iter().zip([10, 7, 11, 11, 10, 17, 12]) {
        print!("{figure:>width$}");
    }
    println!();
}

/// The level and the form each have a region, sized with hindsight as tightly as it can be.
fn two_regions_budget(trace: &Trace) -> usize {
    bisect(|level| Heads::of_two_regions([level, AMPLE]).serves(trace))
        + bisect(|form| Heads::of_two_regions([AMPLE, form]).serves(trace))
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
fn the_region_meets_its_targets_and_compaction_needs_only_the_peak() {
    for mut trace in traces::all(1) {
        Budgets::find(&trace).check(&trace);
        // The whole trace would copy gigabytes.
        trace.events.truncate(2000);
        assert!(
            Heads::of_one_region(trace.peak)
                .bytes_moved_to_serve(&trace)
                .is_some()
        );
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
