use frame_memory::Arena;

fn inner(arena: &Arena) {
    arena.scope(|tmp| tmp.reset());
}

fn outer(mut arena: Arena) {
    arena.scope(|_| arena.reset());
}

fn main() {}
