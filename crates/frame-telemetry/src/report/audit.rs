//! An audit's results, as plain data.

use serde::{Deserialize, Serialize};

use super::{
    names,
    samples::{Samples, runs},
    sites::CallSite,
    slow_frame::SlowFrame,
    stacks::Stacks,
};

/// Who called the heap: the part of a [`Report`](crate::Report) that an audit adds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Audit {
    /// Whether a [`CountingAllocator`](crate::CountingAllocator) was installed. If not, nothing
    /// could be measured and there are no rows.
    pub counter_installed: bool,
    /// Whether [some calls bypass the counter](crate::counter_misses_calls).
    pub counter_misses_calls: bool,
    /// Whether the rows' live bytes, growth and temporaries were measured. They are 0 if not.
    pub has_live_bytes: bool,
    /// Whether some of those are missing, since the audit ran out of memory for its table.
    pub lost_blocks: bool,
    /// Whether the rows have their [`sites`](Row::sites).
    pub has_sites: bool,
    /// Whether some of those are missing, since some stacks found no room or could not be unwound.
    pub lost_sites: bool,
    /// Whether some rows have none yet, since the program's symbols were still being read.
    #[serde(default)]
    pub awaits_symbols: bool,
    /// Whether the platform gives no call stacks, as WebAssembly does not. No row then has sites.
    #[serde(default)]
    pub cannot_unwind: bool,
    /// The first frame that the rows cover. They leave out the warm-up, once it has ended.
    pub first_frame: u64,
    /// How many frames the rows cover.
    pub frames: u64,
    /// How long those frames took in all.
    pub seconds: f64,
    /// How many frames each value of a row's [`live_history`](Row::live_history) stands for.
    pub frames_per_sample: u64,
    /// One for each zone, system and thread. In every frame, those that are not
    /// [nested](Row::is_nested) sum to the frame's heap calls.
    pub rows: Vec<Row>,
    /// The ten slowest of those frames, slowest first. At most three have the same row, so that one
    /// cause cannot hide the others.
    #[serde(default)]
    pub slow_frames: Vec<SlowFrame>,
    pub(crate) triggers: Vec<Trigger>,
    #[serde(default)]
    pub(crate) stacks: Stacks,
}

/// What an observer allocated when one row triggered it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trigger {
    pub(crate) row: usize,
    pub(crate) observer: usize,
    pub(crate) last_frame: u64,
    pub(crate) growth_bytes: i64,
}

/// What a [`Row`] stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RowKind {
    /// Every [`zone!`](crate::zone) of one name.
    Zone,
    /// What the threads of one name allocated outside any zone or system.
    Thread,
    /// As `Thread` or `Zone`, on a [background thread](crate::mark_background_thread), or for a
    /// world that the engine updates beside the main one.
    Background,
    /// A system, with the tasks, commands, observers and zones that it caused.
    System,
    /// A condition that decides whether a system runs.
    Condition,
    /// A handler of events, with the commands that it queued. It is always nested.
    Observer,
    /// What lies between systems: the time between updates, the engine's bookkeeping, or the audit
    /// itself.
    #[default]
    Outside,
}

impl RowKind {
    /// Whether it is a system, a run condition or an observer: something named by a path.
    #[must_use]
    pub fn is_system(self) -> bool {
        matches!(self, Self::System | Self::Condition | Self::Observer)
    }
}

/// The heap allocations of one zone, system or thread: calls to `alloc` and `realloc`, and the
/// bytes asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// A system's full path, or a zone's or a thread's name.
    pub name: String,
    /// What the row stands for.
    pub kind: RowKind,
    /// Whether its figures are in other rows too. Those of an observer are in the rows that
    /// triggered it, and those of a zone within a system are in that system's.
    #[serde(default)]
    pub is_nested: bool,
    /// Whether it is known to be the game's code, and not the engine's.
    #[serde(default)]
    pub is_the_games_own: bool,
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
    /// The milliseconds that it runs in a frame, less those of the systems that run within it, over
    /// all of the audit's frames. It is 0 for a thread.
    #[serde(default)]
    pub mean_ms: f64,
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
    #[serde(default)]
    pub live_bytes: u64,
    /// The highest that `live_bytes` has been since the warm-up, even in mid-frame. Of what a system's
    /// zones and observers allocate and free within one frame, only the largest one's counts.
    #[serde(default)]
    pub peak_bytes: u64,
    /// `live_bytes` now, less `live_bytes` when the warm-up ended.
    #[serde(default)]
    pub growth_bytes: i64,
    /// The bytes that it has freed of blocks older than the audit, which are in no row's live bytes.
    #[serde(default, skip_serializing_if = "super::frame::is_zero")]
    pub older_freed_bytes: u64,
    /// The part of `total` that was freed in the frame that allocated it.
    #[serde(default)]
    pub temporary: u64,
    /// For a system, the allocations that threads of [unknown role](crate::Telemetry::sort_threads)
    /// made while it ran, which are not in `total`. For such a thread, those that it made while any
    /// system ran.
    #[serde(default)]
    pub overlapped: u64,
    /// The lowest `live_bytes` in each stretch of [`frames_per_sample`](Audit::frames_per_sample)
    /// frames: at most 128 values, and none if all would be 0.
    #[serde(default, with = "runs", skip_serializing_if = "Vec::is_empty")]
    pub live_history: Vec<u64>,
    /// `live_bytes` as each of the census's visits ended.
    #[serde(default, with = "runs", skip_serializing_if = "Vec::is_empty")]
    pub(crate) live_at_visits: Vec<u64>,
    /// The stretches in which it neither ran nor allocated.
    #[serde(default)]
    pub(crate) idle_samples: Samples,
    /// Where it allocated, most calls first. A saved report has only the sites that could be part of
    /// a finding, and those that allocate or hold the most.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<CallSite>,
}

impl Row {
    /// The name of the row that holds the audit's own allocations.
    pub const THE_AUDIT: &str = "the audit itself";
    /// The name of the row that worker threads charge while no system runs.
    pub const OUTSIDE: &str = "outside systems";
    /// The name of the row that threads share once there is no room for a row each.
    pub const OTHER_THREADS: &str = "other threads";

    pub(crate) fn new(name: String, kind: RowKind, is_nested: bool) -> Self {
        Self {
            name,
            kind,
            is_nested,
            idle_samples: Samples::ALL,
            ..Self::default()
        }
    }

    /// The names that find a system's row: its path, and its last segments, each with and without
    /// the generic arguments at its end. Other rows have none.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        names::names(&self.name).filter(|_| self.kind.is_system())
    }

    /// The modules that it is in, from its crate down to its own path. A piped or combined system
    /// is in those of all its parts. A generic argument puts it in none.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.paths().flat_map(names::modules)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        names::paths(&self.name).filter(|_| self.kind.is_system())
    }

    /// Whether it is the row that holds the audit's own allocations.
    #[must_use]
    pub fn is_the_audit(&self) -> bool {
        self.kind == RowKind::Outside && self.name == Self::THE_AUDIT
    }
}

impl Audit {
    /// The row with this name. A system, run condition or observer also answers to the last
    /// segments of its path: `"cull"` and `"render::cull"` both find `game::render::cull`. Systems
    /// are tried first, then observers, and then the other rows.
    ///
    /// It is `None` if the name is unknown or fits several rows. This makes no heap call.
    #[must_use]
    pub fn system(&self, name: &str) -> Option<&Row> {
        self.position(name).map(|index| &self.rows[index])
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        let rank = |row: &Row| {
            let is_exact = row.name == name;
            let fits = is_exact || row.names().any(|own| own == name);
            fits.then_some((!row.kind.is_system(), row.is_nested, !is_exact))
        };
        let best = self.rows.iter().filter_map(rank).min()?;
        let mut found = (0..self.rows.len()).filter(|&it| rank(&self.rows[it]) == Some(best));
        found.next().filter(|_| found.next().is_none())
    }

    /// The rows that are not nested, among which each allocation counts once.
    pub fn outer_rows(&self) -> impl Iterator<Item = &Row> + Clone {
        self.rows.iter().filter(|row| !row.is_nested)
    }
}
