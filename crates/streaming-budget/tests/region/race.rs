//! Real threads on opposite heads.

use std::{
    hint::spin_loop,
    sync::{
        Barrier,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use streaming_budget::{Head, Region};

const REGIONS: usize = if cfg!(miri) { 4 } else { 2_000 };
const PASSES: usize = if cfg!(miri) { 2 } else { 500 };

/// A barrier for each race would take minutes on a busy machine. So the threads race down a row
/// of regions, pausing briefly for each other to stay in step, and meet only at the end of it.
#[test]
fn exactly_one_head_wins_the_last_64_bytes_a_million_times() {
    let region = |_| Region::builder().max_blocks(1).build(64).unwrap().split();
    let (bottoms, tops): (Vec<Head>, Vec<Head>) = (0..REGIONS).map(region).unzip();
    let progress = [AtomicUsize::new(0), AtomicUsize::new(0)];
    let barrier = Barrier::new(2);

    let run = |heads: &[Head], ours: &AtomicUsize, theirs: &AtomicUsize| {
        let mut won = Vec::with_capacity(REGIONS * PASSES);
        let mut blocks = Vec::with_capacity(REGIONS);
        for _ in 0..PASSES {
            for head in heads {
                ours.store(won.len(), Relaxed);
                for _ in (0..16).take_while(|_| theirs.load(Relaxed) < won.len()) {
                    spin_loop();
                }
                let block = head.try_alloc(64).ok();
                won.push(block.is_some());
                blocks.extend(block);
            }
            barrier.wait();
            blocks.clear();
            barrier.wait();
        }
        won
    };
    let (bottom_won, top_won) = thread::scope(|scope| {
        let top = scope.spawn(|| run(&tops, &progress[0], &progress[1]));
        (
            run(&bottoms, &progress[1], &progress[0]),
            top.join().unwrap(),
        )
    });

    let one_winner = bottom_won.iter().zip(&top_won).filter(|(a, b)| a != b);
    assert_eq!(one_winner.count(), REGIONS * PASSES);
}
