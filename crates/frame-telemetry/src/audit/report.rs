//! An audit's results, as plain data.

use std::{cmp::Reverse, fmt};

use super::names::is_short_for;
use crate::text::{Table, size};

/// Heap allocations by system. `Display` prints it as a table, heaviest first.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct AuditReport {
    /// Whether a [`CountingAllocator`](crate::CountingAllocator) was installed. If not, nothing
    /// could be measured and there are no rows.
    pub counter_installed: bool,
    /// How many frames the rows cover.
    pub frames: u64,
    /// One row for each system and run condition, one for background threads and one for all that
    /// is left. In every frame they sum to the counter's total.
    pub rows: Vec<AuditRow>,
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
    /// together, or a part of the engine such as its renderer.
    Background,
    /// Whatever was allocated while no system ran, between frames too.
    Outside,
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
}

impl AuditRow {
    pub(super) fn new(name: String, kind: RowKind) -> Self {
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
        }
    }

    pub(super) fn add_frame(&mut self, index: u64, runs: u64, allocations: u64, bytes: u64) {
        self.runs += runs;
        (self.last_frame, self.last_frame_bytes) = (allocations, bytes);
        if allocations > self.worst_frame {
            (self.worst_frame, self.worst_frame_index) = (allocations, index);
        }
        self.worst_frame_bytes = self.worst_frame_bytes.max(bytes);
        self.allocating_frames += u64::from(allocations > 0);
        self.total += allocations;
        self.total_bytes = self.total_bytes.saturating_add(bytes);
        self.mean = self.total as f64 / (index + 1) as f64;
        self.mean_bytes = self.total_bytes as f64 / (index + 1) as f64;
    }

    fn is_system(&self) -> bool {
        matches!(self.kind, RowKind::System | RowKind::Condition)
    }
}

impl AuditReport {
    /// The row of the system or run condition with this full path, or whose path ends in these
    /// segments: `"cull"` and `"render::cull"` both find `game::render::cull`.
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
        let systems = self.rows.iter().filter(|row| row.is_system());
        let is_full_path = systems.clone().any(|row| row.name == name);
        systems
            .filter(move |row| row.name == name || !is_full_path && is_short_for(name, &row.name))
    }

    /// The rows that have allocated, heaviest first.
    #[must_use]
    pub fn allocating_rows(&self) -> Vec<&AuditRow> {
        let mut rows: Vec<_> = self.rows.iter().filter(|row| row.total > 0).collect();
        rows.sort_by_key(|row| (Reverse((row.total, row.total_bytes)), &row.name));
        rows
    }

    pub(crate) fn table(&self) -> Table {
        let rows = self.allocating_rows().into_iter().map(|row| {
            vec![
                row.last_frame.to_string(),
                format!("{:.2}", row.mean),
                row.worst_frame.to_string(),
                size(row.last_frame_bytes).to_string(),
                size(row.mean_bytes.round() as u64).to_string(),
                size(row.worst_frame_bytes).to_string(),
                match row.kind {
                    RowKind::System => row.name.clone(),
                    RowKind::Condition => format!("{} (run condition)", row.name),
                    RowKind::Background | RowKind::Outside => format!("({})", row.name),
                },
            ]
        });
        Table {
            header: &[
                "last",
                "mean",
                "worst",
                "last bytes",
                "mean bytes",
                "worst bytes",
                "system",
            ],
            rows: rows.collect(),
        }
    }

    /// What the table leaves unsaid.
    pub(crate) fn note(&self) -> String {
        if !self.counter_installed {
            return "Nothing was measured: set a CountingAllocator as the #[global_allocator]."
                .into();
        }
        if self.frames == 0 {
            return "Nothing was measured: no frame has ended.".into();
        }
        let systems = self.rows.iter().filter(|row| row.is_system());
        let clean = systems.clone().filter(|row| row.total == 0).count();
        let all = systems.count();
        format!("{clean} of {all} systems and run conditions made no heap allocation.")
    }
}

impl fmt::Display for AuditReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Heap allocations a frame, over {} frames\n", self.frames)?;
        let table = self.table();
        if !table.rows.is_empty() {
            writeln!(f, "{table}")?;
        }
        writeln!(f, "{}", self.note())
    }
}
