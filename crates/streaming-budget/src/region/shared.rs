//! What heads and blocks share: the memory, and the ledger and observer under one lock.

use std::{
    cell::Cell,
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, PoisonError},
};

use super::{RegionEvent, RegionObserver, ledger::Ledger, memory::Memory};
use crate::sync::{Mutex, MutexGuard};

type Observer = Arc<dyn RegionObserver>;

thread_local! {
    /// Whether this thread is inside an observer, and so holds a region's lock.
    static OBSERVING: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Shared {
    pub(super) memory: Memory,
    state: Mutex<State>,
}

struct State {
    ledger: Ledger,
    observer: Option<Observer>,
}

/// The locked state of a region.
pub(super) struct Locked<'a> {
    state: MutexGuard<'a, State>,
    /// An observer's destructor may drop blocks. Fields drop in order, so this one's runs unlocked.
    detached: [Option<Observer>; 2],
}

impl Shared {
    pub(super) fn new(memory: Memory, ledger: Ledger) -> Arc<Self> {
        let state = Mutex::new(State {
            ledger,
            observer: None,
        });
        let shared = Arc::new(Self { memory, state });
        // On macOS and other pthread platforms, a mutex allocates when it is first locked.
        drop(shared.state.lock());
        shared
    }

    pub(super) fn lock(&self) -> Locked<'_> {
        assert!(
            !OBSERVING.get(),
            "a RegionObserver must not use a region's heads or drop its blocks"
        );
        Locked {
            // No change to the ledger can panic half way, so poison says nothing about it.
            state: self.state.lock().unwrap_or_else(PoisonError::into_inner),
            detached: [None, None],
        }
    }
}

impl Locked<'_> {
    pub(super) fn ledger(&mut self) -> &mut Ledger {
        &mut self.state.ledger
    }

    pub(super) fn notify(&mut self, event: RegionEvent<'_>) {
        if let Some(observer) = &self.state.observer
            && !survives(|| observer.observe(event))
        {
            self.detached[0] = self.state.observer.take();
        }
    }

    pub(super) fn set_observer(mut self, observer: Option<Observer>) {
        self.detached[0] = mem::replace(&mut self.state.observer, observer);
        let State { ledger, observer } = &mut *self.state;
        if let Some(new) = observer
            && !survives(|| {
                for block in ledger.blocks() {
                    new.observe(RegionEvent::Taken(&block));
                }
            })
        {
            self.detached[1] = observer.take();
        }
    }
}

/// Runs an observer. A panic must not escape, or it would strand the block that it was told of.
fn survives(observe: impl FnOnce()) -> bool {
    OBSERVING.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(observe));
    OBSERVING.set(false);
    // A payload could own a block, and dropping that under the lock would deadlock.
    outcome.map_err(mem::forget).is_ok()
}
