//! The box that drops its value.

use std::cell::Cell;
use std::fmt::Display;
use std::rc::Rc;

use frame_memory::{Arena, ArenaBox, unsize_box};

use crate::panic_message;

#[test]
fn a_value_is_dropped_once_unless_it_is_taken_out_or_leaked() {
    let (arena, value) = (Arena::fixed(64), Rc::new(()));
    drop(arena.boxed(value.clone()));
    panic_message(|| {
        arena.scope(|tmp| {
            let _held = tmp.boxed(value.clone());
            panic!("unwind");
        });
    });
    assert!(arena.try_boxed((value.clone(), [0u8; 64])).is_err());
    assert_eq!(Rc::strong_count(&value), 1);

    let taken = ArenaBox::into_inner(arena.boxed(value.clone()));
    let leaked = ArenaBox::leak(arena.boxed(Some(value.clone())));
    assert_eq!(Rc::strong_count(&value), 3);
    drop((taken, leaked.take()));
    assert_eq!(Rc::strong_count(&value), 1);
}

#[test]
fn an_unsized_box_still_drops_its_value() {
    let (arena, value, calls) = (Arena::fixed(256), Rc::new(7), Cell::new(0));
    let shown = unsize_box!(arena.boxed(value.clone()), dyn Display);
    let items = unsize_box!(arena.boxed([value.clone(), value.clone()]), [Rc<i32>]);
    let mut borrowing = unsize_box!(arena.boxed(|| calls.set(1)), dyn FnMut());
    (*borrowing)();
    assert_eq!(
        (shown.to_string(), items.len(), calls.get()),
        ("7".into(), 2, 1)
    );
    drop((shown, items));
    assert_eq!(Rc::strong_count(&value), 1);
}

#[test]
fn a_box_compares_as_its_value_and_can_move_to_another_thread() {
    let arena = Arena::fixed(64);
    let (one, mut two) = (arena.boxed(1), arena.boxed(1));
    assert_eq!(one, two);
    std::thread::scope(|threads| _ = threads.spawn(|| *two += 1));
    assert!(one < two);
}
