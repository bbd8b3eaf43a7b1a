//! The baseline: a file of what each system allocates and keeps, and the check of a run against it.

mod file;

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::{Path, PathBuf},
};

use frame_telemetry::{Audit, Printable, Row, RowKind, Stack, Telemetry};

use super::{
    blame::{self, Charged},
    error::{GateError, say},
    explanation::Failure,
    growth::{self, Kept, Left},
    overrun::{BudgetKind, Limit, UPDATE_BASELINE},
    settings::AllocationGate,
    verdict::{Blamed, named},
};
use file::{Entries, Entry};

/// The most by which one hash table's size differs between processors.
const HASH_TABLE_BYTES: u64 = 48;
/// What a task pool's queues may hold more at one moment than at another.
const QUEUE_BYTES: u64 = 64 << 10;

pub(super) struct Baseline {
    path: PathBuf,
    frames: u64,
    tolerance: f64,
    /// `None` if the file is to be written anew.
    entries: Option<Entries>,
    has_growth: bool,
}

/// One system, run condition or observer in this run.
pub(super) struct Measured<'a> {
    row: &'a Row,
    entry: Entry,
    stacks: Vec<Stack>,
    kept: Kept,
}

impl Baseline {
    pub(super) fn open(path: &Path, gate: &AllocationGate) -> Result<Self, GateError> {
        let mut baseline = Self {
            path: path.to_owned(),
            frames: gate.frames,
            tolerance: gate.tolerance,
            entries: None,
            has_growth: true,
        };
        if env::var_os(UPDATE_BASELINE).is_none_or(|value| value != "1") {
            let advice = format!("To write it anew, run with {UPDATE_BASELINE}=1");
            let (entries, has_growth) = file::read(path, gate.frames)
                .map_err(|cause| baseline.error(format!("{cause}. {advice}")))?;
            (baseline.entries, baseline.has_growth) = (Some(entries), has_growth);
        }
        Ok(baseline)
    }

    fn error(&self, cause: String) -> GateError {
        let path = self.path.clone();
        GateError::Baseline { path, cause }
    }

    /// Adds each system that is worse than the file records to `failure`.
    pub(super) fn check<'a>(
        &self,
        telemetry: &Telemetry,
        audit: &'a Audit,
        strays: &[Stack],
        left: &Left,
        failure: &mut Failure,
        blamed: &mut Blamed,
    ) -> Result<BTreeMap<String, Measured<'a>>, GateError> {
        let systems = measure(telemetry, audit, strays, left);
        let has_run = |row: &Row| row.runs > 0 && row.kind != RowKind::Condition;
        if !systems
            .values()
            .any(|it| has_run(it.row) && it.row.is_the_games_own)
        {
            return Err(self.error("proves nothing: none of the game's own systems ran".into()));
        }
        let nothing = Entry::default();
        for (name, measured) in systems.iter().filter(|_| self.entries.is_some()) {
            let recorded = self
                .entries
                .as_ref()
                .and_then(|it| it.get(name))
                .unwrap_or(&nothing);
            let Measured {
                row, stacks, kept, ..
            } = measured;
            if recorded.total > 0 && row.runs == 0 && row.total == 0 && row.is_the_games_own {
                return Err(self.error(format!(
                    "lists `{name}`, which did not run in any measured frame. If it need not, run \
                     with {UPDATE_BASELINE}=1"
                )));
            }
            if let Some((kind, budget, figure)) = self.first_excess(recorded, measured) {
                let name = Some(row.name.clone());
                failure
                    .overruns
                    .extend(Limit { kind, name, budget }.exceeded_by(&[figure]));
                let stacks = named(audit, stacks);
                match kind {
                    BudgetKind::BaselineGrowth => blamed.add_growth(kept.clone()),
                    BudgetKind::BaselineBytes => blamed
                        .bytes
                        .add_stacks(stacks, |it| it.site.worst_frame_bytes),
                    _ => blamed.calls.add_stacks(stacks, |it| it.site.total),
                }
            }
        }
        Ok(systems)
    }

    /// The first figure that is too high: its kind, what the file has, and what was measured.
    fn first_excess(
        &self,
        recorded: &Entry,
        Measured {
            row, entry, stacks, ..
        }: &Measured<'_>,
    ) -> Option<(BudgetKind, u64, u64)> {
        let tables = stacks.iter().filter(|stack| stack.is_a_hash_table);
        let table_calls: u64 = tables.clone().map(|stack| stack.site.total).sum();
        let kept_tables: u64 = tables
            .filter(|it| it.site.growth_bytes > 0)
            .map(|it| it.site.total - it.site.temporary.min(it.site.total))
            .sum();
        let grew = recorded.growth_bytes.unwrap_or(0);
        // Bevy's systems vary, and so do the game's that use a task pool. One of the game's that made no
        // allocation in the baseline gets no slack.
        let varies = !row.is_the_games_own
            || recorded.total > 0 && stacks.iter().any(blame::is_in_a_task_pool);
        let [total, calls, bytes, growth] = match varies {
            true => [
                with_slack(recorded.total, self.frames) - recorded.total,
                u64::MAX,
                u64::MAX,
                // A pool of buffers keeps a few frames' worth, and more if its threads fall behind.
                (grew / 4 + QUEUE_BYTES)
                    .saturating_add(recorded.worst_frame_bytes.saturating_mul(4)),
            ],
            false => [
                0,
                0,
                HASH_TABLE_BYTES * table_calls.min(entry.worst_frame),
                (HASH_TABLE_BYTES * kept_tables).min(grew),
            ],
        };
        let figures = [
            (
                BudgetKind::BaselineTotal,
                recorded.total,
                entry.total,
                total,
            ),
            (
                BudgetKind::BaselineWorstFrame,
                recorded.worst_frame,
                entry.worst_frame,
                calls,
            ),
            (
                BudgetKind::BaselineBytes,
                recorded.worst_frame_bytes,
                entry.worst_frame_bytes,
                bytes,
            ),
            (
                BudgetKind::BaselineGrowth,
                grew,
                entry.growth_bytes.unwrap_or(0),
                if self.has_growth { growth } else { u64::MAX },
            ),
        ];
        let is_too_high = |&(_, recorded, measured, slack): &(_, u64, u64, u64)| {
            let tolerated = (recorded as f64 * self.tolerance).ceil() as u64;
            measured > recorded.saturating_add(slack).saturating_add(tolerated)
        };
        figures
            .into_iter()
            .find(is_too_high)
            .map(|(kind, recorded, measured, _)| (kind, recorded, measured))
    }

    /// After a run that passed: writes the file if that was asked for, or else says how it could be better.
    pub(super) fn accept(&self, systems: &BTreeMap<String, Measured<'_>>) -> Result<(), GateError> {
        let path = Printable(&self.path.to_string_lossy()).to_string();
        let Some(entries) = &self.entries else {
            let entries = systems
                .values()
                .map(|it| &it.entry)
                .filter(|it| it.total > 0 || it.growth_bytes > Some(0));
            file::write(&self.path, self.frames, entries)
                .map_err(|error| self.error(format!("cannot be written: {error}")))?;
            say(&format!(
                "Wrote the baseline {path}, so nothing was checked against it."
            ));
            return Ok(());
        };
        let looser: String = entries
            .values()
            .filter_map(|entry| self.improvement(entry, systems.get(&entry.name)))
            .collect();
        if !looser.is_empty() {
            say(&format!(
                "The baseline {path} could be tightened, by a run with {UPDATE_BASELINE}=1:{looser}"
            ));
        }
        if !self.has_growth {
            say(&format!(
                "The baseline {path} is in format 1, so a system that stops freeing would pass. To check \
                 growth too, run once with {UPDATE_BASELINE}=1."
            ));
        }
        Ok(())
    }

    /// A line that says how the system does better than its entry, if it does.
    fn improvement(&self, old: &Entry, measured: Option<&Measured<'_>>) -> Option<String> {
        let nothing = Entry::default();
        let new = measured.map_or(&nothing, |it| &it.entry);
        let is_less = |new: u64, old: u64| new as f64 * (1.0 + self.tolerance) < old as f64;
        let is_better = match measured {
            Some(it) if !it.row.is_the_games_own => {
                is_less(with_slack(new.total, self.frames), old.total)
            }
            _ => {
                let figures = |it: &Entry| {
                    [
                        it.total,
                        it.worst_frame,
                        it.worst_frame_bytes,
                        it.growth_bytes.unwrap_or(0),
                    ]
                };
                figures(new)
                    .into_iter()
                    .zip(figures(old))
                    .any(|(new, old)| is_less(new, old))
            }
        };
        is_better.then(|| {
            let (name, bytes, growth) = (
                Printable(&old.name),
                new.worst_frame_bytes,
                new.growth_bytes.unwrap_or(0),
            );
            let growth = old
                .growth_bytes
                .map(|old| format!("; growth of {growth} bytes, from {old}"))
                .unwrap_or_default();
            format!(
                "\n  {name}: {} calls, from {}; at most {bytes} bytes a frame, from {}{growth}",
                new.total, old.total, old.worst_frame_bytes
            )
        })
    }
}

/// The most allocations allowed to a row that varies between runs, if its baseline is `total`.
fn with_slack(total: u64, frames: u64) -> u64 {
    total.saturating_add(total / 4).saturating_add(frames)
}

/// The systems, run conditions and observers, by their names in the file.
fn measure<'a>(
    telemetry: &Telemetry,
    audit: &'a Audit,
    strays: &[Stack],
    left: &Left,
) -> BTreeMap<String, Measured<'a>> {
    let mut by_row = BTreeMap::<usize, Charged>::new();
    let all = Charged::to(telemetry, &(0..audit.rows.len()).collect());
    for stack in &all.caused {
        stack
            .rows
            .iter()
            .for_each(|&row| by_row.entry(row).or_default().caused.push(stack.clone()));
    }
    for stack in &all.excused {
        stack
            .rows
            .iter()
            .for_each(|&row| by_row.entry(row).or_default().excused.push(stack.clone()));
    }
    let rows = audit
        .rows
        .iter()
        .enumerate()
        .filter(|it| it.1.kind.is_system());
    let systems = rows.map(|(index, row)| {
        let charged = by_row.remove(&index).unwrap_or_default();
        let mut kept = growth::kept_by(audit, &BTreeSet::from([index]), &charged, left);
        if row.is_the_games_own {
            kept.extend(growth::kept_elsewhere(strays, &row.name, &charged));
        }
        let excused = |figure: fn(&Stack) -> u64| charged.excused.iter().map(figure).sum::<u64>();
        let entry = Entry {
            // A closure observer can have the same name as a closure system.
            name: format!(
                "{}{}",
                row.name,
                if row.kind == RowKind::Observer {
                    " (observer)"
                } else {
                    ""
                }
            ),
            total: row.total.saturating_sub(excused(|it| it.site.total)),
            worst_frame: row.worst_frame.saturating_sub(excused(|it| it.site.total)),
            worst_frame_bytes: row
                .worst_frame_bytes
                .saturating_sub(excused(|it| it.site.total_bytes)),
            growth_bytes: Some(growth::total(&kept)),
        };
        (
            entry.name.clone(),
            Measured {
                row,
                entry,
                stacks: charged.caused,
                kept,
            },
        )
    });
    systems.collect()
}
