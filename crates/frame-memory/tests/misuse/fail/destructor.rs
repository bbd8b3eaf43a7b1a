use frame_memory::{Arena, SharedArena};

// A type for each method, since the compiler reports each type's error once.
struct Owner<const N: usize>(Option<Box<u8>>);

fn main() {
    let arena = Arena::fixed(64);
    arena.alloc(Owner::<0>(None));
    let _ = arena.try_alloc(Owner::<1>(None));
    arena.alloc_slice_fill_with(1, |_| Owner::<2>(None));
    let _ = arena.try_alloc_slice_fill_with(1, |_| Owner::<3>(None));
    arena.alloc_slice_aligned(16, 1, |_| Owner::<4>(None));
    let _ = arena.try_alloc_slice_aligned(16, 1, |_| Owner::<5>(None));
    arena.collect([Owner::<6>(None)]);
    SharedArena::fixed(64).lease().alloc(Owner::<7>(None));
}
