//! Who is being charged now, and what each account owes for this frame.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::RowKind;
use crate::{HeapStats, heap_stats};

const OUTSIDE: usize = 0;
const BACKGROUND: usize = 1;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Owed {
    pub(super) runs: u64,
    pub(super) allocations: u64,
    pub(super) bytes: u64,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) kind: RowKind,
    pub(super) owed: Owed,
}

/// Every change of account reads the counter and charges the difference to the account that is
/// leaving. The differences cover all time, so the accounts always sum to the counter.
#[derive(Debug)]
pub(super) struct Ledger {
    pub(super) entries: Vec<Entry>,
    current: usize,
    last_reading: HeapStats,
}

impl Ledger {
    pub(super) fn settle(&mut self) {
        let reading = heap_stats().unwrap_or_default();
        let new = reading.since(std::mem::replace(&mut self.last_reading, reading));
        let current = &mut self.entries[self.current].owed;
        current.allocations += new.allocations - new.background_allocations;
        current.bytes = (current.bytes).wrapping_add(new.bytes.wrapping_sub(new.background_bytes));
        let background = &mut self.entries[BACKGROUND].owed;
        background.allocations += new.background_allocations;
        background.bytes = background.bytes.wrapping_add(new.background_bytes);
    }
}

#[derive(Clone, Debug)]
pub(super) struct SharedLedger(Arc<Mutex<Ledger>>);

impl SharedLedger {
    pub(super) fn new() -> Self {
        let ledger = Self(Arc::new(Mutex::new(Ledger {
            entries: Vec::new(),
            current: OUTSIDE,
            last_reading: heap_stats().unwrap_or_default(),
        })));
        ledger.account("outside systems", RowKind::Outside);
        ledger.account("background threads", RowKind::Background);
        ledger
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn account(&self, name: &str, kind: RowKind) -> Account {
        let entries = &mut self.lock().entries;
        let known = (entries.iter().skip(BACKGROUND + 1)).position(|entry| entry.name == name);
        let index = known
            .map(|index| index + BACKGROUND + 1)
            .unwrap_or_else(|| {
                entries.push(Entry {
                    name: name.to_owned(),
                    kind,
                    owed: Owed::default(),
                });
                entries.len() - 1
            });
        Account {
            ledger: self.clone(),
            index,
        }
    }
}

/// The means to charge allocations to one row, from [`Auditor::account`](super::Auditor::account).
#[derive(Clone, Debug)]
pub struct Account {
    ledger: SharedLedger,
    index: usize,
}

impl Account {
    /// Runs the system, and charges it with what any thread but a background one allocates
    /// meanwhile.
    ///
    /// Calls may nest, and an inner one is charged only to its own account. They must not overlap
    /// otherwise, or each is charged with some of the other's allocations.
    pub fn run<R>(&self, system: impl FnOnce() -> R) -> R {
        self.enter(1, system)
    }

    /// As [`run`](Self::run), for work that the system left for later, such as its commands. It
    /// does not count as a run.
    pub fn charge<R>(&self, work: impl FnOnce() -> R) -> R {
        self.enter(0, work)
    }

    fn enter<R>(&self, runs: u64, work: impl FnOnce() -> R) -> R {
        /// Hands back to the outer account, even if the work panics.
        struct Leave<'a>(&'a SharedLedger, usize);

        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                let mut ledger = self.0.lock();
                ledger.settle();
                ledger.current = self.1;
            }
        }

        let _leave = {
            let mut ledger = self.ledger.lock();
            ledger.settle();
            ledger.entries[self.index].owed.runs += runs;
            Leave(
                &self.ledger,
                std::mem::replace(&mut ledger.current, self.index),
            )
        };
        work()
    }
}
