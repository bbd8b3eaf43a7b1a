//! Matches budgets to the audit's rows, and checks them frame by frame.
//!
//! Each row is looked up once, when it first appears, so a frame costs one step for each budget and
//! each row that it covers.

use std::collections::{BTreeSet, HashMap};

use frame_telemetry::{AuditReport, AuditRow, Auditor, HeapStats, Trigger};

use super::{BudgetKind, Overrun};

/// A row of the audit, by its index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RowId {
    Row(usize),
    Observer(usize),
}

impl RowId {
    fn get(self, audit: &AuditReport) -> &AuditRow {
        match self {
            Self::Row(index) => &audit.rows[index],
            Self::Observer(index) => &audit.observers[index],
        }
    }
}

/// How a budget's name matches a row, best first. A budget covers only its best-matching rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Module,
    SystemPath,
    SystemName,
    ObserverPath,
    ObserverName,
    Nothing,
}

pub(super) struct Budget {
    pub(super) overrun: Overrun,
    pub(super) fit: Fit,
    rows: BTreeSet<RowId>,
    /// The highest figure of any one frame, whether or not it was over the budget.
    pub(super) peak: u64,
}

impl Budget {
    pub(super) fn rows<'a>(&self, audit: &'a AuditReport) -> impl Iterator<Item = &'a AuditRow> {
        self.rows.iter().map(|id| id.get(audit))
    }

    fn offer(&mut self, row: RowId, fit: Fit) {
        let is_wanted = match self.overrun.kind {
            BudgetKind::System => fit != Fit::Module,
            BudgetKind::Module => fit == Fit::Module,
            _ => true,
        };
        if is_wanted && fit < self.fit {
            // This is a better match, so discard the rows and figures gathered under the worse one.
            let Overrun { kind, budget, .. } = self.overrun;
            self.overrun = Overrun::new(kind, self.overrun.system.take(), budget);
            (self.fit, self.peak) = (fit, 0);
            self.rows.clear();
        }
        if is_wanted && fit == self.fit {
            self.rows.insert(row);
        }
    }

    /// Sums a figure over its rows. An observer's calls are already in the row of the system that
    /// triggered it, so they are added only if that system is outside this budget.
    fn sum(
        &self,
        auditor: &Auditor,
        of_row: fn(&AuditRow) -> i64,
        of_trigger: fn(Trigger) -> i64,
    ) -> u64 {
        let systems = self.rows.range(..RowId::Observer(0));
        let mut sum: i64 = systems.map(|id| of_row(id.get(auditor.report()))).sum();
        if self.rows.last() >= Some(&RowId::Observer(0)) {
            auditor.for_each_trigger(|trigger| {
                if self.rows.contains(&RowId::Observer(trigger.observer))
                    && !self.rows.contains(&RowId::Row(trigger.row))
                {
                    sum += of_trigger(trigger);
                }
            });
        }
        sum.try_into().unwrap_or(0)
    }
}

/// The budgets that are checked under the audit.
pub(super) struct Budgets {
    pub(super) list: Vec<Budget>,
    by_name: HashMap<String, Vec<usize>>,
    rows_seen: usize,
    observers_seen: usize,
}

impl Budgets {
    pub(super) fn new<'a>(budgets: impl Iterator<Item = &'a Overrun>) -> Self {
        let new = |overrun: &Overrun| Budget {
            overrun: overrun.clone(),
            fit: Fit::Nothing,
            rows: BTreeSet::new(),
            peak: 0,
        };
        let list: Vec<_> = budgets.map(new).collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (index, budget) in list.iter().enumerate() {
            if let Some(name) = &budget.overrun.system {
                by_name.entry(name.clone()).or_default().push(index);
            }
        }
        Self {
            list,
            by_name,
            rows_seen: 0,
            observers_seen: 0,
        }
    }

    /// Checks the frame that has just ended, which cost `heap` on all threads.
    pub(super) fn note_frame(&mut self, frame: u64, heap: HeapStats, auditor: &Auditor) {
        self.match_new_rows(auditor.report());
        for budget in &mut self.list {
            let figure = match budget.overrun.kind {
                BudgetKind::Frame => heap.allocations,
                BudgetKind::FrameBytes => heap.bytes,
                BudgetKind::System | BudgetKind::Module => budget.sum(
                    auditor,
                    |row| row.last_frame.cast_signed(),
                    |trigger| trigger.last_frame.cast_signed(),
                ),
                _ => continue,
            };
            budget.peak = budget.peak.max(figure);
            budget.overrun.note(Some(frame), figure);
        }
    }

    /// Whether the budget of a system or a module has been exceeded.
    pub(super) fn blame_a_system(&self) -> bool {
        (self.list.iter()).any(|it| it.overrun.system.is_some() && it.overrun.is_over())
    }

    /// Checks growth, once the last frame has ended.
    pub(super) fn note_growth(&mut self, auditor: &Auditor) {
        let budgets = self.list.iter_mut();
        for budget in budgets.filter(|budget| budget.overrun.kind == BudgetKind::Growth) {
            let growth = budget.sum(auditor, |row| row.growth_bytes, |it| it.growth_bytes);
            budget.overrun.note(None, growth);
        }
    }

    fn match_new_rows(&mut self, audit: &AuditReport) {
        let rows = (self.rows_seen..audit.rows.len()).map(RowId::Row);
        let observers = (self.observers_seen..audit.observers.len()).map(RowId::Observer);
        (self.rows_seen, self.observers_seen) = (audit.rows.len(), audit.observers.len());
        for id in rows.chain(observers) {
            let row = id.get(audit);
            let names = row.names().map(|name| match (id, name == row.name) {
                (RowId::Row(_), true) => (name, Fit::SystemPath),
                (RowId::Row(_), false) => (name, Fit::SystemName),
                (RowId::Observer(_), true) => (name, Fit::ObserverPath),
                (RowId::Observer(_), false) => (name, Fit::ObserverName),
            });
            for (name, fit) in row.modules().map(|name| (name, Fit::Module)).chain(names) {
                for &index in self.by_name.get(name).into_iter().flatten() {
                    self.list[index].offer(id, fit);
                }
            }
        }
    }
}
