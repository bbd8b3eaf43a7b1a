//! Who owns each heap block while an audit runs.
//!
//! The counter's cold path reports each allocation and free here. An allocation is added to an
//! [owner](super::owners), which is a set of counters. A [side table](super::blocks) maps the block's address to
//! that owner, so that a free on any thread can find it. A header before each block would be
//! simpler, but would crash on any block that bypassed the global allocator. Blocks older than the
//! audit are not in the table.
//!
//! All of this runs inside the global allocator, so it takes its memory straight from the system,
//! where the counter does not see it, and lets no panic out.

use std::{
    hint::black_box,
    sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed},
};

#[cfg(feature = "tracy")]
use super::mirror;
#[cfg(feature = "call-sites")]
use super::stacks;
use super::{
    blocks, charge,
    owners::{self, Owner, OwnerId},
    run, tally, threads,
};

static LOST_A_BLOCK: AtomicBool = AtomicBool::new(false);
/// The current frame's number. Each block records it, so that a free can tell whether the block
/// lived within one frame.
static FRAME: AtomicU32 = AtomicU32::new(0);

/// The most that the heap has held since [`watch_the_peak`], or 0 if nobody has asked.
static PEAK: AtomicU64 = AtomicU64::new(0);

/// Starts the peak again from now. It sees each allocation only while stacks are recorded.
#[cfg(feature = "call-sites")]
pub(crate) fn watch_the_peak() {
    PEAK.store(tally::of_all_threads().live_bytes().max(1), Relaxed);
}

#[cfg(feature = "call-sites")]
pub(crate) fn peak() -> Option<u64> {
    Some(PEAK.load(Relaxed)).filter(|&peak| peak != 0)
}

/// Clears all state and starts tracking. No other audit may call this until [`stop`] is called.
pub(crate) fn start() {
    // A thread that was inside the allocator when the last audit stopped may have left an entry.
    stop();
    LOST_A_BLOCK.store(!owners::reset(), Relaxed);
    threads::reset();
    run::begin_audit();
    tally::send_every_call_to_the_tracker(true);
}

/// Stops tracking, and gives the tables' memory back.
pub(crate) fn stop() {
    tally::send_every_call_to_the_tracker(false);
    run::end_audit();
    PEAK.store(0, Relaxed);
    #[cfg(feature = "call-sites")]
    stacks::stop();
    #[cfg(feature = "tracy")]
    mirror::stop();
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

/// Charges a new block. It returns `start`, so that every case but the usual one is a tail call. Its
/// callers are out of line already.
#[inline(always)]
pub(super) fn allocated(start: *mut u8, size: usize) -> *mut u8 {
    #[cfg(feature = "call-sites")]
    if stacks::are_recorded() {
        return allocated_slowly(start, size);
    }
    #[cfg(feature = "tracy")]
    if mirror::is_on() {
        return allocated_slowly(start, size);
    }
    if let Some(block) = charge::cached().map(Block::new)
        && blocks::try_insert(start.addr(), block.0)
    {
        block.owner().add_allocation(size);
        return start;
    }
    allocated_slowly(start, size)
}

#[inline(never)]
fn allocated_slowly(start: *mut u8, size: usize) -> *mut u8 {
    if let Some(block) = owner_of_this_call().map(Block::new) {
        block.owner().add_allocation_with_parent(size);
        if PEAK.load(Relaxed) != 0 {
            PEAK.fetch_max(tally::of_all_threads().live_bytes(), Relaxed);
        }
        match () {
            #[cfg(feature = "tracy")]
            () if mirror::is_on() => block.remember_and_mirror(start.addr(), size),
            () => _ = block.remember(start.addr(), size),
        }
    }
    // If the optimiser saw that this returns `start`, callers would save it and lose their tail
    // call.
    black_box(start)
}

/// Charges a call that the heap refused.
#[cold]
#[inline(never)]
pub(super) fn refused() {
    if let Some(owner) = owner_of_this_call() {
        owner.get().add_allocation(0);
        #[cfg(feature = "tracy")]
        mirror::count(owner, 0);
    }
}

/// `None` if no audit is running.
#[inline(always)]
fn owner_of_this_call() -> Option<OwnerId> {
    let owner = charge::cached().or_else(|| run::audit().map(charge::decide))?;
    #[cfg(feature = "call-sites")]
    if stacks::are_recorded() {
        return Some(stacks::owner_for_this_stack(owner));
    }
    Some(owner)
}

/// Takes a block out of the table, and charges its free.
#[inline(always)]
pub(super) fn freed(address: usize, size: usize) {
    #[inline(never)]
    fn older(address: usize, size: usize) {
        match blocks::remove_older(address) {
            Some(value) => Block(value).leave_the_mirror(address).freed(size),
            None => charge::note_an_older_free(size),
        }
    }
    if run::audit().is_some() {
        match blocks::try_remove(address) {
            Some(value) => Block(value).leave_the_mirror(address).freed(size),
            None => older(address, size),
        }
    }
}

/// Takes a block out of the table, if it is there, for a caller that may yet put it back.
#[inline(always)]
pub(super) fn forget(address: usize) -> Option<Block> {
    #[cold]
    #[inline(never)]
    fn older(address: usize) -> Option<u64> {
        blocks::remove_older(address)
    }
    run::audit()?;
    let value = match blocks::try_remove(address) {
        Some(value) => value,
        None => older(address)?,
    };
    Some(Block(value).leave_the_mirror(address))
}

/// What the table holds about a live block: its frame in the upper 32 bits, and its owner in the
/// lower. The size is not stored, since `dealloc` is given it.
#[derive(Clone, Copy)]
pub(crate) struct Block(u64);

impl Block {
    /// Set if the [mirror] has heard of the block. An owner does not need this bit.
    #[cfg(feature = "tracy")]
    const IS_MIRRORED: u64 = 1 << OwnerId::BITS;

    #[cfg(feature = "tracy")]
    fn remember_and_mirror(self, address: usize, size: usize) {
        let listener = mirror::count(OwnerId::from_bits(self.0 as u32), size);
        let flag = listener.map_or(0, |_| Self::IS_MIRRORED);
        if Self(self.0 | flag).remember(address, size) {
            listener.inspect(|listener| (listener.allocated)(address, size));
        }
    }

    /// Call it before the heap takes the block back, and can give its address to another thread.
    #[inline(always)]
    fn leave_the_mirror(self, _address: usize) -> Self {
        #[cfg(feature = "tracy")]
        if self.0 & Self::IS_MIRRORED != 0 {
            mirror::freed(_address);
            return Self(self.0 & !Self::IS_MIRRORED);
        }
        self
    }

    #[inline(always)]
    fn new(owner: OwnerId) -> Self {
        Self(u64::from(FRAME.load(Relaxed)) << 32 | u64::from(owner.to_bits()))
    }

    #[inline(always)]
    fn owner(self) -> &'static Owner {
        OwnerId::from_bits(self.0 as u32).get()
    }

    /// Says whether the table had room.
    pub(crate) fn remember(self, address: usize, size: usize) -> bool {
        // If the table has no room, the block's free will never be seen. Count it as freed now, or
        // it would look like a leak.
        let has_room = blocks::insert(address, self.0);
        if !has_room {
            mark_incomplete();
            self.owner().add_free(size, false);
        }
        has_room
    }

    #[inline(always)]
    pub(crate) fn freed(self, size: usize) {
        let is_temporary = (self.0 >> 32) as u32 == FRAME.load(Relaxed);
        self.owner().add_free(size, is_temporary);
    }
}
