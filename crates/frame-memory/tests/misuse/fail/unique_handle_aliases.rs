use frame_memory::{FrameArenas, FrameHandle, FrameHandleMut};

fn narrow(handle: FrameHandleMut<for<'a> fn(&'a u8)>) -> FrameHandleMut<fn(&'static u8)> {
    handle
}

fn main() {
    let arenas = FrameArenas::new(1, 64);
    let mut handle = arenas.share_mut(|arena| arena.alloc(1));
    let read = arenas.get_ref(&handle);
    let first = arenas.get_mut(&mut handle);
    let second = arenas.get_mut(&mut handle);
    let _copy = FrameHandle::from(handle);
    drop((read, first, second));
}
