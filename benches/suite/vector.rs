//! Vectors that start empty, grow by pushing, and are dropped.

use std::alloc::System;
use std::hint::black_box;

use allocator_api2::vec::Vec;
use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use blink_alloc::Blink;
use bump_scope::{BumpVec, MutBumpVec};
use bumpalo::Bump;
use bumpalo::collections::Vec as BumpaloVec;
use frame_memory::Arena;
use mimalloc::MiMalloc;

use crate::contenders::{
    BLINK, BUMPALO, BumpScope, Contender, DOWN, Heap, MIMALLOC, MULTITUDE, OURS, SCOPE_DOWN,
    SCOPE_UP, SYSTEM, UP,
};

const PUSHES: u32 = 20_000;

/// Takes all of the free space, so it never grows, and nothing else can allocate meanwhile.
const EXCLUSIVE: &str = "bump-scope `MutBumpVec`";

const PEERS: &[&str] = &[BUMPALO, SCOPE_UP, SCOPE_DOWN, BLINK, MULTITUDE];

pub fn table() -> Table {
    Table {
        title: "Push to a growing vector",
        operation: "push",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![alone(1000), alone(20), in_turn(100)],
        comparisons: vec![
            Comparison::ratio(Instructions, "the best peer", PEERS).gated(),
            Comparison::ratio(Instructions, EXCLUSIVE, &[EXCLUSIVE]),
            Comparison::ratio(Nanoseconds, "the best peer", PEERS),
        ],
    }
}

/// A contender's work: `$fill` makes and fills vectors of `$len` items until it has pushed enough.
/// It is a macro because the vector types share no trait, only the names of their methods.
macro_rules! pushes {
    ($fill:ident, $len:ident, $contender:ty, |$this:pat_param| $empty:expr) => {
        move |meter: Meter| {
            meter.measure((<$contender>::prepared(), $len), |(contender, len)| {
                let (len, $this) = (*len, &mut *contender);
                $fill!(len, $empty);
                Contender::reset(contender);
            });
        }
    };
}

macro_rules! row {
    ($name:literal, $fill:ident, $len:ident) => {
        Row::new(format!($name, $len), PUSHES as usize)
            .with(OURS, pushes!($fill, $len, Arena, |arena| arena.vec()))
            .with(
                BUMPALO,
                pushes!($fill, $len, Bump, |bump| BumpaloVec::new_in(bump)),
            )
            .with(
                SCOPE_UP,
                pushes!($fill, $len, BumpScope<UP>, |bump| BumpVec::new_in(&*bump)),
            )
            .with(
                SCOPE_DOWN,
                pushes!($fill, $len, BumpScope<DOWN>, |bump| BumpVec::new_in(&*bump)),
            )
            .with(
                BLINK,
                pushes!($fill, $len, Blink, |blink| Vec::new_in(blink.allocator())),
            )
            .with(
                MULTITUDE,
                pushes!($fill, $len, multitude::Arena, |arena| arena.alloc_vec()),
            )
            .with(
                MIMALLOC,
                pushes!($fill, $len, Heap<MiMalloc>, |&mut heap| Vec::new_in(heap)),
            )
            .with(
                SYSTEM,
                pushes!($fill, $len, Heap<System>, |&mut heap| Vec::new_in(heap)),
            )
    };
}

/// Each vector is the newest allocation, so an arena can grow it in place.
fn alone(len: u32) -> Row {
    macro_rules! fill {
        ($len:ident, $empty:expr) => {
            for _ in 0..PUSHES / $len {
                let mut vector = $empty;
                for item in 0..$len {
                    vector.push(item);
                }
                black_box(&vector[..]);
            }
        };
    }
    row!("{} `u32`s", fill, len).with(
        EXCLUSIVE,
        pushes!(fill, len, BumpScope<UP>, |bump| MutBumpVec::new_in(
            &mut *bump
        )),
    )
}

/// Each vector is in the other's way, so an arena has to move it.
fn in_turn(len: u32) -> Row {
    macro_rules! fill {
        ($len:ident, $empty:expr) => {
            for _ in 0..PUSHES / $len / 2 {
                let (mut first, mut second) = ($empty, $empty);
                for item in 0..$len {
                    first.push(item);
                    second.push(item);
                }
                black_box((&first[..], &second[..]));
            }
        };
    }
    row!("two of {} `u32`s, in turn", fill, len)
}
