//! What a head would hold if every block slid towards its end.
//!
//! The exact figure depends on the blocks' order, and takes a walk over them. Two sums bound it
//! closely enough to settle nearly every refusal without one.

use std::{cell::Cell, ops::RangeInclusive};

use super::{Request, placement::Axis};

const STEP: usize = Request::MIN_ALIGN;

#[derive(Default)]
pub(super) struct Packing {
    /// The blocks' lengths, each rounded up to the minimum alignment.
    rounded_bytes: usize,
    /// The most padding that greater alignments can add. Empty blocks can share an address, so the
    /// region's size does not bound this.
    worst_padding: u128,
    /// The last walk's result, until a block changes.
    exact: Cell<Option<usize>>,
}

impl Packing {
    #[inline]
    pub(super) fn add(&mut self, len: usize, align: usize) {
        self.rounded_bytes += len.next_multiple_of(STEP);
        self.worst_padding += (align - STEP) as u128;
        self.forget_order();
    }

    #[inline]
    pub(super) fn remove(&mut self, len: usize, align: usize) {
        self.rounded_bytes -= len.next_multiple_of(STEP);
        if align > STEP {
            self.worst_padding -= (align - STEP) as u128;
        }
        self.forget_order();
    }

    #[inline]
    pub(super) fn forget_order(&mut self) {
        self.exact.set(None);
    }

    /// A range that contains the exact figure, for a head that holds `held_bytes` now. The first
    /// and the last block can each make it differ from the sums by less than a step.
    pub(super) fn bounds(&self, held_bytes: usize) -> RangeInclusive<usize> {
        let most = self.worst_padding + (self.rounded_bytes + STEP) as u128;
        self.rounded_bytes.saturating_sub(STEP)..=most.min(held_bytes as u128) as usize
    }

    /// The exact figure, given each block's length and alignment from the head's end.
    pub(super) fn exact(&self, axis: Axis, blocks: impl Iterator<Item = (usize, usize)>) -> usize {
        let pack = |reach, (len, align)| reach + axis.padding(reach, len, align) + len;
        let exact = self.exact.get().unwrap_or_else(|| blocks.fold(0, pack));
        self.exact.set(Some(exact));
        exact
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Side;

    #[test]
    fn the_bounds_contain_the_result_of_placing_each_block() {
        let mut random = fastrand::Rng::with_seed(1);
        for side in [Side::Bottom, Side::Top].repeat(10_000) {
            let axis = Axis::new(side, random.usize(..256), random.usize(2000..2256));
            let greatest_shift = random.u8(4..8);
            let blocks: Vec<(usize, usize)> = (0..random.usize(..6))
                .map(|_| (random.usize(..40), 1 << random.u8(4..=greatest_shift)))
                .collect();
            let mut packing = Packing::default();
            let mut reach = 0;
            for &(len, align) in &blocks {
                packing.add(len, align);
                reach = axis.place(reach..2000, len, align).unwrap().end;
            }
            assert!(packing.bounds(2000).contains(&reach));
            assert_eq!(packing.exact(axis, blocks.into_iter()), reach);
        }
    }
}
