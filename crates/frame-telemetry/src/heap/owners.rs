//! *Owners*: the sets of counters that allocations are added to. There is one for each row, for
//! each observer or zone within a row, and for each recorded stack.

use std::{
    sync::{
        OnceLock,
        atomic::{
            AtomicI64, AtomicU32, AtomicU64,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
    time::Duration,
};

use super::{list, lock::SpinLock};

const CHUNK: usize = 1024;

/// Chunks are never freed, so a thread that still holds an `OwnerId` after the audit ends writes to
/// valid memory.
static CHUNKS: [OnceLock<&'static [Owner; CHUNK]>; 1024] = [const { OnceLock::new() }; 1024];
static CREATED: SpinLock<u32> = SpinLock::new(0);
/// Takes the counts of an owner that there was no memory for.
static NOWHERE: Owner = Owner::new();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct OwnerId(u32);

impl OwnerId {
    /// Every id fits in this many bits.
    pub(crate) const BITS: u32 = (CHUNK * CHUNKS.len()).ilog2();
    /// What a worker thread allocates while no system runs.
    pub(crate) const OUTSIDE: Self = Self(0);
    /// Threads for which there is no room to have a row each.
    pub(crate) const OTHER_THREADS: Self = Self(1);
    /// The audit's own bookkeeping.
    pub(crate) const AUDIT: Self = Self(2);

    #[inline]
    pub(crate) const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    #[inline]
    pub(crate) const fn to_bits(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub(crate) fn get(self) -> &'static Owner {
        let index = self.0 as usize;
        match CHUNKS[index / CHUNK % CHUNKS.len()].get() {
            Some(chunk) => &chunk[index % CHUNK],
            None => &NOWHERE,
        }
    }
}

/// Forgets every owner, and makes the three fixed ones. Says whether there was memory for them.
pub(super) fn reset() -> bool {
    *CREATED.lock() = 0;
    (0..=OwnerId::AUDIT.0).all(|_| create().is_some())
}

/// A new owner with nothing counted, if there is memory for one.
pub(crate) fn create() -> Option<OwnerId> {
    let mut created = CREATED.lock();
    let chunk = CHUNKS.get(*created as usize / CHUNK)?;
    if chunk.get().is_none() {
        let owners: &[Owner] = list::of_defaults(CHUNK)?.leak();
        chunk.set(owners.try_into().ok()?).ok()?;
    }
    let id = OwnerId(*created);
    *created += 1;
    id.get().take();
    id.get().parent.store(0, Relaxed);
    Some(id)
}

/// What has been charged to one owner since the audit last collected it.
#[repr(align(64))]
pub(crate) struct Owner {
    allocations: AtomicU32,
    bytes: AtomicU64,
    freed_bytes: AtomicU64,
    /// The highest that `bytes` less `freed_bytes` has been.
    rise: AtomicI64,
    nanoseconds: AtomicU64,
    /// The bytes of blocks older than the audit that were freed while it was the innermost zone.
    older_freed_bytes: AtomicU64,
    frees_made: AtomicU32,
    temporary: AtomicU32,
    overlapped: AtomicU32,
    runs: AtomicU32,
    /// For a stack, one more than the id of the owner that it is charged to. That owner is given the
    /// stack's bytes at once, since its rise cannot be worked out from those of its stacks.
    parent: AtomicU32,
}

/// An owner's counts, once collected.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub(crate) allocations: u64,
    pub(crate) bytes: u64,
    pub(crate) freed_bytes: u64,
    /// The most by which its live bytes were above those at the last collection.
    pub(crate) rise: u64,
    pub(crate) older_freed_bytes: u64,
    pub(crate) temporary: u64,
    pub(crate) overlapped: u64,
    pub(crate) runs: u64,
    /// How long it was its thread's innermost zone, and the frees that the thread made meanwhile.
    pub(crate) nanoseconds: u64,
    pub(crate) frees_made: u64,
}

impl Counts {
    pub(crate) fn add(&mut self, more: Self) {
        self.allocations += more.allocations;
        self.bytes = self.bytes.wrapping_add(more.bytes);
        self.freed_bytes = self.freed_bytes.wrapping_add(more.freed_bytes);
        self.rise = self.rise.max(more.rise);
        self.older_freed_bytes += more.older_freed_bytes;
        self.temporary += more.temporary;
        self.overlapped += more.overlapped;
        self.runs += more.runs;
        self.nanoseconds += more.nanoseconds;
        self.frees_made += more.frees_made;
    }

    /// The net change in live bytes.
    pub(crate) fn growth(self) -> i64 {
        self.bytes.wrapping_sub(self.freed_bytes).cast_signed()
    }
}

impl Owner {
    const fn new() -> Self {
        Self {
            allocations: AtomicU32::new(0),
            bytes: AtomicU64::new(0),
            freed_bytes: AtomicU64::new(0),
            rise: AtomicI64::new(0),
            temporary: AtomicU32::new(0),
            overlapped: AtomicU32::new(0),
            runs: AtomicU32::new(0),
            parent: AtomicU32::new(0),
            nanoseconds: AtomicU64::new(0),
            older_freed_bytes: AtomicU64::new(0),
            frees_made: AtomicU32::new(0),
        }
    }

    #[inline(always)]
    pub(super) fn add_allocation(&self, bytes: usize) {
        self.allocations.fetch_add(1, Release);
        self.add_bytes(bytes as u64);
    }

    /// As `add_allocation`, for an owner that may be a stack's.
    #[inline(always)]
    pub(super) fn add_allocation_with_parent(&self, bytes: usize) {
        self.add_allocation(bytes);
        self.parent()
            .inspect(|parent| parent.add_bytes(bytes as u64));
    }

    #[inline(always)]
    fn add_bytes(&self, bytes: u64) {
        let total = self.bytes.fetch_add(bytes, Release).wrapping_add(bytes);
        let rise = total.wrapping_sub(self.freed_bytes.load(Relaxed));
        if rise.cast_signed() > self.rise.load(Relaxed) {
            self.rise.store(rise.cast_signed(), Relaxed);
        }
    }

    #[inline(always)]
    fn parent(&self) -> Option<&'static Self> {
        let id = self.parent.load(Relaxed).checked_sub(1);
        id.map(|id| OwnerId(id).get())
    }

    #[cfg(feature = "call-sites")]
    pub(super) fn set_parent(&self, parent: OwnerId) {
        self.parent.store(parent.0 + 1, Relaxed);
    }

    #[inline(always)]
    pub(super) fn add_free(&self, bytes: usize, is_temporary: bool) {
        self.freed_bytes.fetch_add(bytes as u64, Release);
        if is_temporary {
            self.temporary.fetch_add(1, Release);
        }
        if let Some(parent) = self.parent() {
            parent.freed_bytes.fetch_add(bytes as u64, Release);
        }
    }

    pub(super) fn add_older_free(&self, bytes: usize) {
        self.older_freed_bytes.fetch_add(bytes as u64, Relaxed);
    }

    pub(super) fn add_overlap(&self) {
        self.overlapped.fetch_add(1, Relaxed);
    }

    pub(super) fn add_time(&self, time: Duration, frees: u64) {
        self.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
        self.frees_made.fetch_add(frees as u32, Relaxed);
    }

    pub(crate) fn forget_time(&self) {
        self.nanoseconds.store(0, Relaxed);
        self.frees_made.store(0, Relaxed);
    }

    pub(crate) fn add_run(&self) {
        self.runs.fetch_add(1, Relaxed);
    }

    /// Adds the calls that were counted for one of this owner's stacks. It has their bytes already.
    #[cfg(feature = "call-sites")]
    pub(super) fn add(&self, counts: Counts) {
        self.allocations
            .fetch_add(counts.allocations as u32, Relaxed);
        self.temporary.fetch_add(counts.temporary as u32, Relaxed);
    }

    /// The allocations and bytes that have not been collected yet.
    pub(crate) fn uncollected(&self) -> (u64, u64) {
        (
            self.allocations.load(Relaxed).into(),
            self.bytes.load(Relaxed),
        )
    }

    /// Collects the counts, and leaves zeros.
    pub(crate) fn take(&self) -> Counts {
        // Most owners are idle in a frame, and a load costs less than a swap.
        let take = |count: &AtomicU64| match count.load(Relaxed) {
            0 => 0,
            _ => count.swap(0, Acquire),
        };
        let take_small = |count: &AtomicU32| match count.load(Relaxed) {
            0 => 0,
            _ => u64::from(count.swap(0, Acquire)),
        };
        let rise = self.rise.load(Relaxed).max(0).cast_unsigned();
        // Frees are read first, so that none is collected before its allocation.
        let mut counts = Counts {
            temporary: take_small(&self.temporary),
            freed_bytes: take(&self.freed_bytes),
            bytes: take(&self.bytes),
            allocations: take_small(&self.allocations),
            overlapped: take_small(&self.overlapped),
            runs: take_small(&self.runs),
            nanoseconds: take(&self.nanoseconds),
            frees_made: take_small(&self.frees_made),
            older_freed_bytes: take(&self.older_freed_bytes),
            rise,
        };
        // A thread that allocated meanwhile saw the frees gone and the bytes still there.
        if counts.bytes | rise != 0 {
            self.rise.store(0, Relaxed);
            counts.rise = rise.min(counts.bytes);
        }
        counts
    }
}

impl Default for Owner {
    fn default() -> Self {
        Self::new()
    }
}
