use frame_memory::{FrameArenas, RefSlice, TwoFrameArenas};

fn main() {
    let arenas = FrameArenas::new(1, 64);
    let (name, mut count) = (String::from("orc"), 0);
    arenas.share(|arena| RefSlice::new(arena.alloc([name.as_str()])));
    arenas.share_mut(|_| &mut count);

    let mut two = TwoFrameArenas::new(1, 64);
    let handle = two.share(|arena| RefSlice::new(arena.alloc([&*arena.alloc_str("elf")])));
    let item = &two.get(handle).unwrap()[0];
    two.reset();
    println!("{item}");
}
