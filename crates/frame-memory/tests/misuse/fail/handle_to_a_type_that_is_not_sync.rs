use std::cell::Cell;
use std::rc::Rc;

use frame_memory::FrameArenas;

fn an_rc(arenas: &FrameArenas, rc: &'static Rc<u32>) {
    arenas.share(|arena| arena.alloc(rc));
}

fn a_cell(arenas: &FrameArenas) {
    arenas.share(|arena| arena.alloc(Cell::new(1u32)));
}

fn a_cell_reference(arenas: &FrameArenas, cell: &'static Cell<u8>) {
    arenas.share(|arena| arena.alloc(cell));
}

fn main() {}
