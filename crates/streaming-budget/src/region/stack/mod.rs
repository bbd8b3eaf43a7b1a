//! One head's live blocks, as a linked list in order of depth, and the holes between them.
//!
//! ```text
//!  previous block |   dropped bytes   | padding |   block   |
//!            hole_start             floor      near       reach      depth ->
//! ```
//!
//! Each entry has `hole_start <= floor <= near <= reach`, and its `hole_start` is the `reach` of
//! the entry before. So no two entries overlap.

mod edit;

use std::{cell::Cell, iter, ops::Range};

use super::{
    BlockInfo, HeadStats, Pinned, Request,
    holes::{Holes, Key},
    packing::Packing,
    placement::Axis,
};
use crate::Label;

/// A hole can be long enough for a block, and yet too short once the block is aligned. After this
/// many such holes, a search looks only at holes that fit with the worst padding. This keeps the
/// search logarithmic.
pub(super) const MISALIGNED_TRIES: usize = 32;

/// An entry's place in its stack's table, which it keeps until it is removed.
pub(super) type EntryId = u32;

/// No entry. It is past the end of the table, so looking it up finds nothing.
const NONE: EntryId = EntryId::MAX;

pub(super) struct Stack {
    pub(super) axis: Axis,
    pub(super) max_blocks: usize,
    pub(super) stats: HeadStats,
    pub(super) packing: Packing,
    entries: Vec<Entry>,
    /// The entry nearest the head's end, and the one next to the gap.
    first: EntryId,
    last: EntryId,
    /// Removed entries, linked through `next`.
    free: EntryId,
    /// The holes that can take a block.
    holes: Holes,
    dropped_bytes: usize,
    /// No entry after this one has dropped bytes before it. A refusal moves it back to one that has.
    last_pinning: Cell<EntryId>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    previous: EntryId,
    next: EntryId,
    hole_start: usize,
    pub(super) floor: usize,
    pub(super) near: usize,
    pub(super) reach: usize,
    /// Whether the bytes before it are in `holes`.
    has_hole: bool,
    /// False for bytes that are set aside while a block is copied into them.
    is_block: bool,
    tag: Tag,
}

/// What a block keeps wherever it lies.
#[derive(Clone, Copy)]
pub(super) struct Tag {
    pub(super) id: u64,
    pub(super) align: usize,
    pub(super) label: Label,
}

/// A place for a block: its range of depths, and the entry that it goes before.
pub(super) struct Spot {
    /// [`NONE`] for a place in the gap.
    next: EntryId,
    pub(super) depths: Range<usize>,
}

impl Spot {
    #[inline]
    pub(super) fn in_gap(depths: Range<usize>) -> Self {
        Self { next: NONE, depths }
    }
}

impl Stack {
    /// `None` if the system cannot provide the table.
    pub(super) fn new(
        axis: Axis,
        name: &'static str,
        minimum_bytes: usize,
        max_blocks: usize,
    ) -> Option<Self> {
        let mut stack = Self {
            axis,
            max_blocks,
            stats: HeadStats {
                name,
                held_bytes: 0,
                live_bytes: 0,
                peak_held_bytes: 0,
                minimum_bytes,
                blocks: 0,
                refused: 0,
            },
            packing: Packing::default(),
            entries: Vec::new(),
            first: NONE,
            last: NONE,
            free: NONE,
            holes: Holes::new()?,
            dropped_bytes: 0,
            last_pinning: Cell::new(NONE),
        };
        stack.reserve(0)?;
        Some(stack)
    }

    /// Makes the table large enough for `more` blocks than `max_blocks`.
    pub(super) fn reserve(&mut self, more: usize) -> Option<()> {
        // One more, for the destination of the one block that may be moving.
        let capacity = self.max_blocks.checked_add(more)?.checked_add(1)?;
        EntryId::try_from(capacity).ok()?;
        self.entries
            .try_reserve_exact(capacity - self.entries.len())
            .ok()?;
        self.holes.reserve(capacity)
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.stats.blocks == self.max_blocks
    }

    /// The depth that the other head may reach, if this one holds `held_bytes`.
    #[inline]
    pub(super) fn far_limit(&self, held_bytes: usize) -> usize {
        self.axis.capacity - held_bytes.max(self.stats.minimum_bytes)
    }

    /// The entry `from` and those that `step` leads to from it.
    fn walk(
        &self,
        mut from: EntryId,
        step: impl Fn(&Entry) -> EntryId,
    ) -> impl Iterator<Item = (EntryId, &Entry)> {
        iter::from_fn(move || {
            let (id, entry) = (from, self.entries.get(from as usize)?);
            from = step(entry);
            Some((id, entry))
        })
    }

    /// The entries, from the head's end.
    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        let outwards = self.walk(self.first, |entry| entry.next);
        outwards.map(|(_, entry)| entry)
    }

    /// The entries, from the gap.
    pub(super) fn entries_from_gap(&self) -> impl Iterator<Item = &Entry> {
        let inwards = self.walk(self.last, |entry| entry.previous);
        inwards.map(|(_, entry)| entry)
    }

    /// The empty blocks that lie at the same depth as the empty block `id`, from the head's end.
    pub(super) fn empty_run(&self, id: EntryId) -> impl Iterator<Item = EntryId> {
        let depth = self.entries[id as usize].near;
        let run = move |from, step: fn(&Entry) -> EntryId| {
            self.walk(from, step)
                .take_while(move |(_, entry)| entry.near == depth && entry.reach == depth)
                .map(|(id, _)| id)
        };
        let first = run(id, |entry| entry.previous).last().unwrap_or(id);
        run(first, |entry| entry.next)
    }

    /// The entry's block, unless its bytes are only set aside.
    #[inline]
    pub(super) fn block(&self, entry: &Entry) -> Option<BlockInfo> {
        let offset = self.axis.flip(entry.near..entry.reach).start;
        entry.is_block.then(|| BlockInfo {
            id: entry.tag.id,
            side: self.axis.side,
            head_name: self.stats.name,
            label: entry.tag.label,
            offset,
            address: self.axis.base + offset,
            len: entry.reach - entry.near,
            align: entry.tag.align,
        })
    }

    pub(super) fn block_at(&self, id: EntryId) -> Option<BlockInfo> {
        self.block(&self.entries[id as usize])
    }

    pub(super) fn largest_hole_fit(&self) -> usize {
        self.holes.largest_fit()
    }

    /// What the head would hold if every block slid towards its end.
    pub(super) fn packed_bytes(&self) -> usize {
        let blocks = self.entries().filter(|entry| entry.is_block);
        let shapes = blocks.map(|entry| (entry.reach - entry.near, entry.tag.align));
        self.packing.exact(self.axis, shapes)
    }

    pub(super) fn pinned(&self) -> Option<Pinned> {
        if self.dropped_bytes == 0 {
            return None;
        }
        let (id, entry) = self
            .walk(self.last_pinning.get(), |entry| entry.previous)
            .find(|(_, entry)| entry.hole_start < entry.floor)?;
        self.last_pinning.set(id);
        let on_top = || self.block(self.entries.get(entry.next as usize)?);
        Some(Pinned {
            bytes: self.dropped_bytes,
            by: self.block(entry).or_else(on_top)?,
        })
    }

    /// The smallest hole that takes the block, and of equal ones the nearest to the head's end.
    #[inline(always)]
    pub(super) fn find_hole(&self, len: usize, align: usize) -> Option<Spot> {
        let (next, key) = self.holes.first_from(Key { fit: len, depth: 0 })?;
        self.spot_before(next, len, align)
            .or_else(|| self.find_hole_after(key, len, align))
    }

    #[inline(always)]
    fn spot_before(&self, next: EntryId, len: usize, align: usize) -> Option<Spot> {
        let entry = &self.entries[next as usize];
        let depths = self.axis.place(entry.hole_start..entry.near, len, align)?;
        Some(Spot { next, depths })
    }

    /// Goes on with a search whose first hole, `tried`, is too short once the block is aligned.
    #[cold]
    fn find_hole_after(&self, mut tried: Key, len: usize, align: usize) -> Option<Spot> {
        for tries in 1.. {
            let mut least = Key {
                depth: tried.depth + 1,
                ..tried
            };
            if tries == MISALIGNED_TRIES {
                least = least.max(Key {
                    fit: sure_fit(len, align),
                    depth: 0,
                });
            }
            let next;
            (next, tried) = self.holes.first_from(least)?;
            if let Some(spot) = self.spot_before(next, len, align) {
                return Some(spot);
            }
        }
        None
    }

    /// Where a block would lie if it slid towards the head's end, over its own bytes if need be.
    pub(super) fn slide(&self, id: EntryId, align: usize) -> Spot {
        let entry = &self.entries[id as usize];
        let room = entry.hole_start..entry.reach;
        let depths = self.axis.place(room, entry.reach - entry.near, align);
        Spot {
            next: id,
            depths: depths.expect("a block fits where it is"),
        }
    }
}

/// How long a hole must be, at the minimum alignment, to be sure of holding `len` bytes at `align`.
pub(super) fn sure_fit(len: usize, align: usize) -> usize {
    len.saturating_add(align - Request::MIN_ALIGN)
}
