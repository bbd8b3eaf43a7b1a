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
