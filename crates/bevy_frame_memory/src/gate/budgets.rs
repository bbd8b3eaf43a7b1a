//! Matches budgets to the audit's rows, and checks them frame by frame.
//!
//! Each row is looked up once, when it first appears, so a frame costs one step for each budget and
//! each row that it covers.

use std::collections::{BTreeSet, HashMap};

use frame_telemetry::{Audit, HeapStats, Row, Telemetry};

use super::{
    blame::Charged,
    overrun::{BudgetKind, Limit},
};

/// How a budget's name matches a row, best first. A budget covers only its best-matching rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Module,
    Path,
    LastSegments,
    Nothing,
}

pub(super) struct Budget<'a> {
    pub(super) limit: &'a Limit,
    pub(super) fit: Fit,
    /// The indices of the rows that it covers.
    pub(super) indices: BTreeSet<usize>,
    /// Its figure in each frame so far.
    pub(super) figures: Vec<u64>,
}

impl Budget<'_> {
    pub(super) fn rows<'a>(&self, audit: &'a Audit) -> impl Iterator<Item = &'a Row> {
        self.indices.iter().map(|&row| &audit.rows[row])
    }

    fn offer(&mut self, row: usize, fit: Fit) {
        let is_wanted = match self.limit.kind {
            BudgetKind::System => fit != Fit::Module,
            BudgetKind::Module => fit == Fit::Module,
            _ => true,
        };
        if is_wanted && fit < self.fit {
            // This is a better match, so discard the rows and figures gathered under the worse one.
            self.fit = fit;
            self.figures.fill(0);
            self.indices.clear();
        }
        if is_wanted && fit == self.fit {
            self.indices.insert(row);
        }
    }
}

/// The budgets that are checked under the audit.
pub(super) struct Budgets<'a> {
    pub(super) list: Vec<Budget<'a>>,
    by_name: HashMap<&'a str, Vec<usize>>,
    rows_seen: usize,
}

impl<'a> Budgets<'a> {
    pub(super) fn new(limits: impl Iterator<Item = &'a Limit>) -> Self {
        let (mut list, mut by_name) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for limit in limits {
            if let Some(name) = limit.name.as_deref() {
                by_name.entry(name).or_default().push(list.len());
            }
            list.push(Budget {
                limit,
                fit: Fit::Nothing,
                indices: BTreeSet::new(),
                figures: Vec::new(),
            });
        }
        Self {
            list,
            by_name,
            rows_seen: 0,
        }
    }

    /// Notes the frame that has just ended, which cost `heap` on all threads.
    pub(super) fn note_frame(&mut self, heap: HeapStats, telemetry: &Telemetry, audit: &Audit) {
        self.match_new_rows(audit);
        for budget in &mut self.list {
            let mut figure = match budget.limit.kind {
                BudgetKind::Frame => heap.allocations,
                BudgetKind::FrameBytes => heap.bytes,
                BudgetKind::System | BudgetKind::Module => audit.last_frame_of(&budget.indices),
                _ => continue,
            };
            // Reading stacks is slow, and a frame within its budget needs no excuse.
            if budget.limit.name.is_some() && figure > budget.limit.budget {
                let excused = Charged::to(telemetry, &budget.indices).excused;
                figure = figure.saturating_sub(excused.iter().map(|stack| stack.last_frame).sum());
            }
            budget.figures.push(figure);
        }
    }

    fn match_new_rows(&mut self, audit: &Audit) {
        for (index, row) in audit.rows.iter().enumerate().skip(self.rows_seen) {
            let names = row.names().map(|name| {
                (
                    name,
                    if name == row.name {
                        Fit::Path
                    } else {
                        Fit::LastSegments
                    },
                )
            });
            for (name, fit) in row.modules().map(|name| (name, Fit::Module)).chain(names) {
                for &budget in self.by_name.get(name).into_iter().flatten() {
                    self.list[budget].offer(index, fit);
                }
            }
        }
        self.rows_seen = audit.rows.len();
    }
}
