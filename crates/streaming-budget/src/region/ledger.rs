//! The side table: which bytes each head holds. It has no pointers and no lock.
//!
//! The invariant that [`Block`](super::Block) leans on: every entry lies within the capacity, and
//! no two entries overlap. A head's entries are in the order taken, each beyond the one before,
//! and a new one is only ever placed in the gap between the two heads' newest entries.

use std::{
    collections::{TryReserveError, VecDeque},
    ops::Range,
};

use super::{
    BlockInfo, HeadStats, OutOfBudget, OutOfBudgetCause, Pinned, RegionStats, Request, Side,
    placement,
};

pub(super) struct Ledger {
    /// The address of offset 0, as a number: alignment is a property of addresses.
    base: usize,
    capacity: usize,
    bottom: Stack,
    top: Stack,
    peak_held_bytes: usize,
    next_id: u64,
}

/// One head's live blocks, oldest first. A dropped block leaves at once, and shows only as the
/// distance between one entry's `reach` and the next one's `floor`.
pub(super) struct Stack {
    entries: VecDeque<Entry>,
    max_blocks: usize,
    name: &'static str,
    minimum_bytes: usize,
    live_bytes: usize,
    peak_held_bytes: usize,
    refused: u64,
}

/// A live block. `floor` and `reach` count bytes from its head's end of the region.
struct Entry {
    block: BlockInfo,
    /// Where the block's padding starts.
    floor: usize,
    /// What the head holds while this block is its newest.
    reach: usize,
}

impl Stack {
    pub(super) fn new(
        name: &'static str,
        minimum_bytes: usize,
        max_blocks: usize,
    ) -> Result<Self, TryReserveError> {
        let mut entries = VecDeque::new();
        entries.try_reserve_exact(max_blocks)?;
        Ok(Self {
            entries,
            max_blocks,
            name,
            minimum_bytes,
            live_bytes: 0,
            peak_held_bytes: 0,
            refused: 0,
        })
    }

    fn held_bytes(&self) -> usize {
        self.entries.back().map_or(0, |entry| entry.reach)
    }

    /// The bytes that the other head must stay out of.
    fn claimed_bytes(&self) -> usize {
        self.held_bytes().max(self.minimum_bytes)
    }

    fn is_full(&self) -> bool {
        self.entries.len() == self.max_blocks
    }

    fn position(&self, block: &BlockInfo) -> usize {
        self.entries
            .binary_search_by_key(&block.id, |entry| entry.block.id)
            .expect("a live block has an entry")
    }

    fn pinned(&self) -> Option<Pinned> {
        let mut pinned = None;
        let mut bytes = 0;
        let mut reach = 0;
        for entry in &self.entries {
            if entry.floor > reach {
                bytes += entry.floor - reach;
                pinned = Some(Pinned {
                    bytes,
                    by: entry.block,
                });
            }
            reach = entry.reach;
        }
        pinned
    }

    fn stats(&self) -> HeadStats {
        HeadStats {
            name: self.name,
            held_bytes: self.held_bytes(),
            live_bytes: self.live_bytes,
            peak_held_bytes: self.peak_held_bytes,
            minimum_bytes: self.minimum_bytes,
            blocks: self.entries.len(),
            refused: self.refused,
        }
    }
}

impl Ledger {
    /// The two stacks' minimums must together be within `capacity`.
    pub(super) fn new(base: usize, capacity: usize, bottom: Stack, top: Stack) -> Self {
        Self {
            base,
            capacity,
            bottom,
            top,
            peak_held_bytes: 0,
            next_id: 0,
        }
    }

    /// Enters a new block, or counts a refusal and changes nothing else.
    pub(super) fn take(
        &mut self,
        side: Side,
        request: Request,
    ) -> Result<BlockInfo, OutOfBudgetCause> {
        let offset = self
            .place(side, request)
            .inspect_err(|_| self.stack_mut(side).refused += 1)?;
        let block = BlockInfo {
            id: self.next_id,
            side,
            head_name: self.stack(side).name,
            label: request.label,
            offset,
            address: self.base + offset,
            len: request.len,
            align: request.align.max(Request::MIN_ALIGN),
        };
        self.next_id += 1;

        let reach = self.reach(&block);
        let stack = self.stack_mut(side);
        let floor = stack.held_bytes();
        stack.entries.push_back(Entry {
            block,
            floor,
            reach,
        });
        stack.live_bytes += block.len;
        stack.peak_held_bytes = stack.peak_held_bytes.max(reach);
        self.peak_held_bytes = self.peak_held_bytes.max(self.held_bytes());
        Ok(block)
    }

    /// Narrows a block's entry to `shrunk`, which must lie within it.
    pub(super) fn shrink(&mut self, shrunk: BlockInfo) {
        let reach = self.reach(&shrunk);
        let stack = self.stack_mut(shrunk.side);
        let position = stack.position(&shrunk);
        let entry = &mut stack.entries[position];
        stack.live_bytes -= entry.block.len - shrunk.len;
        entry.block = shrunk;
        entry.reach = reach;
    }

    pub(super) fn release(&mut self, block: &BlockInfo) {
        let stack = self.stack_mut(block.side);
        stack.entries.remove(stack.position(block));
        stack.live_bytes -= block.len;
    }

    /// The offset that `request` would get now.
    pub(super) fn place(&self, side: Side, request: Request) -> Result<usize, OutOfBudgetCause> {
        if !request.align.is_power_of_two() {
            return Err(OutOfBudgetCause::InvalidAlignment);
        }
        let align = request.align.max(Request::MIN_ALIGN);
        let within = |room| placement::place(side, self.base, room, request.len, align);
        match within(self.room(side)) {
            Some(_) if self.stack(side).is_full() => Err(OutOfBudgetCause::SideTableFull),
            Some(offset) => Ok(offset),
            None if within(self.gap()).is_some() => Err(OutOfBudgetCause::Reserved),
            None => Err(OutOfBudgetCause::NoRoom),
        }
    }

    pub(super) fn available_bytes(&self, side: Side) -> usize {
        if self.stack(side).is_full() {
            return 0;
        }
        placement::largest_fit(self.base, self.room(side), Request::MIN_ALIGN)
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
            bottom_pinned: self.bottom.pinned(),
            top_pinned: self.top.pinned(),
        }
    }

    pub(super) fn stats(&self) -> RegionStats {
        RegionStats {
            capacity: self.capacity,
            free_bytes: self.gap().len(),
            peak_held_bytes: self.peak_held_bytes,
            bottom: self.bottom.stats(),
            top: self.top.stats(),
        }
    }

    /// The live blocks, in address order.
    pub(super) fn blocks(&self) -> impl Iterator<Item = BlockInfo> {
        let (bottom, top) = (self.bottom.entries.iter(), self.top.entries.iter());
        bottom.chain(top.rev()).map(|entry| entry.block)
    }

    fn held_bytes(&self) -> usize {
        self.bottom.held_bytes() + self.top.held_bytes()
    }

    fn gap(&self) -> Range<usize> {
        self.bottom.held_bytes()..self.capacity - self.top.held_bytes()
    }

    /// The part of the gap that `side` may use.
    fn room(&self, side: Side) -> Range<usize> {
        let gap = self.gap();
        match side {
            Side::Bottom => gap.start..self.capacity - self.top.claimed_bytes(),
            Side::Top => self.bottom.claimed_bytes()..gap.end,
        }
    }

    fn reach(&self, block: &BlockInfo) -> usize {
        match block.side {
            Side::Bottom => block.offset + block.len,
            Side::Top => self.capacity - block.offset,
        }
    }

    fn stack(&self, side: Side) -> &Stack {
        match side {
            Side::Bottom => &self.bottom,
            Side::Top => &self.top,
        }
    }

    fn stack_mut(&mut self, side: Side) -> &mut Stack {
        match side {
            Side::Bottom => &mut self.bottom,
            Side::Top => &mut self.top,
        }
    }
}
