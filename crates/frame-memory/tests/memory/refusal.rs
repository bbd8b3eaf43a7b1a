//! Requests that cannot be met give an error, and change nothing.

use frame_memory::ArenaFullCause::{HeapRefused, ImpossibleLayout, NoRoom};
use frame_memory::{Arena, ArenaConfig, SharedArena};

use crate::{heap, layout, panic_message};

const HALF: usize = isize::MAX as usize;

#[test]
fn impossible_requests_change_nothing_in_a_root_or_a_scope() {
    fn ask(arena: &Arena) {
        let before = arena.stats();
        for (size, align) in [(HALF, 1), (HALF - 63, 64), (HALF / 2, 8), (1, HALF / 2 + 1)] {
            let error = arena.try_alloc_layout(layout(size, align)).unwrap_err();
            assert_eq!((error.requested_bytes, error.align), (size, align));
        }
        for (align, len) in [
            (8, usize::MAX),
            (8, HALF / 8 + 1),
            (0, 1),
            (24, 1),
            (HALF + 1, 1),
        ] {
            let result = arena.try_alloc_slice_aligned::<u64>(align, len, |_| unreachable!());
            assert_eq!(result.unwrap_err().cause, ImpossibleLayout);
        }
        assert!(arena.vec::<u8>().try_reserve(HALF).is_err());
        assert_eq!(arena.stats(), before);
        assert_eq!(arena.try_alloc(5u8), Ok(&mut 5));
    }
    for arena in [
        Arena::fixed(64),
        Arena::with_capacity(64),
        Arena::with_capacity(0),
    ] {
        ask(&arena);
        arena.scope(|tmp| {
            ask(&arena);
            ask(tmp);
            ask(&arena);
        });
    }
}

#[test]
fn spill_that_the_heap_refuses_is_an_error_and_works_later() {
    let arena = Arena::with_capacity(16);
    let mut vec = arena.vec_with_capacity(8);
    vec.extend([1u8; 8]);
    let before = arena.stats();
    let (value, growth) =
        heap::refusing_after(0, || (arena.try_alloc([0u8; 9]), vec.try_reserve(9)));
    assert_eq!(value.unwrap_err().cause, HeapRefused);
    assert!(growth.is_err());
    assert_eq!((arena.stats(), &*vec), (before, &[1; 8][..]));
    assert!(arena.try_alloc([0u8; 9]).is_ok());
}

/// Refuses each of the heap calls that `make` needs, in turn.
fn assert_each_refusal_is_an_error<T>(make: impl Fn() -> Result<T, frame_memory::ArenaFull>) {
    let needed = heap::measure(&make).1.allocations;
    assert!(needed > 0);
    for grants in 0..needed {
        let (result, usage) = heap::measure(|| heap::refusing_after(grants, &make));
        assert_eq!(result.err().map(|error| error.cause), Some(HeapRefused));
        assert_eq!(usage.held_bytes, 0);
    }
}

#[test]
fn a_constructor_reports_any_heap_call_that_is_refused() {
    assert_each_refusal_is_an_error(|| Arena::try_from_config(ArenaConfig::fixed(64)));
    assert_each_refusal_is_an_error(|| SharedArena::try_fixed(64));
    // Elsewhere, the standard mutex makes a heap call of its own.
    #[cfg(all(feature = "std", any(target_os = "linux", windows)))]
    assert_each_refusal_is_an_error(|| {
        frame_memory::FrameArenas::try_from_config(3, ArenaConfig::fixed(64))
    });
}

#[test]
fn a_constructor_reports_an_impossible_size() {
    let error = Arena::try_from_config(ArenaConfig::fixed(usize::MAX)).unwrap_err();
    assert_eq!(error.cause, ImpossibleLayout);
    assert_eq!(
        SharedArena::try_fixed(HALF).unwrap_err().cause,
        ImpossibleLayout
    );
    #[cfg(feature = "std")]
    {
        let arenas = frame_memory::FrameArenas::try_from_config(usize::MAX, ArenaConfig::fixed(0));
        assert_eq!(arenas.unwrap_err().cause, ImpossibleLayout);
    }
}

#[test]
fn an_error_and_its_panic_carry_the_numbers() {
    let arena = Arena::fixed(100);
    arena.alloc([0u8; 90]);
    let error = arena.try_alloc([0u32; 4]).unwrap_err();
    let expected = "arena needs 16 bytes aligned to 4, but it is full: \
                    10 of its 100 bytes are free and it may not spill";
    assert_eq!((error.cause, &*error.to_string()), (NoRoom, expected));
    assert_eq!(panic_message(|| arena.alloc([0u32; 4])), expected);
    assert_eq!(
        panic_message(|| arena.vec_with_capacity::<u32>(4)),
        expected
    );
    assert_eq!(
        panic_message(|| arena.alloc_slice_aligned(3, 1, |_| 0u8)),
        "arena needs 1 bytes aligned to 3, but an alignment must be a power of two"
    );
}
