//! A frame of small allocations, all held until it ends.

use std::alloc::{Layout, System};
use std::hint::black_box;

use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use blink_alloc::Blink;
use fastrand::Rng;
use frame_memory::Arena;
use mimalloc::MiMalloc;

use crate::contenders::{
    BLINK, BUMPALO, BumpScope, Contender, DOWN, Heap, MIMALLOC, MULTITUDE, OURS, SCOPE_DOWN,
    SCOPE_UP, SYSTEM, UP, barrier,
};

const ALLOCATIONS: usize = 2000;

const PEERS: &[&str] = &[BUMPALO, SCOPE_UP, SCOPE_DOWN, BLINK, MULTITUDE];

/// Set to round every allocation up to 8 bytes, which trades memory for the aligning instruction.
const ROUNDING_PEERS: &[&str] = &["bumpalo, rounding", "bump-scope down, rounding"];

/// A row in which every contender does the generic function `$work`.
macro_rules! row {
    ($name:literal, $work:ident) => {
        Row::new($name, ALLOCATIONS)
            .with(OURS, $work::<Arena>)
            .with(BUMPALO, $work::<bumpalo::Bump>)
            .with(SCOPE_UP, $work::<BumpScope<UP>>)
            .with(SCOPE_DOWN, $work::<BumpScope<DOWN>>)
            .with(BLINK, $work::<Blink>)
            .with(MULTITUDE, $work::<multitude::Arena>)
            .with(ROUNDING_PEERS[0], $work::<bumpalo::Bump<8>>)
            .with(ROUNDING_PEERS[1], $work::<BumpScope<DOWN, 8>>)
            .with(MIMALLOC, $work::<Heap<MiMalloc>>)
            .with(SYSTEM, $work::<Heap<System>>)
    };
}

pub fn table() -> Table {
    Table {
        title: "Allocate",
        operation: "allocation",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            row!("`u64`", integers),
            row!("12-byte vector", vectors),
            row!("short slice", slices),
            row!("mixed types", mixed_types),
            row!("mixed layouts", mixed_layouts),
        ],
        comparisons: vec![
            Comparison::ratio(Instructions, BUMPALO, &[BUMPALO]).gated(),
            Comparison::ratio(Instructions, "the best peer", PEERS).gated(),
            Comparison::ratio(Instructions, SCOPE_UP, &[SCOPE_UP]),
            Comparison::ratio(Instructions, "the best rounding peer", ROUNDING_PEERS),
            Comparison::ratio(Nanoseconds, "the best peer", PEERS),
            Comparison::speedup(MIMALLOC, &[MIMALLOC]),
        ],
    }
}

/// Each frame allocates for every one of `inputs`, holds the results in a list, and releases them.
fn frames<C: Contender, I, H>(
    meter: Meter,
    inputs: &'static [I],
    allocate: impl Fn(&C, &'static I) -> H,
) {
    let state = (C::prepared(), Vec::with_capacity(inputs.len()), inputs);
    meter.measure(state, |(contender, held, inputs)| {
        held.extend(inputs.iter().map(|input| {
            barrier();
            allocate(contender, input)
        }));
        black_box(&mut *held).clear();
        contender.reset();
    });
}

/// The same `count` random inputs for every contender.
fn inputs<I>(count: usize, mut input: impl FnMut(&mut Rng) -> I) -> &'static [I] {
    let mut rng = Rng::with_seed(1);
    Vec::leak((0..count).map(|_| input(&mut rng)).collect())
}

fn integers<C: Contender>(meter: Meter) {
    let inputs = inputs(ALLOCATIONS, |rng| rng.u64(..));
    frames(meter, inputs, |contender: &C, &value| {
        contender.value(value)
    });
}

fn vectors<C: Contender>(meter: Meter) {
    let inputs = inputs(ALLOCATIONS, |rng| [rng.f32(), rng.f32(), rng.f32()]);
    frames(meter, inputs, |contender: &C, &value| {
        contender.value(value)
    });
}

/// From 1 to 8 `u32`s.
fn slices<C: Contender>(meter: Meter) {
    let items = inputs(8, |rng| rng.u32(..));
    let inputs = inputs(ALLOCATIONS, |rng| &items[..rng.usize(1..=items.len())]);
    frames(meter, inputs, |contender: &C, items| contender.slice(items));
}

/// Five types in turn, of 1 to 64 bytes and as many alignments.
fn mixed_types<C: Contender>(meter: Meter) {
    let inputs = inputs(ALLOCATIONS / 5, |rng| rng.u64(..));
    frames(meter, inputs, |contender: &C, &seed| {
        let flag = contender.value(seed as u8);
        barrier();
        let entity = contender.value(seed);
        barrier();
        let triangle = contender.value([seed as u16; 3]);
        barrier();
        let matrix = contender.value([u128::from(seed); 4]);
        barrier();
        (
            flag,
            entity,
            triangle,
            matrix,
            contender.value([seed as u32; 3]),
        )
    });
}

/// Sizes of 1 to 128 bytes and alignments of 1 to 16, known only at run time.
fn mixed_layouts<C: Contender>(meter: Meter) {
    let inputs = inputs(ALLOCATIONS, |rng| {
        let align = 1 << rng.u32(0..=4);
        Layout::from_size_align(align * rng.usize(1..=8), align).expect("the layout is small")
    });
    frames(meter, inputs, |contender: &C, layout| {
        contender.bytes(layout)
    });
}
