//! The list that many threads push to.

use std::sync::Arc;
use std::thread;

use frame_memory::{ArenaConfig, ArenaFullCause, FrameArenas};

use crate::{address, heap, panic_message};

#[test]
fn every_threads_items_arrive_once_and_in_that_threads_order() {
    // With fewer workers than threads, some get extra arenas, and their lanes share a bucket.
    for workers in [0, 2, 7] {
        let arenas = FrameArenas::new(workers, 4096);
        let list = arenas.par_list();
        thread::scope(|threads| {
            for thread in 0..6 {
                let list = &list;
                threads.spawn(move || (0..5000).for_each(|index| list.push((thread, index))));
            }
        });
        let items = list.into_vec(arenas.local());
        assert_eq!(items.len(), 30_000);
        for thread in 0..6 {
            let own = items.iter().filter(|item| item.0 == thread);
            assert!(own.map(|item| item.1).eq(0..5000));
        }
    }
}

#[test]
fn items_pushed_inside_scopes_outlive_them_with_no_heap_call() {
    let arenas = FrameArenas::new(1, 1 << 20);
    let ((), usage) = heap::measure(|| {
        let list = arenas.par_list();
        for index in 0..10_000u32 {
            arenas.local().scope(|tmp| {
                list.push(index);
                tmp.alloc([u32::MAX; 100]);
            });
        }
        assert!(list.into_vec(arenas.local()).into_iter().eq(0..10_000));
    });
    assert_eq!(usage.allocations, 0);
    // The chunks, a part of the last one, and the vector.
    assert!(arenas.local().stats().peak_bytes < 2 * 40_000 + (17 << 10));
}

#[test]
fn each_item_is_dropped_once_whether_or_not_the_list_is_read() {
    let (arenas, item) = (FrameArenas::new(1, 1 << 16), Arc::new(()));
    let filled = || {
        let list = arenas.par_list();
        (0..100).for_each(|_| list.push(item.clone()));
        list
    };
    drop(filled());
    assert_eq!(Arc::strong_count(&item), 1);
    let items = filled().into_vec(arenas.local());
    assert_eq!(Arc::strong_count(&item), 101);
    drop(items);
    let too_small = frame_memory::Arena::fixed(8);
    assert!(panic_message(|| filled().into_vec(&too_small)).contains("full"));
    assert_eq!(Arc::strong_count(&item), 1);
}

#[test]
fn empty_large_and_aligned_items_work() {
    #[repr(align(512))]
    struct Large([u8; 20_000]);
    let arenas = FrameArenas::new(1, 1 << 20);
    let (nothing, large) = (arenas.par_list(), arenas.par_list());
    (0..70_000).for_each(|_| nothing.push(()));
    (0..3).for_each(|byte| large.push(Large([byte; 20_000])));
    assert_eq!(nothing.into_vec(arenas.local()).len(), 70_000);
    let large = large.into_vec(arenas.local());
    assert!(large.iter().map(|item| item.0[19_999]).eq(0..3));
    assert_eq!(address(&large[0]) % 512, 0);
    assert!(arenas.par_list::<u8>().into_vec(arenas.local()).is_empty());
}

#[test]
fn a_full_arena_refuses_a_push_and_keeps_the_earlier_items() {
    let arenas = FrameArenas::from_config(1, ArenaConfig::fixed(1000));
    let list = arenas.par_list();
    let pushed = (0u64..).take_while(|&n| list.try_push(n).is_ok()).count();
    assert_eq!(list.try_push(0).unwrap_err().cause, ArenaFullCause::NoRoom);
    assert!(pushed > 64);
    let other = frame_memory::Arena::fixed(1000);
    assert!(list.into_vec(&other).into_iter().eq(0..pushed as u64));
}
