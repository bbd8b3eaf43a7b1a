//! Its folder makes this pass for a fetched container crate, so its callers are the sites.

use std::hint::black_box;

#[repr(align(512))]
struct Aligned(#[expect(dead_code, reason = "only its alignment matters")] u8);

/// Nothing writes to this frame's padding, so an earlier caller's return address stays there.
#[inline(never)]
pub fn allocate() {
    let local = Aligned(0);
    black_box(&local);
    black_box(Box::new(0_u8));
}
