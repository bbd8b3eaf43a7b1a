//! Finding this thread's arena and allocating once, as each small task of a job does.

use std::hint::black_box;

use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use bumpalo::Bump;
use bumpalo_herd::Herd;
use frame_memory::FrameArenas;
use thread_local::ThreadLocal;

use crate::contenders::{CAPACITY, OURS};

const TASKS: usize = 2000;
const PEERS: &[&str] = &["`ThreadLocal<Bump>`", "bumpalo-herd"];

pub fn table() -> Table {
    Table {
        title: "Find this thread's arena",
        operation: "task",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            Row::new("`local()` and one `u64`", TASKS)
                .with(OURS, ours)
                .with(PEERS[0], thread_local)
                .with(PEERS[1], herd),
        ],
        comparisons: vec![
            Comparison::ratio(Instructions, "the better peer", PEERS).gated(),
            Comparison::ratio(Nanoseconds, "the better peer", PEERS),
        ],
    }
}

fn frames<S>(meter: Meter, arenas: S, task: impl Fn(&S, u64) -> &u64, reset: impl Fn(&mut S)) {
    meter.measure(arenas, |arenas| {
        for value in 0..TASKS as u64 {
            black_box(task(arenas, value));
        }
        reset(arenas);
    });
}

fn ours(meter: Meter) {
    frames(
        meter,
        FrameArenas::new(1, CAPACITY),
        |arenas, value| arenas.local().alloc(value),
        FrameArenas::reset,
    );
}

fn thread_local(meter: Meter) {
    frames(
        meter,
        ThreadLocal::new(),
        |bumps, value| bumps.get_or(|| Bump::with_capacity(CAPACITY)).alloc(value),
        |bumps| bumps.iter_mut().for_each(Bump::reset),
    );
}

fn herd(meter: Meter) {
    // A herd takes no capacity, but keeps its largest chunk across a reset.
    let mut herd = Herd::new();
    herd.get().alloc_slice_fill_copy(CAPACITY, 0u8);
    herd.reset();
    frames(
        meter,
        herd,
        |herd, value| herd.get().alloc(value),
        Herd::reset,
    );
}
