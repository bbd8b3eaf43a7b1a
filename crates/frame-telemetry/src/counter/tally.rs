//! Per-thread tallies. A thread borrows a slot of a static table and gives it back when it exits;
//! the counts stay in the slot, so the sum over the table only ever grows.
//!
//! This runs inside the global allocator. It may use `thread_local!`, which the standard library
//! promises never calls that allocator, and nothing else that could.

use std::{
    cell::Cell,
    sync::atomic::{
        AtomicBool, AtomicU64, AtomicUsize,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use crossbeam_utils::CachePadded;

use super::HeapStats;

static SLOTS: [CachePadded<Slot>; 256] = [const { CachePadded::new(Slot::new()) }; 256];
/// How many of `SLOTS` have ever been taken, so that a reading need not visit the rest.
static SLOTS_USED: AtomicUsize = AtomicUsize::new(0);
/// For threads that found no slot, or that allocate after giving theirs back.
static SHARED: Slot = Slot::new();

thread_local! {
    /// Where this thread counts. It has no destructor, so reading it is a single load.
    static TALLY: Cell<Option<&'static Tally>> = const { Cell::new(None) };
    static BACKGROUND: Cell<bool> = const { Cell::new(false) };
    static LEASE: Lease = Lease::take();
}

struct Tally {
    allocations: AtomicU64,
    bytes: AtomicU64,
}

impl Tally {
    const fn new() -> Self {
        Self {
            allocations: AtomicU64::new(0),
            bytes: AtomicU64::new(0),
        }
    }

    /// Only a slot's holder writes to it, so a plain load and store lose nothing.
    #[inline]
    fn add_as_holder(&self, bytes: usize) {
        let add = |to: &AtomicU64, n: u64| to.store(to.load(Relaxed).wrapping_add(n), Relaxed);
        add(&self.allocations, 1);
        add(&self.bytes, bytes as u64);
    }

    fn read(&self) -> (u64, u64) {
        (self.allocations.load(Relaxed), self.bytes.load(Relaxed))
    }
}

struct Slot {
    taken: AtomicBool,
    foreground: Tally,
    background: Tally,
}

impl Slot {
    const fn new() -> Self {
        Self {
            taken: AtomicBool::new(false),
            foreground: Tally::new(),
            background: Tally::new(),
        }
    }

    fn this_threads_tally(&self) -> &Tally {
        if BACKGROUND.get() {
            &self.background
        } else {
            &self.foreground
        }
    }
}

/// A thread's hold on a slot, if one was free.
struct Lease(Option<&'static Slot>);

impl Lease {
    fn take() -> Self {
        // Acquire pairs with the last holder's Release: we carry on from its final counts.
        let index = SLOTS
            .iter()
            .position(|slot| !slot.taken.load(Relaxed) && !slot.taken.swap(true, Acquire));
        Self(index.map(|index| {
            SLOTS_USED.fetch_max(index + 1, Relaxed);
            &*SLOTS[index]
        }))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        TALLY.set(None);
        if let Some(slot) = self.0 {
            slot.taken.store(false, Release);
        }
    }
}

/// Counts one call for `bytes`, if this thread has a tally at hand.
#[inline]
pub(super) fn try_count(bytes: usize) -> bool {
    TALLY
        .get()
        .map(|tally| tally.add_as_holder(bytes))
        .is_some()
}

/// Counts one call for `bytes`, after finding this thread a tally.
pub(super) fn find_and_count(bytes: usize) {
    if let Ok(Some(slot)) = LEASE.try_with(|lease| lease.0) {
        let tally = slot.this_threads_tally();
        TALLY.set(Some(tally));
        tally.add_as_holder(bytes);
    } else {
        let tally = SHARED.this_threads_tally();
        tally.allocations.fetch_add(1, Relaxed);
        tally.bytes.fetch_add(bytes as u64, Relaxed);
    }
}

pub(super) fn mark_background() {
    BACKGROUND.set(true);
    TALLY.set(None);
}

pub(super) fn sum() -> HeapStats {
    let used = SLOTS[..SLOTS_USED.load(Relaxed)].iter();
    let add = |a: (u64, u64), b: (u64, u64)| (a.0.wrapping_add(b.0), a.1.wrapping_add(b.1));
    let (mut foreground, mut background) = (SHARED.foreground.read(), SHARED.background.read());
    for slot in used {
        foreground = add(foreground, slot.foreground.read());
        background = add(background, slot.background.read());
    }
    let (allocations, bytes) = add(foreground, background);
    HeapStats {
        allocations,
        bytes,
        background_allocations: background.0,
        background_bytes: background.1,
    }
}
