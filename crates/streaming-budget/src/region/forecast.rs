//! Predicts what a head could take if some blocks were dropped and others slid towards the ends. A
//! residency asks this first, so that it evicts nothing for an item that still would not fit.

use super::{
    BlockInfo, Head, Request, Side,
    stack::{MISALIGNED_TRIES, Stack, sure_fit},
};

/// What would become of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Stays,
    Slides,
    Goes,
}

#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    pub fits: bool,
    /// An upper bound on the length of a request that would fit at the same alignment.
    pub largest: usize,
}

impl Head {
    /// Whether `request` would fit if each block stayed, slid or was dropped, as `fate` says.
    ///
    /// This visits every block under the region's lock, so `fate` must be quick, and must not use
    /// the region.
    pub(crate) fn forecast(&self, request: Request, fate: impl Fn(&BlockInfo) -> Fate) -> Forecast {
        let mut locked = self.shared.lock();
        let ledger = &*locked.ledger();
        let (stack, len, align) = (ledger.stack(self.side), request.len, request.block_align());
        let (mut widest, mut largest, mut has_hole, mut misaligned) = (0, 0, false, 0);
        let (own, blocks) = replay(stack, &fate, |hole| {
            let hole_fit = stack.axis.largest_fit(hole.clone(), Request::MIN_ALIGN);
            widest = widest.max(hole_fit);
            largest = largest.max(stack.axis.largest_fit(hole.clone(), align));
            if hole_fit >= len.max(1) {
                let takes_it = stack.axis.place(hole, len, align).is_some();
                has_hole |= takes_it;
                misaligned += usize::from(!takes_it);
            }
        });
        // `find_hole` gives up on a tight fit after `MISALIGNED_TRIES`, so a hole counts only if
        // that search is sure to find it.
        let mut fits =
            has_hole && (misaligned < MISALIGNED_TRIES || widest >= sure_fit(len, align));
        let (other, _) = replay(ledger.stack(self.side.other()), &fate, drop);
        let gap = ledger.room(self.side, own, other);
        fits |= stack.axis.place(gap.clone(), len, align).is_some();
        let has_slot = blocks < stack.max_blocks;
        Forecast {
            fits: fits && has_slot,
            largest: largest.max(stack.axis.largest_fit(gap, align)) * usize::from(has_slot),
        }
    }

    /// The longest block that this head could take, at `align`, if the region were empty.
    pub(crate) fn limit(&self, align: usize) -> usize {
        let mut locked = self.shared.lock();
        let ledger = locked.ledger();
        let room = ledger.room(self.side, 0, 0);
        ledger.stack(self.side).axis.largest_fit(room, align)
    }

    pub(crate) fn fits_after_compaction(&self, request: Request) -> bool {
        (self.shared.lock().ledger()).fits_after_compaction(self.side, request)
    }

    /// Whether dropping a block of the head on `side` could help this head to take one.
    pub(crate) fn gains_from(&self, side: Side) -> bool {
        let mut locked = self.shared.lock();
        let ledger = locked.ledger();
        let other = ledger.stack(side).stats;
        side == self.side
            || !ledger.stack(self.side).is_full() && other.held_bytes > other.minimum_bytes
    }

    /// Lets each head have `more` blocks than it could. A failure changes no limit.
    pub(crate) fn allow_more_blocks(&self, more: usize) -> Option<()> {
        let sides = [Side::Bottom, Side::Top];
        let mut lent = (self.shared.lent.lock()).unwrap_or_else(std::sync::PoisonError::into_inner);
        let mut locked = self.shared.lock();
        let ledger = locked.ledger();
        (sides.iter()).try_for_each(|&side| ledger.stack_mut(side).reserve(more))?;
        let blocks = ledger.stack(self.side).max_blocks + more;
        lent.try_reserve_exact(blocks.saturating_mul(2)).ok()?;
        for side in sides {
            ledger.stack_mut(side).max_blocks = blocks;
        }
        Some(())
    }

    /// Both heads of this one's region: the bottom one, then the top one.
    pub(crate) fn both_heads(&self) -> [Self; 2] {
        [Side::Bottom, Side::Top].map(|side| Self::new(self.shared.clone(), side))
    }
}

/// Walks a head as it would be after each block's `fate`. Calls `hole` with each hole that would be
/// left, and returns the bytes and the number of blocks that the head would hold.
fn replay(
    stack: &Stack,
    fate: impl Fn(&BlockInfo) -> Fate,
    mut hole: impl FnMut(std::ops::Range<usize>),
) -> (usize, usize) {
    let (mut reach, mut blocks) = (0, 0);
    for entry in stack.entries() {
        match stack.block(entry).map(|block| (fate(&block), block)) {
            Some((Fate::Goes, _)) => continue,
            Some((Fate::Slides, block)) => {
                let depths = stack.axis.place(reach..entry.reach, block.len, block.align);
                reach = depths.expect("a block fits where it is").end;
            }
            Some((Fate::Stays, _)) | None => {
                if reach < entry.floor {
                    hole(reach..entry.near);
                }
                reach = entry.reach;
            }
        }
        blocks += 1;
    }
    (reach, blocks)
}
