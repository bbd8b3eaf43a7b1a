//! One buffer for many threads, and its leases.

#![expect(unsafe_code, reason = "calls `Allocator::shrink`")]

use std::sync::Barrier;
use std::{iter, mem, thread};

use allocator_api2::alloc::Allocator;
use allocator_api2::vec::Vec as VecIn;
use frame_memory::SharedArena;

use crate::{address, layout};

#[test]
fn racing_threads_fill_the_arena_exactly_and_their_results_outlive_the_join() {
    const CAPACITY: usize = 100_003;
    let mut arena = SharedArena::fixed(CAPACITY);
    for leases in [0, 2, 4] {
        let (start, shared) = (&Barrier::new(4), &arena);
        let results = thread::scope(|threads| {
            let spawned = [0u8, 1, 2, 3].map(|id| {
                threads.spawn(move || {
                    let lease = shared.lease();
                    start.wait();
                    let next = || match id < leases {
                        true => lease.try_alloc(id).ok(),
                        false => shared.try_alloc(id).ok(),
                    };
                    iter::from_fn(next).collect::<Vec<_>>()
                })
            });
            spawned.map(|thread| thread.join().unwrap())
        });
        assert_eq!(results.iter().map(Vec::len).sum::<usize>(), CAPACITY);
        for (id, bytes) in (0..).zip(results) {
            assert!(bytes.iter().all(|byte| **byte == id));
        }
        let stats = arena.stats();
        assert_eq!((stats.allocations, stats.refused), (CAPACITY as u64, 4));
        arena.reset();
    }
}

#[test]
fn a_refusal_does_not_wedge_the_arena_or_a_lease() {
    let arena = SharedArena::fixed(100);
    let lease = arena.lease();
    for size in [101, isize::MAX as usize] {
        assert_eq!(
            arena
                .try_alloc_layout(layout(size, 1))
                .unwrap_err()
                .free_bytes,
            100
        );
        assert!(lease.try_alloc_layout(layout(size, 1)).is_err());
    }
    assert!(arena.try_alloc([0u8; 40]).is_ok() && lease.try_alloc([0u8; 40]).is_ok());
    assert!(lease.try_alloc([0u8; 21]).is_err());
    assert!(lease.try_alloc([0u8; 20]).is_ok());
    let stats = arena.stats();
    assert_eq!((stats.used_bytes, stats.refused), (100, 5));
}

#[test]
fn a_lone_lease_wastes_nothing_between_its_runs() {
    let arena = SharedArena::fixed(30_000);
    let lease = arena.lease();
    assert_eq!(
        iter::from_fn(|| lease.try_alloc([0u8; 3000]).ok()).count(),
        10
    );
}

#[test]
fn a_dropped_lease_gives_back_its_unused_bytes_only_if_it_is_the_newest() {
    let arena = SharedArena::fixed(1 << 16);
    let (older, newer) = (arena.lease(), arena.lease());
    let values = (older.alloc(1u8), newer.alloc(2u8));
    drop((older, newer));
    let stats = arena.stats();
    assert_eq!(
        (stats.used_bytes, stats.max_peak_bytes),
        (4097 + 1, 2 * 4097)
    );
    assert_eq!(stats.recommended_capacity(), 4 * 4097);
    assert_eq!(address(arena.alloc(3u8)), address(values.1) + 1);
    assert_eq!(values, (&mut 1, &mut 2));
}

#[test]
fn a_large_request_does_not_cost_a_lease_its_run() {
    let arena = SharedArena::fixed(1 << 16);
    let lease = arena.lease();
    let first = address(lease.alloc(0u8));
    arena.alloc(0u8);
    lease.alloc([0u8; 10_000]);
    assert_eq!(address(lease.alloc(0u8)), first + 1);
    assert_eq!(arena.stats().used_bytes, 4097 + 1 + 10_000);
}

#[test]
fn a_forgotten_lease_is_released_by_the_reset() {
    let mut arena = SharedArena::fixed(100);
    let lease = arena.lease();
    lease.alloc(0u8);
    mem::forget(lease);
    assert!(arena.try_alloc(0u8).is_err());
    arena.reset();
    assert!(arena.try_alloc([0u8; 100]).is_ok());
}

#[test]
fn a_vector_shrinks_in_a_full_arena() {
    let arena = SharedArena::fixed(100);
    let mut vec = VecIn::with_capacity_in(100, &arena);
    vec.extend([1u8, 2, 3]);
    assert_eq!(*vec.into_boxed_slice(), [1, 2, 3]);
    assert_eq!(arena.stats().refused, 0);
}

#[test]
fn shrinking_to_a_stricter_alignment_moves_the_block() {
    let arena = &SharedArena::fixed(100);
    arena.alloc(0u8);
    let old = std::ptr::NonNull::from(arena.alloc([5u8; 16])).cast();
    // SAFETY: the block is this arena's, and its first 8 bytes are copied.
    let new = unsafe {
        arena
            .shrink(old, layout(16, 1), layout(8, 8))
            .unwrap()
            .as_ref()
    };
    assert_eq!((address(new) % 8, new), (0, &[5; 8][..]));
}
