//! A stackful coroutine can stop inside a scope, which ordinary code cannot.

#![expect(unsafe_code, reason = "stands in for a coroutine that may borrow")]

use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::rc::Rc;

use corosensei::Coroutine;
use frame_memory::Arena;

use crate::child::assert_dies_with;

const OUT_OF_ORDER: &str = "scopes ended out of order";

/// A coroutine that has stopped inside a scope. It returns what it stored there.
fn stopped_in_a_scope(arena: impl Deref<Target = Arena> + 'static) -> Coroutine<(), (), u64> {
    let mut coroutine = Coroutine::new(move |yielder, ()| {
        arena.scope(|tmp| {
            let value = tmp.alloc(7);
            yielder.suspend(());
            *value
        })
    });
    coroutine.resume(());
    coroutine
}

/// Some coroutine crates let safe code borrow an arena, and end the borrow with `mem::forget`.
fn leak_a_scope(arena: &Arena) {
    // SAFETY: the coroutine never runs again.
    let arena = unsafe { &*std::ptr::from_ref(arena) };
    _ = ManuallyDrop::new(stopped_in_a_scope(arena));
}

#[test]
fn a_coroutine_may_yield_in_a_scope_if_scopes_still_end_in_order() {
    let arena = Rc::new(Arena::fixed(256));
    let mut coroutine = stopped_in_a_scope(arena.clone());
    let kept = arena.alloc(1u64);
    arena.scope(|tmp| _ = tmp.alloc([2u64; 8]));
    assert_eq!(coroutine.resume(()).as_return(), Some(7));
    assert_eq!((*kept, arena.stats().used_bytes), (1, 8));
}

#[test]
fn ending_a_scope_before_one_inside_it_aborts() {
    assert_dies_with(OUT_OF_ORDER, || {
        let arena = Rc::new(Arena::fixed(256));
        // After this, the next scope would end on the inline path.
        arena.scope(|tmp| _ = tmp.alloc([0u8; 256]));
        _ = ManuallyDrop::new(arena.scope(|_| stopped_in_a_scope(arena.clone())));
    });
}

#[test]
fn a_reset_under_an_open_scope_aborts() {
    assert_dies_with(OUT_OF_ORDER, || {
        let mut arena = ManuallyDrop::new(Arena::fixed(256));
        leak_a_scope(&arena);
        arena.reset();
    });
}

#[test]
fn a_drop_under_an_open_scope_aborts() {
    assert_dies_with(OUT_OF_ORDER, || leak_a_scope(&Arena::fixed(256)));
}

#[test]
fn an_arena_that_moves_under_a_leaked_scope_forgets_its_old_place() {
    // The arena cannot be dropped, so a static keeps it from showing as a leak.
    static mut PLACES: [MaybeUninit<Arena>; 2] = [const { MaybeUninit::uninit() }; 2];
    let places = &raw mut PLACES;
    // SAFETY: only this test names the static, and it runs once.
    let [old, new] = unsafe { &mut *places };
    let old = old.write(Arena::fixed(256));
    old.alloc(0u64);
    leak_a_scope(old);
    let moved = new.write(std::mem::replace(old, Arena::fixed(0)));
    assert_eq!(moved.scope(Arena::stats).allocations, 2);
}
