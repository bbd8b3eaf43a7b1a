//! Compaction: moving the blocks that a caller lends towards their heads' ends.

#![expect(
    unsafe_code,
    reason = "the lent blocks are sorted in a list that outlives their borrows, to spare the heap"
)]

use std::{
    ptr::NonNull,
    sync::{Arc, PoisonError},
};

use super::{Block, Head, Side, stack::EntryId};

/// What one call of [`Head::compact`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compaction {
    /// The lengths of the blocks that moved, summed.
    pub moved_bytes: usize,
    /// How many blocks moved.
    pub moved_blocks: usize,
    /// Whether the allowance kept a block from moving that had somewhere to go.
    pub ran_out: bool,
}

/// A `&mut Block` whose lifetime is that of the call that put it in the region's list.
pub(super) struct Lent {
    /// The sort key: its head, its distance from that head's end, and its length.
    order: (usize, usize, usize),
    side: Side,
    entry: EntryId,
    /// Its place among blocks with the same `order`.
    rank: usize,
    block: NonNull<Block>,
}

// SAFETY: it stands for a `&mut Block`, which is `Send`.
unsafe impl Send for Lent {}

/// What to do with a block that could move.
pub(crate) enum Turn {
    Move,
    Skip,
    Stop,
}

impl Head {
    /// Moves `blocks` towards their heads' ends, to turn holes into gap, and copies at most
    /// `allowance` bytes. Each block keeps its contents, alignment, label and id.
    ///
    /// Lend blocks of either head, in any order. Those that you do not lend stay where they are,
    /// as does one that is longer than the whole allowance, or is from another region. The blocks
    /// nearest the ends go first, so a call in each frame carries on where the last one stopped.
    ///
    /// This makes no heap call, and other threads can take and drop blocks while it copies.
    ///
    /// ```
    /// use streaming_budget::Region;
    ///
    /// let (level, _) = Region::with_capacity(4096).split();
    /// let mut tiles = vec![level.try_alloc(1024)?, level.try_alloc(2048)?];
    /// tiles.remove(0);
    ///
    /// assert!(level.try_alloc(2048).unwrap_err().fits_after_compaction);
    /// assert_eq!(level.compact(&mut tiles, 1 << 20).moved_bytes, 2048);
    /// assert!(level.try_alloc(2048).is_ok());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// One compaction of a region runs at a time, so `blocks` must not itself start one.
    pub fn compact<'a>(
        &self,
        blocks: impl IntoIterator<Item = &'a mut Block>,
        allowance: usize,
    ) -> Compaction {
        self.move_blocks(blocks, true, |done, len| {
            if len > allowance {
                Turn::Skip
            } else if len > allowance - done.moved_bytes {
                Turn::Stop
            } else {
                Turn::Move
            }
        })
    }

    /// Orders empty blocks that lie at one place, given sorted by entry. A block cannot slide until
    /// the one before it has, and only the ledger knows which that is.
    fn sort_as_in_the_ledger(&self, tied: &mut [Lent]) {
        let mut locked = self.shared.lock();
        let run = locked.ledger().stack(tied[0].side).empty_run(tied[0].entry);
        for (rank, entry) in run.enumerate() {
            if let Ok(index) = tied.binary_search_by_key(&entry, |lent| lent.entry) {
                tied[index].rank = rank;
            }
        }
        drop(locked);
        tied.sort_unstable_by_key(|lent| lent.rank);
    }

    /// Visits `blocks` from the ends inwards. For each that could move, calls `decide` with the
    /// work done so far and the block's length. A block moves past its neighbours only if
    /// `may_pass`.
    pub(crate) fn move_blocks<'a>(
        &self,
        blocks: impl IntoIterator<Item = &'a mut Block>,
        may_pass: bool,
        mut decide: impl FnMut(Compaction, usize) -> Turn,
    ) -> Compaction {
        self.shared.forbid_observers();
        let mut lent = (self.shared.lent.lock()).unwrap_or_else(PoisonError::into_inner);
        lent.clear();
        for block in blocks {
            if Arc::ptr_eq(block.shared(), &self.shared) {
                let info = block.info();
                let near = match info.side {
                    Side::Bottom => info.offset,
                    Side::Top => usize::MAX - (info.offset + info.len),
                };
                lent.push(Lent {
                    order: (info.side as usize, near, info.len),
                    side: info.side,
                    entry: block.entry(),
                    rank: 0,
                    block: block.into(),
                });
            }
        }
        lent.sort_unstable_by_key(|lent| (lent.order, lent.entry));
        for tied in lent.chunk_by_mut(|a, b| a.order == b.order) {
            if tied.len() > 1 {
                self.sort_as_in_the_ledger(tied);
            }
        }

        let mut done = Compaction::default();
        for Lent { mut block, .. } in lent.drain(..) {
            // SAFETY: the list was cleared under its lock, so each pointer comes from a
            // `&'a mut Block` of this call. That borrow lasts for the whole call, and each pointer
            // is dereferenced once.
            let block = unsafe { block.as_mut() };
            if !block.can_move(may_pass) {
                continue;
            }
            match decide(done, block.len()) {
                Turn::Move if block.move_nearer(may_pass) => {
                    done.moved_bytes += block.len();
                    done.moved_blocks += 1;
                }
                // Another thread has just taken the hole.
                Turn::Move => {}
                Turn::Skip => done.ran_out = true,
                Turn::Stop => {
                    done.ran_out = true;
                    break;
                }
            }
        }
        done
    }
}
