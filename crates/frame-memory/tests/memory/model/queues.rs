//! Drives an arena's queues and the standard ones with the same operations.

use std::collections::{BinaryHeap, VecDeque};
use std::rc::Rc;

use frame_memory::{Arena, ArenaBinaryHeap};

use super::{RUN, for_each_seed};

#[test]
fn a_deque_agrees_with_the_standard_one() {
    for_each_seed(|mut rng| {
        // A small arena, so that the ring grows in place, by moving, and into spill.
        let (arena, witness) = (Arena::with_capacity(rng.usize(..2000)), Rc::new(()));
        let mut ours = arena.vec_deque_with_capacity(rng.usize(..5));
        let mut model = VecDeque::new();
        for _ in 0..RUN {
            let (value, index) = (rng.u32(..), rng.usize(..=model.len()));
            let item = (value, witness.clone());
            let number = |item: (u32, Rc<()>)| item.0;
            match rng.u8(..100) {
                0 => {
                    ours.clear();
                    model.clear();
                }
                1 => {
                    let old = std::mem::replace(&mut ours, arena.vec_deque());
                    assert!(old.into_iter().rev().map(number).eq(model.drain(..).rev()));
                }
                2 => ours = ours.clone(),
                3 => {
                    ours.try_reserve(index).unwrap();
                    assert!(ours.capacity() >= model.len() + index);
                }
                4 => {
                    ours.make_contiguous().reverse();
                    model.make_contiguous().reverse();
                }
                5 => _ = arena.alloc(value),
                6 => {
                    ours.extend(std::iter::repeat_n(item.clone(), 5));
                    model.extend([value; 5]);
                }
                7 => {
                    ours.iter_mut().for_each(|item| item.0 ^= value);
                    model.iter_mut().for_each(|item| *item ^= value);
                }
                8..12 => assert_eq!(
                    ours.get_mut(index).map(|item| item.0 = value),
                    model.get_mut(index).map(|item| *item = value)
                ),
                12..40 => {
                    ours.push_back(item.clone());
                    model.push_back(value);
                }
                40..58 => {
                    ours.push_front(item.clone());
                    model.push_front(value);
                }
                58..85 => assert_eq!(ours.pop_front().map(number), model.pop_front()),
                _ => assert_eq!(ours.pop_back().map(number), model.pop_back()),
            }
            assert!(ours.iter().map(|item| &item.0).eq(&model));
            assert_eq!(
                [ours.front(), ours.get(index), ours.back()].map(|item| item.map(|item| &item.0)),
                [model.front(), model.get(index), model.back()]
            );
            assert_eq!(Rc::strong_count(&witness), 2 + ours.len());
        }
        drop(ours);
        assert_eq!(Rc::strong_count(&witness), 1);
    });
}

#[test]
fn a_binary_heap_agrees_with_the_standard_one() {
    for_each_seed(|mut rng| {
        let arena = Arena::with_capacity(rng.usize(..2000));
        let (mut ours, mut model) = (arena.binary_heap(), BinaryHeap::new());
        let keys = 1 << rng.u8(..16);
        for _ in 0..RUN {
            let value = rng.u32(..keys);
            match rng.u8(..200) {
                0 => {
                    let sorted = ours.clone().into_sorted_vec();
                    assert_eq!(sorted, std::mem::take(&mut model).into_sorted_vec());
                    ours.clear();
                }
                1..4 => {
                    ours.retain(|item| item % 5 != value % 5);
                    model.retain(|item| item % 5 != value % 5);
                }
                4..8 => {
                    let mut items = ours.into_vec();
                    rng.shuffle(&mut items);
                    ours = ArenaBinaryHeap::from(items);
                }
                8..12 => {
                    ours.extend([value, value / 2, value / 3]);
                    model.extend([value, value / 2, value / 3]);
                }
                12..120 => {
                    ours.push(value);
                    model.push(value);
                }
                _ => assert_eq!(ours.pop(), model.pop()),
            }
            assert_eq!((ours.peek(), ours.len()), (model.peek(), model.len()));
        }
    });
}
