//! A stable sort of draw commands, with its scratch in an arena and on the heap.

use benches::Metric::Nanoseconds;
use benches::{Comparison, Meter, Row, Table};
use fastrand::Rng;
use frame_memory::Arena;

use crate::contenders::{CAPACITY, OURS};

const ITEMS: usize = 5000;
const STANDARD: &str = "the standard sort";

/// 32 bytes, of which the first four are the key.
type Draw = [u32; 8];

/// The key of the item at an index.
type Keys = fn(&mut Rng, u32) -> u32;

pub fn table() -> Table {
    let row = |name: &str, keys: Keys, ours: fn(&Arena, &mut [Draw])| {
        Row::new(name, ITEMS)
            .with(OURS, move |meter| run(meter, keys, ours))
            .with(STANDARD, move |meter| {
                run(meter, keys, |_, draws| draws.sort_by_key(|draw| draw[0]));
            })
    };
    let by_key = |arena: &Arena, draws: &mut [Draw]| arena.sort_by_key(draws, |draw| draw[0]);
    let by = |arena: &Arena, draws: &mut [Draw]| arena.sort_by(draws, |a, b| a[0].cmp(&b[0]));
    let distinct: Keys = |rng, _| rng.u32(..);
    let few: Keys = |rng, _| rng.u32(..16);
    let appended: Keys = |rng, index| match index < ITEMS as u32 * 19 / 20 {
        true => index,
        false => rng.u32(..index),
    };
    Table {
        title: "Stable sort",
        operation: "item",
        metrics: &[Nanoseconds],
        rows: vec![
            row("`sort_by_key`, distinct keys", distinct, by_key),
            row("`sort_by_key`, 16 keys", few, by_key),
            row("`sort_by`, distinct keys", distinct, by),
            row("`sort_by`, 16 keys", few, by),
            row("`sort_by`, in order but for the last 5%", appended, by),
        ],
        comparisons: vec![Comparison::ratio(Nanoseconds, STANDARD, &[STANDARD])],
    }
}

fn run(meter: Meter, keys: Keys, sort: fn(&Arena, &mut [Draw])) {
    let mut rng = Rng::with_seed(0);
    let unsorted: Vec<Draw> = (0..ITEMS as u32)
        .map(|index| [keys(&mut rng, index); 8])
        .collect();
    let arena = Arena::with_capacity(CAPACITY);
    meter.measure(unsorted.clone(), |draws| {
        draws.copy_from_slice(&unsorted);
        sort(&arena, draws);
    });
}
