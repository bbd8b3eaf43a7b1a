//! An audit's results, as plain data.

use std::cmp::Reverse;

use super::{CallSite, names, origin};

/// Heap allocations by system. `Display` prints its [findings](Self::findings) and its
/// heaviest rows; `{:#}` prints every row that allocated.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct AuditReport {
    /// Whether a [`CountingAllocator`](crate::CountingAllocator) was installed. If not, nothing
    /// could be measured and there are no rows.
    pub counter_installed: bool,
    /// How many frames the rows cover.
    pub frames: u64,
    /// One row for each system and run condition, one for background threads, and a few for what
    /// is left. In every frame they sum to the counter's total.
    pub rows: Vec<AuditRow>,
    /// One row for each observer. What it holds is in the row of the triggering system as well.
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Vec::is_empty")
    )]
    pub observers: Vec<AuditRow>,
    /// Whether the rows' live bytes, growth and temporaries were measured. They are 0 if not.
    #[cfg_attr(feature = "json", serde(default))]
    pub live_coverage: Coverage,
    /// Whether the rows have their [`sites`](AuditRow::sites).
    #[cfg_attr(feature = "json", serde(default))]
    pub site_coverage: Coverage,
    /// Whether [some calls bypass the counter](crate::counter_misses_calls).
    #[cfg_attr(feature = "json", serde(default))]
    pub counter_misses_calls: bool,
    /// How many earlier frames the rows leave out, as warm-up or by clearing.
    #[cfg_attr(feature = "json", serde(default))]
    pub first_frame: u64,
    /// How long the frames took in all.
    #[cfg_attr(feature = "json", serde(default))]
    pub seconds: f64,
    /// How many frames each value of a row's [`live_history`](AuditRow::live_history) stands for.
    #[cfg_attr(feature = "json", serde(default))]
    pub frames_per_sample: u64,
    /// Up to twelve of the slowest frames, slowest first. At most three name the same row, so that
    /// one cause cannot hide the others.
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Vec::is_empty")
    )]
    pub slowest_frames: Vec<SlowFrame>,
}

/// How much of some figure an audit measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "json",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Coverage {
    /// None of it: it was not asked for, or the report is from a release without it.
    #[default]
    NotMeasured,
    /// All of it.
    Complete,
    /// The audit ran out of memory for its tables, so some of it is missing.
    Incomplete,
}

/// What an [`AuditRow`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "json",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum RowKind {
    /// A system, with the tasks, commands and observers that it caused.
    System,
    /// A run condition.
    Condition,
    /// Work apart from the frame's systems: all [background threads](crate::mark_background_thread)
    /// together, or what a sub-app does apart from its systems.
    Background,
    /// Something that allocated while no system ran: the time between updates, the engine's
    /// bookkeeping, or the audit itself.
    Outside,
    /// An observer, with the commands that it queued. It is in [`AuditReport::observers`].
    Observer,
}

/// The heap allocations of one system: calls to `alloc` and `realloc`, and the bytes asked for.
/// All instances of one path share a row.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct AuditRow {
    /// The system's full path.
    pub name: String,
    /// What the row stands for.
    pub kind: RowKind,
    /// How many times it ran.
    pub runs: u64,
    /// Allocations in the last frame.
    pub last_frame: u64,
    /// Bytes in the last frame.
    pub last_frame_bytes: u64,
    /// Allocations a frame, over all of the audit's frames.
    pub mean: f64,
    /// Bytes a frame, over all of the audit's frames.
    pub mean_bytes: f64,
    /// The most allocations in any one frame.
    pub worst_frame: u64,
    /// The most bytes in any one frame.
    pub worst_frame_bytes: u64,
    /// The first frame with `worst_frame` allocations, counting the audit's frames from 0.
    pub worst_frame_index: u64,
    /// How many frames had an allocation.
    pub allocating_frames: u64,
    /// Allocations in all frames.
    pub total: u64,
    /// Bytes in all frames.
    pub total_bytes: u64,
    /// Bytes that it has allocated since the audit began and that nothing has freed yet. A
    /// `realloc` frees the old block, and gives the new one to the row that asked.
    #[cfg_attr(feature = "json", serde(default))]
    pub live_bytes: u64,
    /// `live_bytes` now, less `live_bytes` when the warm-up ended.
    #[cfg_attr(feature = "json", serde(default))]
    pub growth_bytes: i64,
    /// The part of `total` that was freed in the frame that allocated it.
    #[cfg_attr(feature = "json", serde(default))]
    pub temporary: u64,
    /// Allocations that threads of [unknown role](crate::ThreadRole::Unknown) made while it ran.
    /// They are not in `total`.
    #[cfg_attr(feature = "json", serde(default))]
    pub overlapped: u64,
    /// The lowest `live_bytes` in each stretch of
    /// [`frames_per_sample`](AuditReport::frames_per_sample) frames: at most 128 values, and none
    /// if all would be 0.
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Vec::is_empty")
    )]
    pub live_history: Vec<u64>,
    /// Where it allocated, most calls first. Only a [snapshot](crate::Auditor::snapshot) has them.
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Vec::is_empty")
    )]
    pub sites: Vec<CallSite>,
}

impl AuditRow {
    /// The name of the row that holds the audit's own allocations.
    pub const THE_AUDIT: &str = "the audit itself";

    pub(crate) fn new(name: String, kind: RowKind, live_history: Vec<u64>) -> Self {
        Self {
            name,
            kind,
            runs: 0,
            last_frame: 0,
            last_frame_bytes: 0,
            mean: 0.0,
            mean_bytes: 0.0,
            worst_frame: 0,
            worst_frame_bytes: 0,
            worst_frame_index: 0,
            allocating_frames: 0,
            total: 0,
            total_bytes: 0,
            live_bytes: 0,
            growth_bytes: 0,
            temporary: 0,
            overlapped: 0,
            live_history,
            sites: Vec::new(),
        }
    }

    /// Whether this is a system, run condition or observer that is not one of Bevy's.
    #[must_use]
    pub fn is_the_games_own(&self) -> bool {
        let is_bevys = self.paths().next().is_some() && self.paths().all(origin::is_engine);
        self.is_system() && !is_bevys
    }

    /// The names that find this row: its path, and its last segments, each with and without the
    /// generic arguments at its end.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        names::names(&self.name).filter(|_| self.is_system())
    }

    /// The modules that it is in, from its crate down to its own path. A piped or combined system
    /// is in those of all its parts. A generic argument puts it in none.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.paths().flat_map(names::modules)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        names::paths(&self.name).filter(|_| self.is_system())
    }

    pub(crate) fn is_system(&self) -> bool {
        use RowKind::{Condition, Observer, System};
        matches!(self.kind, System | Condition | Observer)
    }

    pub(crate) fn is_the_audit(&self) -> bool {
        !self.is_system() && self.name == Self::THE_AUDIT
    }
}

/// One of an audit's slowest frames.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct SlowFrame {
    /// Its number, counting from the audit's start with the warm-up included.
    pub frame: u64,
    /// Milliseconds from the end of the frame before it to its own end.
    pub ms: f64,
    /// Its heap allocations, in all rows.
    pub allocations: u64,
    /// The bytes that they asked for.
    pub bytes: u64,
    /// The index in [`AuditReport::rows`] of the row that allocated the most bytes, if any did.
    pub row: Option<usize>,
    /// That row's bytes.
    pub row_bytes: u64,
}

impl AuditReport {
    /// The row of the system, run condition or observer with this full path, or whose path ends in
    /// these segments: `"cull"` and `"render::cull"` both find `game::render::cull`.
    ///
    /// It is `None` if the name is unknown or fits several paths, or if no counter is installed.
    /// This makes no heap call.
    #[must_use]
    pub fn system(&self, name: &str) -> Option<&AuditRow> {
        let mut found = self.systems_named(name);
        found.next().filter(|_| found.next().is_none())
    }

    /// Every row that `name` could mean: none if it is unknown, several if it is ambiguous.
    pub fn systems_named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a AuditRow> {
        let named = |rows: &'a [AuditRow]| {
            let systems = rows.iter().filter(|row| row.is_system());
            let is_full_path = systems.clone().any(|row| row.name == name);
            systems.filter(move |row| match is_full_path {
                true => row.name == name,
                false => row.names().any(|own| own == name),
            })
        };
        match named(&self.rows).next() {
            Some(_) => named(&self.rows),
            None => named(&self.observers),
        }
    }

    /// The rows that have allocated, heaviest first.
    #[must_use]
    pub fn allocating_rows(&self) -> Vec<&AuditRow> {
        let mut rows: Vec<_> = self.rows.iter().filter(|row| row.total > 0).collect();
        rows.sort_by_key(|row| (Reverse((row.total, row.total_bytes)), &row.name));
        rows
    }

    /// Every row, and then every observer.
    pub(crate) fn rows_and_observers(&self) -> impl Iterator<Item = &AuditRow> + Clone {
        self.rows.iter().chain(&self.observers)
    }
}
