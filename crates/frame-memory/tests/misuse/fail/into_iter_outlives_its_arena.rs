use frame_memory::Arena;

fn after_a_drop(arena: Arena) -> Option<u32> {
    let mut items = arena.vec().into_iter();
    drop(arena);
    items.next()
}

fn after_a_reset(mut arena: Arena) -> Option<u32> {
    let mut items = arena.vec().into_iter();
    arena.reset();
    items.next()
}

fn main() {}
