//! What an update of a residency costs when half of what is wanted fits, and nothing changes.

use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use streaming_budget::{Region, Residency, Want};

const FEW: &str = "400 items";

fn idle(meter: Meter, items: u32, align: usize, len: fn(u32) -> usize) {
    let room = items as usize / 2 * len(0).next_multiple_of(align);
    // The remainder is too small for an item at its alignment, but not by its length.
    let (head, _) = Region::with_capacity(room + align - 1).split();
    let builder = Residency::builder()
        .max_items(items as usize)
        .max_in_flight(usize::MAX, items as usize);
    let mut residency: Residency<u32> = builder.build_in(&head).expect("the table is small");
    let update = |residency: &mut Residency<u32>| {
        for item in 0..items {
            let want = Want::new(len(item))
                .with_align(align)
                .with_priority(-item.cast_signed());
            residency.want(&item, want).expect("the table has room");
        }
        residency.update(|_, load, block| load.finish(Ok(block)));
    };
    while residency.stats().loads == 0 || residency.stats().in_flight > 0 {
        update(&mut residency);
    }
    assert!(residency.stats().waiting > items as usize / 4);
    meter.measure(residency, |residency| {
        (0..ALL / items).for_each(|_| update(residency))
    });
}

/// Each contender updates as many items in all.
const ALL: u32 = 40_000;

pub fn table() -> Table {
    let row = |name: &str, align, len: fn(u32) -> usize| {
        Row::new(name, ALL as usize)
            .with("40,000 items", move |meter| idle(meter, 40_000, align, len))
            .with("4,000 items", move |meter| idle(meter, 4000, align, len))
            .with(FEW, move |meter| idle(meter, 400, align, len))
    };
    Table {
        title: "Residency: an idle update",
        operation: "wanted item",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            row("1,000 bytes", 16, |_| 1000),
            row("1,000 bytes aligned to 4,096", 4096, |_| 1000),
            row("ever smaller, aligned to 4,096", 4096, |item| {
                4000 - item as usize / 16
            }),
        ],
        comparisons: vec![Comparison::ratio(Instructions, FEW, &[FEW])],
    }
}
