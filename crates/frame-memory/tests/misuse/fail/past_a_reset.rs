use frame_memory::{Arena, FrameArenas, FrameHandle, SharedArena};

fn arena(mut arena: Arena) -> u32 {
    let value = arena.alloc(1);
    arena.reset();
    *value
}

fn worker(mut arenas: FrameArenas) -> u32 {
    let value = arenas.local().alloc(1);
    arenas.reset();
    *value
}

fn read_through_a_handle(mut arenas: FrameArenas, handle: FrameHandle<u32>) -> u32 {
    let value = arenas.get(handle).unwrap();
    arenas.reset();
    *value
}

fn shared(mut arena: SharedArena) -> u32 {
    let value = arena.alloc(1);
    arena.reset();
    *value
}

fn leased(mut arena: SharedArena) -> u32 {
    let value = arena.lease().alloc(1);
    arena.reset();
    *value
}

fn main() {}
