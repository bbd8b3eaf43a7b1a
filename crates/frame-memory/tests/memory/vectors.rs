//! An arena's vector beside the standard one, and the misuse that it must survive.

use std::cell::Cell;
use std::ops::{Bound, RangeBounds};
use std::rc::Rc;

use fastrand::Rng;
use frame_memory::{Arena, ArenaFullCause};

use crate::panic_message;

#[test]
fn random_operations_agree_with_the_standard_vector() {
    let (arena, mut random) = (Arena::with_capacity(2048), Rng::with_seed(1));
    let values: [_; 4] = std::array::from_fn(Rc::new);
    let (mut ours, mut model) = (arena.vec(), Vec::new());
    macro_rules! both {
        ($($call:tt)*) => { assert_eq!(ours.$($call)*, model.$($call)*) };
    }
    for _ in 0..20_000 {
        let (at, item) = (random.usize(..=model.len()), &values[random.usize(..4)]);
        match random.u8(..18) {
            0..3 => both!(push(item.clone())),
            3 => both!(pop()),
            4 => both!(insert(at, item.clone())),
            5 if at < model.len() => both!(remove(at)),
            6 if at < model.len() => both!(swap_remove(at)),
            7 => both!(drain(at / 2..at).next_back()),
            8 => both!(truncate(at + 8)),
            9 => both!(retain(|other| other != item)),
            10 => both!(retain_mut(
                |other| std::mem::replace(other, item.clone()) != *item
            )),
            11 => both!(dedup()),
            12 => both!(dedup_by_key(|other| **other / 2)),
            13 => both!(resize(at + 5, item.clone())),
            14 => both!(extend_from_slice(&values)),
            15 => both!(extend(
                values.iter().filter(|&other| other != item).cloned()
            )),
            16 => both!(shrink_to_fit()),
            _ => ours = ours.clone(),
        }
        assert_eq!(ours, model);
    }
    assert!(ours.into_iter().rev().eq(model.into_iter().rev()));
    assert!(values.iter().all(|value| Rc::strong_count(value) == 1));
}

#[test]
fn a_vector_fills_a_fixed_arena_and_then_refuses_with_the_numbers() {
    let arena = Arena::fixed(100);
    let mut vec = arena.vec();
    (0..100u8).for_each(|item| vec.push(item));
    let error = vec.try_reserve(1).unwrap_err();
    assert_eq!(
        (error.cause, error.requested_bytes),
        (ArenaFullCause::NoRoom, 101)
    );
    assert_eq!(panic_message(|| vec.push(0)), error.to_string());
    assert_eq!(panic_message(|| vec.insert(0, 0)), error.to_string());
    let cause = vec.try_reserve(usize::MAX).unwrap_err().cause;
    assert_eq!(cause, ArenaFullCause::ImpossibleLayout);
    assert!(vec.into_iter().eq(0..100));
}

#[test]
fn a_range_that_changes_its_answer_drains_what_was_checked() {
    struct Shifty(Cell<bool>);
    impl RangeBounds<usize> for Shifty {
        fn start_bound(&self) -> Bound<&usize> {
            Bound::Unbounded
        }
        fn end_bound(&self) -> Bound<&usize> {
            Bound::Excluded(if self.0.replace(true) { &8 } else { &4 })
        }
    }
    let arena = Arena::fixed(64);
    let mut vec = arena.vec_with_capacity(4);
    vec.extend([1u8; 4]);
    arena.alloc([7u8; 4]);
    assert!(vec.drain(Shifty(Cell::new(false))).eq([1; 4]));
}

#[test]
fn zero_sized_items_come_out_of_either_end_once_and_aligned() {
    thread_local!(static DROPS: Cell<usize> = const { Cell::new(0) });
    #[repr(align(64))]
    struct Token;
    impl Drop for Token {
        fn drop(&mut self) {
            assert!(std::ptr::from_mut(std::hint::black_box(self)).is_aligned());
            DROPS.set(DROPS.get() + 1);
        }
    }
    let arena = Arena::fixed(0);
    let mut vec = arena.vec();
    vec.extend([Token, Token, Token, Token]);
    let mut items = vec.into_iter();
    drop((items.next(), items.next_back()));
    assert_eq!((items.len(), DROPS.get()), (2, 2));
    drop(items);
    assert_eq!(DROPS.get(), 4);
}
