//! One head's live blocks, as a linked list in order of depth, and the holes between them.
//!
//! ```text
//!  previous block |   dropped bytes   | padding |   block   |
//!            hole_start             floor      near       reach      depth ->
//! ```
//!
//! Each entry has `hole_start <= floor <= near <= reach`, and its `hole_start` is the `reach` of
//! the entry before. So no two entries overlap.

use std::{cell::Cell, iter, mem::replace, ops::Range};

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

impl Entry {
    #[inline(always)]
    fn describe(&mut self, id: u64, align: usize, label: &Label) {
        (self.is_block, self.tag.id, self.tag.align) = (true, id, align);
        self.tag.label = *label;
    }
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
        // One more, for the destination of the one block that may be moving.
        let capacity = max_blocks.checked_add(1)?;
        EntryId::try_from(capacity).ok()?;
        let mut entries = Vec::new();
        entries.try_reserve_exact(capacity).ok()?;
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
            packing: Packing::default(),
            entries,
            first: NONE,
            last: NONE,
            free: NONE,
            holes: Holes::with_capacity(capacity)?,
            dropped_bytes: 0,
            last_pinning: Cell::new(NONE),
        })
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.stats.blocks == self.max_blocks
    }

    /// Readies an entry for one more block, unless the head has as many as it may.
    #[inline]
    pub(super) fn reserve_entry(&mut self) -> bool {
        if self.is_full() {
            return false;
        }
        if self.free == NONE {
            self.extend_table();
        }
        true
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

    /// Enters a block in the hole that [`find_hole`](Self::find_hole) gives, if it gives one.
    /// Returns its entry and its depth.
    #[inline(always)]
    pub(super) fn take_hole(
        &mut self,
        len: usize,
        id: u64,
        align: usize,
        label: &Label,
    ) -> Option<(EntryId, usize)> {
        #[inline(never)] // So that a head with no holes runs short code.
        fn search(
            stack: &mut Stack,
            len: usize,
            id: u64,
            align: usize,
            label: &Label,
        ) -> (EntryId, usize) {
            let Some(spot) = stack.find_hole(len, align) else {
                return (NONE, 0);
            };
            let near = spot.depths.start;
            (
                stack.insert(spot, |entry| entry.describe(id, align, label)),
                near,
            )
        }
        if self.holes.is_empty() {
            return None;
        }
        Some(search(self, len, id, align, label)).filter(|&(entry, _)| entry != NONE)
    }

    /// Enters a block that lies in the gap.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        depths: Range<usize>,
        id: u64,
        align: usize,
        label: &Label,
    ) -> EntryId {
        let floor = replace(&mut self.stats.held_bytes, depths.end);
        let describe = |entry: &mut Entry| entry.describe(id, align, label);
        self.last = self.link([self.last, NONE], floor, depths, describe);
        self.last
    }

    /// Keeps a spot in a hole from every block, until it is [rewritten](Self::rewrite) as one.
    pub(super) fn set_aside(&mut self, spot: Spot) -> EntryId {
        if self.free == NONE {
            self.extend_table();
        }
        self.insert(spot, |entry| entry.is_block = false)
    }

    /// Adds an entry at a spot before another.
    #[inline(always)]
    fn insert(&mut self, spot: Spot, describe: impl FnOnce(&mut Entry)) -> EntryId {
        let (next, reach) = (spot.next, spot.depths.end);
        let Entry {
            previous,
            hole_start,
            ..
        } = self.entries[next as usize];
        let id = self.link([previous, next], hole_start, spot.depths, describe);
        self.entries[next as usize].previous = id;
        self.set_hole_start(next, reach);
        id
    }

    /// Fills in the first free entry, which there must be, and links `previous`, which ends at `floor`, to it.
    #[inline(always)]
    fn link(
        &mut self,
        [previous, next]: [EntryId; 2],
        floor: usize,
        depths: Range<usize>,
        describe: impl FnOnce(&mut Entry),
    ) -> EntryId {
        assert!(floor <= depths.start, "blocks must not overlap");
        let (id, entries) = (self.free, &mut self.entries[..]);
        let entry = &mut entries[id as usize];
        self.free = entry.next;
        (entry.previous, entry.next) = (previous, next);
        (entry.hole_start, entry.floor, entry.has_hole) = (floor, floor, false);
        (entry.near, entry.reach) = (depths.start, depths.end);
        describe(entry);
        match entries.get_mut(previous as usize) {
            Some(previous) => previous.next = id,
            None => self.first = id,
        }
        id
    }

    /// Frees one more entry. The table has room for it, but its pages are touched only as needed.
    #[cold]
    fn extend_table(&mut self) {
        self.free = self.entries.len() as EntryId;
        self.holes.add_id();
        self.entries.push(Entry {
            previous: NONE,
            next: NONE,
            hole_start: 0,
            floor: 0,
            near: 0,
            reach: 0,
            has_hole: false,
            is_block: false,
            tag: Tag {
                id: 0,
                align: Request::MIN_ALIGN,
                label: Label::EMPTY,
            },
        });
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, id: EntryId) {
        let entries = &mut self.entries[..];
        let entry = &mut entries[id as usize];
        if entry.next != NONE || entry.hole_start != entry.floor {
            return self.remove_beside_a_hole(id);
        }
        self.stats.held_bytes = entry.floor;
        entry.next = replace(&mut self.free, id);
        let previous = entry.previous;
        match entries.get_mut(previous as usize) {
            Some(previous) => previous.next = NONE,
            None => self.first = NONE,
        }
        self.last = previous;
        if self.last_pinning.get() == id {
            self.last_pinning.set(previous);
        }
    }

    /// Removes an entry that leaves dropped bytes behind, or that has some before it.
    #[inline(never)] // As for `take_hole`.
    fn remove_beside_a_hole(&mut self, id: EntryId) {
        let entries = &mut self.entries[..];
        let entry = &mut entries[id as usize];
        let Entry {
            previous,
            next,
            hole_start,
            floor,
            has_hole,
            ..
        } = *entry;
        entry.next = replace(&mut self.free, id);
        match entries.get_mut(previous as usize) {
            Some(previous) => previous.next = next,
            None => self.first = next,
        }
        match entries.get_mut(next as usize) {
            Some(next) => next.previous = previous,
            None => self.last = previous,
        }
        if self.last_pinning.get() == id {
            self.last_pinning.set(previous);
        }
        self.dropped_bytes -= floor - hole_start;
        if has_hole {
            self.holes.remove(id);
        }
        self.set_reach_before(next, hole_start);
    }

    /// Makes an entry describe `block`, which must lie between its floor and the next block.
    pub(super) fn rewrite(&mut self, id: EntryId, block: &BlockInfo) {
        let depths = self.axis.flip(block.offset..block.offset + block.len);
        let entry = &mut self.entries[id as usize];
        (entry.near, entry.reach) = (depths.start, depths.end);
        entry.describe(block.id, block.align, &block.label);
        let (next, hole_start) = (entry.next, entry.hole_start);
        self.set_reach_before(next, depths.end);
        self.set_reach_before(id, hole_start);
        self.packing.forget_order();
    }

    /// Records that the entry before `next` now ends at `reach`, and updates the hole between them.
    /// With no `next`, that entry is the last, and `reach` is what the head holds.
    #[inline(always)]
    fn set_reach_before(&mut self, next: EntryId, reach: usize) {
        if next == NONE {
            self.stats.held_bytes = reach;
        } else {
            self.set_hole_start(next, reach);
        }
    }

    #[inline(always)]
    fn set_hole_start(&mut self, id: EntryId, start: usize) {
        let entry = &mut self.entries[id as usize];
        let (near, floor, had_hole) = (entry.near, entry.floor.max(start), entry.has_hole);
        assert!(start <= near, "blocks must not overlap");
        self.dropped_bytes =
            self.dropped_bytes - (entry.floor - entry.hole_start) + (floor - start);
        (entry.hole_start, entry.floor, entry.has_hole) = (start, floor, false);
        if had_hole {
            self.holes.remove(id);
        }
        // Padding alone is no hole, so a head that frees in stack order never has one.
        if start == floor {
            return;
        }
        let fit = self.axis.largest_fit(start..near, Request::MIN_ALIGN);
        entry.has_hole = fit > 0;
        let last_pinning = || self.entries.get(self.last_pinning.get() as usize);
        if !had_hole && last_pinning().is_none_or(|last| last.near < near) {
            self.last_pinning.set(id);
        }
        if fit > 0 {
            self.holes.insert(id, Key { fit, depth: start });
        }
    }
}

/// How long a hole must be, at the minimum alignment, to be sure of holding `len` bytes at `align`.
pub(super) fn sure_fit(len: usize, align: usize) -> usize {
    len.saturating_add(align - Request::MIN_ALIGN)
}
