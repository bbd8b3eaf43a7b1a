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

#[test]
fn moving_resizing_and_deduplicating_agree_with_the_standard_vector() {
    let (arena, mut rng) = (Arena::with_capacity(1 << 20), fastrand::Rng::with_seed(3));
    let counted = std::rc::Rc::new(());
    let item = |key: u8| (key, counted.clone());
    let (mut ours, mut theirs) = (arena.vec(), Vec::new());
    for _ in 0..3000 {
        let (key, index) = (rng.u8(..4), rng.usize(..=theirs.len()));
        let (len, choice) = (rng.usize(..30), rng.u8(..6));
        macro_rules! change {
            ($vec:ident) => {
                match choice {
                    0 => $vec.resize_with(len, || item(key)),
                    1 => $vec.dedup_by(|next, kept| next.0 == kept.0 + 1),
                    2 => $vec.extend_from_within(index..),
                    3 => _ = $vec.pop_if(|last| last.0 == key),
                    4 => $vec.insert(index, item(key)),
                    _ => {
                        let mut tail = $vec.split_off(index);
                        tail.append(&mut $vec);
                        assert!($vec.is_empty());
                        $vec = tail;
                    }
                }
            };
        }
        change!(ours);
        change!(theirs);
        assert_eq!(ours, theirs);
        assert_eq!(std::rc::Rc::strong_count(&counted), 1 + 2 * theirs.len());
    }
}

#[test]
fn a_move_that_does_not_fit_loses_nothing() {
    let arena = Arena::fixed(8);
    let (mut left, mut right) = (arena.vec_with_capacity(4), arena.vec_with_capacity(4));
    left.extend([1u8, 2, 3, 4]);
    right.extend([5, 6, 7, 8]);
    assert!(crate::panic_message(|| left.append(&mut right)).contains("full"));
    assert!(crate::panic_message(|| left.split_off(1)).contains("full"));
    assert!(crate::panic_message(|| left.extend_from_within(..)).contains("full"));
    assert!(crate::panic_message(|| left.split_off(5)).contains("cannot split at 5"));
    assert!(left == [1, 2, 3, 4] && right == [5, 6, 7, 8]);
}

#[test]
fn vectors_order_and_hash_as_their_slices() {
    let arena = Arena::fixed(64);
    let [short, long] = [&[1u8, 2][..], &[1, 2, 0]].map(|items| {
        let mut vec = arena.vec();
        vec.extend_from_slice(items);
        vec
    });
    assert!(short < long && long.cmp(&short).is_gt());
    assert!(std::collections::HashSet::from([short, long]).contains(&[1, 2][..]));
}

#[cfg(feature = "std")]
#[test]
fn writing_bytes_to_a_full_arena_is_an_error_with_no_heap_call() {
    use std::io::{ErrorKind, Write};
    let arena = Arena::fixed(5);
    let mut bytes = arena.vec::<u8>();
    let (error, usage) = crate::heap::measure(|| {
        write!(bytes, "{}", std::hint::black_box(1234)).unwrap();
        write!(bytes, "{}", std::hint::black_box(56)).unwrap_err()
    });
    assert_eq!(
        (error.kind(), usage.allocations),
        (ErrorKind::OutOfMemory, 0)
    );
    assert_eq!(bytes, b"1234");
}

#[test]
fn slices_are_filled_as_in_bumpalo() {
    let arena = Arena::fixed(64);
    assert_eq!(arena.alloc_slice_fill_copy(2, 7u8), [7, 7]);
    assert_eq!(arena.alloc_slice_fill_default::<bool>(1), [false]);
    assert_eq!(arena.alloc_slice_clone(&[0u8..1, 2..3]), [0..1, 2..3]);
}
