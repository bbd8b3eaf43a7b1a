//! Who owns each heap block while an audit runs.
//!
//! The counter's cold path reports each allocation and free here. An allocation is added to an
//! [owner](owners), which is a set of counters. A [side table](blocks) maps the block's address to
//! that owner, so that a free on any thread can find it. A header before each block would be
//! simpler, but would crash on any block that bypassed the global allocator. Blocks older than the
//! audit are not in the table.
//!
//! All of this runs inside the global allocator, so it takes its memory straight from the system,
//! where the counter does not see it, and lets no panic out.

mod blocks;
mod lock;
pub(crate) mod owners;
mod slab;
#[cfg(feature = "call-sites")]
pub(crate) mod stacks;
mod table;
#[cfg(feature = "call-sites")]
mod thread_stack;
pub(crate) mod threads;
#[cfg(feature = "call-sites")]
mod unwind;

use std::{
    hint::black_box,
    sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use crate::counter;
use owners::{Owner, OwnerId};

static TRACKING: AtomicBool = AtomicBool::new(false);
static LOST_A_BLOCK: AtomicBool = AtomicBool::new(false);
/// The current frame's number. Each block records it, so that a free can tell whether the block
/// lived within one frame.
static FRAME: AtomicU32 = AtomicU32::new(0);

/// Clears all state and starts tracking. No other audit may call this until [`stop`] is called.
pub(crate) fn start() {
    // A thread that was inside the allocator when the last audit stopped may have left an entry.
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
    blocks::clear();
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

/// Charges a new block. It returns `start` so that callers can tail-call it.
#[inline(always)]
pub(crate) fn allocated(start: *mut u8, size: usize) -> *mut u8 {
    match threads::is_a_worker() {
        true => allocated_by_a_worker(start, size),
        false => allocated_anyhow(start, size),
    }
}

/// The fast path. It handles every other case by a tail call, so it need not save registers.
#[inline(never)]
fn allocated_by_a_worker(start: *mut u8, size: usize) -> *mut u8 {
    #[cfg(feature = "call-sites")]
    if stacks::are_recorded() {
        return allocated_anyhow(start, size);
    }
    let block = Block::new(threads::current());
    if TRACKING.load(Relaxed) && blocks::try_insert(start.addr(), block.0) {
        threads::note_a_workers_call();
        block.owner().add_allocation(size);
        return start;
    }
    allocated_anyhow(start, size)
}

#[inline(never)]
fn allocated_anyhow(start: *mut u8, size: usize) -> *mut u8 {
    if TRACKING.load(Relaxed) {
        let block = Block::new(owner_of_this_call());
        block.owner().add_allocation(size);
        block.remember(start.addr(), size);
    }
    // If the optimiser saw that this returns `start`, callers would save it and lose their tail
    // call.
    black_box(start)
}

/// Charges a call that the heap refused.
#[cold]
#[inline(never)]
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

/// Takes a block out of the table, and charges its free.
#[inline(never)]
pub(crate) fn freed(address: usize, size: usize) {
    #[inline(never)]
    fn older(address: usize, size: usize) {
        if let Some(value) = blocks::remove_older(address) {
            Block(value).freed(size);
        }
    }
    if TRACKING.load(Relaxed) {
        match blocks::try_remove(address) {
            Some(value) => Block(value).freed(size),
            None => older(address, size),
        }
    }
}

/// Takes a block out of the table, if it is there, for a caller that may yet put it back.
#[inline(never)]
pub(crate) fn forget(address: usize) -> Option<Block> {
    let value = TRACKING
        .load(Relaxed)
        .then(|| blocks::try_remove(address))?;
    value.or_else(|| blocks::remove_older(address)).map(Block)
}

/// What the table holds about a live block: its frame in the upper 32 bits, and its owner in the
/// lower. The size is not stored, since `dealloc` is given it.
#[derive(Clone, Copy)]
pub(crate) struct Block(u64);

impl Block {
    #[inline(always)]
    fn new(owner: OwnerId) -> Self {
        Self(u64::from(FRAME.load(Relaxed)) << 32 | u64::from(owner.to_bits()))
    }

    #[inline(always)]
    fn owner(self) -> &'static Owner {
        OwnerId::from_bits(self.0 as u32).get()
    }

    pub(crate) fn remember(self, address: usize, size: usize) {
        // If the table has no room, the block's free will never be seen. Count it as freed now, or
        // it would look like a leak.
        if !blocks::insert(address, self.0) {
            mark_incomplete();
            self.owner().add_free(size, false);
        }
    }

    pub(crate) fn freed(self, size: usize) {
        let is_temporary = (self.0 >> 32) as u32 == FRAME.load(Relaxed);
        self.owner().add_free(size, is_temporary);
    }
}
