//! Adding, changing and removing a stack's entries.

use std::{mem::replace, ops::Range};

use super::{Entry, EntryId, NONE, Spot, Stack, Tag};
use crate::{BlockInfo, Label, Request, region::holes::Key};

impl Entry {
    #[inline(always)]
    fn describe(&mut self, id: u64, align: usize, label: &Label) {
        (self.is_block, self.tag.id, self.tag.align) = (true, id, align);
        self.tag.label = *label;
    }
}

impl Stack {
    /// Readies an entry for one more block, unless the head has as many as it may.
    #[inline]
    pub(in crate::region) fn reserve_entry(&mut self) -> bool {
        if self.is_full() {
            return false;
        }
        if self.free == NONE {
            self.extend_table();
        }
        true
    }

    /// Enters a block in the hole that [`find_hole`](Self::find_hole) gives, if it gives one.
    /// Returns its entry and its depth.
    #[inline(always)]
    pub(in crate::region) fn take_hole(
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
    pub(in crate::region) fn push(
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
    pub(in crate::region) fn set_aside(&mut self, spot: Spot) -> EntryId {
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
    pub(in crate::region) fn remove(&mut self, id: EntryId) {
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
    pub(in crate::region) fn rewrite(&mut self, id: EntryId, block: &BlockInfo) {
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
