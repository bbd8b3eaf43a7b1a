//! The binary heap and the double-ended queue, where their models do not reach.

use std::cell::Cell;

use frame_memory::Arena;

use crate::{heap, panic_message};

#[test]
fn queues_make_no_heap_call_and_a_ring_reuses_its_room() {
    let arena = Arena::fixed(256);
    let ((), usage) = heap::measure(|| {
        let (mut ring, mut best) = (arena.vec_deque(), arena.binary_heap());
        ring.extend(0..10u32);
        best.extend(0..10u32);
        for next in 10..1000 {
            assert_eq!(
                (ring.pop_front(), best.pop()),
                (Some(next - 10), Some(next - 1))
            );
            ring.push_back(next);
            best.push(next);
        }
        assert_eq!(arena.stats().used_bytes, 80);
    });
    assert_eq!(usage.allocations, 0);
}

#[test]
fn a_wrapped_queue_fills_a_fixed_arena_and_is_unchanged_by_a_refusal() {
    let arena = Arena::fixed(28);
    let mut ring = arena.vec_deque();
    for item in (0..7u32).rev() {
        ring.push_front(item);
    }
    assert!(ring.try_reserve(1).is_err() && ring.try_reserve(usize::MAX).is_err());
    assert!(panic_message(|| ring.push_back(7)).contains("full"));
    assert_eq!(format!("{ring:?}"), "[0, 1, 2, 3, 4, 5, 6]");
    assert_eq!(
        panic_message(|| ring[7]),
        "there is no item 7 in a queue of 7"
    );
}

#[test]
fn a_destructor_that_panics_leaves_a_queue_empty_with_each_item_dropped_once() {
    struct Item<'a>(&'a Cell<u32>);
    impl Drop for Item<'_> {
        fn drop(&mut self) {
            assert_ne!(self.0.replace(self.0.get() + 1), 0, "the first to drop");
        }
    }
    let (arena, drops) = (Arena::fixed(256), Cell::new(0));
    let mut ring = arena.vec_deque();
    for _ in 0..2 {
        ring.push_back(Item(&drops));
        ring.push_front(Item(&drops));
    }
    assert_eq!(ring.as_slices().1.len(), 2);
    panic_message(|| ring.clear());
    assert!(ring.is_empty());
    drop(ring);
    assert_eq!(drops.get(), 4);
}

#[test]
fn queues_of_zero_sized_items_take_no_room() {
    let arena = Arena::fixed(0);
    let (mut ring, mut best) = (arena.vec_deque(), arena.binary_heap());
    for _ in 0..5 {
        ring.push_front([0u64; 0]);
        ring.push_back([]);
        best.push(());
    }
    assert_eq!(
        (ring.iter().count(), ring.make_contiguous().len()),
        (10, 10)
    );
    assert!(ring.try_reserve(usize::MAX).is_err());
    assert_eq!(
        (ring.into_iter().count(), best.into_iter().count()),
        (10, 5)
    );
}
