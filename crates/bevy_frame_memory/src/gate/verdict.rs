//! Decides, once the frames are measured, whether the gate has the evidence to pass or to blame.

use std::{cell::LazyCell, collections::BTreeSet, time::Duration};

use bevy_app::App;
use frame_telemetry::{Audit, Printable, Row, RowKind, Telemetry};

#[cfg(feature = "json")]
use super::baseline::Baseline;
use super::{
    budgets::{Budget, Budgets, Fit},
    error::{GateError, say},
    overrun::{BudgetKind, Overrun},
    settings::AllocationGate,
    threads::{Independent, workers_are_busy},
};
use crate::{hooks::charging::threads::a_worker_is_marked, parallel::SerialExecutorPlugin};

/// How long other threads get to show that they allocate while no system runs.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Verdict<'a> {
    pub(super) gate: &'a AllocationGate,
    pub(super) app: &'a App,
    pub(super) telemetry: &'a Telemetry,
    pub(super) audit: &'a Audit,
    pub(super) independent: Independent,
    pub(super) judges_systems: bool,
    pub(super) saw_a_detached_task: bool,
    /// The shipped budgets that were exceeded.
    pub(super) overruns: Vec<Overrun>,
    pub(super) budgets: Budgets<'a>,
    #[cfg(feature = "json")]
    pub(super) baseline: Option<Baseline>,
}

impl Verdict<'_> {
    pub(super) fn reach(mut self) -> Result<(), GateError> {
        let audit = self.audit;
        if self.judges_systems && a_worker_is_marked() {
            return Err(GateError::WorkerMarkedAsBackground);
        }
        for budget in &self.budgets.list {
            check_evidence(budget, audit)?;
        }
        self.list_idle_systems();

        let mut overruns = std::mem::take(&mut self.overruns);
        overruns.extend(self.budgets.list.iter().filter_map(|it| it.overrun(audit)));
        // Reading the program's symbols is slow, and a run that passes seldom needs them.
        let with_sites = LazyCell::new(|| self.telemetry.snapshot().audit.unwrap_or_default());
        #[cfg(feature = "json")]
        if let Some(baseline) = &self.baseline {
            let sites = |row: &Row| {
                let index = audit.rows.element_offset(row).unwrap_or_default();
                with_sites.rows[index].sites.clone()
            };
            overruns.extend(baseline.check(audit, sites)?);
        }
        if !overruns.is_empty() {
            let blames_a_system = overruns.iter().any(|overrun| overrun.system.is_some());
            let is_unsure = self.saw_a_detached_task
                || blames_a_system && workers_are_busy(self.telemetry, audit, PATIENCE / 20);
            let audit = Box::new(with_sites.clone());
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
        let audit = self.audit;
        let (modules, singles): (Vec<_>, Vec<_>) = self
            .budgets
            .list
            .iter()
            .partition(|it| it.fit == Fit::Module);
        let limits_calls = modules.iter().any(|it| it.limit.kind == BudgetKind::Module);
        let could_break = |row: &&Row| {
            !modules.is_empty() && (row.growth_bytes > 0 || limits_calls && row.total > 0)
        };
        let has_a_budget = |row: &Row| {
            (singles.iter().flat_map(|it| it.rows(audit))).any(|it| it.name == row.name)
        };
        let systems = audit.rows.iter().filter(|row| row.kind.is_system());
        let mut rows = systems.filter(could_break);
        match rows.find(|row| {
            row.is_the_games_own && row.modules().next().is_none() && !has_a_budget(row)
        }) {
            Some(row) => Err(GateError::SystemWithNoPath {
                name: row.name.clone(),
            }),
            None => Ok(()),
        }
    }

    /// Fails if what unknown threads allocated could have broken a budget.
    fn check_other_threads(&mut self) -> Result<(), GateError> {
        let audit = self.audit;
        let in_doubt = self.budgets.list.iter().flat_map(|budget| {
            let overlapped: u64 = budget.rows(audit).map(|row| row.overlapped).sum();
            let could_break = budget.limit.kind == BudgetKind::Growth
                || budget.figures.iter().max().unwrap_or(&0) + overlapped > budget.limit.budget;
            budget.rows(audit).filter(move |_| could_break)
        });
        #[cfg(feature = "json")]
        let in_doubt =
            in_doubt.chain((audit.rows.iter()).filter(|row| {
                self.baseline.is_some() && row.kind.is_system() && row.is_the_games_own
            }));
        let Some(row) = in_doubt
            .filter(|row| row.overlapped > 0)
            .max_by_key(|row| row.overlapped)
        else {
            return Ok(());
        };
        let excused = &self.gate.background_threads;
        let threads = (self.independent).in_doubt(self.telemetry, audit, excused, PATIENCE);
        match threads.is_empty() {
            true => Ok(()),
            false => Err(GateError::UnknownThreads {
                system: row.name.clone(),
                threads,
            }),
        }
    }

    fn list_idle_systems(&self) {
        let audit = self.audit;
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
        let is_growth = |budget: &&Budget<'_>| budget.limit.kind == BudgetKind::Growth;
        for budget in self.budgets.list.iter().filter(is_growth) {
            let is_over = |row: &&Row| i128::from(row.growth_bytes) > budget.limit.budget.into();
            for row in budget.rows(self.audit).filter(is_over) {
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
        let has = |kind| self.gate.budgets.iter().any(|limit| limit.kind == kind);
        if has(BudgetKind::Frame)
            && !has(BudgetKind::ShippedFrame)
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

fn check_evidence(budget: &Budget<'_>, audit: &Audit) -> Result<(), GateError> {
    let Some(name) = budget.limit.name.clone() else {
        return Ok(());
    };
    let paths = || budget.rows(audit).map(|row| row.name.clone()).collect();
    // A run condition that is always false runs in every frame, and proves nothing of its system.
    let only_conditions = budget.rows(audit).all(|row| row.kind == RowKind::Condition);
    let is_evidence = |row: &&Row| only_conditions || row.kind != RowKind::Condition;
    let has_run = budget
        .rows(audit)
        .filter(is_evidence)
        .any(|row| row.runs > 0);
    let is_growth = budget.limit.kind == BudgetKind::Growth;
    match budget.fit {
        Fit::Nothing if budget.limit.kind == BudgetKind::System => {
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
        _ if is_growth && audit.lost_blocks => Err(GateError::GrowthUnknown),
        _ => Ok(()),
    }
}
