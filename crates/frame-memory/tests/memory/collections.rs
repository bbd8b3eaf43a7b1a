//! Vectors, maps, collected slices and text.

use std::rc::Rc;
use std::{fmt, iter, mem};

use allocator_api2::boxed::Box as BoxIn;
use frame_memory::Arena;

use crate::panic_message;

#[test]
fn the_newest_vector_grows_shrinks_and_is_freed_in_place() {
    let arena = Arena::fixed(4096);
    let mut vec = arena.vec_with_capacity(4);
    let first = vec.as_ptr();
    (0..1000u32).for_each(|item| vec.push(item));
    vec.truncate(10);
    vec.shrink_to_fit();
    assert_eq!((vec.as_ptr(), arena.stats().used_bytes), (first, 40));
    drop(vec);
    let stats = arena.stats();
    assert_eq!((stats.used_bytes, stats.peak_bytes), (0, 4096));
}

#[test]
fn vectors_and_boxes_drop_their_items_once() {
    let (arena, witness) = (Arena::with_capacity(64), Rc::new(()));
    let mut vec = arena.vec();
    vec.resize(100, witness.clone());
    let boxed = BoxIn::new_in(witness.clone(), &arena);
    assert_eq!(Rc::strong_count(&witness), 102);
    let mut items = vec.into_iter();
    items.nth(9);
    assert_eq!(Rc::strong_count(&witness), 92);
    drop((items, boxed));
    assert_eq!(Rc::strong_count(&witness), 1);
}

#[test]
fn a_panic_drops_a_scopes_vector() {
    let (arena, witness) = (Arena::with_capacity(64), Rc::new(()));
    panic_message(|| {
        arena.scope(|tmp| {
            let mut vec = tmp.vec();
            vec.resize(100, witness.clone());
            panic!("with {} items", vec.len());
        })
    });
    assert_eq!(
        (Rc::strong_count(&witness), arena.stats().used_bytes),
        (1, 0)
    );
}

#[test]
fn a_forgotten_vector_is_released_with_its_scope() {
    let arena = Arena::with_capacity(64);
    arena.scope(|tmp| mem::forget(tmp.vec_with_capacity::<u64>(100)));
    assert_eq!(arena.stats().used_bytes, 0);
}

#[test]
fn vectors_of_different_scopes_can_be_swapped() {
    let arena = Arena::fixed(4096);
    arena.scope(|tmp| {
        let (mut outer, mut inner) = (arena.vec(), tmp.vec());
        outer.push(0u8);
        inner.push(100);
        mem::swap(&mut outer, &mut inner);
        for item in 1..100 {
            outer.push(100 + item);
            inner.push(item);
        }
        assert!(inner.into_iter().chain(outer).eq(0..200));
    });
}

#[test]
fn room_for_any_number_of_zero_sized_items_is_free() {
    let arena = Arena::fixed(0);
    let mut units = arena.vec_with_capacity(usize::MAX);
    units.push(());
    assert_eq!((units.len(), arena.collect([(); 5]).len()), (1, 5));
}

#[test]
fn collect_and_format_can_fill_a_fixed_arena_exactly() {
    let mut arena = Arena::fixed(100);
    assert_eq!(arena.collect((0..200u8).filter(|n| n % 2 == 0)).len(), 100);
    arena.reset();
    assert_eq!(arena.format(format_args!("{:>100}", 1)).len(), 100);
}

#[test]
fn collect_does_not_trust_a_size_hint() {
    struct Liar(std::ops::Range<u16>, usize);
    impl Iterator for Liar {
        type Item = u16;
        fn next(&mut self) -> Option<u16> {
            self.0.next()
        }
        fn size_hint(&self) -> (usize, Option<usize>) {
            (self.1, Some(self.1))
        }
    }
    for claimed in [0, 3, 500] {
        let arena = Arena::fixed(1000);
        assert!(
            arena
                .collect(Liar(0..50, claimed))
                .iter()
                .copied()
                .eq(0..50)
        );
        assert_eq!(arena.stats().used_bytes, 100);
    }
}

#[test]
fn an_iterator_or_formatter_may_use_the_arena_that_it_fills() {
    let arena = Arena::with_capacity(256);
    let names = arena.collect(
        (0..50)
            .filter(|_| true)
            .map(|id| &*arena.format(format_args!("#{id}"))),
    );
    assert!(names.iter().copied().eq((0..50).map(|id| format!("#{id}"))));

    let nested = fmt::from_fn(|f| {
        (0..50).try_for_each(|id| arena.scope(|tmp| f.write_str(tmp.format(format_args!("é{id}")))))
    });
    let expected: String = (0..50).map(|id| format!("é{id}")).collect();
    assert_eq!(*arena.format(format_args!("{nested}")), expected);
}

#[test]
fn collect_and_format_panic_in_a_full_arena_and_give_their_room_back() {
    let arena = Arena::fixed(100);
    let messages = [
        panic_message(|| arena.collect(iter::from_fn(|| Some(0u8)))),
        panic_message(|| arena.format(format_args!("{:>101}", 1))),
    ];
    for message in messages {
        assert!(message.contains("needs 101 bytes"), "{message}");
    }
    assert_eq!(arena.stats().used_bytes, 0);
}

#[cfg(feature = "hashbrown")]
#[test]
fn maps_and_sets_grow_inside_scopes_and_drop_their_entries() {
    let (arena, witness) = (Arena::with_capacity(4096), Rc::new(()));
    let (mut map, mut set) = (arena.hash_map(), arena.hash_set());
    for key in 0..500u32 {
        arena.scope(|tmp| {
            tmp.alloc([0xFFu8; 40]);
            map.insert(key, witness.clone());
            set.insert(key / 2);
        });
    }
    assert!((0..500).all(|key| map.contains_key(&key) && set.contains(&(key / 2))));
    assert_eq!((set.len(), Rc::strong_count(&witness)), (250, 501));
    drop(map);
    assert_eq!(Rc::strong_count(&witness), 1);
}

#[cfg(feature = "hashbrown")]
#[test]
fn a_map_with_a_fixed_hasher_has_the_same_order_in_every_frame() {
    let hasher = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new;
    let mut arena = Arena::with_capacity(1 << 16);
    let orders = [1, 100, 999].map(|offset| {
        arena.reset();
        arena.alloc_slice_fill_copy(offset, 0u8);
        let (mut map, mut set) = (
            arena.hash_map_with_hasher(hasher()),
            arena.hash_set_with_hasher(hasher()),
        );
        map.extend((0..100).zip(0..));
        set.extend(0..100);
        map.into_keys().chain(set).collect::<Vec<u32>>()
    });
    assert!(orders[0] == orders[1] && orders[1] == orders[2]);
}
