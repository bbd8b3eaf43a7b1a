//! Decides, once the frames are measured, whether the gate has the evidence to pass or to blame.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    time::Duration,
};

use bevy_app::App;
use frame_telemetry::{AuditReport, AuditRow, Auditor, Coverage, Printable, RowKind};

#[cfg(feature = "json")]
use super::baseline::Baseline;
use super::{
    AllocationGate, BudgetKind, GateError, Overrun,
    budgets::{Budget, Budgets, Fit},
};
use crate::{SerialExecutorPlugin, audit::background};

/// How long other threads get to show that they allocate while no system runs.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Verdict<'a> {
    pub(super) gate: &'a AllocationGate,
    pub(super) app: &'a App,
    pub(super) auditor: &'a Auditor,
    pub(super) judges_systems: bool,
    pub(super) saw_a_detached_task: bool,
    pub(super) shipped: Vec<Overrun>,
    pub(super) budgets: Budgets,
    #[cfg(feature = "json")]
    pub(super) baseline: Option<Baseline>,
}

impl Verdict<'_> {
    pub(super) fn reach(mut self) -> Result<(), GateError> {
        let audit = self.auditor.report();
        if self.judges_systems && background::a_worker_is_marked() {
            return Err(GateError::WorkerMarkedAsBackground);
        }
        self.budgets.note_growth(self.auditor);
        for budget in &self.budgets.list {
            check_evidence(budget, audit)?;
        }
        self.list_idle_systems();

        let budgets = self.budgets.list.iter().map(|budget| &budget.overrun);
        let overruns = self.shipped.iter().chain(budgets);
        let overruns: Vec<_> = overruns.filter(|it| it.is_over()).cloned().collect();
        #[cfg(feature = "json")]
        let overruns = match &self.baseline {
            Some(baseline) => [overruns, baseline.check(self.auditor)?].concat(),
            None => overruns,
        };
        if !overruns.is_empty() {
            let blames_a_system = overruns.iter().any(|overrun| overrun.system.is_some());
            let is_unsure = self.saw_a_detached_task
                || blames_a_system && self.auditor.workers_are_busy(PATIENCE / 20);
            let audit = self.auditor.snapshot();
            return Err(match is_unsure {
                true => GateError::DetachedTask { overruns, audit },
                false => GateError::OverBudget { overruns, audit },
            });
        }
        self.check_systems_with_no_path()?;
        self.check_other_threads()?;
        #[cfg(feature = "json")]
        if let Some(baseline) = &self.baseline {
            baseline.accept(audit)?;
        }
        self.say_what_was_left_out();
        self.list_offset_growth();
        Ok(())
    }

    /// Fails if a system has no path in its name and no budget of its own, and allocated enough
    /// that it could have broken a module's budget.
    fn check_systems_with_no_path(&self) -> Result<(), GateError> {
        let audit = self.auditor.report();
        let (modules, systems): (Vec<_>, Vec<_>) = self
            .budgets
            .list
            .iter()
            .partition(|it| it.fit == Fit::Module);
        let limits_calls = modules
            .iter()
            .any(|it| it.overrun.kind == BudgetKind::Module);
        let could_break = |row: &&AuditRow| {
            !modules.is_empty() && (row.growth_bytes > 0 || limits_calls && row.total > 0)
        };
        let has_a_budget = |row: &AuditRow| {
            (systems.iter().flat_map(|it| it.rows(audit))).any(|it| it.name == row.name)
        };
        let mut rows = audit
            .rows
            .iter()
            .chain(&audit.observers)
            .filter(could_break);
        match rows.find(|row| {
            row.is_the_games_own() && row.modules().next().is_none() && !has_a_budget(row)
        }) {
            Some(row) => Err(GateError::SystemWithNoPath {
                name: row.name.clone(),
            }),
            None => Ok(()),
        }
    }

    /// Fails if what unknown threads allocated could have broken a budget.
    fn check_other_threads(&self) -> Result<(), GateError> {
        let audit = self.auditor.report();
        let in_doubt = self.budgets.list.iter().flat_map(|budget| {
            let overlapped: u64 = budget.rows(audit).map(|row| row.overlapped).sum();
            let could_break = budget.overrun.kind == BudgetKind::Growth
                || budget.peak + overlapped > budget.overrun.budget;
            budget.rows(audit).filter(move |_| could_break)
        });
        #[cfg(feature = "json")]
        let in_doubt = in_doubt.chain(
            (audit.rows.iter()).filter(|row| self.baseline.is_some() && row.is_the_games_own()),
        );
        let Some(row) = in_doubt
            .filter(|row| row.overlapped > 0)
            .max_by_key(|row| row.overlapped)
        else {
            return Ok(());
        };
        let unknown_after = |patience| {
            let prefixes = &self.gate.background_threads;
            let mut threads = self.auditor.threads_in_doubt(patience);
            threads.retain(|name| !prefixes.iter().any(|prefix| name.starts_with(prefix)));
            Some(threads).filter(|threads| !threads.is_empty())
        };
        match unknown_after(Duration::ZERO).and_then(|_| unknown_after(PATIENCE)) {
            Some(threads) => Err(GateError::UnknownThreads {
                system: row.name.clone(),
                threads,
            }),
            None => Ok(()),
        }
    }

    fn list_idle_systems(&self) {
        let audit = self.auditor.report();
        let covered = self.budgets.list.iter().flat_map(|it| it.rows(audit));
        let idle = covered.filter(|row| row.runs == 0);
        let idle: BTreeSet<_> = idle.map(|row| &row.name).collect();
        if !idle.is_empty() {
            let list = idle.iter().map(|path| format!("\n  {}", Printable(path)));
            let list: String = list.collect();
            say(&format!("These never ran, so they were not checked:{list}"));
        }
    }

    /// Lists the systems whose own growth exceeds their module's budget. A module's growth is a net
    /// figure, in which one system's frees can hide another's leak.
    fn list_offset_growth(&self) {
        let is_growth = |budget: &&Budget| budget.overrun.kind == BudgetKind::Growth;
        for budget in self.budgets.list.iter().filter(is_growth) {
            let is_over =
                |row: &&AuditRow| i128::from(row.growth_bytes) > budget.overrun.budget.into();
            for row in budget.rows(self.auditor.report()).filter(is_over) {
                say(&format!(
                    "`{}` grew by {} bytes, which frees elsewhere in its module made up for. To \
                     check it alone, give it a growth budget of its own.",
                    Printable(&row.name),
                    row.growth_bytes
                ));
            }
        }
    }

    fn say_what_was_left_out(&self) {
        let mut kinds = self.budgets.list.iter().map(|budget| budget.overrun.kind);
        if kinds.any(|kind| kind == BudgetKind::Frame)
            && self.shipped.is_empty()
            && bevy_tasks::cfg::multi_threaded!()
            && !self.app.is_plugin_added::<SerialExecutorPlugin>()
        {
            say(
                "`with_frame_budget` leaves out Bevy's multi-threaded executor, which makes about \
                 one heap call for each system in each frame. `with_shipped_frame_budget` counts it.",
            );
        }
    }
}

fn check_evidence(budget: &Budget, audit: &AuditReport) -> Result<(), GateError> {
    let Some(name) = budget.overrun.system.clone() else {
        return Ok(());
    };
    let paths = || budget.rows(audit).map(|row| row.name.clone()).collect();
    // A run condition that is always false runs in every frame, and proves nothing of its system.
    let only_conditions = budget.rows(audit).all(|row| row.kind == RowKind::Condition);
    let is_evidence = |row: &&AuditRow| only_conditions || row.kind != RowKind::Condition;
    let has_run = budget
        .rows(audit)
        .filter(is_evidence)
        .any(|row| row.runs > 0);
    let is_growth = budget.overrun.kind == BudgetKind::Growth;
    match budget.fit {
        Fit::Nothing if budget.overrun.kind == BudgetKind::System => {
            Err(GateError::UnknownSystem { name })
        }
        Fit::Nothing => Err(GateError::UnknownModule { name }),
        Fit::Module if !has_run => Err(GateError::ModuleNeverRan {
            name,
            systems: paths(),
        }),
        fit if fit != Fit::Module && budget.rows(audit).count() > 1 => {
            Err(GateError::AmbiguousSystem {
                name,
                paths: paths(),
            })
        }
        _ if !has_run => Err(GateError::SystemNeverRan { name }),
        _ if is_growth && audit.live_coverage != Coverage::Complete => {
            Err(GateError::GrowthUnknown)
        }
        _ => Ok(()),
    }
}

/// Writes straight to standard error, since the test harness captures `eprintln!` and hides it when
/// a test passes.
pub(super) fn say(note: &str) {
    let _ = writeln!(io::stderr(), "note: {note}");
}
