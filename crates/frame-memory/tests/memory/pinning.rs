//! Bytes that outer allocations pin do not add up over calls.

use frame_memory::Arena;

use crate::layout;

fn take(arena: &Arena, bytes: usize) {
    arena.try_alloc_layout(layout(bytes, 8)).unwrap();
}

/// Leaves `tmp` holding `bytes` more at each end of the free range, so an outer allocation pins.
fn take_at_both_ends(tmp: &Arena, bytes: usize) {
    take(tmp, bytes);
    tmp.scope(|inner| {
        take(inner, 8);
        take(tmp, bytes);
    });
}

#[test]
fn a_small_result_over_large_scratch_stays_within_one_calls_scratch_of_the_live_bytes() {
    const SCRATCH: usize = 128 << 10;
    let calls = |arena: &Arena| {
        let mut results = Vec::new();
        for call in 0..20_000u64 {
            results.push(&*arena.scope(|tmp| {
                take_at_both_ends(tmp, SCRATCH / 2);
                arena.alloc(call)
            }));
            assert!(arena.stats().used_bytes <= 8 * results.len() + SCRATCH / 2);
        }
        assert!(results.into_iter().copied().eq(0..20_000));
        assert!(arena.stats().peak_bytes <= 160_000 + 2 * SCRATCH);
    };
    calls(&Arena::fixed(8 << 20));
    Arena::fixed(8 << 20).scope(calls);
}

#[test]
fn every_pin_of_a_call_is_reused_even_beside_results_that_fit_no_hole() {
    const SCRATCH: usize = 100 * 2 * 1024;
    let arena = Arena::fixed(8 << 20);
    let mut live = 0;
    for _call in 0..300 {
        arena.scope(|tmp| {
            for _item in 0..100 {
                take_at_both_ends(tmp, 1024);
                take(&arena, 16);
            }
        });
        arena.scope(|tmp| {
            take(tmp, 8);
            take(&arena, 3000);
        });
        live += 100 * 16 + 3000;
        assert!(arena.stats().used_bytes <= live + SCRATCH);
    }
}

#[test]
fn holes_serve_plain_allocations_once_the_rest_is_full() {
    let arena = Arena::fixed(1000);
    arena.scope(|tmp| {
        take_at_both_ends(tmp, 400);
        take(&arena, 8);
    });
    take(&arena, 592);
    take(&arena, 400);
    assert!(arena.try_alloc(0u8).is_err());
}

#[test]
fn a_pin_with_no_room_for_its_record_still_gets_the_last_bytes() {
    let arena = Arena::fixed(96);
    arena.scope(|tmp| {
        for _ in 0..2 {
            take_at_both_ends(tmp, 16);
            take(&arena, 16);
        }
        assert_eq!(arena.stats().used_bytes, 96);
    });
}
