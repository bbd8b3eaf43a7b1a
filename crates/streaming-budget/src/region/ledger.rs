//! The side table: which bytes each head holds. It has no pointers and no lock.
//!
//! [`Block`](super::Block) relies on this invariant: every entry lies within the capacity, and no
//! two entries overlap. Each [`Stack`] keeps its own entries from overlapping, and grows only into
//! the gap between the two stacks.

use std::ops::Range;

use super::{
    BlockInfo, OutOfBudget, OutOfBudgetCause, RegionStats, Request, Side,
    stack::{Spot, Stack},
    tree::{AFTER, BEFORE, NodeId},
};

pub(super) struct Ledger {
    /// The bottom head's, then the top head's.
    stacks: [Stack; 2],
    peak_held_bytes: usize,
    next_id: u64,
}

/// A move that has begun. Until it ends, the ledger keeps both places for the block.
pub(super) struct Move {
    pub(super) to: BlockInfo,
    destination: NodeId,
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

    /// Enters a new block, or counts a refusal and changes nothing else.
    pub(super) fn take(
        &mut self,
        side: Side,
        request: Request,
    ) -> Result<(NodeId, BlockInfo), OutOfBudgetCause> {
        let spot = self
            .place(side, request)
            .inspect_err(|_| self.stack_mut(side).stats.refused += 1)?;
        let stack = &mut self.stacks[side as usize];
        let offset = stack.axis.flip(spot.depths.clone()).start;
        let block = BlockInfo {
            id: self.next_id,
            side,
            head_name: stack.stats.name,
            label: request.label,
            offset,
            address: stack.axis.base + offset,
            len: request.len,
            align: request.block_align(),
        };
        self.next_id += 1;

        let entry = stack.insert(spot, Some(block));
        let stats = &mut stack.stats;
        stats.blocks += 1;
        stats.live_bytes += block.len;
        stats.peak_held_bytes = stats.peak_held_bytes.max(stats.held_bytes);
        self.peak_held_bytes = self.peak_held_bytes.max(self.held_bytes());
        Ok((entry, block))
    }

    /// Changes a block's entry from `from` to `to`, which must lie within it.
    pub(super) fn narrow(&mut self, entry: NodeId, from: &BlockInfo, to: BlockInfo) {
        let stack = self.stack_mut(to.side);
        stack.stats.live_bytes -= from.len - to.len;
        stack.rewrite(entry, to);
    }

    pub(super) fn release(&mut self, entry: NodeId, block: &BlockInfo) {
        let stack = self.stack_mut(block.side);
        stack.remove(entry);
        stack.stats.blocks -= 1;
        stack.stats.live_bytes -= block.len;
    }

    /// A place for a block that is nearer to its head's end, if there is one. It is past one of the
    /// block's neighbours only if `may_pass`.
    pub(super) fn nearer_spot(
        &self,
        entry: NodeId,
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
            destination: stack.insert(spot, None),
        }
    }

    /// Frees what the block has left behind, and returns its new entry.
    pub(super) fn end_move(&mut self, entry: NodeId, moved: Move) -> NodeId {
        let stack = self.stack_mut(moved.to.side);
        stack.remove(entry);
        stack.rewrite(moved.destination, moved.to);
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
            Some(Spot { next: None, depths })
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
        let stack = self.stack(side);
        let other = self.stack(side.other()).packed_bytes();
        let room = self.room(side, stack.packed_bytes(), other);
        request.align.is_power_of_two()
            && !stack.is_full()
            && (stack.axis.place(room, request.len, request.block_align())).is_some()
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

    #[cold]
    pub(super) fn explain(
        &self,
        side: Side,
        request: Request,
        cause: OutOfBudgetCause,
    ) -> OutOfBudget {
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
        let entries = bottom.entries(AFTER).chain(top.entries(BEFORE));
        entries.filter_map(|entry| entry.block)
    }

    /// The part of the gap that `side` may use, as depths, if it holds `own` bytes and the other
    /// head holds `other`.
    pub(super) fn room(&self, side: Side, own: usize, other: usize) -> Range<usize> {
        let claimed = other.max(self.stack(side.other()).stats.minimum_bytes);
        own..self.capacity() - claimed
    }

    pub(super) fn stack(&self, side: Side) -> &Stack {
        &self.stacks[side as usize]
    }

    fn stack_mut(&mut self, side: Side) -> &mut Stack {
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
        [side, side.other()].map(|side| self.stack(side).stats.held_bytes)
    }

    fn held_bytes(&self) -> usize {
        self.held_by(Side::Bottom).iter().sum()
    }
}
