//! What heads and blocks share: the memory, and the ledger and observers under one lock.

use std::{
    cell::Cell,
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, PoisonError},
};

use super::{
    OutOfBudget, RegionEvent, RegionObserver, Request, Side, compact::Lent, ledger::Ledger,
    memory::Memory, stack::EntryId,
};
use crate::sync::{Mutex, MutexGuard};

type Observer = Arc<dyn RegionObserver>;

thread_local! {
    /// Whether this thread is inside an observer, and so holds a region's lock.
    static OBSERVING: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Shared {
    pub(super) memory: Memory,
    /// The bottom head's, then the top head's.
    pub(super) names: [&'static str; 2],
    state: Mutex<State>,
    /// Scratch space for sorting the blocks of one compaction. It is locked before `state`, never
    /// after.
    pub(super) lent: Mutex<Vec<Lent>>,
}

struct State {
    ledger: Ledger,
    /// Each has its guard's token. The guard holds another reference to the observer, so removing
    /// one from here never runs its destructor under the lock.
    observers: Vec<(u64, Observer)>,
    next_token: u64,
}

/// The locked state of a region.
pub(super) struct Locked<'a> {
    state: MutexGuard<'a, State>,
}

impl Shared {
    pub(super) fn new(memory: Memory, ledger: Ledger, lent: Vec<Lent>) -> Arc<Self> {
        let stats = ledger.stats();
        let state = Mutex::new(State {
            ledger,
            // A profiler attaches when its viewer connects, which may be in any frame. Reserving
            // now keeps that from calling the heap.
            observers: Vec::with_capacity(4),
            next_token: 0,
        });
        let lent = Mutex::new(lent);
        let shared = Arc::new(Self {
            memory,
            names: [stats.bottom.name, stats.top.name],
            state,
            lent,
        });
        // On macOS and other pthread platforms, a mutex allocates when it is first locked.
        drop(shared.state.lock());
        drop(shared.lent.lock());
        shared
    }

    #[inline]
    pub(super) fn forbid_observers(&self) {
        assert!(
            !OBSERVING.get(),
            "a RegionObserver must not use a region's heads or drop its blocks"
        );
    }

    #[inline(always)]
    pub(super) fn lock(&self) -> Locked<'_> {
        self.forbid_observers();
        Locked {
            // No change to the ledger can panic half way, so it is still valid if the lock is
            // poisoned.
            state: self.state.lock().unwrap_or_else(PoisonError::into_inner),
        }
    }
}

impl Locked<'_> {
    pub(super) fn ledger(&mut self) -> &mut Ledger {
        &mut self.state.ledger
    }

    /// Lets a caller skip building an event that no one would hear.
    #[inline]
    pub(super) fn is_observed(&self) -> bool {
        !self.state.observers.is_empty()
    }

    pub(super) fn notify(&mut self, event: RegionEvent<'_>) {
        let observers = &mut self.state.observers;
        observers.retain(|(_, observer)| survives(|| observer.observe(event)));
    }

    /// Tells the observers of a block that the ledger has just entered, and unlocks.
    #[cold]
    #[inline(never)]
    pub(super) fn announce(mut self, side: Side, entry: EntryId) {
        if let Some(block) = self.ledger().stack(side).block_at(entry) {
            self.notify(RegionEvent::Taken(&block));
        }
    }

    /// Counts a request that the ledger has just declined, tells the observers, and unlocks.
    #[cold]
    #[inline(never)]
    pub(super) fn refuse(mut self, side: Side, request: Request) -> OutOfBudget {
        let error = self.ledger().refuse(side, request);
        self.notify(RegionEvent::Refused(&error));
        error
    }

    /// Returns the token that removes `observer`, which the caller must keep alive until then.
    pub(super) fn add_observer(&mut self, observer: &Observer) -> u64 {
        let token = self.state.next_token;
        self.state.next_token += 1;
        if self.replay(observer) {
            self.state.observers.push((token, Arc::clone(observer)));
        }
        token
    }

    pub(super) fn remove_observer(&mut self, token: u64) {
        self.state.observers.retain(|(own, _)| *own != token);
    }

    /// Tells a new observer of each live block. Returns false if the observer panicked.
    fn replay(&self, observer: &Observer) -> bool {
        survives(|| {
            for block in self.state.ledger.blocks() {
                observer.observe(RegionEvent::Taken(&block));
            }
        })
    }
}

/// Runs an observer, and returns false if it panicked. The panic must not escape, or the block that
/// the event was about would stay in the ledger with no owner.
fn survives(observe: impl FnOnce()) -> bool {
    OBSERVING.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(observe));
    OBSERVING.set(false);
    // The panic's payload is leaked. It could own a block, and dropping that under the lock would
    // deadlock.
    outcome.map_err(mem::forget).is_ok()
}
