use frame_memory::Arena;

fn returned(arena: &Arena) -> u32 {
    *arena.scope(|tmp| tmp.alloc(1))
}

fn captured(arena: &Arena) {
    let mut kept = None;
    arena.scope(|tmp| kept = Some(tmp));
}

fn stored_in_the_outer_arena(arena: &Arena) {
    let mut kept = arena.vec();
    arena.scope(|tmp| kept.push(tmp.alloc_str("gone")));
}

fn main() {}
