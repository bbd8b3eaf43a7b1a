//! Two threads that allocate or count at once.

use std::hint::{black_box, spin_loop};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use bumpalo::Bump;
use crossbeam_utils::CachePadded;
use frame_memory::SharedArena;

use crate::contenders::{BUMPALO, barrier};

/// For each thread.
const OPERATIONS: usize = 50_000;
const BYTES: usize = 2 * OPERATIONS * size_of::<u64>() + (64 << 10);

const LEASES: &str = "ours, with leases";
const ATOMIC: &str = "one atomic add";
const MUTEX: &str = "`Mutex<Bump>`";

pub fn shared_arena_table() -> Table {
    Table {
        title: "Shared arena, 2 threads",
        operation: "allocation on each thread",
        metrics: &[Nanoseconds],
        rows: vec![
            Row::new("`u64`", OPERATIONS)
                .with(LEASES, |meter| ours(meter, fill_from_lease))
                .with(ATOMIC, atomic_add)
                .with(MUTEX, mutex)
                .with("ours, without leases", |meter| {
                    ours(meter, |arena| repeat(|value| arena.alloc(value)))
                }),
        ],
        comparisons: vec![
            Comparison::speedup(ATOMIC, &[ATOMIC]),
            Comparison::speedup(MUTEX, &[MUTEX]),
        ],
    }
}

/// Contention cannot be counted in instructions, so this is what the check holds a lease to.
pub fn lease_table() -> Table {
    let lease = |meter: Meter| {
        meter.measure(SharedArena::fixed(BYTES), |arena| {
            fill_from_lease(arena);
            arena.reset();
        });
    };
    let bumpalo = |meter: Meter| {
        meter.measure(Bump::with_capacity(BYTES), |bump| {
            repeat(|value| bump.alloc(value));
            bump.reset();
        });
    };
    Table {
        title: "Shared arena, 1 thread",
        operation: "allocation",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            Row::new("`u64`", OPERATIONS)
                .with(LEASES, lease)
                .with(BUMPALO, bumpalo),
        ],
        comparisons: vec![Comparison::ratio(Instructions, BUMPALO, &[BUMPALO]).gated()],
    }
}

pub fn padding_table() -> Table {
    const SHARED_LINE: &str = "on one cache line";
    fn row(name: &str, count: impl Fn(&AtomicU64) + Copy + Sync + 'static) -> Row {
        let both = move |counters: [&AtomicU64; 2]| {
            on_two_threads(|thread| {
                let counter = counters[thread];
                for _ in 0..OPERATIONS {
                    barrier();
                    count(counter);
                }
            })
        };
        Row::new(name, OPERATIONS)
            .with("padded", move |meter| {
                let [first, second] = &<[CachePadded<AtomicU64>; 2]>::default();
                meter.time_by_own_clock(|| both([first, second]));
            })
            .with(SHARED_LINE, move |meter| {
                let line = CachePadded::<[AtomicU64; 2]>::default();
                meter.time_by_own_clock(|| both(line.each_ref()));
            })
    }
    Table {
        title: "A counter for each of 2 threads",
        operation: "count on each thread",
        metrics: &[Nanoseconds],
        rows: vec![
            row("load and store", |counter| {
                counter.store(counter.load(Relaxed) + 1, Relaxed)
            }),
            row("atomic add", |counter| _ = counter.fetch_add(1, Relaxed)),
        ],
        comparisons: vec![Comparison::speedup("one cache line", &[SHARED_LINE])],
    }
}

/// Runs `work` on this thread and one more, and times it from the first start to the last end.
fn on_two_threads(work: impl Fn(usize) + Sync) -> Duration {
    let arrivals = AtomicUsize::new(0);
    let run = |thread| {
        // Meeting more than once shows that both are running now, and not just that both have run.
        for meeting in 1..=4 {
            arrivals.fetch_add(1, Relaxed);
            while arrivals.load(Relaxed) < 2 * meeting {
                spin_loop();
            }
        }
        let start = Instant::now();
        work(thread);
        start..Instant::now()
    };
    thread::scope(|scope| {
        let other = scope.spawn(|| run(1));
        let (mine, other) = (run(0), other.join().expect("no thread panics"));
        mine.end.max(other.end) - mine.start.min(other.start)
    })
}

#[inline(always)]
fn repeat<T>(allocate: impl Fn(u64) -> T) {
    for value in 0..OPERATIONS as u64 {
        black_box(allocate(value));
    }
}

fn fill_from_lease(arena: &SharedArena) {
    let lease = arena.lease();
    repeat(|value| lease.alloc(value));
}

fn ours(meter: Meter, fill: impl Fn(&SharedArena) + Sync) {
    let mut arena = SharedArena::fixed(BYTES);
    meter.time_by_own_clock(|| {
        arena.reset();
        on_two_threads(|_| fill(&arena))
    });
}

/// The least that an arena with one shared offset can do: no alignment, retry or statistics.
fn atomic_add(meter: Meter) {
    let words: Vec<_> = (0..2 * OPERATIONS).map(|_| AtomicU64::new(0)).collect();
    meter.time_by_own_clock(|| {
        let next = CachePadded::new(AtomicUsize::new(0));
        on_two_threads(|_| {
            repeat(|value| {
                let word = &words[next.fetch_add(1, Relaxed)];
                word.store(value, Relaxed);
                word
            });
        })
    });
}

fn mutex(meter: Meter) {
    let bump = Mutex::new(Bump::with_capacity(BYTES));
    let lock = || bump.lock().expect("no thread panics");
    meter.time_by_own_clock(|| {
        lock().reset();
        on_two_threads(|_| repeat(|value| std::ptr::from_mut(lock().alloc(value))))
    });
}
