//! Stable sorts with scratch in the arena.

use frame_memory::Arena;

use crate::{heap, panic_message};

#[test]
fn each_sort_agrees_with_the_standard_one_and_leaves_nothing_behind() {
    let (arena, mut rng) = (Arena::fixed(1 << 20), fastrand::Rng::with_seed(1));
    for len in (0..70).chain([1000, 20_000]) {
        let items: Vec<_> = (0..len).map(|index| (rng.u8(..10), index)).collect();
        let [mut expected, mut by, mut by_key, mut whole] = [(); 4].map(|()| items.clone());
        expected.sort_by_key(|item| item.0);
        let ((), usage) = heap::measure(|| {
            arena.sort_by(&mut by, |a, b| a.0.cmp(&b.0));
            arena.sort_by_key(&mut by_key, |item| item.0);
            arena.sort(&mut whole);
        });
        assert!(by == expected && by_key == expected && whole == expected);
        assert_eq!((usage.allocations, arena.stats().used_bytes), (0, 0));
    }
}

#[test]
fn a_panic_or_a_full_arena_leaves_the_items_as_they_were() {
    let (arena, mut items) = (Arena::fixed(64), ["c", "a", "b"].map(String::from));
    panic_message(|| arena.sort_by(&mut items, |_, _| panic!("no order")));
    assert!(panic_message(|| arena.sort_by_key(&mut items, |_| [0u8; 64])).contains("full"));
    assert_eq!(items, ["c", "a", "b"]);
}

#[test]
fn every_shape_of_input_is_sorted_stably() {
    let (arena, mut rng) = (Arena::fixed(1 << 20), fastrand::Rng::with_seed(2));
    let shapes: [fn(u32, u32, u32) -> u32; 9] = [
        |_, _, random| random,
        |_, _, random| random % 2,
        |_, _, random| if random % 20 == 0 { random % 7 } else { 3 },
        |index, _, _| index / 3,
        |index, len, _| len - index,
        |index, len, _| (len - index) / 3,
        |index, len, _| index.min(len - index),
        |index, _, _| index % 17,
        |index, len, random| {
            if index < len / 2 {
                index / 4
            } else {
                random % len / 4
            }
        },
    ];
    for len in (0..40).chain([255, 256, 3000]) {
        for shape in shapes {
            let key = |index| (shape(index, len, rng.u32(..)), index);
            let items: Vec<_> = (0..len).map(key).collect();
            let [mut expected, mut by, mut by_key] = [(); 3].map(|()| items.clone());
            expected.sort_by_key(|item| item.0);
            arena.sort_by(&mut by, |a, b| a.0.cmp(&b.0));
            arena.sort_by_key(&mut by_key, |item| item.0);
            assert!(by == expected && by_key == expected, "{items:?}");
        }
    }
}

#[test]
fn a_sort_takes_8_bytes_for_each_item_and_makes_each_key_once() {
    let mut items: Vec<u32> = (0..1000).map(|index| index * 7 % 100).collect();
    let (mut copy, mut keys_made) = (items.clone(), 0);
    Arena::fixed(8000).sort(&mut items);
    Arena::fixed(12_000).sort_by_key(&mut copy, |&item| {
        keys_made += 1;
        item
    });
    assert!(items.is_sorted() && copy == items);
    assert_eq!(keys_made, 1000);
}

#[test]
fn an_order_that_is_not_total_loses_no_item() {
    let (arena, mut rng) = (Arena::fixed(1 << 16), fastrand::Rng::with_seed(3));
    for len in [2, 5, 16, 17, 100, 2000].repeat(5) {
        let mut items: Vec<_> = (0..len).map(Box::new).collect();
        let sort = || arena.sort_by(&mut items, |_, _| rng.u8(..3).cmp(&1));
        // It may panic or not.
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(sort));
        items.sort_unstable();
        assert!(items.iter().map(|item| **item).eq(0..len));
    }
}
