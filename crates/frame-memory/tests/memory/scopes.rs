//! What a scope releases, and what outlives it.

use frame_memory::Arena;

use crate::{address, heap, panic_message};

#[test]
fn a_scope_gives_its_bytes_back_and_leaves_its_peak() {
    let arena = Arena::fixed(1000);
    arena.alloc([0u8; 100]);
    let first = arena.scope(|tmp| address(tmp.alloc([0u8; 900])));
    let second = arena.scope(|tmp| address(tmp.alloc([0u8; 900])));
    assert_eq!(first, second);
    let stats = arena.stats();
    assert_eq!(
        (stats.allocations, stats.used_bytes, stats.peak_bytes),
        (3, 100, 1000)
    );
}

#[test]
fn a_scope_that_passes_the_peak_by_one_byte_raises_it() {
    let arena = Arena::fixed(1000);
    for len in 0..100 {
        arena.scope(|tmp| tmp.alloc_slice_fill_with(len, |_| 0u8).len());
        assert_eq!(arena.stats().peak_bytes, len);
    }
}

#[test]
fn a_vector_that_grows_inside_a_scope_is_intact_after_it() {
    for capacity in [0, 3000, 1 << 16] {
        let arena = Arena::with_capacity(capacity);
        let mut outer = arena.vec();
        arena.scope(|tmp| {
            for item in 0..1000u32 {
                tmp.alloc(u32::MAX);
                outer.push(item);
            }
        });
        arena.alloc([0xFFu8; 8192]);
        assert!(outer.into_iter().eq(0..1000));
    }
}

#[test]
fn a_panic_in_an_initialiser_ends_the_scope_cleanly() {
    let arena = Arena::fixed(1000);
    let kept = arena.alloc([7u8; 100]);
    let message = panic_message(|| {
        arena.scope(|tmp| {
            tmp.alloc_slice_fill_with(900, |index| {
                assert!(index < 5, "no sixth item");
                1u8
            });
        });
    });
    assert_eq!(message, "no sixth item");
    assert_eq!(arena.stats().used_bytes, 100);
    assert_eq!(arena.alloc([2u8; 900]), &[2; 900]);
    assert_eq!(kept, &[7; 100]);
}

#[test]
fn a_scope_opened_on_an_outer_arena_spares_the_inner_scope() {
    let arena = Arena::fixed(64);
    arena.scope(|first| {
        let before = first.alloc([1u8; 16]);
        let during = arena.scope(|second| {
            second.alloc([2u8; 16]);
            first.alloc([3u8; 16])
        });
        first.alloc([4u8; 32]);
        assert_eq!((*before, *during), ([1; 16], [3; 16]));
    });
    assert_eq!(arena.stats().used_bytes, 0);
}

#[test]
fn scopes_nest_200_deep_with_no_heap_call() {
    fn descend(root: &Arena, arena: &Arena, depth: u32) {
        let mine = arena.alloc(depth);
        if depth < 200 {
            arena.scope(|tmp| descend(root, tmp, depth + 1));
        } else {
            assert_eq!(
                (root.stats().allocations, arena.stats().used_bytes),
                (200, 800)
            );
        }
        assert_eq!(*mine, depth);
    }
    let arena = Arena::with_capacity(800);
    let ((), usage) = heap::measure(|| descend(&arena, &arena, 1));
    assert_eq!(usage.allocations, 0);
    let stats = arena.stats();
    assert_eq!(
        (stats.allocations, stats.used_bytes, stats.peak_bytes),
        (200, 4, 800)
    );
}

const POSE: usize = 256;

/// Sums a full tree of clips. Each node returns its pose in the caller's arena.
fn blend(arena: &Arena, depth: u32, children: usize) -> &[u32] {
    if depth == 0 {
        return arena.alloc_slice_fill_with(POSE / 4, |_| 1);
    }
    arena.scope(|tmp| {
        let mut poses = [&[][..]; 3];
        poses[..children].fill_with(|| blend(tmp, depth - 1, children));
        arena.alloc_slice_fill_with(POSE / 4, |joint| {
            poses[..children].iter().map(|pose| pose[joint]).sum()
        })
    })
}

#[test]
fn a_blend_trees_peak_is_linear_in_its_depth() {
    for (children, deepest) in [(1, 40), (2, 12), (3, 7)] {
        for depth in 1..=deepest {
            let arena = Arena::with_capacity(1 << 16);
            let pose = blend(&arena, depth, children);
            assert_eq!(pose, [(children as u32).pow(depth); POSE / 4]);
            // No more than every child's pose at each level, and the result.
            let stats = arena.stats();
            assert!(
                stats.peak_bytes <= (children * depth as usize + 1) * POSE,
                "{children} children, depth {depth}: {stats:?}"
            );
            assert_eq!(stats.used_bytes, POSE, "nothing is pinned");
        }
    }
}

#[test]
fn pinned_bytes_come_back_when_the_outer_allocations_scope_ends() {
    let arena = Arena::fixed(1000);
    arena.scope(|outer| {
        outer.scope(|middle| {
            // The middle scope holds 100 bytes at one end, and 30 at the other.
            middle.scope(|inner| {
                inner.alloc(0u8);
                middle.alloc([0u8; 30]);
            });
            middle.alloc([0u8; 100]);
            outer.alloc([0u8; 4]);
        });
        assert_eq!(arena.stats().used_bytes, 4 + 30);
    });
    assert_eq!(arena.stats().used_bytes, 0);
}
