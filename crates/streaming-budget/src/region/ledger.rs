//! The side table: which bytes each head holds. It has no pointers and no lock.
//!
//! [`Block`](super::Block) relies on this invariant: every entry lies within the capacity, and no
//! two entries overlap. Each [`Stack`] keeps its own entries from overlapping, and grows only into
//! the gap between the two stacks.

use std::{hint::cold_path, ops::Range};

use super::{
    BlockInfo, OutOfBudget, OutOfBudgetCause, RegionStats, Request, Side,
    stack::{EntryId, Spot, Stack},
};
use crate::Label;

pub(super) struct Ledger {
    /// The bottom head's, then the top head's.
    stacks: [Stack; 2],
    peak_held_bytes: usize,
    next_id: u64,
}

/// What the ledger chose for a new block.
#[derive(Clone, Copy)]
pub(super) struct Taken {
    pub(super) entry: EntryId,
    pub(super) id: u64,
    pub(super) offset: usize,
}

/// A move that has begun. Until it ends, the ledger keeps both places for the block.
pub(super) struct Move {
    pub(super) to: BlockInfo,
    destination: EntryId,
}

impl Ledger {
    /// The two stacks' minimums must together be within the capacity.
    pub(super) fn new(bottom: Stack, top: Stack) -> Self {
        Self {
            stacks: [bottom, top],
            peak_held_bytes: 0,
            next_id: 0,
        }
    }

    /// Enters a new block where [`place`](Self::place) would put it. `None` if that gives an error,
    /// and then nothing has changed.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        side: Side,
        len: usize,
        align: usize,
        label: &Label,
    ) -> Option<Taken> {
        let [bottom, top] = &mut self.stacks;
        let (own, other) = match side {
            Side::Bottom => (bottom, &*top),
            Side::Top => (top, &*bottom),
        };
        if !align.is_power_of_two() || !own.reserve_entry() {
            return None;
        }
        let (id, align) = (self.next_id, align.max(Request::MIN_ALIGN));
        let (entry, near) = if let Some(placed) = own.take_hole(len, id, align, label) {
            placed
        } else {
            let gap = own.stats.held_bytes..other.far_limit(other.stats.held_bytes);
            let depths = own.axis.place(gap, len, align)?;
            if depths.end > own.stats.peak_held_bytes {
                cold_path();
                own.stats.peak_held_bytes = depths.end;
            }
            if depths.end + other.stats.held_bytes > self.peak_held_bytes {
                cold_path();
                self.peak_held_bytes = depths.end + other.stats.held_bytes;
            }
            (own.push(depths.clone(), id, align, label), depths.start)
        };
        self.next_id = id + 1;
        own.stats.blocks += 1;
        own.stats.live_bytes += len;
        own.packing.add(len, align);
        let offset = own.axis.flip(near..near + len).start;
        Some(Taken { entry, id, offset })
    }

    /// Changes a block's entry from `from` to `to`, which must lie within it.
    pub(super) fn narrow(&mut self, entry: EntryId, from: &BlockInfo, to: &BlockInfo) {
        let stack = self.stack_mut(to.side);
        stack.stats.live_bytes -= from.len - to.len;
        stack.packing.remove(from.len, from.align);
        stack.packing.add(to.len, to.align);
        stack.rewrite(entry, to);
    }

    #[inline(always)]
    pub(super) fn release(&mut self, side: Side, entry: EntryId, len: usize, align: usize) {
        let stack = self.stack_mut(side);
        stack.stats.blocks -= 1;
        stack.stats.live_bytes -= len;
        stack.packing.remove(len, align);
        stack.remove(entry);
    }

    /// A place for a block that is nearer to its head's end, if there is one. It is past one of the
    /// block's neighbours only if `may_pass`.
    pub(super) fn nearer_spot(
        &self,
        entry: EntryId,
        block: &BlockInfo,
        may_pass: bool,
    ) -> Option<Spot> {
        let stack = self.stack(block.side);
        let slide = stack.slide(entry, block.align);
        let hole = may_pass
            .then(|| stack.find_hole(block.len, block.align))
            .flatten()
            .filter(|hole| hole.depths.start < slide.depths.start);
        Some(hole.unwrap_or(slide)).filter(|spot| spot.depths.start < self.depths(block).start)
    }

    /// Reserves the part of a [nearer spot](Self::nearer_spot) that the block does not already
    /// cover, so that no other block is put there during the copy.
    pub(super) fn begin_move(&mut self, block: &BlockInfo, mut spot: Spot) -> Move {
        let near = self.depths(block).start;
        let stack = self.stack_mut(block.side);
        let offset = stack.axis.flip(spot.depths.clone()).start;
        spot.depths.end = spot.depths.end.min(near);
        Move {
            to: BlockInfo {
                offset,
                address: stack.axis.base + offset,
                ..*block
            },
            destination: stack.set_aside(spot),
        }
    }

    /// Frees what the block has left behind, and returns its new entry.
    pub(super) fn end_move(&mut self, entry: EntryId, moved: Move) -> EntryId {
        let stack = self.stack_mut(moved.to.side);
        stack.remove(entry);
        stack.rewrite(moved.destination, &moved.to);
        moved.destination
    }

    /// Where `request` would go now.
    pub(super) fn place(&self, side: Side, request: Request) -> Result<Spot, OutOfBudgetCause> {
        if !request.align.is_power_of_two() {
            return Err(OutOfBudgetCause::InvalidAlignment);
        }
        let (stack, len, align) = (self.stack(side), request.len, request.block_align());
        let within = |room| {
            let depths = stack.axis.place(room, len, align)?;
            Some(Spot::in_gap(depths))
        };
        let hole = stack.find_hole(len, align);
        let [own, other] = self.held_by(side);
        match hole.or_else(|| within(self.room(side, own, other))) {
            Some(_) if stack.is_full() => Err(OutOfBudgetCause::SideTableFull),
            Some(spot) => Ok(spot),
            None if within(own..self.capacity() - other).is_some() => {
                Err(OutOfBudgetCause::Reserved)
            }
            None => Err(OutOfBudgetCause::NoRoom),
        }
    }

    /// Whether `request` would fit once every block of both heads had slid towards its end.
    pub(super) fn fits_after_compaction(&self, side: Side, request: Request) -> bool {
        let (own, other) = (self.stack(side), self.stack(side.other()));
        if !request.align.is_power_of_two() || own.is_full() {
            return false;
        }
        let fits = |own_bytes, other_bytes| {
            let room = self.room(side, own_bytes, other_bytes);
            let place = own.axis.place(room, request.len, request.block_align());
            place.is_some()
        };
        let bounds = |stack: &Stack| stack.packing.bounds(stack.stats.held_bytes).into_inner();
        let ((own_least, own_most), (other_least, other_most)) = (bounds(own), bounds(other));
        fits(own_least, other_least)
            && (fits(own_most, other_most) || fits(own.packed_bytes(), other.packed_bytes()))
    }

    pub(super) fn available_bytes(&self, side: Side) -> usize {
        let stack = self.stack(side);
        if stack.is_full() {
            return 0;
        }
        let [own, other] = self.held_by(side);
        let gap = self.room(side, own, other);
        let in_gap = stack.axis.largest_fit(gap, Request::MIN_ALIGN);
        in_gap.max(stack.largest_hole_fit())
    }

    /// Counts a request that [`take`](Self::take) has just declined, and describes it.
    pub(super) fn refuse(&mut self, side: Side, request: Request) -> OutOfBudget {
        let cause = self
            .place(side, request)
            .err()
            .expect("`take` and `place` agree");
        self.stack_mut(side).stats.refused += 1;
        OutOfBudget {
            cause,
            side,
            request,
            stats: self.stats(),
            bottom_pinned: self.stack(Side::Bottom).pinned(),
            top_pinned: self.stack(Side::Top).pinned(),
            fits_after_compaction: self.fits_after_compaction(side, request),
        }
    }

    pub(super) fn stats(&self) -> RegionStats {
        RegionStats {
            capacity: self.capacity(),
            free_bytes: self.capacity() - self.held_bytes(),
            peak_held_bytes: self.peak_held_bytes,
            bottom: self.stack(Side::Bottom).stats,
            top: self.stack(Side::Top).stats,
        }
    }

    /// The live blocks, in address order. One that is moving is still at its old place.
    pub(super) fn blocks(&self) -> impl Iterator<Item = BlockInfo> {
        let [bottom, top] = &self.stacks;
        let low = bottom.entries().filter_map(|entry| bottom.block(entry));
        low.chain(top.entries_from_gap().filter_map(|entry| top.block(entry)))
    }

    /// The part of the gap that `side` may use, as depths, if it holds `own` bytes and the other
    /// head holds `other`.
    pub(super) fn room(&self, side: Side, own: usize, other: usize) -> Range<usize> {
        own..self.stack(side.other()).far_limit(other)
    }

    pub(super) fn stack(&self, side: Side) -> &Stack {
        &self.stacks[side as usize]
    }

    pub(super) fn stack_mut(&mut self, side: Side) -> &mut Stack {
        &mut self.stacks[side as usize]
    }

    fn depths(&self, block: &BlockInfo) -> Range<usize> {
        (self.stack(block.side).axis).flip(block.offset..block.offset + block.len)
    }

    fn capacity(&self) -> usize {
        self.stack(Side::Bottom).axis.capacity
    }

    /// What the head on `side` holds, and then the other.
    fn held_by(&self, side: Side) -> [usize; 2] {
        let held = |side| self.stack(side).stats.held_bytes;
        [held(side), held(side.other())]
    }

    fn held_bytes(&self) -> usize {
        self.held_by(Side::Bottom).iter().sum()
    }
}
