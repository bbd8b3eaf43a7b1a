//! Every interleaving of the shared arena and of workers' claims, on the crate's own code.
//!
//! ```sh
//! RUSTFLAGS="--cfg loom" cargo test -p frame-memory --test loom
//! ```

#![cfg(loom)]
#![expect(unsafe_code, reason = "loom's cells are accessed by raw pointer")]

use std::ops::Range;
// Not loom's `Arc`, whose counter would add an ordering between threads that the crate does not.
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use frame_memory::{FrameArenas, SharedArena};
use loom::cell::UnsafeCell;
use loom::thread;

/// Runs two tasks side by side: the first on a new thread, the second on this one.
fn race<S: Send + Sync + 'static, R: Send + 'static>(
    shared: &Arc<S>,
    first: fn(&S) -> R,
    second: fn(&S) -> R,
) -> [R; 2] {
    let theirs = shared.clone();
    let spawned = thread::spawn(move || first(&theirs));
    let second = second(shared);
    [spawned.join().unwrap(), second]
}

fn address<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).addr()
}

fn range(bytes: &mut [u8]) -> Range<usize> {
    address(bytes)..address(bytes) + bytes.len()
}

fn assert_disjoint(mut ranges: Vec<Range<usize>>) {
    ranges.sort_by_key(|range| range.start);
    assert!(
        ranges.windows(2).all(|pair| pair[0].end <= pair[1].start),
        "{ranges:?}"
    );
}

#[test]
fn exactly_one_thread_wins_the_last_bytes() {
    loom::model(|| {
        let arena = Arc::new(SharedArena::fixed(100));
        let direct = |arena: &SharedArena| arena.try_alloc([0u8; 64]).is_ok();
        let [first, second] = race(&arena, direct, direct);
        assert_ne!(first, second);
        let stats = arena.stats();
        assert_eq!(
            (stats.allocations, stats.refused, stats.used_bytes),
            (1, 1, 64)
        );
    });
}

#[test]
fn a_refusal_never_costs_another_thread_its_bytes() {
    loom::model(|| {
        let arena = Arc::new(SharedArena::fixed(64));
        let task = |arena: &SharedArena| {
            assert!(arena.try_alloc([0u8; 65]).is_err());
            range(arena.alloc([0u8; 32]))
        };
        assert_disjoint(race(&arena, task, task).into());
    });
}

#[test]
fn a_lease_that_refills_and_gives_back_overlaps_nothing() {
    loom::model(|| {
        let arena = Arc::new(SharedArena::fixed(1 << 15));
        let ranges = race(
            &arena,
            |arena| vec![range(arena.lease().alloc([0u8; 8]))],
            |arena| {
                let lease = arena.lease();
                let pieces: [&[u8]; 3] = [&[0; 8], &[0; 5000], &[0; 8]];
                Vec::from(pieces.map(|piece| range(lease.alloc_slice_copy(piece))))
            },
        );
        assert_disjoint(ranges.concat());
        assert_eq!(arena.stats().allocations, 4);
    });
}

/// Stands for a lease's unused bytes, so that loom sees who touches them.
struct Watched(UnsafeCell<()>);

// SAFETY: loom fails the test on any access that is not ordered after the last.
unsafe impl Sync for Watched {}

#[test]
fn bytes_that_a_lease_gave_back_are_taken_after_its_work() {
    static REUSED: AtomicBool = AtomicBool::new(false);
    loom::model(|| {
        let arena = SharedArena::fixed(1 << 13);
        let start = range(arena.alloc([0u8])).end;
        let shared = Arc::new((arena, start, Watched(UnsafeCell::new(()))));
        race(
            &shared,
            |(arena, start, watched)| {
                // The byte after the lease's seven is free only once the lease has given it back.
                if address(arena.alloc(0u8)) - *start == 7 {
                    watched.0.with_mut(|_| ());
                    REUSED.store(true, Relaxed);
                }
            },
            |(arena, _, watched)| {
                let lease = arena.lease();
                lease.alloc([0u8; 7]);
                watched.0.with_mut(|_| ());
            },
        );
    });
    assert!(REUSED.load(Relaxed));
}

fn claim(arenas: &FrameArenas) -> usize {
    let arena = arenas.local();
    arena.alloc(0u8);
    assert_eq!(address(arenas.local()), address(arena));
    address(arena)
}

#[test]
fn two_threads_never_claim_one_arena() {
    for workers in 0..=2 {
        loom::model(move || {
            let mut arenas = Arc::new(FrameArenas::new(workers, 64));
            for _frame in 0..2 {
                let [first, second] = race(&arenas, claim, claim);
                assert_ne!(first, second);
                let arenas = Arc::get_mut(&mut arenas).unwrap();
                assert_eq!(arenas.extra_arenas(), 2 - workers);
                assert!(arenas.stats().all(|stats| stats.allocations == 1));
                arenas.reset();
            }
        });
    }
}

#[test]
fn three_threads_share_out_two_arenas_and_an_extra() {
    loom::model(|| {
        let arenas = Arc::new(FrameArenas::new(2, 64));
        let theirs = arenas.clone();
        let third = thread::spawn(move || claim(&theirs));
        let [first, second] = race(&arenas, claim, claim);
        let third = third.join().unwrap();
        assert!(first != second && second != third && third != first);
        assert_eq!(arenas.extra_arenas(), 1);
    });
}

#[test]
fn lanes_that_race_for_one_bucket_both_keep_their_items() {
    loom::model(|| {
        // A list has a bucket for each worker, so these two threads share one.
        let arenas: &'static FrameArenas = Box::leak(Box::new(FrameArenas::new(1, 1024)));
        let list = Arc::new(arenas.par_list::<u8>());
        race(
            &list,
            |list| (1..3).for_each(|item| list.push(item)),
            |list| (3..5).for_each(|item| list.push(item)),
        );
        let items = Arc::into_inner(list).unwrap().into_vec(arenas.local());
        assert!(items == [1, 2, 3, 4] || items == [3, 4, 1, 2], "{items:?}");
    });
}
