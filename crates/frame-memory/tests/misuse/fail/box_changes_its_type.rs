use frame_memory::{Arena, unsize_box};

fn main() {
    let arena = Arena::fixed(64);
    let _ = unsize_box!(arena.boxed(0usize), String);
}
