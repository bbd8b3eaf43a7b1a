//! Values, slices and raw bytes from one arena.

#![expect(unsafe_code, reason = "calls `Allocator`'s unsafe methods")]

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::{slice, thread};

use allocator_api2::alloc::Allocator;
use frame_memory::{Arena, ArenaFullCause};

use crate::{address, heap, layout};

#[test]
fn each_method_stores_what_it_is_given() {
    let arena = Arena::fixed(256);
    let value = arena.alloc(7u32);
    let copied = arena.alloc_slice_copy(&[1u16, 2]);
    let filled = arena.alloc_slice_fill_with(3, |index| 10 * index as u16);
    let text = arena.alloc_str("étoile");
    assert_eq!(arena.try_alloc(8u8), Ok(&mut 8));
    assert_eq!(arena.try_alloc_slice_copy(&[3u8]).unwrap(), [3]);
    assert_eq!(
        arena.try_alloc_slice_fill_with(2, |i| i as u8).unwrap(),
        [0, 1]
    );
    assert_eq!(arena.try_alloc_str("ok").unwrap(), "ok");
    assert_eq!((*value, &*text), (7, "étoile"));
    assert_eq!((&*copied, &*filled), (&[1, 2][..], &[0, 10, 20][..]));
    let stats = arena.stats();
    assert_eq!((stats.allocations, stats.used_bytes), (8, 27));
}

#[test]
fn a_slice_of_any_length_is_copied_whole_and_no_further() {
    fn check<const SIZE: usize>() {
        let items: Vec<[u8; SIZE]> = (0..70)
            .map(|item| std::array::from_fn(|byte| (item * SIZE + byte + 1) as u8))
            .collect();
        for len in 0..items.len() {
            let arena = Arena::fixed(len * SIZE + 32);
            // Outer allocations go down from the top, so the copy lands under a live neighbour.
            let before = arena.alloc([0xAAu8; 16]);
            let (copy, after) = arena.scope(|tmp| {
                tmp.alloc(0u8);
                let after = arena.alloc([0xBBu8; 15]);
                (arena.alloc_slice_copy(&items[..len]), after)
            });
            assert_eq!(copy, &items[..len]);
            assert_eq!((*before, *after), ([0xAA; 16], [0xBB; 15]));
            assert_eq!(arena.stats().used_bytes, len * SIZE + 31);
            let spilling = Arena::with_capacity(64);
            let copies = [(); 3].map(|()| spilling.alloc_slice_copy(&items[..len]));
            assert!(copies.iter().all(|copy| **copy == items[..len]));
        }
    }
    check::<0>();
    check::<1>();
    check::<2>();
    check::<3>();
    check::<4>();
    check::<8>();
    check::<12>();
    check::<16>();
    check::<32>();
    check::<33>();
}

#[test]
fn a_fixed_arena_gives_all_10_000_bytes_and_not_one_more() {
    let arena = Arena::fixed(10_000);
    assert!(arena.try_alloc_layout(layout(10_000, 1)).is_ok());
    let error = arena.try_alloc(0u8).unwrap_err();
    assert_eq!((error.cause, error.free_bytes), (ArenaFullCause::NoRoom, 0));
}

#[test]
fn simd_slices_are_aligned_in_the_buffer_and_in_spill() {
    for arena in [Arena::fixed(4096), Arena::with_capacity(0)] {
        for align in [16, 32, 64] {
            arena.alloc(0u8);
            let lanes = arena.alloc_slice_aligned(align, 5, |index| index as f32);
            assert_eq!(address(lanes) % align, 0);
            assert_eq!(lanes, [0.0, 1.0, 2.0, 3.0, 4.0]);
        }
        arena.alloc(0u8);
        let words = arena.alloc_slice_aligned(1, 2, |_| 0u32);
        assert_eq!(
            address(words) % 4,
            0,
            "the type's own alignment still holds"
        );
    }
}

#[test]
fn types_aligned_past_a_page_are_aligned() {
    #[repr(align(16384))]
    struct Pages(u8);
    for arena in [Arena::fixed(1 << 17), Arena::with_capacity(64)] {
        arena.scope(|tmp| {
            tmp.alloc(0u8);
            for pages in [arena.alloc(Pages(1)), tmp.alloc(Pages(1))] {
                assert_eq!((address(pages) % 16384, pages.0), (0, 1));
            }
        });
    }
}

#[test]
fn zero_sized_requests_take_no_room_even_in_an_empty_arena() {
    let arena = Arena::fixed(0);
    arena.alloc(());
    assert_eq!(arena.alloc_slice_copy(&[(); usize::MAX]).len(), usize::MAX);
    assert_eq!(arena.alloc_str(""), "");
    let widest = 1 << (usize::BITS - 1);
    let dangling = arena.try_alloc_layout(layout(0, widest)).unwrap();
    assert_eq!(dangling.addr().get() % widest, 0);
    let stats = arena.stats();
    assert_eq!((stats.allocations, stats.peak_bytes), (4, 0));
}

#[test]
fn an_initialiser_may_use_the_arena_that_it_fills() {
    let arena = Arena::with_capacity(64);
    let rows = arena.alloc_slice_fill_with(20, |row| {
        arena.scope(|tmp| &*arena.alloc_slice_copy(tmp.alloc_slice_fill_with(row, |_| row)))
    });
    for (row, items) in rows.iter().enumerate() {
        assert_eq!(*items, vec![row; row]);
    }
}

#[test]
fn growing_an_older_block_copies_exactly_its_own_bytes() {
    let arena = &heap::marking(|| Arena::fixed(8192));
    let old = arena.try_alloc_layout(layout(16, 1)).unwrap();
    // SAFETY: the block has 16 bytes.
    unsafe { old.write_bytes(1, 16) };
    arena.alloc([2u8; 64]);

    // SAFETY: the block is this arena's, and the heap initialised the whole buffer.
    let grown = unsafe {
        let grown = arena.grow(old, layout(16, 1), layout(4096, 1)).unwrap();
        slice::from_raw_parts(grown.cast::<u8>().as_ptr(), 4096)
    };
    assert_eq!(grown[..16], [1; 16]);
    assert_eq!(grown[16..80], [heap::MARK; 64], "its neighbour was copied");
}

/// To copy too much here is to read past a heap allocation, which AddressSanitizer reports.
#[test]
fn a_block_at_the_end_of_the_buffer_grows_into_spill() {
    let arena = &Arena::with_capacity(128);
    arena.alloc([2u8; 112]);
    let mut last = arena.vec_with_capacity(16);
    last.extend([1u8; 16]);
    arena.alloc([3u8; 8]);
    heap::marking(|| last.reserve(4096 - 16));
    // SAFETY: the heap initialised the whole chunk.
    let grown = unsafe { slice::from_raw_parts(last.as_ptr(), 4096) };
    assert_eq!(grown[..16], [1; 16]);
    assert_eq!(grown[16..], [heap::MARK; 4096 - 16]);
}

#[test]
fn manually_drop_opts_out_of_the_destructor_check() {
    struct Guard<'a>(&'a Cell<bool>);
    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            self.0.set(true);
        }
    }
    let (arena, dropped) = (Arena::fixed(64), Cell::new(false));
    arena.alloc(ManuallyDrop::new(Guard(&dropped)));
    drop(arena);
    assert!(!dropped.get());
}

#[test]
fn an_arena_works_after_moving_to_another_thread_in_mid_frame() {
    let arena = Arena::with_capacity(16);
    arena.scope(|tmp| *tmp.alloc([0u8; 10]));
    let moved = Box::new(arena);
    let stats = thread::spawn(move || {
        moved.scope(|tmp| {
            tmp.alloc([0u8; 4]);
            tmp.stats()
        })
    });
    let stats = stats.join().unwrap();
    assert_eq!(
        (stats.allocations, stats.used_bytes, stats.peak_bytes),
        (2, 4, 10)
    );
}

#[test]
fn a_slice_whose_initialiser_panics_is_given_back_only_if_it_is_the_newest() {
    let arena = Arena::fixed(4096);
    let kept = arena.alloc(7u32);
    let fail_at_3 = |index| if index < 3 { 1u32 } else { panic!("no item") };
    crate::panic_message(|| arena.alloc_slice_fill_with(100, fail_at_3));
    let stats = arena.stats();
    assert_eq!((stats.used_bytes, stats.peak_bytes), (4, 404));

    let mut newer = None;
    crate::panic_message(|| {
        arena.alloc_slice_fill_with(100, |index| {
            newer.get_or_insert_with(|| arena.alloc(9u32));
            fail_at_3(index)
        })
    });
    assert_eq!(arena.stats().used_bytes, 408);

    // An outer allocation is never the newest, and its failure leaves the scope's bytes alone.
    arena.scope(|tmp| {
        let inner = tmp.alloc(8u32);
        crate::panic_message(|| arena.alloc_slice_fill_with(100, fail_at_3));
        crate::panic_message(|| tmp.alloc_slice_fill_with(100, fail_at_3));
        assert_eq!(arena.stats().used_bytes, 812);
        tmp.alloc_slice_fill_copy(100, 0u32);
        assert_eq!((*kept, *inner, *newer.unwrap()), (7, 8, 9));
    });
}
