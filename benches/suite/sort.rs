//! A stable sort of draw commands, with its scratch in an arena and on the heap.

use benches::Metric::Nanoseconds;
use benches::{Comparison, Meter, Row, Table};
use frame_memory::Arena;

use crate::contenders::{CAPACITY, OURS};

const ITEMS: usize = 5000;
const STANDARD: &str = "the standard sort";

/// 32 bytes, of which the first four are the key.
type Draw = [u32; 8];

pub fn table() -> Table {
    let row = |name: &str, keys, ours: fn(&Arena, &mut [Draw])| {
        Row::new(name, ITEMS)
            .with(OURS, move |meter| run(meter, keys, ours))
            .with(STANDARD, move |meter| {
                run(meter, keys, |_, draws| draws.sort_by_key(|draw| draw[0]));
            })
    };
    let by_key = |arena: &Arena, draws: &mut [Draw]| arena.sort_by_key(draws, |draw| draw[0]);
    let by = |arena: &Arena, draws: &mut [Draw]| arena.sort_by(draws, |a, b| a[0].cmp(&b[0]));
    Table {
        title: "Stable sort",
        operation: "item",
        metrics: &[Nanoseconds],
        rows: vec![
            row("`sort_by_key`, distinct keys", u32::MAX, by_key),
            row("`sort_by_key`, 16 keys", 16, by_key),
            row("`sort_by`, distinct keys", u32::MAX, by),
            row("`sort_by`, 16 keys", 16, by),
        ],
        comparisons: vec![Comparison::ratio(Nanoseconds, STANDARD, &[STANDARD])],
    }
}

fn run(meter: Meter, keys: u32, sort: fn(&Arena, &mut [Draw])) {
    let mut rng = fastrand::Rng::with_seed(0);
    let shuffled: Vec<Draw> = (0..ITEMS).map(|_| [rng.u32(..keys); 8]).collect();
    let arena = Arena::with_capacity(CAPACITY);
    meter.measure(shuffled.clone(), |draws| {
        draws.copy_from_slice(&shuffled);
        sort(&arena, draws);
    });
}
