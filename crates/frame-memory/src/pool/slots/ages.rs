//! Which live slot is oldest.
//!
//! A list in order of age costs each removal two writes that miss the cache, and only recycling
//! needs one. So a pool merely numbers its insertions until it is first asked to recycle.

use alloc::boxed::Box;

/// No slot. It is past the last one, so looking it up finds nothing.
const NONE: u32 = u32::MAX;

const OLDER: usize = 0;
const NEWER: usize = 1;

pub(super) struct Ages {
    /// For each live slot, its older and its newer neighbour in the list. Before there is a list,
    /// the low and the high half of its insertion's number.
    cells: Box<[[u32; 2]]>,
    is_listed: bool,
    insertions: u64,
    oldest: u32,
    newest: u32,
}

impl Ages {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            cells: alloc::vec![[NONE; 2]; capacity].into(),
            is_listed: false,
            insertions: 0,
            oldest: NONE,
            newest: NONE,
        }
    }

    #[inline]
    pub(super) fn is_listed(&self) -> bool {
        self.is_listed
    }

    /// What sorts the live slots from the oldest, until there is a list.
    pub(super) fn birth(&self, number: usize) -> u64 {
        let [low, high] = self.cells[number].map(u64::from);
        high << u32::BITS | low
    }

    /// Starts the list, given every live slot from the oldest.
    pub(super) fn list(&mut self, numbers: impl Iterator<Item = usize>) {
        self.is_listed = true;
        numbers.for_each(|number| self.add(number));
    }

    /// The list, from the oldest slot.
    #[inline]
    pub(super) fn listed(&self) -> impl Iterator<Item = usize> {
        let mut next = self.oldest as usize;
        core::iter::from_fn(move || {
            let newer = self.cells.get(next)?[NEWER];
            Some(core::mem::replace(&mut next, newer as usize))
        })
    }

    /// Records that a slot has become live.
    #[inline(always)]
    pub(super) fn add(&mut self, number: usize) {
        if !self.is_listed {
            let birth = self.insertions;
            self.insertions += 1;
            self.cells[number] = [birth as u32, (birth >> u32::BITS) as u32];
            return;
        }
        self.cells[number] = [self.newest, NONE];
        match self.cells.get_mut(self.newest as usize) {
            Some(newest) => newest[NEWER] = number as u32,
            None => self.oldest = number as u32,
        }
        self.newest = number as u32;
    }

    /// Records that a slot is no longer live.
    #[inline(always)]
    pub(super) fn remove(&mut self, number: usize) {
        if !self.is_listed {
            return;
        }
        let [older, newer] = self.cells[number];
        match self.cells.get_mut(older as usize) {
            Some(cell) => cell[NEWER] = newer,
            None => self.oldest = newer,
        }
        match self.cells.get_mut(newer as usize) {
            Some(cell) => cell[OLDER] = older,
            None => self.newest = older,
        }
    }
}

impl Clone for Ages {
    fn clone(&self) -> Self {
        Self {
            cells: self.cells.clone(),
            ..*self
        }
    }

    /// Makes no heap call if the capacities are equal.
    fn clone_from(&mut self, source: &Self) {
        self.cells.clone_from(&source.cells);
        (self.is_listed, self.insertions) = (source.is_listed, source.insertions);
        (self.oldest, self.newest) = (source.oldest, source.newest);
    }
}
