//! Who owns each heap block while an audit runs.
//!
//! The counter's cold path reports each allocation and free here. An allocation is added to an
//! [owner](owners), and a side table remembers that owner under the block's address, so that the
//! free finds it from any thread. A header before each block would be simpler, but would crash on
//! any block that bypassed the global allocator. Blocks older than the audit are not in the table.
//!
//! All of this runs inside the global allocator, so it takes its memory straight from the system,
//! where the counter does not see it, and never panics.

mod lock;
pub(crate) mod owners;
mod slab;
#[cfg(feature = "call-sites")]
pub(crate) mod stacks;
mod table;
pub(crate) mod threads;
#[cfg(feature = "call-sites")]
mod unwind;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::counter;
use lock::SpinLock;
use owners::OwnerId;
use table::Table;

static TRACKING: AtomicBool = AtomicBool::new(false);
static LOST_A_BLOCK: AtomicBool = AtomicBool::new(false);
/// Stamps each block, so that its free can tell whether it lived within one frame.
static FRAME: AtomicU32 = AtomicU32::new(0);

/// The side table, split so that threads seldom wait and no resize takes long.
static SHARDS: [Shard; 1024] = [const { Shard(SpinLock::new(Table::new())) }; 1024];

#[repr(align(64))]
struct Shard(SpinLock<Table>);

/// Blocks in the same 256 KiB share a shard, which keeps a run of allocations within the cache.
#[inline]
fn shard(address: usize) -> &'static SpinLock<Table> {
    &SHARDS[(address >> 18) % SHARDS.len()].0
}

/// Starts from nothing. Only one audit may call this, until it calls [`stop`].
pub(crate) fn start() {
    // A thread that was in mid-call as the last audit stopped may have left an entry.
    stop();
    LOST_A_BLOCK.store(!owners::reset(), Relaxed);
    threads::reset();
    TRACKING.store(true, Relaxed);
    counter::send_every_call_to_the_tracker(true);
}

/// Stops tracking, and gives the tables' memory back.
pub(crate) fn stop() {
    counter::send_every_call_to_the_tracker(false);
    TRACKING.store(false, Relaxed);
    #[cfg(feature = "call-sites")]
    stacks::stop();
    for shard in &SHARDS {
        *shard.0.lock() = Table::new();
    }
}

pub(crate) fn next_frame() {
    FRAME.fetch_add(1, Relaxed);
}

/// Whether every block since [`start`] has found room in the table.
pub(crate) fn is_complete() -> bool {
    !LOST_A_BLOCK.load(Relaxed)
}

pub(crate) fn mark_incomplete() {
    LOST_A_BLOCK.store(true, Relaxed);
}

#[inline(always)]
pub(crate) fn allocated(address: usize, size: usize) {
    if TRACKING.load(Relaxed) {
        let block = Block {
            owner: owner_of_this_call(),
            frame: FRAME.load(Relaxed),
        };
        block.owner.get().add_allocation(size);
        block.remember(address, size);
    }
}

/// Charges a call that the heap refused.
#[cold]
pub(crate) fn refused() {
    if TRACKING.load(Relaxed) {
        owner_of_this_call().get().add_allocation(0);
    }
}

#[inline(always)]
fn owner_of_this_call() -> OwnerId {
    let owner = threads::owner();
    #[cfg(feature = "call-sites")]
    if stacks::are_recorded() {
        return stacks::owner_for_this_stack(owner);
    }
    owner
}

/// Takes a block out of the table, if it is there.
#[inline(always)]
pub(crate) fn forget(address: usize) -> Option<Block> {
    if !TRACKING.load(Relaxed) {
        return None;
    }
    let [owner, frame] = shard(address).lock().remove(address as u64)?;
    let owner = OwnerId::from_bits(owner);
    Some(Block { owner, frame })
}

/// What the table holds about a live block. Its size comes with its free.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    owner: OwnerId,
    frame: u32,
}

impl Block {
    #[inline(always)]
    pub(crate) fn remember(self, address: usize, size: usize) {
        let value = [self.owner.to_bits(), self.frame];
        if !shard(address).lock().insert(address as u64, value) {
            self.lose(size);
        }
    }

    /// A block whose free cannot be seen is left out of the live bytes, or it would look leaked.
    #[cold]
    fn lose(self, size: usize) {
        mark_incomplete();
        self.owner.get().add_free(size, false);
    }

    #[inline(always)]
    pub(crate) fn freed(self, size: usize) {
        let is_temporary = self.frame == FRAME.load(Relaxed);
        self.owner.get().add_free(size, is_temporary);
    }
}
