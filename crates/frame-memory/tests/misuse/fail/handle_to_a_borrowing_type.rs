use frame_memory::FrameArenas;

fn main() {
    let arenas = FrameArenas::new(1, 64);
    let name = String::from("freed first");
    let borrowed = name.as_str();
    let handle = arenas.share(|arena| arena.alloc(borrowed));
    drop(name);
    println!("{:?}", arenas.get(handle));
}
