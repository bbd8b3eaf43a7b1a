//! Spill, growth, the figures over many frames, and where the buffer comes from.

#![expect(unsafe_code, reason = "reads a buffer's raw bytes")]

use std::collections::BTreeSet;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::slice;

use crossbeam_utils::CachePadded;
use frame_memory::{Arena, ArenaConfig, SharedArena};

use crate::{address, heap, layout};

fn frame(arena: &mut Arena, bytes: usize) {
    arena.try_alloc_layout(layout(bytes, 1)).unwrap();
    arena.reset();
}

#[test]
fn an_arena_remembers_its_worst_frame_and_how_many_spilled() {
    let mut arena = Arena::with_capacity(100);
    for bytes in [10, 300, 100, 101, 20] {
        frame(&mut arena, bytes);
    }
    let stats = arena.stats();
    assert_eq!((stats.max_peak_bytes, stats.spilled_frames), (300, 2));
    assert_eq!((stats.recommended_capacity(), stats.capacity), (600, 100));
    assert_eq!(
        (stats.allocations, stats.peak_bytes, stats.spilled_bytes),
        (0, 0, 0)
    );
}

#[test]
fn spill_goes_back_when_its_scope_ends_or_at_the_reset() {
    let mut arena = Arena::with_capacity(0);
    let ((), scope) = heap::measure(|| arena.scope(|tmp| _ = tmp.alloc([0u8; 5000])));
    assert_eq!((scope.allocations, scope.held_bytes), (1, 0));

    let ((), root) = heap::measure(|| arena.scope(|_| _ = arena.alloc([0u8; 5000])));
    assert!(root.held_bytes >= 5000);
    let stats = arena.stats();
    assert_eq!((stats.spilled_bytes, stats.used_bytes), (10_000, 5000));
    assert_eq!(
        heap::measure(|| arena.reset()).1.held_bytes,
        -root.held_bytes
    );
}

#[test]
fn a_dropped_arena_frees_everything() {
    let ((), usage) = heap::measure(|| {
        let mut arena = Arena::from_config(ArenaConfig::growing(64, 1000));
        frame(&mut arena, 100);
        arena.alloc([0u8; 5000]);
    });
    assert_eq!((usage.frees, usage.held_bytes), (usage.allocations, 0));
}

#[test]
fn many_small_spills_make_few_heap_calls() {
    let arena = Arena::with_capacity(0);
    let ((), usage) = heap::measure(|| (0..100_000u64).for_each(|n| _ = arena.alloc(n)));
    assert!(
        usage.allocations <= 8 && usage.held_bytes < 1_600_000,
        "{usage:?}"
    );
}

#[test]
fn a_large_request_after_a_small_spill_takes_one_heap_call() {
    let mut arena = Arena::with_capacity(64);
    frame(&mut arena, 100);
    let (result, usage) = heap::measure(|| arena.try_alloc_layout(layout(4 << 20, 8)));
    assert!(result.is_ok());
    assert_eq!(
        (usage.allocations, arena.stats().spilled_bytes),
        (1, 4 << 20)
    );
}

#[test]
fn spill_shares_no_cache_line_with_other_heap_memory() {
    let (arena, line) = (Arena::with_capacity(0), align_of::<CachePadded<u8>>());
    for bytes in [1, 5001, 100_003] {
        arena.try_alloc_layout(layout(bytes, 1)).unwrap();
        let (start, size) = heap::latest();
        assert_eq!((start % line, size % line), (0, 0));
    }
}

#[test]
fn a_growing_arena_doubles_its_peak_after_a_spill_up_to_its_cap() {
    let mut arena = Arena::from_config(ArenaConfig::growing(100, 1000));
    for (bytes, capacity) in [(100, 100), (150, 300), (300, 300), (10, 300), (700, 1000)] {
        frame(&mut arena, bytes);
        assert_eq!(arena.stats().capacity, capacity, "after {bytes} bytes");
    }
    assert_eq!(heap::measure(|| frame(&mut arena, 1000)).1.allocations, 0);
    let ((), at_the_cap) = heap::measure(|| frame(&mut arena, 5000));
    assert_eq!((at_the_cap.allocations, arena.stats().capacity), (1, 1000));
}

fn shrinking(frames: u32) -> Arena {
    Arena::from_config(ArenaConfig::growing(1000, 1 << 27).shrinking_after(frames))
}

#[test]
fn a_spike_of_60_mib_is_given_back_after_a_quiet_spell() {
    let mut arena = shrinking(100);
    let ((), usage) = heap::measure(|| {
        frame(&mut arena, 60 << 20);
        (0..99).for_each(|index| frame(&mut arena, 3000 - index));
        assert_eq!(arena.stats().capacity, 120 << 20);
        frame(&mut arena, 10);
    });
    assert_eq!(arena.stats().capacity, 6000);
    assert!(usage.held_bytes < 6000, "{usage:?}");

    // Growth forgets the spike too, though the figures remember it.
    frame(&mut arena, 7000);
    let stats = arena.stats();
    assert_eq!((stats.capacity, stats.max_peak_bytes), (14_000, 60 << 20));
}

#[test]
fn a_busy_frame_restarts_the_spell_and_no_arena_shrinks_below_its_start() {
    let mut arena = shrinking(3);
    for bytes in [4000, 0, 0, 2001, 2000, 0] {
        frame(&mut arena, bytes);
        assert_eq!(arena.stats().capacity, 8000);
    }
    frame(&mut arena, 0);
    assert_eq!(arena.stats().capacity, 4000);
    (0..3).for_each(|_| frame(&mut arena, 1));
    let ((), usage) = heap::measure(|| (0..100).for_each(|_| frame(&mut arena, 1)));
    assert_eq!((arena.stats().capacity, usage.allocations), (1000, 0));
}

#[test]
fn a_spike_that_keeps_coming_back_stops_costing_buffers() {
    for period in [11, 12, 25, 50] {
        let mut arena = shrinking(10);
        let mut play = |frames| {
            let bytes = |index| if index % period == 0 { 50_000 } else { 10 };
            heap::measure(|| (0..frames).for_each(|index| frame(&mut arena, bytes(index)))).1
        };
        assert!(play(5 * period).allocations > 0);
        assert_eq!(play(100 * period).allocations, 0, "every {period} frames");
    }
}

#[test]
fn rare_spikes_are_each_given_back_and_without_the_option_none_is() {
    let (mut arena, mut keeping) = (shrinking(10), shrinking(0));
    for _spike in 0..5 {
        for index in 0..100 {
            let bytes = if index == 0 { 50_000 } else { 10 };
            frame(&mut arena, bytes);
            frame(&mut keeping, bytes);
            assert_eq!(arena.stats().capacity == 1000, index >= 10);
        }
    }
    assert_eq!(keeping.stats().capacity, 100_000);
}

#[test]
fn an_arena_that_cannot_grow_goes_on_spilling() {
    let mut arena = Arena::from_config(ArenaConfig::growing(100, 1000));
    arena.alloc([0u8; 200]);
    heap::refusing_after(0, || arena.reset());
    assert_eq!(arena.stats().capacity, 100);
    frame(&mut arena, 200);
    assert_eq!(arena.stats().capacity, 400);
}

#[test]
fn every_page_of_a_buffer_is_written_before_the_first_frame() {
    const LEN: usize = 10 * 4096 + 1;
    fn assert_prefaulted(first: NonNull<u8>) {
        // SAFETY: the allocation is live, and the heap initialised it.
        let bytes = unsafe { slice::from_raw_parts(first.as_ptr(), LEN) };
        let page = |byte: &u8| address(byte) / 4096;
        let written = bytes.iter().filter(|&&byte| byte != heap::MARK);
        let pages: BTreeSet<_> = bytes.iter().map(page).collect();
        assert_eq!(written.map(page).collect::<BTreeSet<_>>(), pages);
    }
    let whole = layout(LEN, 1);
    let (arena, shared) = heap::marking(|| (Arena::fixed(LEN), SharedArena::fixed(LEN)));
    assert_prefaulted(arena.try_alloc_layout(whole).unwrap());
    assert_prefaulted(shared.try_alloc_layout(whole).unwrap());

    let mut grown = Arena::from_config(ArenaConfig::growing(0, LEN));
    heap::marking(|| frame(&mut grown, LEN));
    assert_prefaulted(grown.try_alloc_layout(whole).unwrap());
}

#[test]
fn the_default_arena_has_8_mib() {
    assert_eq!(Arena::default().stats().capacity, 8 << 20);
}

#[test]
fn an_arena_uses_all_of_the_callers_memory_and_no_more() {
    static mut MEMORY: [MaybeUninit<u8>; 256] = [MaybeUninit::new(9); 256];
    let memory = &raw mut MEMORY;
    // SAFETY: only this test names the static, and it runs once.
    let (before, rest) = unsafe { &mut *memory }.split_at_mut(3);
    let (middle, rest) = rest.split_at_mut(101);
    let (last, after) = rest.split_at_mut(101);
    let starts = [address(middle), address(last)];

    let (arenas, usage) =
        heap::measure(|| (Arena::from_buffer(middle), SharedArena::from_buffer(last)));
    assert_eq!(usage.allocations, 1);
    let (mut arena, mut shared) = arenas;
    for _ in 0..2 {
        let filled = [arena.alloc([1u8; 101]), shared.alloc([1u8; 101])];
        assert_eq!(filled.map(|bytes| address(bytes)), starts);
        assert!(arena.try_alloc(0u8).is_err() && shared.try_alloc(0u8).is_err());
        arena.reset();
        shared.reset();
    }
    assert_eq!(heap::measure(|| drop((arena, shared))).1.frees, 1);
    for byte in before.iter().chain(&*after) {
        // SAFETY: the static was initialised.
        assert_eq!(unsafe { byte.assume_init() }, 9);
    }
}
