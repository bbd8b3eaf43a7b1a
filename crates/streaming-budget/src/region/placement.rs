//! Where a block goes in a free range: pure arithmetic that cannot overflow.

use std::ops::Range;

use super::Side;
use crate::align::padding_after;

/// One head's view of the region, in which a *depth* counts bytes from that head's end.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub(super) side: Side,
    /// The address of offset 0, as a number: alignment is a property of addresses.
    pub(super) base: usize,
    pub(super) capacity: usize,
    /// The address of depth 0. The top head's is negated, so that it too rounds up to align.
    origin: usize,
}

impl Axis {
    pub(super) fn new(side: Side, base: usize, capacity: usize) -> Self {
        let origin = match side {
            Side::Bottom => base,
            Side::Top => base.wrapping_add(capacity).wrapping_neg(),
        };
        Self {
            side,
            base,
            capacity,
            origin,
        }
    }

    /// Turns offsets into depths, or depths into offsets.
    #[inline]
    pub(super) fn flip(self, range: Range<usize>) -> Range<usize> {
        match self.side {
            Side::Bottom => range,
            Side::Top => self.capacity - range.end..self.capacity - range.start,
        }
    }

    /// The bytes to skip after `depth`, so that a block's address is a multiple of `align`, a power
    /// of two. That address is the block's near edge in the bottom head, and its far edge in the top.
    #[inline]
    pub(super) fn padding(self, depth: usize, len: usize, align: usize) -> usize {
        let edge = match self.side {
            Side::Bottom => depth,
            Side::Top => depth.wrapping_add(len),
        };
        padding_after(self.origin, edge, align)
    }

    /// The aligned place for a block within `room` that is nearest to the head's end. Both are
    /// ranges of depths.
    #[inline]
    pub(super) fn place(
        self,
        room: Range<usize>,
        len: usize,
        align: usize,
    ) -> Option<Range<usize>> {
        let spare = room.end.checked_sub(room.start)?.checked_sub(len)?;
        let padding = self.padding(room.start, len, align);
        (padding <= spare).then(|| room.start + padding..room.start + padding + len)
    }

    /// The largest length that [`place`](Self::place) accepts, or 0 if it accepts none. Such a block
    /// runs from the lowest aligned address in `room` to its highest address.
    #[inline]
    pub(super) fn largest_fit(self, room: Range<usize>, align: usize) -> usize {
        let padding = padding_after(self.base, self.flip(room.clone()).start, align);
        room.len().saturating_sub(padding)
    }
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

    /// `room` is a range of offsets.
    fn check_every_length(base: usize, room: Range<usize>, align: usize) {
        let [bottom, top] = [Side::Bottom, Side::Top].map(|side| Axis::new(side, base, 19));
        let mut largest = 0;
        for len in 0..20 {
            let fits = (room.start..=room.end)
                .filter(|offset| (base + offset).is_multiple_of(align) && offset + len <= room.end);
            let placed = |axis: Axis| {
                let depths = axis.place(axis.flip(room.clone()), len, align)?;
                assert_eq!(depths.len(), len);
                Some(axis.flip(depths).start)
            };
            assert_eq!(placed(bottom), fits.clone().min());
            assert_eq!(placed(top), fits.clone().max());
            if fits.count() > 0 {
                largest = len;
            }
        }
        for axis in [bottom, top] {
            assert_eq!(axis.largest_fit(axis.flip(room.clone()), align), largest);
        }
    }

    #[test]
    fn huge_numbers_do_not_wrap_into_a_fit() {
        let top_bit = 1 << (usize::BITS - 1);
        for side in [Side::Bottom, Side::Top] {
            let [low, high] = [4096, usize::MAX - 64].map(|base| Axis::new(side, base, 64));
            assert_eq!(low.place(16..64, usize::MAX, 16), None);
            assert_eq!(low.place(16..64, usize::MAX - 15, 16), None);
            assert_eq!(low.place(16..64, 1, top_bit), None);
            assert_eq!(high.place(0..64, 1, top_bit), None);
        }
    }
}
