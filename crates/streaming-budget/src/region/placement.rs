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

/// One head's view of the region, in which a *depth* counts bytes from that head's end.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub(super) side: Side,
    /// The address of offset 0, as a number: alignment is a property of addresses.
    pub(super) base: usize,
    pub(super) capacity: usize,
}

impl Axis {
    /// Turns offsets into depths, or depths into offsets.
    pub(super) fn flip(self, range: Range<usize>) -> Range<usize> {
        match self.side {
            Side::Bottom => range,
            Side::Top => self.capacity - range.end..self.capacity - range.start,
        }
    }

    /// The aligned place for a block within `room` that is nearest to the head's end. Both are
    /// ranges of depths.
    pub(super) fn place(
        self,
        room: Range<usize>,
        len: usize,
        align: usize,
    ) -> Option<Range<usize>> {
        let offset = place(self.side, self.base, self.flip(room), len, align)?;
        Some(self.flip(offset..offset + len))
    }

    pub(super) fn largest_fit(self, room: Range<usize>, align: usize) -> usize {
        largest_fit(self.base, self.flip(room), align)
    }

    /// The depth that `run` reaches when it is packed against the head's end.
    pub(super) fn packed_reach(self, run: Packing) -> usize {
        // The top head counts in negated addresses, so that it too rounds up.
        let origin = match self.side {
            Side::Bottom => self.base,
            Side::Top => self.base.wrapping_add(self.capacity).wrapping_neg(),
        };
        run.end_from(origin).wrapping_sub(origin)
    }
}

/// How to compute where a run of blocks ends if it is packed from a given position: add `before`,
/// round up to `align`, and add `after`.
///
/// As alignments are powers of two, two runs in a row combine into one `Packing`. So the tree of
/// entries can keep one for all of its blocks, and give the exact result of compaction without
/// visiting them.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    before: usize,
    align: usize,
    after: usize,
}

impl Default for Packing {
    fn default() -> Self {
        Self::of_block(Side::Bottom, 0, 1)
    }
}

impl Packing {
    /// A block's lowest address is what must be aligned. That is the edge nearer to the head's end
    /// for a bottom block, and the farther edge for a top block.
    pub(super) fn of_block(side: Side, len: usize, align: usize) -> Self {
        let (before, after) = match side {
            Side::Bottom => (0, len),
            Side::Top => (len, 0),
        };
        Self {
            before,
            align,
            after,
        }
    }

    pub(super) fn then(self, next: Self) -> Self {
        let between = self.after.wrapping_add(next.before);
        if next.align <= self.align {
            let after = round_up(between, next.align).wrapping_add(next.after);
            Self { after, ..self }
        } else {
            let before = self.before.wrapping_add(round_up(between, self.align));
            Self { before, ..next }
        }
    }

    fn end_from(self, start: usize) -> usize {
        round_up(start.wrapping_add(self.before), self.align).wrapping_add(self.after)
    }
}

fn round_up(position: usize, align: usize) -> usize {
    position.wrapping_add(padding_after(position, 0, align))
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
    fn packing_agrees_with_placing_each_block_however_it_is_grouped() {
        let mut random = fastrand::Rng::with_seed(1);
        for side in [Side::Bottom, Side::Top].repeat(10_000) {
            let axis = Axis {
                side,
                base: random.usize(..64),
                capacity: 1000,
            };
            let blocks = [(); 4].map(|()| (random.usize(..40), 1 << random.u8(..6)));
            let reach = blocks.iter().fold(0, |reach, &(len, align)| {
                axis.place(reach..1000, len, align).unwrap().end
            });
            let [a, b, c, d] = blocks.map(|(len, align)| Packing::of_block(side, len, align));
            for run in [a.then(b).then(c.then(d)), a.then(b.then(c)).then(d)] {
                assert_eq!(axis.packed_reach(run), reach);
            }
        }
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
