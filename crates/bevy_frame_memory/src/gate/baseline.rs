//! The baseline: a file of what each system allocates, and the check of a run against it.

use std::{
    collections::{BTreeMap, HashMap},
    env, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use frame_telemetry::{Audit, CallSite, Printable, Row, RowKind};
use serde::Deserialize;

use super::{
    error::{GateError, say},
    overrun::{BudgetKind, Limit, Overrun, UPDATE_BASELINE},
};

const FORMAT: u64 = 1;

/// Crates whose allocations depend on how threads happen to interleave.
const TASK_POOLS: [&str; 9] = [
    "async_executor",
    "async_task",
    "bevy_tasks",
    "concurrent_queue",
    "crossbeam_deque",
    "crossbeam_epoch",
    "event_listener",
    "rayon",
    "rayon_core",
];

#[derive(Deserialize)]
#[serde(expecting = "a baseline")]
struct File {
    frames: u64,
    systems: Vec<Entry>,
}

#[derive(Clone, Default, Deserialize)]
struct Entry {
    name: String,
    total: u64,
    worst_frame: u64,
    worst_frame_bytes: u64,
}

pub(super) struct Baseline {
    path: PathBuf,
    /// `None` if the file is to be written anew.
    entries: Option<HashMap<String, Entry>>,
}

impl Baseline {
    pub(super) fn open(path: &Path, frames: u64) -> Result<Self, GateError> {
        let mut baseline = Self {
            path: path.to_owned(),
            entries: None,
        };
        if env::var_os(UPDATE_BASELINE).is_none_or(|value| value != "1") {
            let advice = format!("To write it anew, run with {UPDATE_BASELINE}=1");
            let entries =
                read(path, frames).map_err(|cause| baseline.error(format!("{cause}. {advice}")))?;
            baseline.entries = Some(entries);
        }
        Ok(baseline)
    }

    fn error(&self, cause: String) -> GateError {
        let path = self.path.clone();
        GateError::Baseline { path, cause }
    }

    /// Each system that is worse than the file records. `sites` gives a row's call sites.
    pub(super) fn check(
        &self,
        audit: &Audit,
        mut sites: impl FnMut(&Row) -> Vec<CallSite>,
    ) -> Result<Vec<Overrun>, GateError> {
        let has_run = |row: &Row| row.runs > 0 && row.kind != RowKind::Condition;
        if !systems(audit)
            .values()
            .any(|row| has_run(row) && row.is_the_games_own)
        {
            return Err(self.error("proves nothing: none of the game's own systems ran".into()));
        }
        let Some(entries) = &self.entries else {
            return Ok(Vec::new());
        };
        let nothing = Entry::default();
        let mut overruns = Vec::new();
        for (name, row) in systems(audit) {
            let entry = entries.get(&name).unwrap_or(&nothing);
            if entry.total > 0 && row.runs == 0 && row.total == 0 && row.is_the_games_own {
                return Err(self.error(format!(
                    "lists `{name}`, which did not run in any measured frame. If it need not, run \
                     with {UPDATE_BASELINE}=1"
                )));
            }
            let figures = [
                (BudgetKind::BaselineTotal, entry.total, row.total),
                (
                    BudgetKind::BaselineWorstFrame,
                    entry.worst_frame,
                    row.worst_frame,
                ),
                (
                    BudgetKind::BaselineBytes,
                    entry.worst_frame_bytes,
                    row.worst_frame_bytes,
                ),
            ];
            let Some((kind, recorded, measured)) = figures.into_iter().find(|it| it.2 > it.1)
            else {
                continue;
            };
            // Only Bevy's systems, and the game's that use a task pool, are allowed slack. A game
            // system that made no allocation in the baseline gets none.
            let mut varies = || {
                !row.is_the_games_own || entry.total > 0 && sites(row).iter().any(is_in_a_task_pool)
            };
            if row.total > with_slack(entry.total, audit.frames) || !varies() {
                let (name, budget) = (Some(row.name.clone()), recorded);
                overruns.extend(Limit { kind, name, budget }.exceeded_by(&[measured]));
            }
        }
        Ok(overruns)
    }

    /// After a run that passed: writes the file if that was asked for, or else says whether it
    /// could be tightened.
    pub(super) fn accept(&self, audit: &Audit) -> Result<(), GateError> {
        let path = Printable(&self.path.to_string_lossy()).to_string();
        let Some(entries) = &self.entries else {
            let folder = self.path.parent().map_or(Ok(()), fs::create_dir_all);
            // Any earlier file stays as it is unless the new one is complete.
            let draft = self.path.with_added_extension("part");
            (folder.and_then(|()| fs::write(&draft, text(audit))))
                .and_then(|()| fs::rename(&draft, &self.path))
                .inspect_err(|_| _ = fs::remove_file(&draft))
                .map_err(|error| self.error(format!("cannot be written: {error}")))?;
            say(&format!(
                "Wrote the baseline {path}, so nothing was checked against it."
            ));
            return Ok(());
        };
        let systems = systems(audit);
        let mut looser: Vec<_> = (entries.values())
            .filter_map(|entry| improvement(entry, systems.get(&entry.name).copied(), audit.frames))
            .collect();
        looser.sort_unstable();
        if !looser.is_empty() {
            say(&format!(
                "The baseline {path} could be tightened, by a run with {UPDATE_BASELINE}=1:{}",
                looser.concat()
            ));
        }
        Ok(())
    }
}

/// A line that says how the system does better than its entry, if it does.
fn improvement(entry: &Entry, row: Option<&Row>, frames: u64) -> Option<String> {
    let (total, bytes) = row.map_or((0, 0), |row| (row.total, row.worst_frame_bytes));
    let is_better = match row {
        Some(row) if !row.is_the_games_own => with_slack(total, frames) < entry.total,
        Some(row) => {
            total < entry.total
                || row.worst_frame < entry.worst_frame
                || bytes < entry.worst_frame_bytes
        }
        None => entry.total > 0,
    };
    let name = Printable(&entry.name);
    let (old_total, old_bytes) = (entry.total, entry.worst_frame_bytes);
    is_better.then(|| {
        format!(
            "\n  {name}: {total} calls, from {old_total}; at most {bytes} bytes a frame, from \
             {old_bytes}"
        )
    })
}

/// The most allocations allowed to a row that varies between runs, if its baseline is `total`.
fn with_slack(total: u64, frames: u64) -> u64 {
    total.saturating_add(total / 4).saturating_add(frames)
}

fn is_in_a_task_pool(site: &CallSite) -> bool {
    TASK_POOLS.contains(&&*site.crate_name())
}

/// The systems, run conditions and observers, by their names in the file.
fn systems(audit: &Audit) -> BTreeMap<String, &Row> {
    let rows = audit.rows.iter().filter(|row| row.kind.is_system());
    rows.map(|row| match row.kind {
        // A closure observer can have the same name as a closure system.
        RowKind::Observer => (format!("{} (observer)", row.name), row),
        _ => (row.name.clone(), row),
    })
    .collect()
}

/// One line for each system, so that a diff shows which one changed.
fn text(audit: &Audit) -> String {
    let allocating = systems(audit).into_iter().filter(|(_, row)| row.total > 0);
    let lines = allocating.map(|(name, row)| {
        format!(
            "\n    {{\"name\": {}, \"total\": {}, \"worst_frame\": {}, \"worst_frame_bytes\": {}}}",
            serde_json::Value::from(name),
            row.total,
            row.worst_frame,
            row.worst_frame_bytes,
        )
    });
    let (frames, lines) = (audit.frames, lines.collect::<Vec<_>>().join(","));
    format!(
        "{{\n  \"format\": {FORMAT},\n  \"frames\": {frames},\n  \"systems\": [{lines}\n  ]\n}}\n"
    )
}

/// The error completes the sentence "the baseline PATH ...".
fn read(path: &Path, frames: u64) -> Result<HashMap<String, Entry>, String> {
    #[derive(Deserialize)]
    #[serde(expecting = "a baseline with a `format` field")]
    struct Version {
        format: u64,
    }
    let text = fs::read_to_string(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => "does not exist".to_owned(),
        ErrorKind::InvalidData => "is not UTF-8: save it in that encoding".to_owned(),
        _ => format!("cannot be read: {error}"),
    })?;
    let text = text.trim_start_matches('\u{feff}');
    let damaged = |error| format!("is damaged: {error}. Restore it from version control");
    let Version { format } = serde_json::from_str(text).map_err(damaged)?;
    if format != FORMAT {
        return Err(format!(
            "is in format {format}, and the newest that this release reads is {FORMAT}"
        ));
    }
    let file: File = serde_json::from_str(text).map_err(damaged)?;
    if file.frames != frames {
        return Err(format!(
            "covers {} frames, and the gate measures {frames}",
            file.frames
        ));
    }
    let mut entries = HashMap::new();
    for entry in file.systems {
        if let Some(twice) = entries.insert(entry.name.clone(), entry) {
            return Err(format!(
                "lists `{}` twice, as a bad merge leaves it",
                twice.name
            ));
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_pool_is_told_by_its_package_and_not_by_a_files_name() {
        for (function, file, expected) in [
            (
                "spawn",
                "/cache/src/x/async-executor-1.13.3/src/lib.rs",
                true,
            ),
            ("scope", r"C:\bevy\crates\bevy_tasks\src\task_pool.rs", true),
            ("<rayon_core::job::HeapJob>::new", "", true),
            ("on_score", "/game/src/event_listeners.rs", false),
            ("draw", "/rayon/game/src/rayon/mod.rs", false),
            ("rayon_gun::fire", "", false),
            (
                "send",
                "/cache/src/x/crossbeam-channel-0.5.15/src/list.rs",
                false,
            ),
        ] {
            let mut site = CallSite::default();
            (site.function, site.file) = (function.into(), Some(file.into()));
            assert_eq!(is_in_a_task_pool(&site), expected, "{function} {file}");
        }
    }
}
