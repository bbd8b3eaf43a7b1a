//! The audit's accounts, and the tracker *owner* (a set of counters) behind each.

use std::{
    collections::HashMap,
    hint::black_box,
    marker::PhantomData,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use crate::{
    AuditRow, RowKind,
    tracker::{
        self,
        owners::{self, OwnerId},
        threads::{self, Outer},
    },
};

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) kind: RowKind,
    pub(super) owner: OwnerId,
}

/// What one observer allocated for one row that triggered it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trigger {
    /// The index of the row in [`AuditReport::rows`](crate::AuditReport::rows).
    pub row: usize,
    /// The index of the observer in [`AuditReport::observers`](crate::AuditReport::observers).
    pub observer: usize,
    /// Allocations in the last frame.
    pub last_frame: u64,
    /// The change in live bytes since the warm-up.
    pub growth_bytes: i64,
}

#[derive(Debug, Default)]
pub(super) struct Books {
    pub(super) rows: Vec<Entry>,
    pub(super) observers: Vec<Entry>,
    pub(super) triggers: Vec<(OwnerId, Trigger)>,
    /// The index of each name in `rows`, and in `observers`.
    by_name: [HashMap<String, usize>; 2],
    by_trigger: HashMap<(OwnerId, usize), OwnerId>,
}

impl Books {
    /// The owner that counts what `observer` allocates when the row now being charged triggers it.
    /// It is created on first use.
    fn trigger(&mut self, observer: usize) -> OwnerId {
        let row_owner = threads::current().get().row();
        *(self.by_trigger.entry((row_owner, observer))).or_insert_with(|| {
            let row = self.rows.iter().position(|row| row.owner == row_owner);
            let Some((row, owner)) = row.zip(new_owner()) else {
                return row_owner;
            };
            owner.get().set_row(row_owner);
            let trigger = Trigger {
                row,
                observer,
                last_frame: 0,
                growth_bytes: 0,
            };
            self.triggers.push((owner, trigger));
            owner
        })
    }
}

fn new_owner() -> Option<OwnerId> {
    owners::create().or_else(|| {
        tracker::mark_incomplete();
        None
    })
}

/// The `Books`, which list every account, shared between an audit and its accounts.
#[derive(Debug)]
pub(super) struct Ledger {
    books: Mutex<Books>,
    /// Cleared when the audit ends, since a later audit gives the same owners to other rows.
    pub(super) is_open: AtomicBool,
}

impl Ledger {
    pub(super) const BACKGROUND: usize = 1;
    pub(super) const AUDIT: usize = 2;

    pub(super) fn new() -> Arc<Self> {
        let fixed = [
            ("outside systems", RowKind::Outside, OwnerId::OUTSIDE),
            (
                "background threads",
                RowKind::Background,
                OwnerId::BACKGROUND,
            ),
            (AuditRow::THE_AUDIT, RowKind::Outside, OwnerId::AUDIT),
        ];
        let rows = fixed.map(|(name, kind, owner)| Entry {
            name: name.to_owned(),
            kind,
            owner,
        });
        Arc::new(Self {
            books: Mutex::new(Books {
                rows: rows.into(),
                ..Books::default()
            }),
            is_open: AtomicBool::new(true),
        })
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn account(self: &Arc<Self>, name: &str, kind: RowKind) -> Account {
        let books = &mut *self.lock();
        let is_observer = kind == RowKind::Observer;
        let entries = match is_observer {
            true => &mut books.observers,
            false => &mut books.rows,
        };
        let by_name = &mut books.by_name[usize::from(is_observer)];
        let index = by_name.get(name).copied().unwrap_or_else(|| {
            threads::as_the_audit(|| {
                by_name.insert(name.to_owned(), entries.len());
                entries.push(Entry {
                    name: name.to_owned(),
                    kind,
                    owner: new_owner().unwrap_or(OwnerId::OUTSIDE),
                });
            });
            entries.len() - 1
        });
        if (entries[index].kind, kind) == (RowKind::Condition, RowKind::System) {
            entries[index].kind = kind;
        }
        Account {
            ledger: Arc::clone(self),
            owner: entries[index].owner,
            condition: (kind == RowKind::Condition).then_some(index),
            observer: is_observer.then_some(index),
        }
    }
}

/// The means to charge allocations to one row, from [`Auditor::account`](crate::Auditor::account).
///
/// An [observer](RowKind::Observer)'s account charges its own row and also the row that was being
/// charged when it was entered. Once its audit has ended, an account does nothing.
#[derive(Clone, Debug)]
pub struct Account {
    ledger: Arc<Ledger>,
    pub(super) owner: OwnerId,
    /// The index of its row, if it is a run condition's account.
    condition: Option<usize>,
    observer: Option<usize>,
}

impl Account {
    /// Runs the system, and charges it with what any thread but a background one allocates
    /// meanwhile.
    ///
    /// Calls may nest, and an inner one is charged only to its own account. They must not overlap
    /// otherwise, or each is charged with some of the other's allocations.
    pub fn run<R>(&self, system: impl FnOnce() -> R) -> R {
        self.count_run();
        self.charge(system)
    }

    /// As [`run`](Self::run), for work that the system left for later, such as its commands. It
    /// does not count as a run.
    pub fn charge<R>(&self, work: impl FnOnce() -> R) -> R {
        /// Gives `work` a stack frame below `marker`. Recorded stacks are cut off at `marker`, so
        /// they would lose `work` if it were inlined into this function's caller.
        #[inline(never)]
        fn below<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        let marker = 0_u8;
        let _charging = self.enter_at(Some(black_box(&raw const marker).addr()));
        below(work)
    }

    /// Another account of the same audit, as from [`Auditor::account`](crate::Auditor::account).
    #[must_use]
    pub fn open_another(&self, path: &str, kind: RowKind) -> Self {
        self.ledger.account(path, kind)
    }

    /// Counts a run, for a caller that knows only after [`charge`](Self::charge) whether the
    /// system really ran.
    pub fn count_run(&self) {
        // All closures in one function have the same name, so a run condition can share a row with
        // a system. The condition's runs must not then be counted as the system's.
        let is_in_a_systems_row = (self.condition)
            .is_some_and(|row| self.ledger.lock().rows[row].kind == RowKind::System);
        if self.ledger.is_open.load(Relaxed) && !is_in_a_systems_row {
            self.owner.get().add_run();
        }
    }

    /// As [`charge`](Self::charge), until the result is dropped: for work that is not one call.
    /// Drop such guards in the reverse of the order in which they were made.
    pub fn enter(&self) -> Charging {
        self.enter_at(None)
    }

    fn enter_at(&self, stack_base: Option<usize>) -> Charging {
        let outer = self.ledger.is_open.load(Relaxed).then(|| {
            let owner = self.observer.map_or(self.owner, |observer| {
                threads::as_the_audit(|| self.ledger.lock().trigger(observer))
            });
            threads::enter(owner, stack_base)
        });
        Charging {
            ledger: Arc::clone(&self.ledger),
            outer,
            stays_on_its_thread: PhantomData,
        }
    }
}

/// Charges an [`Account`] until it is dropped, and then the one that was charged before.
#[derive(Debug)]
#[must_use = "the account is charged only until this is dropped"]
pub struct Charging {
    ledger: Arc<Ledger>,
    outer: Option<Outer>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Drop for Charging {
    fn drop(&mut self) {
        if let Some(outer) = (self.outer.as_ref()).filter(|_| self.ledger.is_open.load(Relaxed)) {
            outer.restore();
        }
    }
}
