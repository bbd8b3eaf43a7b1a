//! Which thread gets which arena.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Barrier, LazyLock};
use std::thread;

use crossbeam_utils::CachePadded;
use frame_memory::{Arena, ArenaConfig, FrameArenas};
use rayon::prelude::*;

use crate::{address, heap, panic_message};

/// Runs `task` on `count` new threads, which start it together.
fn on_threads<R: Send>(count: usize, task: impl Fn() -> R + Sync) -> Vec<R> {
    let start = Barrier::new(count);
    thread::scope(|threads| {
        let run = || {
            start.wait();
            task()
        };
        let spawned: Vec<_> = (0..count).map(|_| threads.spawn(run)).collect();
        spawned
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

#[test]
fn idle_workers_arenas_are_reset_too() {
    let mut arenas = FrameArenas::new(6, 64);
    on_threads(8, || _ = arenas.local().alloc([0u8; 100]));
    assert_eq!(
        arenas
            .stats()
            .filter(|stats| stats.used_bytes == 100)
            .count(),
        8
    );
    for _ in 0..100 {
        arenas.reset();
        arenas.local().alloc(0u8);
        assert_eq!(
            arenas.stats().map(|stats| stats.used_bytes).sum::<usize>(),
            1
        );
    }
}

#[test]
fn unexpected_threads_get_counted_extra_arenas_that_later_frames_reuse() {
    let mut arenas = FrameArenas::from_config(2, ArenaConfig::fixed(64));
    for _ in 0..3 {
        let claimed = on_threads(5, || {
            let arena = arenas.local();
            assert!(arena.try_alloc([0u8; 64]).is_ok() && arena.try_alloc(0u8).is_err());
            address(arena)
        });
        assert_eq!(HashSet::<usize>::from_iter(claimed).len(), 5);
        assert_eq!((arenas.workers(), arenas.extra_arenas()), (2, 3));
        arenas.reset();
    }
}

#[test]
fn no_two_workers_share_a_cache_line() {
    let line = align_of::<CachePadded<u8>>();
    let arenas = FrameArenas::new(4, 10);
    let lines = on_threads(6, || {
        let arena = arenas.local();
        let mut lines = HashSet::new();
        let mut note =
            |start: usize, len: usize| lines.extend(start / line..=(start + len - 1) / line);
        note(address(arena), size_of::<Arena>());
        arena.scope(|tmp| note(address(tmp), size_of::<Arena>()));
        note(address(arena.alloc([0u8; 10])), 10);
        note(address(arena.alloc([0u8; 5000])), 5000);
        lines
    });
    let all: HashSet<_> = lines.iter().flatten().collect();
    assert_eq!(all.len(), lines.iter().map(HashSet::len).sum::<usize>());
}

#[test]
fn a_thread_keeps_its_arena_from_frame_to_frame() {
    let mut arenas = FrameArenas::new(4, 64);
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(3)
        .build()
        .unwrap();
    let first = threads.broadcast(|_| address(arenas.local()));
    arenas.reset();
    assert!(
        !first.contains(&address(arenas.local())),
        "a newcomer takes the unused one"
    );
    for _ in 0..20 {
        assert_eq!(threads.broadcast(|_| address(arenas.local())), first);
        arenas.reset();
    }
}

#[test]
fn a_thread_can_alternate_between_many_sets() {
    for (sets, workers) in [(2, 2), (4, 2), (9, 2), (9, 0)] {
        let sets: Vec<_> = (0..sets).map(|_| FrameArenas::new(workers, 64)).collect();
        let first: Vec<_> = sets.iter().map(|set| address(set.local())).collect();
        assert_eq!(first.iter().collect::<HashSet<_>>().len(), sets.len());
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let index = rng.usize(..sets.len());
            assert_eq!(address(sets[index].local()), first[index]);
        }
    }
}

#[test]
fn a_new_set_in_an_old_ones_place_is_not_mistaken_for_it() {
    let mut arenas = FrameArenas::new(1, 0);
    for capacity in 1..20 {
        assert_eq!(arenas.local().stats().capacity, capacity - 1);
        arenas = FrameArenas::new(1, capacity);
    }
}

#[test]
fn a_reset_ends_a_threads_claim() {
    let mut arenas = FrameArenas::new(1, 64);
    let before = address(arenas.local());
    arenas.reset();
    assert_eq!(on_threads(1, || address(arenas.local())), [before]);
    assert_ne!(address(arenas.local()), before);
}

#[test]
fn tasks_that_re_enter_a_thread_in_mid_scope_keep_their_results() {
    fn tree(arenas: &FrameArenas, first: u32, len: u32) -> &[u32] {
        if len == 1 {
            return arenas.local().alloc_slice_copy(&[first]);
        }
        arenas.local().scope(|tmp| {
            let guard = tmp.alloc([first; 8]);
            let half = len / 2;
            let (left, right) = rayon::join(
                || tree(arenas, first, half),
                || tree(arenas, first + half, len - half),
            );
            assert_eq!(*guard, [first; 8]);
            arenas.local().collect(left.iter().chain(right).copied())
        })
    }
    let mut arenas = FrameArenas::new(4, 1 << 14);
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    for _ in 0..5 {
        let trees: Vec<_> = threads.install(|| {
            (0..8)
                .into_par_iter()
                .map(|_| tree(&arenas, 0, 600))
                .collect()
        });
        assert!(trees.iter().all(|tree| tree.iter().copied().eq(0..600)));
        arenas.reset();
    }
}

#[test]
#[cfg_attr(
    windows,
    ignore = "a thread-local destructor cannot join a thread on Windows"
)]
fn a_thread_local_destructor_keeps_its_threads_arena_to_itself() {
    static ARENAS: LazyLock<FrameArenas> = LazyLock::new(|| FrameArenas::new(2, 64));
    struct Late(&'static Arena, Sender<[usize; 3]>);
    impl Drop for Late {
        fn drop(&mut self) {
            let newcomer = thread::spawn(|| address(ARENAS.local())).join().unwrap();
            let seen = [address(self.0), address(ARENAS.local()), newcomer];
            self.1.send(seen).unwrap();
        }
    }
    thread_local!(static LATE: RefCell<Option<Late>> = const { RefCell::new(None) });

    let (sender, receiver) = channel();
    // The local is touched before the arena is, so that it is the later one to be destroyed.
    thread::spawn(|| LATE.with_borrow_mut(|late| *late = Some(Late(ARENAS.local(), sender))));
    let [held, asked_again, newcomer] = receiver.recv().unwrap();
    assert_eq!(held, asked_again);
    assert_ne!(held, newcomer);
}

#[test]
fn a_thread_that_ended_does_not_pass_its_arena_on_within_the_frame() {
    let arenas = FrameArenas::new(3, 64);
    let claimed = (0..3).flat_map(|_| on_threads(1, || address(arenas.local())));
    assert_eq!(claimed.collect::<HashSet<_>>().len(), 3);
}

#[test]
fn a_set_works_after_the_heap_refused_an_extra_arena() {
    let mut arenas = FrameArenas::new(0, 1 << 30);
    for _ in 0..2 {
        assert!(panic_message(|| _ = arenas.local()).contains("the heap refused"));
        assert_eq!((arenas.extra_arenas(), arenas.stats().count()), (0, 0));
        arenas.reset();
    }
}

#[test]
fn a_dropped_set_frees_everything() {
    let ((), usage) = heap::measure(|| _ = FrameArenas::new(0, 64).local().alloc([0u8; 100]));
    assert!(usage.allocations > 0);
    assert_eq!(usage.held_bytes, 0);
}
