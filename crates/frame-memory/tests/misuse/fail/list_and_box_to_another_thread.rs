use frame_memory::FrameArenas;

fn send(_: impl Send) {}

struct Local(*const u8);

fn main() {
    let arenas = FrameArenas::new(1, 64);
    send(&arenas.par_list::<Local>());
    send(arenas.local().boxed(Local(&0)));
}
