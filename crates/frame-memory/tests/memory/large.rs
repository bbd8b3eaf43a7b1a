//! Values that are too large for the stack.

#![expect(unsafe_code, reason = "fills uninitialised memory")]

use frame_memory::{Arena, ArenaFullCause};

#[repr(C, align(64))]
struct Terrain {
    heights: [[f32; 1024]; 1024],
    seed: u32,
}

// SAFETY: its fields are numbers.
#[cfg(feature = "bytemuck")]
unsafe impl bytemuck::Zeroable for Terrain {}

fn on_a_2_mib_stack(body: fn(&Arena)) {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    let run = move || {
        let mut arena = Arena::fixed(5 << 20);
        arena.alloc_slice_fill_copy(5 << 20, 0xFFu8);
        arena.reset();
        body(&arena);
    };
    thread.spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_4_mib_struct_is_filled_in_place() {
    on_a_2_mib_stack(|arena| {
        let place = arena.alloc_uninit::<Terrain>();
        // SAFETY: both fields are written before the value is used.
        let terrain = unsafe {
            (&raw mut (*place.as_mut_ptr()).heights).write_bytes(0, 1);
            (&raw mut (*place.as_mut_ptr()).seed).write(7);
            place.assume_init_mut()
        };
        assert_eq!((terrain.heights[1023][1023], terrain.seed), (0.0, 7));
        let second = arena.try_alloc_uninit::<Terrain>();
        assert_eq!(second.unwrap_err().cause, ArenaFullCause::NoRoom);
    });
}

#[cfg(feature = "bytemuck")]
#[test]
fn a_4_mib_struct_is_zeroed_in_place() {
    on_a_2_mib_stack(|arena| {
        let terrain = arena.alloc_zeroed::<Terrain>();
        assert!(
            terrain
                .heights
                .as_flattened()
                .iter()
                .all(|height| height.to_bits() == 0)
        );
        assert_eq!((terrain.seed, crate::address(terrain) % 64), (0, 0));
        assert!(arena.try_alloc_zeroed::<Terrain>().is_err());
    });
}
