//! The side table from a block's address to what is known of it.
//!
//! Most blocks are freed soon after they are made. So a new one goes into [`RECENT`], a small
//! lock-free, direct-mapped cache: each address maps to one *place* in it. When a newer block needs
//! that place, the older one is evicted to [`SHARDS`], which are hash tables under locks and hold
//! any number of blocks.

use std::sync::atomic::{
    AtomicU64, AtomicUsize,
    Ordering::{AcqRel, Acquire, Relaxed, Release},
};

use super::{lock::SpinLock, table::Table};

static RECENT: [Place; 8192] = [const { Place::new() }; 8192];
/// Many, so that threads seldom wait and no resize takes long.
static SHARDS: [Shard; 1024] = [const { Shard(SpinLock::new(Table::new())) }; 1024];

const VACANT: usize = 0;
/// The `address` of a place that a thread is writing to. No block has this address.
const CLAIMED: usize = usize::MAX;

struct Place {
    address: AtomicUsize,
    value: AtomicU64,
}

impl Place {
    const fn new() -> Self {
        Self {
            address: AtomicUsize::new(VACANT),
            value: AtomicU64::new(0),
        }
    }

    #[inline(always)]
    fn of(address: usize) -> &'static Self {
        &RECENT[(address >> 4) % RECENT.len()]
    }

    /// Claims the place for this thread, if its `address` is still `from`.
    #[inline(always)]
    fn claim(&self, from: usize) -> bool {
        (self
            .address
            .compare_exchange(from, CLAIMED, AcqRel, Relaxed))
        .is_ok()
    }

    #[inline(always)]
    fn fill(&self, address: usize, value: u64) {
        self.value.store(value, Relaxed);
        self.address.store(address, Release);
    }
}

#[repr(align(64))]
struct Shard(SpinLock<Table>);

/// Blocks in the same 256 KiB share a shard, which keeps a run of allocations within the cache.
#[inline]
fn shard(address: usize) -> &'static SpinLock<Table> {
    &SHARDS[(address >> 18) % SHARDS.len()].0
}

/// Adds a block if its place is vacant, and says whether it did.
#[inline(always)]
pub(super) fn try_insert(address: usize, value: u64) -> bool {
    let place = Place::of(address);
    let is_ours = place.claim(VACANT);
    if is_ours {
        place.fill(address, value);
    }
    is_ours
}

/// Adds a block, and says whether there was memory for it.
#[inline]
pub(super) fn insert(address: usize, value: u64) -> bool {
    let place = Place::of(address);
    let older = place.address.load(Relaxed);
    if older == VACANT && try_insert(address, value) {
        return true;
    }
    if older != VACANT && older != CLAIMED {
        // For a moment the older block is in neither `RECENT` nor its shard. A thread that frees it
        // then misses in `RECENT`, and waits on this shard's lock until the block is there.
        let mut table = shard(older).lock();
        if table.make_room() && place.claim(older) {
            table.insert(older as u64, place.value.load(Relaxed));
            place.fill(address, value);
            return true;
        }
    }
    shard(address).lock().insert(address as u64, value)
}

/// Takes out a block that is still in its place. Only the block's owner may call this.
#[inline(always)]
pub(super) fn try_remove(address: usize) -> Option<u64> {
    let place = Place::of(address);
    // An evicted block never returns to `RECENT`, so if the swap succeeds, the block was here all
    // along and `value` belongs to it.
    let value = place.value.load(Relaxed);
    let is_there = (place.address).compare_exchange(address, VACANT, Release, Acquire);
    is_there.is_ok().then_some(value)
}

/// Takes out a block that [`try_remove`] did not find.
#[inline]
pub(super) fn remove_older(address: usize) -> Option<u64> {
    shard(address).lock().remove(address as u64)
}

#[cfg(unix)]
pub(super) fn locks() -> impl Iterator<Item = &'static SpinLock<Table>> {
    SHARDS.iter().map(|shard| &shard.0)
}

/// Forgets every block, and gives the memory back.
pub(super) fn clear() {
    for place in &RECENT {
        place.address.store(VACANT, Relaxed);
    }
    for shard in &SHARDS {
        *shard.0.lock() = Table::new();
    }
}
