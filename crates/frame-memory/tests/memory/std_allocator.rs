//! The standard library's own collections in an arena.

use frame_memory::{Arena, SharedArena};

use crate::{address, heap};

#[test]
fn the_standard_vector_grows_and_shrinks_in_place_with_no_heap_call() {
    let arena = Arena::fixed(1 << 16);
    let ((), usage) = heap::measure(|| {
        let mut items = Vec::new_in(&arena);
        items.push(0u32);
        let first = address(&items[0]);
        (1..1000).for_each(|item| items.push(item));
        items.shrink_to_fit();
        assert_eq!(
            (address(&items[0]), arena.stats().used_bytes),
            (first, 4000)
        );
        assert!(items.iter().copied().eq(0..1000));
    });
    assert_eq!((usage.allocations, arena.stats().used_bytes), (0, 0));
}

#[test]
fn the_standard_box_drops_its_value_in_a_scope_or_a_shared_arena() {
    let (arena, shared) = (Arena::fixed(64), SharedArena::fixed(64));
    let value = std::rc::Rc::new(5);
    arena.scope(|tmp| {
        let boxes = (
            Box::new_in(value.clone(), tmp),
            Box::new_in(value.clone(), &shared),
        );
        assert_eq!(**boxes.0 + **boxes.1, 10);
    });
    assert_eq!(std::rc::Rc::strong_count(&value), 1);
}

#[test]
fn a_refusal_is_an_error_and_never_a_panic() {
    let (fixed, spilling) = (Arena::fixed(64), Arena::with_capacity(64));
    for arena in [&fixed, &spilling] {
        let mut bytes = Vec::new_in(arena);
        bytes.extend_from_slice(&[7u8; 10]);
        for more in [100, 1 << 30, isize::MAX as usize - 10] {
            let refused = || heap::refusing_after(0, || bytes.clone().try_reserve(more).is_err());
            assert!(refused() && arena.scope(|_| refused()));
        }
        assert_eq!(bytes, [7; 10]);
    }
    assert!(
        Vec::<u8, _>::new_in(&SharedArena::fixed(8))
            .try_reserve(9)
            .is_err()
    );
}
