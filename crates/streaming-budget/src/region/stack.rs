//! One head's live blocks, in order of depth, and the holes between them.
//!
//! ```text
//!  previous block |   dropped bytes   | padding |   block   |
//!            hole_start             floor      near       reach      depth ->
//! ```
//!
//! Each entry has `hole_start <= floor <= near <= reach`, and its `hole_start` is the `reach` of
//! the entry before. So no two entries overlap.

use std::{iter, ops::Range};

use super::{
    BlockInfo, HeadStats, Pinned, Request,
    placement::{Axis, Packing},
    tree::{AFTER, BEFORE, NodeId, Summarize, Tree},
};

/// A hole can be long enough for a block, and yet too short once the block is aligned. After this
/// many such holes, a search looks only at holes that fit with the worst padding. This keeps the
/// search logarithmic.
pub(super) const MISALIGNED_TRIES: usize = 32;

pub(super) struct Stack {
    pub(super) axis: Axis,
    pub(super) max_blocks: usize,
    pub(super) stats: HeadStats,
    entries: Tree<Entry>,
    /// The holes that can take a block, from the smallest.
    holes: Tree<Hole>,
}

pub(super) struct Entry {
    /// `None` for bytes that are set aside while a block is copied into them.
    pub(super) block: Option<BlockInfo>,
    hole_start: usize,
    pub(super) floor: usize,
    pub(super) near: usize,
    pub(super) reach: usize,
    hole: Option<NodeId>,
}

struct Hole {
    /// The sort key: the longest block that fits in it at the minimum alignment, and then its
    /// depth.
    order: (usize, usize),
    /// The entry that it lies before.
    next: NodeId,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    dropped_bytes: usize,
    packing: Packing,
}

/// A place for a block: its range of depths, and the entry that it goes before. That is `None` for
/// a place in the gap.
pub(super) struct Spot {
    pub(super) next: Option<NodeId>,
    pub(super) depths: Range<usize>,
}

impl Summarize for Hole {
    type Summary = (usize, usize);

    fn summary(&self) -> Self::Summary {
        self.order
    }

    fn join(first: Self::Summary, second: Self::Summary) -> Self::Summary {
        first.max(second)
    }
}

impl Summarize for Entry {
    type Summary = Summary;

    fn summary(&self) -> Summary {
        let packing = |block: &BlockInfo| Packing::of_block(block.side, block.len, block.align);
        Summary {
            dropped_bytes: self.floor - self.hole_start,
            packing: self.block.as_ref().map(packing).unwrap_or_default(),
        }
    }

    fn join(first: Summary, second: Summary) -> Summary {
        Summary {
            dropped_bytes: first.dropped_bytes + second.dropped_bytes,
            packing: first.packing.then(second.packing),
        }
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
        Some(Self {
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
            // One more, for the destination of the one block that may be moving.
            entries: Tree::with_capacity(max_blocks.checked_add(1)?)?,
            holes: Tree::with_capacity(max_blocks + 1)?,
        })
    }

    pub(super) fn is_full(&self) -> bool {
        self.stats.blocks == self.max_blocks
    }

    /// The entries, from the head's end (`AFTER`) or from the gap (`BEFORE`).
    pub(super) fn entries(&self, direction: usize) -> impl Iterator<Item = &Entry> {
        self.entries.iter(direction)
    }

    /// The empty blocks that lie at the same depth as the empty block `id`, from the head's end.
    pub(super) fn empty_run(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let depth = self.entries[id].near;
        let walk = move |from, direction| {
            iter::successors(Some(from), move |&id| {
                let next = self.entries.find(Some(id), direction, |_| true)?;
                let Entry { near, reach, .. } = self.entries[next];
                (near == depth && reach == depth).then_some(next)
            })
        };
        walk(walk(id, BEFORE).last().unwrap_or(id), AFTER)
    }

    pub(super) fn largest_hole_fit(&self) -> usize {
        self.holes.total().0
    }

    /// What the head would hold if every block slid towards its end.
    pub(super) fn packed_bytes(&self) -> usize {
        self.axis.packed_reach(self.entries.total().packing)
    }

    pub(super) fn pinned(&self) -> Option<Pinned> {
        let has_dropped_bytes = |run: &Summary| run.dropped_bytes > 0;
        let last = self.entries.find(None, BEFORE, has_dropped_bytes)?;
        let on_top = || self.entries[self.entries.next(last)?].block;
        Some(Pinned {
            bytes: self.entries.total().dropped_bytes,
            by: self.entries[last].block.or_else(on_top)?,
        })
    }

    /// The smallest hole that takes the block, and of equal ones the nearest to the head's end.
    pub(super) fn find_hole(&self, len: usize, align: usize) -> Option<Spot> {
        let (mut tried, mut tries) = (None, 0);
        loop {
            let least = if tries < MISALIGNED_TRIES {
                len
            } else {
                sure_fit(len, align)
            };
            let hole = self.holes.find(tried, AFTER, |most| most.0 >= least)?;
            let next = self.holes[hole].next;
            let room = self.entries[next].hole_start..self.entries[next].near;
            if let Some(depths) = self.axis.place(room, len, align) {
                return Some(Spot {
                    next: Some(next),
                    depths,
                });
            }
            (tried, tries) = (Some(hole), tries + 1);
        }
    }

    /// Where a block would lie if it slid towards the head's end, over its own bytes if need be.
    pub(super) fn slide(&self, id: NodeId, align: usize) -> Spot {
        let entry = &self.entries[id];
        let room = entry.hole_start..entry.reach;
        let depths = self.axis.place(room, entry.reach - entry.near, align);
        Spot {
            next: Some(id),
            depths: depths.expect("a block fits where it is"),
        }
    }

    /// Enters a block, or sets bytes aside, at a spot that no entry overlaps.
    pub(super) fn insert(&mut self, spot: Spot, block: Option<BlockInfo>) -> NodeId {
        let floor = (spot.next).map_or(self.stats.held_bytes, |next| self.entries[next].hole_start);
        assert!(floor <= spot.depths.start, "blocks must not overlap");
        self.set_reach_before(spot.next, spot.depths.end);
        let entry = Entry {
            block,
            hole_start: floor,
            floor,
            near: spot.depths.start,
            reach: spot.depths.end,
            hole: None,
        };
        self.entries.insert(spot.next, entry)
    }

    pub(super) fn remove(&mut self, id: NodeId) {
        self.set_reach_before(self.entries.next(id), self.entries[id].hole_start);
        if let Some(hole) = self.entries[id].hole {
            self.holes.remove(hole);
        }
        self.entries.remove(id);
    }

    /// Makes an entry describe `block`, which must lie between its floor and the next block.
    pub(super) fn rewrite(&mut self, id: NodeId, block: BlockInfo) {
        let depths = self.axis.flip(block.offset..block.offset + block.len);
        self.set_reach_before(self.entries.next(id), depths.end);
        self.entries.update(id, |entry| {
            (entry.block, entry.near, entry.reach) = (Some(block), depths.start, depths.end);
        });
        self.set_reach_before(Some(id), self.entries[id].hole_start);
    }

    /// Records that the entry before `next` now ends at `reach`, and updates the hole between them.
    /// With no `next`, that entry is the last, and `reach` is what the head holds.
    fn set_reach_before(&mut self, next: Option<NodeId>, reach: usize) {
        let Some(next) = next else {
            self.stats.held_bytes = reach;
            return;
        };
        let Entry {
            floor, near, hole, ..
        } = self.entries[next];
        assert!(reach <= near, "blocks must not overlap");
        if let Some(hole) = hole {
            self.holes.remove(hole);
        }
        // Padding alone is no hole, so a head that frees in stack order never has one.
        let order = (
            self.axis.largest_fit(reach..near, Request::MIN_ALIGN),
            reach,
        );
        let hole = (reach < floor && order.0 > 0).then(|| {
            let larger = self.holes.find(None, AFTER, |most| *most > order);
            self.holes.insert(larger, Hole { order, next })
        });
        self.entries.update(next, |entry| {
            (entry.hole_start, entry.floor, entry.hole) = (reach, floor.max(reach), hole);
        });
    }
}

/// How long a hole must be, at the minimum alignment, to be sure of holding `len` bytes at `align`.
pub(super) fn sure_fit(len: usize, align: usize) -> usize {
    len.saturating_add(align - Request::MIN_ALIGN)
}
