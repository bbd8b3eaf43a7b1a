//! Vectors that start empty, grow by pushing, and are dropped.

use std::alloc::System;
use std::hint::black_box;

use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use blink_alloc::Blink;
use bump_scope::{BumpVec, MutBumpVec};
use frame_memory::Arena;
use mimalloc::MiMalloc;

use crate::contenders::{
    BLINK, BUMPALO, BumpScope, Contender, DOWN, Heap, HeapVec, MIMALLOC, OURS, SCOPE_DOWN,
    SCOPE_UP, SYSTEM, UP,
};

const PUSHES: u32 = 20_000;

/// Takes all of the free space, so it never grows, and nothing else can allocate meanwhile.
const EXCLUSIVE: &str = "bump-scope `MutBumpVec`";

const PEERS: &[&str] = &[BUMPALO, SCOPE_UP, SCOPE_DOWN, BLINK];

pub fn table() -> Table {
    Table {
        title: "Push to a growing vector",
        operation: "push",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![row(1000), row(20)],
        comparisons: vec![
            Comparison::ratio(Instructions, "the best peer", PEERS)
                .at_most(1.05)
                .gated(),
            Comparison::ratio(Instructions, EXCLUSIVE, &[EXCLUSIVE]),
            Comparison::ratio(Nanoseconds, "the best peer", PEERS),
        ],
    }
}

fn row(len: u32) -> Row {
    // The vector types share no trait, only the names of their methods.
    macro_rules! pushes {
        ($contender:ty, |$this:pat_param| $empty:expr) => {
            move |meter: Meter| {
                meter.measure(
                    (<$contender as Contender>::new(), len),
                    |(contender, len)| {
                        let len = *len;
                        for _ in 0..PUSHES / len {
                            let $this = &mut *contender;
                            let mut vector = $empty;
                            for item in 0..len {
                                vector.push(item);
                            }
                            black_box(&vector[..]);
                        }
                        Contender::reset(contender);
                    },
                );
            }
        };
    }
    Row::new(format!("{len} `u32`s each"), PUSHES as usize)
        .with(OURS, pushes!(Arena, |arena| arena.vec()))
        .with(
            BUMPALO,
            pushes!(bumpalo::Bump, |bump| bumpalo::collections::Vec::new_in(
                bump
            )),
        )
        .with(
            SCOPE_UP,
            pushes!(BumpScope<UP>, |bump| BumpVec::new_in(&*bump)),
        )
        .with(
            SCOPE_DOWN,
            pushes!(BumpScope<DOWN>, |bump| BumpVec::new_in(&*bump)),
        )
        .with(
            BLINK,
            pushes!(Blink, |blink| allocator_api2::vec::Vec::new_in(
                blink.allocator()
            )),
        )
        .with(
            EXCLUSIVE,
            pushes!(BumpScope<UP>, |bump| MutBumpVec::new_in(bump)),
        )
        .with(
            MIMALLOC,
            pushes!(Heap<MiMalloc>, |_| HeapVec::<_, MiMalloc>::new_in(
                Heap::new()
            )),
        )
        .with(
            SYSTEM,
            pushes!(Heap<System>, |_| HeapVec::<_, System>::new_in(Heap::new())),
        )
}
