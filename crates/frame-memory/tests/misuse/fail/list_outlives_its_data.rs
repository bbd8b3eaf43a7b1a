use frame_memory::{FrameArenas, ParList};

fn shorten<'a, 'short>(list: &'a ParList<'a, &'static u8>) -> &'a ParList<'a, &'short u8> {
    list
}

fn main() {
    let mut arenas = FrameArenas::new(1, 64);
    let scratch = arenas.par_list();
    arenas.local().scope(|tmp| scratch.push(&*tmp.alloc(1u8)));
    drop(scratch);

    let list = arenas.par_list::<u8>();
    arenas.reset();
    list.push(1);
}
