//! The nearest correct program to the cases that fail.

use frame_memory::{Arena, FrameArenas, FrameHandle, SharedArena};

fn send<T: Send>(value: T) -> T {
    value
}

fn main() {
    let mut arena = send(Arena::fixed(256));
    assert_eq!(*send(arena.scope(|tmp| arena.alloc(*tmp.alloc(1)))), 1);
    arena.vec().push(String::from("dropped by the vector"));
    arena.reset();

    let arenas = send(FrameArenas::new(1, 64));
    let handle: FrameHandle<&'static str> = send(&arenas).share(|arena| arena.alloc("static"));
    assert_eq!(arenas.get(send(handle)), Some(&"static"));

    let shared = SharedArena::fixed(64);
    let outlives_its_lease = send(send(&shared).lease()).alloc(2);
    assert_eq!(*outlives_its_lease, 2);
}
