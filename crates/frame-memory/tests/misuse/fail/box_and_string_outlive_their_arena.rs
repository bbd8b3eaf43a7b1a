use frame_memory::{Arena, unsize_box};

fn main() {
    let mut arena = Arena::fixed(64);
    let _out_of_a_scope = arena.scope(|tmp| tmp.boxed(1));
    let _text = arena.scope(|tmp| tmp.string());
    let _place = arena.scope(|tmp| tmp.alloc_uninit::<u8>());

    // Its destructor would run after the reset.
    let _items = unsize_box!(arena.boxed([String::new()]), [String]);
    arena.reset();
}
