//! Once made, nothing here calls the heap. Each thread counts its own calls.

use frame_memory::{Arena, Pool, SharedArena};

use crate::heap::{self, Usage};

/// A frame's worth of each kind of allocation.
fn work(arena: &Arena, frame: u32) {
    let ids = arena.collect((0..200).filter(|id| id % 7 != frame % 7));
    let mut labels = arena.vec();
    for &id in &*ids {
        arena.scope(|tmp| {
            let pose = tmp.alloc_slice_aligned(32, 16, |joint| joint as f32);
            labels.push(&*arena.format(format_args!("{id}: {:.1}", pose[3])));
        });
    }
    #[cfg(feature = "hashbrown")]
    arena
        .hash_map::<u32, &str>()
        .extend(ids.iter().zip(&labels));
    assert_eq!(labels.len(), ids.len());
}

#[test]
fn an_arenas_frames_make_no_heap_call() {
    let mut arena = Arena::with_capacity(1 << 16);
    let ((), usage) = heap::measure(|| {
        for frame in 0..20 {
            work(&arena, frame);
            assert!(arena.stats().allocations > 300);
            arena.reset();
        }
    });
    assert_eq!(usage, Usage::default());
}

#[test]
fn a_default_arena_makes_no_heap_call_from_its_first_use_to_its_last_byte() {
    let mut arena = Arena::default();
    let ((), usage) = heap::measure(|| {
        for bytes in [1, 10 << 10, 1 << 20, 8 << 20] {
            arena.alloc_slice_fill_copy(bytes, 1u8);
            arena.reset();
        }
    });
    assert_eq!(usage, Usage::default());

    let ((), past_the_end) = heap::measure(|| _ = arena.alloc_slice_fill_copy((8 << 20) + 1, 1u8));
    assert_eq!(past_the_end.allocations, 1);
}

#[cfg(feature = "std")]
#[test]
fn workers_make_no_heap_call_even_in_their_first_frame() {
    use frame_memory::{ArenaConfig, FrameArenas};

    assert_workers_make_no_heap_call(FrameArenas::new(4, 1 << 16));
    assert_workers_make_no_heap_call(FrameArenas::from_config(4, ArenaConfig::default()));
}

#[cfg(feature = "std")]
fn assert_workers_make_no_heap_call(mut arenas: frame_memory::FrameArenas) {
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    for frame in 0..10 {
        let usages = threads.broadcast(|_| {
            let run = || {
                work(arenas.local(), frame);
                let handle = arenas.share(|arena| arena.alloc(frame));
                assert_eq!(arenas.get(handle), Some(&frame));
            };
            heap::measure(run).1
        });
        assert_eq!(usages, [Usage::default(); 4]);
        let ((), usage) = heap::measure(|| {
            assert!(arenas.stats().all(|stats| stats.allocations > 300));
            arenas.reset();
        });
        assert_eq!(usage, Usage::default());
    }
}

#[test]
fn a_shared_arena_and_its_leases_make_no_heap_call() {
    let mut arena = SharedArena::fixed(1 << 14);
    let ((), usage) = heap::measure(|| {
        for _ in 0..5 {
            arena.alloc(0u8);
            let lease = arena.lease();
            while lease.try_alloc([0u8; 100]).is_ok() {}
            drop(lease);
            assert_eq!(arena.stats().refused, 1);
            arena.reset();
        }
    });
    assert_eq!(usage, Usage::default());
}

#[test]
fn a_pool_makes_no_heap_call() {
    let mut pool = Pool::with_cold(100);
    let ((), usage) = heap::measure(|| {
        for value in 0..1000u32 {
            let (handle, _) = pool.insert_recycling_with_cold(value, [0u8; 40]);
            match value % 300 {
                200 => assert!(pool.try_insert_with_cold(value, [0; 40]).is_err()),
                210 => assert_eq!(pool.remove(handle), Some(value)),
                250 => pool.retain(|value| *value % 2 == 0),
                299 => pool.clear(),
                _ => {}
            }
        }
    });
    assert_eq!((usage, pool.stats().peak_len), (Usage::default(), 100));
}
