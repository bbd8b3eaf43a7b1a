//! The audit's rows, and which of them each [owner](crate::heap::owners)'s counts belong to.
//!
//! Any thread may meet a new zone, so this is one table for the process, under a lock.

use std::{
    collections::HashMap,
    mem,
    sync::{LazyLock, Mutex, MutexGuard, PoisonError},
};

use crate::{
    heap::{
        charge::as_the_audit,
        owners::{self, OwnerId},
        threads, tracker,
    },
    report::{Row, RowKind},
};

/// The rows that one owner's counts go to, as indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Charge {
    pub(super) row: usize,
    /// The [nested](Row::is_nested) rows that also show them.
    pub(super) observer: Option<usize>,
    pub(super) zone: Option<usize>,
    /// The kind of the account that was entered.
    pub(super) kind: RowKind,
}

impl Charge {
    /// From the outermost row to the innermost.
    pub(super) fn rows(self) -> impl DoubleEndedIterator<Item = usize> {
        [self.row].into_iter().chain(self.observer).chain(self.zone)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    /// The rows that the report does not have yet. They follow the first `reported`.
    new_rows: Vec<Row>,
    reported: usize,
    kinds: Vec<RowKind>,
    pub(super) owners: Vec<(OwnerId, Charge)>,
    by_name: HashMap<(&'static str, RowKind, bool), usize>,
    by_charge: HashMap<Charge, OwnerId>,
    by_owner: HashMap<OwnerId, Charge>,
    threads_seen: usize,
}

pub(crate) fn lock() -> MutexGuard<'static, Ledger> {
    static LEDGER: LazyLock<Mutex<Ledger>> = LazyLock::new(Mutex::default);
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on the ledger, once that has a row for each thread that the allocator has met.
pub(super) fn with<R>(work: impl FnOnce(&mut Ledger) -> R) -> R {
    as_the_audit(|| {
        let mut ledger = lock();
        ledger.add_new_threads();
        work(&mut ledger)
    })
}

/// The owner for the account of this name and kind, when it is entered within `outer`.
pub(crate) fn owner(name: &'static str, kind: RowKind, outer: Option<OwnerId>) -> OwnerId {
    with(|ledger| {
        let charge = ledger.charge(name, kind, outer);
        ledger.by_charge.get(&charge).copied().unwrap_or_else(|| {
            let Some(owner) = owners::create() else {
                tracker::mark_incomplete();
                return outer.unwrap_or(OwnerId::OUTSIDE);
            };
            ledger.bind(owner, charge);
            owner
        })
    })
}

impl Ledger {
    pub(super) fn reset(&mut self) {
        *self = Self::default();
        for (name, kind, owner) in [
            (Row::OUTSIDE, RowKind::Outside, OwnerId::OUTSIDE),
            (Row::OTHER_THREADS, RowKind::Thread, OwnerId::OTHER_THREADS),
            (Row::THE_AUDIT, RowKind::Outside, OwnerId::AUDIT),
        ] {
            let charge = self.charge(name, kind, None);
            self.bind(owner, charge);
        }
    }

    /// Brings `rows` up to date, and returns how many it had.
    pub(super) fn report_rows(&mut self, rows: &mut Vec<Row>) -> usize {
        rows.append(&mut self.new_rows);
        for (row, kind) in rows.iter_mut().zip(&self.kinds) {
            row.kind = *kind;
        }
        mem::replace(&mut self.reported, rows.len())
    }

    pub(super) fn charges_row(&self, owner: OwnerId, row: usize) -> bool {
        (self.by_owner.get(&owner)).is_some_and(|charge| charge.rows().any(|own| own == row))
    }

    fn charge(&mut self, name: &'static str, kind: RowKind, outer: Option<OwnerId>) -> Charge {
        // A zone must not hide its allocations from the system around it, or from a thread that
        // may be working for one. A zone within a zone takes them for itself.
        let keeps_its_zones = |outer: &Charge| {
            let row = self.kinds[outer.row];
            row.is_system() || row == RowKind::Thread || outer.observer.is_some()
        };
        let outer = outer.and_then(|owner| self.by_owner.get(&owner).copied());
        let kind = match outer.map(|outer| (kind, self.kinds[outer.row], outer.observer)) {
            Some((RowKind::Zone, RowKind::Background, None)) => RowKind::Background,
            _ => kind,
        };
        let (row, observer, zone) = match (kind, outer) {
            (RowKind::Observer, _) => {
                let trigger = outer.map_or(0, |outer| outer.row);
                (trigger, Some(self.row(name, kind, true)), None)
            }
            (RowKind::Zone, Some(outer)) if keeps_its_zones(&outer) => {
                (outer.row, outer.observer, Some(self.row(name, kind, true)))
            }
            _ => (self.row(name, kind, false), None, None),
        };
        Charge {
            row,
            observer,
            zone,
            kind,
        }
    }

    fn row(&mut self, name: &'static str, kind: RowKind, is_nested: bool) -> usize {
        // All closures in one function have the same name, so a run condition may share a row with
        // a system. The row is then the system's.
        let class = match kind {
            RowKind::Condition => RowKind::System,
            other => other,
        };
        let known = self.by_name.get(&(name, class, is_nested)).copied();
        let row = known.unwrap_or_else(|| self.add_row(name.to_owned(), kind, is_nested));
        self.by_name.entry((name, class, is_nested)).or_insert(row);
        if kind == RowKind::System {
            self.kinds[row] = kind;
        }
        row
    }

    fn add_row(&mut self, name: String, kind: RowKind, is_nested: bool) -> usize {
        self.new_rows.push(Row::new(name, kind, is_nested));
        self.kinds.push(kind);
        self.kinds.len() - 1
    }

    fn bind(&mut self, owner: OwnerId, charge: Charge) {
        self.owners.push((owner, charge));
        self.by_charge.insert(charge, owner);
        self.by_owner.insert(owner, charge);
    }

    fn add_new_threads(&mut self) {
        while let Some(thread) = threads::nth_row(self.threads_seen) {
            self.threads_seen += 1;
            let name = match (&*thread.name, thread.number) {
                ("", 0) => "unnamed threads".to_owned(),
                ("", number) => format!("unnamed thread {number}"),
                (name, _) => name.to_owned(),
            };
            let kind = match thread.is_background {
                true => RowKind::Background,
                false => RowKind::Thread,
            };
            let charge = Charge {
                row: self.add_row(name, kind, false),
                observer: None,
                zone: None,
                kind,
            };
            self.bind(thread.owner, charge);
        }
    }
}
