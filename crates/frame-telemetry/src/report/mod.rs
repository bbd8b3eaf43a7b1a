//! Reports: plain data, with separate readers for the terminal, JSON and HTML.

#[cfg(feature = "html")]
mod html;
#[cfg(feature = "json")]
mod json;
mod sizing;
mod tables;

use crate::{AuditReport, FrameRecord};
#[cfg(feature = "html")]
pub use html::HtmlReport;
#[cfg(feature = "json")]
pub use json::JsonError;
pub use sizing::{ArenaSizing, HeadSizing, PoolSizing, RegionSizing};

/// What a run used, and what sizes to set, from [`Telemetry::report`](crate::Telemetry::report).
///
/// `Display` prints it as tables.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Report {
    /// How many frames ran, warm-up included.
    pub frames: u64,
    /// How many frames at the start count as warm-up.
    pub warmup_frames: u64,
    /// Each worker's arena.
    pub arenas: Vec<ArenaSizing>,
    /// The region, if one was watched.
    pub region: Option<RegionSizing>,
    /// Each pool that was recorded.
    pub pools: Vec<PoolSizing>,
    /// The ten slowest frames after warm-up, slowest first, even if the history has dropped them.
    pub slowest_frames: Vec<FrameRecord>,
    /// The frames that the history still held, oldest first.
    pub history: Vec<FrameRecord>,
    /// The allocation audit, if one was [added](Self::with_audit).
    pub audit: Option<AuditReport>,
}

impl Report {
    /// Adds an audit's table.
    #[must_use]
    pub fn with_audit(mut self, audit: &AuditReport) -> Self {
        self.audit = Some(audit.clone());
        self
    }

    /// The capacity to give every worker's arena. Any thread may draw the heaviest task, so it is
    /// the largest that any one of them is recommended.
    #[must_use]
    pub fn recommended_arena_capacity(&self) -> Option<u64> {
        let each = self.arenas.iter().map(|arena| arena.recommended_capacity);
        each.max()
    }

    /// The history's frames after warm-up.
    pub fn steady_frames(&self) -> impl Iterator<Item = &FrameRecord> + Clone {
        (self.history.iter()).filter(|record| record.frame >= self.warmup_frames)
    }

    /// Figures over the [steady frames](Self::steady_frames), or `None` if there are none.
    #[must_use]
    pub fn summary(&self) -> Option<Summary> {
        let steady = self.steady_frames();
        let mut ms: Vec<_> = steady.clone().map(|record| record.ms).collect();
        ms.sort_unstable_by(f64::total_cmp);
        let (worst_ms, frames) = (*ms.last()?, ms.len());
        let heap = steady.clone().map(|r| r.heap_allocations.map(|n| n as f64));
        let arena = steady.map(|record| record.arena_allocations as f64);
        Some(Summary {
            frames: frames as u64,
            mean_ms: ms.iter().sum::<f64>() / frames as f64,
            p99_ms: ms[frames - frames / 100 - 1],
            worst_ms,
            mean_heap_allocations: heap.sum::<Option<f64>>().map(|sum| sum / frames as f64),
            mean_arena_allocations: arena.sum::<f64>() / frames as f64,
        })
    }
}

/// Figures over a run's steady frames, from [`Report::summary`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// How many frames they cover.
    pub frames: u64,
    /// The mean frame time.
    pub mean_ms: f64,
    /// The shortest time that at least 99% of frames kept within.
    pub p99_ms: f64,
    /// The longest frame time.
    pub worst_ms: f64,
    /// Heap allocations a frame, or `None` if no counter was installed.
    pub mean_heap_allocations: Option<f64>,
    /// Arena allocations a frame.
    pub mean_arena_allocations: f64,
}
