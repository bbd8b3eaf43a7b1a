//! A game's code, in a folder that has the name of a standard crate.

pub const LINE: u32 = line!() + 4;

#[inline(never)]
pub fn deal() {
    std::hint::black_box(Box::new(1_u8));
}
