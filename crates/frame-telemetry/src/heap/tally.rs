//! Per-thread tallies. A thread borrows a slot of a static table and gives it back when it exits;
//! the counts stay in the slot, so the sum over the table only ever grows.
//!
//! This runs inside the global allocator. It may use `thread_local!`, which the standard library
//! promises never calls that allocator, and nothing else that could.

use std::{
    cell::Cell,
    iter, ptr,
    sync::atomic::{
        AtomicBool, AtomicU64, AtomicUsize,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use crossbeam_utils::CachePadded;

use super::{own_bytes, run, stats::HeapStats};

/// A request this large takes the cold path, which counts it only once the heap has granted it.
const LARGE: usize = 4096;

static SLOTS: [CachePadded<Slot>; 256] = [const { CachePadded::new(Slot::new()) }; 256];
/// How many of `SLOTS` have ever been taken, so that a reading need not visit the rest.
static SLOTS_USED: AtomicUsize = AtomicUsize::new(0);
/// For threads that found no slot, or that allocate after giving theirs back.
static SHARED: Tally = Tally::new(0);
/// Stands in for a thread's tally until it has one. It sends every call to the cold path.
static NO_TALLY: Tally = Tally::new(0);

thread_local! {
    /// Where this thread counts. It has no destructor, so reading it is a single load.
    static TALLY: Cell<&'static Tally> = const { Cell::new(&NO_TALLY) };
    static LEASE: Lease = Lease::take();
}

pub(super) struct Tally {
    /// Only sizes below this take the hot path. It is 0 in `NO_TALLY` and during an audit, so one
    /// comparison diverts all three slow cases: no tally yet, a large request, and an audit.
    hot_limit: AtomicUsize,
    allocations: AtomicU64,
    bytes: AtomicU64,
    frees: AtomicU64,
    freed_bytes: AtomicU64,
}

// Only the thread that holds the slot writes to it, so a plain load and store lose no update.
impl Tally {
    const fn new(hot_limit: usize) -> Self {
        Self {
            hot_limit: AtomicUsize::new(hot_limit),
            allocations: AtomicU64::new(0),
            bytes: AtomicU64::new(0),
            frees: AtomicU64::new(0),
            freed_bytes: AtomicU64::new(0),
        }
    }

    #[inline]
    pub(super) fn count_allocation(&self, bytes: usize) {
        (self.allocations).store(plus(&self.allocations, 1), Relaxed);
        self.bytes.store(plus(&self.bytes, bytes), Relaxed);
    }

    #[inline]
    pub(super) fn count_free(&self, bytes: usize) {
        self.frees.store(plus(&self.frees, 1), Relaxed);
        // Release pairs with the Acquire in `sum`: a reader that sees a free sees its allocation.
        (self.freed_bytes).store(plus(&self.freed_bytes, bytes), Release);
    }
}

#[inline]
fn plus(count: &AtomicU64, more: usize) -> u64 {
    count.load(Relaxed).wrapping_add(more as u64)
}

struct Slot {
    taken: AtomicBool,
    tally: Tally,
}

impl Slot {
    const fn new() -> Self {
        Self {
            taken: AtomicBool::new(false),
            tally: Tally::new(LARGE),
        }
    }
}

/// A thread's hold on a slot, if one was free.
struct Lease {
    slot: Option<&'static Slot>,
    /// The number of the system run in progress when this thread first used the heap; 0 if none
    /// was.
    birth: u64,
}

impl Lease {
    fn take() -> Self {
        // Acquire pairs with the last holder's Release: we carry on from its final counts.
        let index = SLOTS
            .iter()
            .position(|slot| !slot.taken.load(Relaxed) && !slot.taken.swap(true, Acquire));
        Self {
            slot: index.map(|index| {
                SLOTS_USED.fetch_max(index + 1, Relaxed);
                &*SLOTS[index]
            }),
            birth: run::number(),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        TALLY.set(&NO_TALLY);
        if let Some(slot) = self.slot {
            slot.taken.store(false, Release);
        }
    }
}

/// This thread's tally, if a call for `bytes` may take the hot path.
#[inline]
pub(super) fn at_hand(bytes: usize) -> Option<&'static Tally> {
    let tally = TALLY.get();
    (bytes < tally.hot_limit.load(Relaxed)).then_some(tally)
}

/// This thread's tally, if it has found one.
#[inline]
pub(super) fn held() -> Option<&'static Tally> {
    Some(TALLY.get()).filter(|tally| !ptr::eq(*tally, &NO_TALLY))
}

fn find() -> Option<&'static Tally> {
    let tally = &LEASE.try_with(|lease| lease.slot).ok()??.tally;
    if !own_bytes::is_on() {
        TALLY.set(tally);
    }
    Some(tally)
}

/// Sends this thread's next call to the cold path, which finds its tally again.
pub(super) fn let_go() {
    TALLY.set(&NO_TALLY);
}

/// Counts an allocation for a thread that may have no tally yet.
pub(super) fn count_allocation(bytes: usize) {
    if let Some(tally) = find() {
        return tally.count_allocation(bytes);
    }
    SHARED.allocations.fetch_add(1, Relaxed);
    SHARED.bytes.fetch_add(bytes as u64, Relaxed);
}

/// Counts a free for a thread that may have no tally yet.
#[inline]
pub(super) fn count_free(bytes: usize) {
    #[cold]
    fn without_a_tally(bytes: usize) {
        if own_bytes::is_on() {
            return own_bytes::subtract(bytes);
        }
        if let Some(tally) = find() {
            return tally.count_free(bytes);
        }
        SHARED.frees.fetch_add(1, Relaxed);
        SHARED.freed_bytes.fetch_add(bytes as u64, Release);
    }
    held().map_or_else(|| without_a_tally(bytes), |own| own.count_free(bytes));
}

/// The count of this thread's calls, which another thread may watch.
pub(super) fn calls_on_this_thread() -> &'static AtomicU64 {
    &find().unwrap_or(&SHARED).allocations
}

/// The system run during which this thread began, or `None` once the thread is exiting.
pub(super) fn thread_birth() -> Option<u64> {
    LEASE.try_with(|lease| lease.birth).ok()
}

/// Forces every thread's heap calls onto the cold path, which reports to the tracker, or restores
/// the hot path.
pub(super) fn send_every_call_to_the_tracker(tracking: bool) {
    let limit = if tracking { 0 } else { LARGE };
    for slot in &SLOTS {
        slot.tally.hot_limit.store(limit, Relaxed);
    }
}

pub(super) fn of_this_thread() -> HeapStats {
    sum(iter::once(find().unwrap_or(&SHARED)))
}

pub(super) fn of_all_threads() -> HeapStats {
    let used = SLOTS[..SLOTS_USED.load(Relaxed)].iter();
    sum(used.map(|slot| &slot.tally).chain([&SHARED]))
}

fn sum<'a>(tallies: impl Iterator<Item = &'a Tally> + Clone) -> HeapStats {
    let total = |count: fn(&Tally) -> &AtomicU64| {
        let counts = tallies.clone().map(|tally| count(tally).load(Acquire));
        counts.fold(0, u64::wrapping_add)
    };
    // Frees are read first, so that they never exceed the allocations in the same reading.
    HeapStats {
        frees: total(|tally| &tally.frees),
        freed_bytes: total(|tally| &tally.freed_bytes),
        allocations: total(|tally| &tally.allocations),
        bytes: total(|tally| &tally.bytes),
    }
}
