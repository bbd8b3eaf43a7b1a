//! Copies a short slice inline, where a call to `memcpy` would cost more than the copy.

#![expect(unsafe_code, reason = "copies raw bytes")]

/// The most bytes that are copied inline.
const LONGEST: usize = 32;

/// Whether `len` items have from 1 to [`LONGEST`] bytes, so that their layout is also
/// [small](crate::gap::is_small).
#[inline(always)]
pub(crate) fn fits<T>(len: usize) -> bool {
    len.wrapping_sub(1) < LONGEST.checked_div(size_of::<T>()).unwrap_or(0)
}

/// Copies `items` as two pieces of the same fixed size, one from the start and one up to the end.
/// The pieces may overlap each other.
///
/// # Safety
///
/// `items` [`fits`], and `to` is valid for writing as many bytes, which do not overlap `items`.
#[inline(always)]
pub(crate) unsafe fn copy<T>(items: &[T], to: *mut u8) {
    let (from, len) = (items.as_ptr().cast::<u8>(), size_of_val(items));
    let ends = |piece: usize| {
        // SAFETY: each call below has `piece <= len`, so both pieces lie in the caller's bytes.
        unsafe {
            to.copy_from_nonoverlapping(from, piece);
            (to.add(len - piece)).copy_from_nonoverlapping(from.add(len - piece), piece);
        }
    };
    // `len` is at least one item's size, so the first test lets the compiler drop the branches for
    // smaller pieces.
    let has = |piece: usize| size_of::<T>() >= piece || len >= piece;
    if has(16) {
        ends(16);
    } else if has(8) {
        ends(8);
    } else if has(4) {
        ends(4);
    } else if has(2) {
        ends(2);
    } else {
        ends(1);
    }
}
