//! Released bytes are marked: with a pattern in a debug build, and for AddressSanitizer.

#![expect(unsafe_code, reason = "reads bytes after their release")]

use std::ptr::NonNull;

use frame_memory::{Arena, SharedArena};

/// The bytes must be in a buffer that still exists. The read is then valid, except to a sanitizer.
fn assert_marked(released: impl FnOnce() -> NonNull<u8>) {
    // SAFETY: the bytes are initialised and in a live buffer, and the pointer has its provenance.
    let read = || unsafe { released().cast::<[u8; 32]>().read_volatile() };
    #[cfg(all(asan, target_os = "linux"))]
    crate::child::assert_dies_with("AddressSanitizer: use-after-poison", || _ = read());
    #[cfg(not(asan))]
    assert_eq!(read(), [if cfg!(debug_assertions) { 0xDD } else { 1 }; 32]);
}

fn ones(bytes: Result<NonNull<u8>, frame_memory::ArenaFull>) -> NonNull<u8> {
    let bytes = bytes.unwrap();
    // SAFETY: the allocation is new, with `LAYOUT`.
    unsafe { bytes.write_bytes(1, LAYOUT.size()) };
    bytes
}

const LAYOUT: std::alloc::Layout = std::alloc::Layout::new::<[u64; 4]>();

#[test]
fn a_reset_marks_the_frames_bytes() {
    let mut arena = Arena::fixed(256);
    assert_marked(|| {
        let stale = ones(arena.try_alloc_layout(LAYOUT));
        arena.reset();
        stale
    });
}

#[test]
fn a_scope_marks_its_bytes() {
    let arena = Arena::fixed(256);
    assert_marked(|| arena.scope(|tmp| ones(tmp.try_alloc_layout(LAYOUT))));
}

#[test]
fn a_scope_marks_its_bytes_at_the_far_end() {
    let arena = Arena::fixed(256);
    assert_marked(|| {
        arena.scope(|outer| {
            outer.scope(|inner| {
                inner.alloc(0u8);
                ones(outer.try_alloc_layout(LAYOUT))
            })
        })
    });
}

#[test]
fn pinned_bytes_are_marked_when_their_scope_ends() {
    let arena = Arena::fixed(1024);
    assert_marked(|| {
        arena.scope(|outer| {
            let stale = ones(outer.try_alloc_layout(LAYOUT));
            outer.scope(|inner| {
                inner.alloc(0u8);
                outer.alloc([0u8; 100]);
            });
            arena.alloc(0u8);
            stale
        })
    });
}

#[test]
fn freeing_the_newest_allocation_marks_it() {
    let arena = &Arena::fixed(256);
    assert_marked(|| {
        let stale = ones(arena.try_alloc_layout(LAYOUT));
        // SAFETY: the block is this arena's.
        unsafe { allocator_api2::alloc::Allocator::deallocate(&arena, stale, LAYOUT) };
        stale
    });
}

#[test]
fn a_shared_arenas_reset_marks_its_bytes() {
    let mut arena = SharedArena::fixed(256);
    assert_marked(|| {
        let stale = ones(arena.lease().try_alloc_layout(LAYOUT));
        arena.reset();
        stale
    });
}
