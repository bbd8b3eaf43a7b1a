//! Where a block goes in a free range: pure arithmetic that cannot overflow.

use std::ops::Range;

use super::Side;
use crate::align::{padding_after, padding_before};

/// The offset nearest to `side` at which `len` bytes lie within `room`, and at which
/// `base + offset` is a multiple of `align`, a power of two.
pub(super) fn place(
    side: Side,
    base: usize,
    room: Range<usize>,
    len: usize,
    align: usize,
) -> Option<usize> {
    let spare = room.end.checked_sub(room.start)?.checked_sub(len)?;
    match side {
        Side::Bottom => {
            let padding = padding_after(base, room.start, align);
            (padding <= spare).then(|| room.start + padding)
        }
        Side::Top => {
            let padding = padding_before(base, room.end - len, align);
            (padding <= spare).then(|| room.end - len - padding)
        }
    }
}

/// The largest length that [`place`] accepts, or 0 if it accepts none. Such a block runs from the
/// first aligned offset to the end of `room`, so the side makes no difference.
pub(super) fn largest_fit(base: usize, room: Range<usize>, align: usize) -> usize {
    room.len()
        .saturating_sub(padding_after(base, room.start, align))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placement_agrees_with_a_search_on_all_small_numbers() {
        for align in [1, 2, 4, 8] {
            for base in 0..8 {
                for start in 0..18 {
                    for end in start..18 {
                        check_every_length(base, start..end, align);
                    }
                }
            }
        }
    }

    fn check_every_length(base: usize, room: Range<usize>, align: usize) {
        let mut largest = 0;
        for len in 0..20 {
            let fits = (room.start..=room.end)
                .filter(|offset| (base + offset).is_multiple_of(align) && offset + len <= room.end);
            let placed = |side| place(side, base, room.clone(), len, align);
            assert_eq!(placed(Side::Bottom), fits.clone().min());
            assert_eq!(placed(Side::Top), fits.clone().max());
            if fits.count() > 0 {
                largest = len;
            }
        }
        assert_eq!(largest_fit(base, room, align), largest);
    }

    #[test]
    fn huge_numbers_do_not_wrap_into_a_fit() {
        let top_bit = 1 << (usize::BITS - 1);
        for side in [Side::Bottom, Side::Top] {
            assert_eq!(place(side, 4096, 16..64, usize::MAX, 16), None);
            assert_eq!(place(side, 4096, 16..64, usize::MAX - 15, 16), None);
            assert_eq!(place(side, 4096, 16..64, 1, top_bit), None);
            assert_eq!(place(side, usize::MAX - 64, 0..64, 1, top_bit), None);
        }
    }
}
