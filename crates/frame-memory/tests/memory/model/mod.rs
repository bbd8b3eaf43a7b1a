//! Seeded random operations, checked against simple models.
//!
//! `FRAME_MEMORY_OPS` sets how many operations each test makes, and `FRAME_MEMORY_SEED` the seed
//! of its first run. A failure prints its seed, which repeats the run as far as the heap gives the
//! same addresses.

mod arena;
mod block;
mod ledger;
mod pool;
mod queues;
mod shared;

use std::{env, thread};

use fastrand::Rng;

/// How many operations are made on one arena or pool.
const RUN: u64 = 2_000;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} must be a number, not {text:?}"))
    })
}

/// Calls `run`, which makes [`RUN`] operations, with one seed after another.
fn for_each_seed(mut run: impl FnMut(Rng)) {
    struct Report(u64);
    impl Drop for Report {
        fn drop(&mut self) {
            if thread::panicking() {
                eprintln!("repeat with FRAME_MEMORY_SEED={}", self.0);
            }
        }
    }

    let first = setting("FRAME_MEMORY_SEED", 0);
    for index in 0..setting("FRAME_MEMORY_OPS", 200_000).div_ceil(RUN) {
        let report = Report(first.wrapping_add(index));
        run(Rng::with_seed(report.0));
    }
}
