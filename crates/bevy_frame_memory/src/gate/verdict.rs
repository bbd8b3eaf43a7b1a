//! Decides, once the frames are measured, whether the gate has the evidence to pass or to blame.

use std::{cell::LazyCell, collections::BTreeSet};

use frame_telemetry::{Audit, Group, Holder, Memory, Printable, Row, RowKind, Stack, Telemetry};

#[cfg(feature = "json")]
use super::baseline::Baseline;
use super::{
    blame::{self, Charged},
    budgets::{Budget, Budgets, Fit},
    error::{GateError, say},
    explanation::{Culprits, Failure},
    growth::{self, Kept, Left},
    leaks,
    overrun::BudgetKind,
    settings::AllocationGate,
};
use crate::hooks::charging::threads::a_worker_is_marked;

/// What the run noted that the audit does not have at its end.
#[derive(Default)]
pub(super) struct Evidence {
    /// The stacks of the frames that were measured on the app's own executors.
    pub(super) as_shipped: Vec<Stack>,
    pub(super) groups_before: Vec<Group>,
    /// Each row's peak in the warm-up.
    pub(super) peaks_before: Vec<u64>,
    pub(super) heap_peak: u64,
    pub(super) asset_peak: u64,
    pub(super) holders_at_asset_peak: Vec<Holder>,
}

pub(super) struct Verdict<'a> {
    pub(super) gate: &'a AllocationGate,
    pub(super) telemetry: &'a Telemetry,
    pub(super) audit: &'a Audit,
    pub(super) evidence: Evidence,
    pub(super) budgets: Budgets<'a>,
    #[cfg(feature = "json")]
    pub(super) baseline: Option<Baseline>,
}

/// Who is behind the overruns of each kind.
#[derive(Default)]
pub(super) struct Blamed {
    pub(super) calls: Culprits,
    pub(super) bytes: Culprits,
    pub(super) growth: Culprits,
}

impl Blamed {
    pub(super) fn add_growth(&mut self, kept: Kept) {
        kept.into_iter()
            .for_each(|(name, places)| self.growth.add(&name, places));
    }
}

/// Each stack with the name of its innermost system or observer, or else of its row.
pub(super) fn named<'a>(
    audit: &'a Audit,
    stacks: impl IntoIterator<Item = &'a Stack>,
) -> impl Iterator<Item = (&'a str, &'a Stack)> {
    stacks.into_iter().map(|stack| {
        let mut rows = stack.rows.iter().filter_map(|&row| audit.rows.get(row));
        let row = rows.rfind(|row| row.kind.is_system() || !row.is_nested);
        (row.map_or("", |row| &row.name), stack)
    })
}

impl Verdict<'_> {
    pub(super) fn reach(self, mut failure: Failure) -> Result<(), GateError> {
        let (gate, audit) = (self.gate, self.audit);
        if gate.judges_systems() && a_worker_is_marked() {
            return Err(GateError::setup(
                "`mark_background_thread` was called on the frame's thread or on a compute thread, which \
                 hides the allocations of every system that runs there. Call it only on a thread that \
                 works apart from the frame",
            ));
        }
        self.budgets
            .list
            .iter()
            .try_for_each(|budget| check_evidence(budget, audit))?;
        self.list_idle_systems();

        // These read the program's symbols, which a gate with only a frame's budgets may not need.
        let strays = LazyCell::new(|| blame::strays(self.telemetry, audit));
        let left =
            LazyCell::new(|| Left::since(&self.evidence.groups_before, self.telemetry.live()));
        let mut blamed = Blamed::default();
        for budget in &self.budgets.list {
            match budget.limit.kind {
                BudgetKind::Frame | BudgetKind::FrameBytes => {
                    self.check_frames(budget, &mut failure, &mut blamed)
                }
                BudgetKind::System | BudgetKind::Module => {
                    self.check_calls(budget, &strays, &mut failure, &mut blamed)
                }
                BudgetKind::Growth => {
                    self.check_growth(budget, &strays, &left, &mut failure, &mut blamed)
                }
                _ => {}
            }
        }
        #[cfg(feature = "json")]
        let measured = (self.baseline.as_ref())
            .map(|it| {
                it.check(
                    self.telemetry,
                    audit,
                    &strays,
                    &left,
                    &mut failure,
                    &mut blamed,
                )
            })
            .transpose()?;
        failure.explain("They were made by:", "", blamed.calls);
        failure.explain(
            "The most bytes in one frame were taken by:",
            " bytes",
            blamed.bytes,
        );
        failure.explain("The growth is held by:", " bytes", blamed.growth);
        if !failure.overruns.is_empty()
            && !self
                .telemetry
                .stacks(|_| true)
                .iter()
                .any(|it| it.site.is_known())
        {
            failure.details += "This build names no functions, so a system's figures include what Bevy \
                                allocates during it, as when its entities fill a table.\n";
        }
        self.check_ceilings(&mut failure);
        if gate.has(BudgetKind::Leak) {
            leaks::check(self.telemetry.snapshot(), &gate.allowed_leaks, &mut failure)?;
        }
        failure.into_result(gate.frames)?;

        self.check_what_was_not_measured()?;
        self.check_systems_with_no_path()?;
        self.check_other_threads()?;
        #[cfg(feature = "json")]
        if let Some((baseline, measured)) = self.baseline.as_ref().zip(measured) {
            baseline.accept(&measured)?;
        }
        Ok(())
    }

    fn check_frames(&self, budget: &Budget<'_>, failure: &mut Failure, blamed: &mut Blamed) {
        if let Some(overrun) = budget.limit.exceeded_by(&budget.figures) {
            failure.overruns.push(overrun);
            let stacks = self.telemetry.stacks(|_| true);
            if budget.limit.kind == BudgetKind::Frame {
                return blamed
                    .calls
                    .add_stacks(named(self.audit, &stacks), |stack| stack.site.total);
            }
            // Beside one huge request, the engine's many small ones explain nothing.
            let most = stacks
                .iter()
                .map(|stack| stack.site.worst_frame_bytes)
                .max()
                .unwrap_or(0);
            let large = stacks
                .iter()
                .filter(|stack| stack.site.worst_frame_bytes >= most / 100);
            blamed.bytes.add_stacks(named(self.audit, large), |stack| {
                stack.site.worst_frame_bytes
            });
        }
    }

    /// The path of the code that a budget covers.
    fn path<'a>(&'a self, budget: &'a Budget<'_>) -> &'a str {
        let system = budget
            .rows(self.audit)
            .next()
            .filter(|_| budget.fit != Fit::Module);
        let name = system
            .map(|row| &*row.name)
            .or(budget.limit.name.as_deref())
            .unwrap_or_default();
        name.split('<')
            .next()
            .filter(|path| !path.is_empty())
            .unwrap_or(name)
    }

    fn check_calls(
        &self,
        budget: &Budget<'_>,
        strays: &[Stack],
        failure: &mut Failure,
        blamed: &mut Blamed,
    ) {
        let (path, frames) = (self.path(budget), self.gate.frames);
        let charged = LazyCell::new(|| Charged::to(self.telemetry, &budget.indices));
        let elsewhere: Vec<_> = strays
            .iter()
            .filter(|stray| blame::runs_code_of(stray, path, &charged.caused))
            .collect();
        // Which frame another thread's call falls in is chance, so they are spread over all.
        let spread = |calls: u64| {
            (0..frames).map(move |frame| calls / frames + u64::from(frame < calls % frames))
        };
        let shares = spread(elsewhere.iter().map(|stack| stack.site.total).sum());
        let figures: Vec<_> = budget
            .figures
            .iter()
            .zip(shares)
            .map(|(own, share)| own + share)
            .collect();
        if let Some(overrun) = budget.limit.exceeded_by(&figures) {
            failure.overruns.push(overrun);
            let apart = elsewhere
                .into_iter()
                .map(|stack| ("work apart from any system", stack));
            let stacks = named(self.audit, &charged.caused).chain(apart);
            return blamed.calls.add_stacks(stacks, |stack| stack.site.total);
        }
        // The frames that were measured as shipped must not get past the budget either.
        let shipped = self.evidence.as_shipped.iter().filter_map(|stack| {
            let (system, depth) = blame::system_of(stack)?;
            // An inlined system may have only its bare name. Match by that only if the budget covers every
            // system of that name.
            let is_it = |row: &Row| row.name.rsplit("::").next() == Some(system);
            let mut namesakes = self.audit.rows.iter().enumerate().filter(|it| is_it(it.1));
            let covered = budget.rows(self.audit).find(|row| is_it(row));
            match covered.filter(|_| namesakes.all(|it| budget.indices.contains(&it.0))) {
                Some(row) => Some((&*row.name, stack)),
                None => blame::is_under(stack, depth, path).then_some((system, stack)),
            }
        });
        let calls = shipped.clone().map(|it| it.1.site.total).sum();
        if let Some(overrun) = budget.limit.exceeded_by(&Vec::from_iter(spread(calls))) {
            failure.overruns.push(overrun);
            blamed.calls.add_stacks(shipped, |stack| stack.site.total);
        }
    }

    fn check_growth(
        &self,
        budget: &Budget<'_>,
        strays: &[Stack],
        left: &Left,
        failure: &mut Failure,
        blamed: &mut Blamed,
    ) {
        let charged = Charged::to(self.telemetry, &budget.indices);
        let mut kept = growth::kept_by(self.audit, &budget.indices, &charged, left);
        kept.extend(growth::kept_elsewhere(strays, self.path(budget), &charged));
        if let Some(overrun) = budget.limit.exceeded_by(&[growth::total(&kept)]) {
            failure.overruns.push(overrun);
            blamed.add_growth(kept);
        }
    }

    fn check_ceilings(&self, failure: &mut Failure) {
        let evidence = &self.evidence;
        let overruns = |kind, peak| {
            let limits = self.gate.budgets.iter().filter(|limit| limit.kind == kind);
            Vec::from_iter(limits.filter_map(|limit| limit.exceeded_by(&[peak])))
        };
        let (heap, assets) = (
            overruns(BudgetKind::HeapPeak, evidence.heap_peak),
            overruns(BudgetKind::AssetBytes, evidence.asset_peak),
        );
        if !heap.is_empty() {
            let rows = self
                .audit
                .rows
                .iter()
                .enumerate()
                .filter(|it| !it.1.is_nested && !it.1.is_the_audit());
            let peaks = rows.map(|(index, row)| {
                (
                    row.peak_bytes
                        .max(*evidence.peaks_before.get(index).unwrap_or(&0)),
                    row.name.clone(),
                )
            });
            let older = self
                .telemetry
                .live()
                .holders()
                .into_iter()
                .find(|it| it.name == "older than the audit");
            failure.list_holders(
                "The most that each held, perhaps at different moments:",
                peaks.chain(older.map(|it| (it.bytes, it.name))),
            );
        }
        if !assets.is_empty() {
            let holders = evidence
                .holders_at_asset_peak
                .iter()
                .filter(|it| it.memory == Memory::Assets);
            failure.list_holders(
                "The largest assets at that moment:",
                holders.map(|it| (it.bytes, it.name.clone())),
            );
        }
        failure.overruns.extend(heap.into_iter().chain(assets));
    }

    fn check_what_was_not_measured(&self) -> Result<(), GateError> {
        let census = self.telemetry.live().census.as_ref();
        let counts_assets =
            census.is_some_and(|it| it.storage.iter().any(|it| it.0 == Memory::Assets));
        let notes = census.map_or(&[][..], |it| &it.notes);
        if self.gate.has(BudgetKind::AssetBytes) && (!counts_assets || !notes.is_empty()) {
            let cause = notes
                .first()
                .map_or("The app has no assets.", String::as_str);
            return Err(GateError::setup(format_args!(
                "`with_asset_ceiling` cannot be checked. {cause}"
            )));
        }
        notes
            .iter()
            .filter(|_| self.gate.has(BudgetKind::Leak))
            .for_each(|note| say(note));
        let needs_growth = self.gate.has(BudgetKind::Growth)
            || self.gate.has(BudgetKind::Leak)
            || self.gate.has_baseline();
        match needs_growth && self.audit.lost_blocks {
            true => Err(GateError::inconclusive(
                "the audit ran out of memory for its table of blocks, so growth could not be checked",
            )),
            false => Ok(()),
        }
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
        let mut rows = audit
            .rows
            .iter()
            .filter(|row| row.kind.is_system())
            .filter(could_break);
        match rows.find(|row| {
            row.is_the_games_own && row.modules().next().is_none() && !has_a_budget(row)
        }) {
            Some(row) => Err(GateError::inconclusive(format_args!(
                "`{}` allocated, and its name does not say which module it is in. Add it as a function and \
                 not through a pointer, name it by its path with `with_name`, or give it a budget of its own",
                row.name
            ))),
            None => Ok(()),
        }
    }

    /// Fails if what threads of unknown role allocated could have broken a budget, had they done it
    /// for a system. When they did it is chance, and so is no evidence.
    fn check_other_threads(&self) -> Result<(), GateError> {
        let is_excused = |row: &Row| {
            self.gate
                .background_threads
                .iter()
                .any(|it| row.name.starts_with(it))
        };
        let threads = self
            .audit
            .rows
            .iter()
            .filter(|row| row.kind == RowKind::Thread && row.total > 0 && !is_excused(row));
        let calls: u64 = threads.clone().map(|row| row.total).sum();
        let has_grown = threads.clone().any(|row| row.growth_bytes > 0);
        let could_break = |budget: &Budget<'_>| match budget.limit.kind {
            BudgetKind::Growth => has_grown,
            BudgetKind::System | BudgetKind::Module => {
                budget.figures.iter().max().unwrap_or(&0) + calls > budget.limit.budget
            }
            _ => false,
        };
        if calls == 0 || !self.gate.has_baseline() && !self.budgets.list.iter().any(could_break) {
            return Ok(());
        }
        let names: Vec<_> = threads.map(|row| format!("`{}`", row.name)).collect();
        Err(GateError::inconclusive(format_args!(
            "other threads allocated, and the gate cannot tell whether they worked for a system: {}. If such \
             a thread works apart from the frame, call `mark_background_thread` on it, or name it in \
             `with_background_threads`. The counter is process-wide, so this test must be alone in its process",
            names.join(", ")
        )))
    }

    fn list_idle_systems(&self) {
        let covered = self.budgets.list.iter().flat_map(|it| it.rows(self.audit));
        let idle: BTreeSet<_> = covered
            .filter(|row| row.runs == 0)
            .map(|row| &row.name)
            .collect();
        if !idle.is_empty() {
            let list: String = idle
                .iter()
                .map(|path| format!("\n  {}", Printable(path)))
                .collect();
            say(&format!("These never ran, so they were not checked:{list}"));
        }
    }
}

fn check_evidence(budget: &Budget<'_>, audit: &Audit) -> Result<(), GateError> {
    let Some(name) = &budget.limit.name else {
        return Ok(());
    };
    // A system and an observer with the very same path cannot be told apart, so both are covered.
    let paths: BTreeSet<_> = budget.rows(audit).map(|row| &*row.name).collect();
    let list = Vec::from_iter(paths.iter().copied()).join(", ");
    // A run condition that is always false runs in every frame, and proves nothing of its system.
    let only_conditions = budget.rows(audit).all(|row| row.kind == RowKind::Condition);
    let has_run = budget
        .rows(audit)
        .any(|row| row.runs > 0 && (only_conditions || row.kind != RowKind::Condition));
    Err(match budget.fit {
        Fit::Nothing if budget.limit.kind == BudgetKind::System => GateError::setup(format_args!(
            "no system or run condition named `{name}` is in any schedule that has run. One that is piped \
             or combined answers only to the whole name, or to a module budget"
        )),
        Fit::Nothing => GateError::setup(format_args!(
            "no system, run condition or observer is under `{name}`: give whole segments of a path, from \
             the crate's name down"
        )),
        Fit::Module if !has_run => GateError::inconclusive(format_args!(
            "nothing under `{name}` ran in any measured frame, so its budget was not checked: {list}"
        )),
        Fit::Path | Fit::LastSegments if paths.len() > 1 => GateError::setup(format_args!(
            "`{name}` is ambiguous, so give more of its path: {list}"
        )),
        _ if !has_run => GateError::inconclusive(format_args!(
            "`{name}` did not run in any measured frame, so its budget was not checked"
        )),
        _ => return Ok(()),
    })
}
