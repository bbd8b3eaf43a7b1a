use frame_memory::{Arena, FrameArenas};

fn a_scopes_data(arenas: &FrameArenas) {
    arenas.local().scope(|tmp| {
        arenas.share(|_| tmp.alloc(1));
    });
}

fn another_arenas_data(arenas: &FrameArenas, other: &Arena) {
    arenas.share(|_| other.alloc(1));
}

fn main() {}
