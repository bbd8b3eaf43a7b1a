//! What was measured, as plain data. The gathering modules make it, and the showing ones read it.

mod audit;
mod findings;
mod growth;
mod metric;
mod names;
pub(crate) mod origin;
mod record;
mod residency;
mod sites;
mod sizing;

pub use audit::{AuditReport, AuditRow, Coverage, RowKind, SlowFrame};
pub use findings::{ArenaCandidate, Findings, Growing, Spike};
pub use growth::{Growth, RowGrowth};
pub use metric::{Metric, MetricSummary, Unit};
pub use record::FrameRecord;
pub use residency::ResidencySummary;
pub use sites::{CallSite, CodeLocation};
pub use sizing::{
    ArenaSetSizing, ArenaSizing, HeadSizing, PoolSizing, RegionSizing, SharedArenaSizing,
};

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
    /// Each further set of arenas that was [recorded](crate::Telemetry::record_arenas).
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Vec::is_empty")
    )]
    pub arena_sets: Vec<ArenaSetSizing>,
    /// Each shared arena that was [recorded](crate::Telemetry::record_shared_arena).
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Vec::is_empty")
    )]
    pub shared_arenas: Vec<SharedArenaSizing>,
    /// The region, if one was watched.
    pub region: Option<RegionSizing>,
    /// Each residency that was [recorded](crate::Telemetry::record_residency).
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Vec::is_empty")
    )]
    pub residencies: Vec<ResidencySummary>,
    /// Each pool that was recorded.
    pub pools: Vec<PoolSizing>,
    /// Every [metric](Metric), over the frames after warm-up.
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Vec::is_empty")
    )]
    pub metrics: Vec<MetricSummary>,
    /// The ten slowest frames after warm-up, slowest first, even if the history has dropped them.
    pub slowest_frames: Vec<FrameRecord>,
    /// The frames that the history still held, oldest first.
    pub history: Vec<FrameRecord>,
    /// The allocation audit, if one was [added](Self::with_audit).
    pub audit: Option<AuditReport>,
}

impl Report {
    /// Adds an audit. For its call sites too, pass a [snapshot](crate::Auditor::snapshot).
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
        let mut ms: Vec<_> = steady.clone().map(FrameRecord::frame_ms).collect();
        ms.sort_unstable_by(f64::total_cmp);
        let (worst_ms, frames) = (*ms.last()?, ms.len());
        let mean = |of: fn(&FrameRecord) -> Option<f64>| {
            let sum = steady.clone().map(of).sum::<Option<f64>>();
            sum.map(|sum| sum / frames as f64)
        };
        let arena = steady.clone().map(|record| record.arena_allocations as f64);
        Some(Summary {
            frames: frames as u64,
            mean_ms: ms.iter().sum::<f64>() / frames as f64,
            p99_ms: ms[frames - frames / 100 - 1],
            worst_ms,
            mean_update_ms: mean(|record| record.whole_ms.and(Some(record.ms))),
            mean_heap_allocations: mean(|record| record.heap_allocations.map(|n| n as f64)),
            mean_heap_bytes: mean(|record| record.heap_bytes.map(|n| n as f64)),
            live_bytes: steady.clone().last()?.live_bytes,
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
    /// The mean frame time: that of [whole frames](FrameRecord::whole_ms) if they were timed.
    pub mean_ms: f64,
    /// The shortest time that at least 99% of frames kept within.
    pub p99_ms: f64,
    /// The longest frame time.
    pub worst_ms: f64,
    /// The mean time of the [update](FrameRecord::ms) alone, if the times above are whole frames'.
    pub mean_update_ms: Option<f64>,
    /// Heap allocations a frame, or `None` if no counter was installed.
    pub mean_heap_allocations: Option<f64>,
    /// Heap bytes allocated a frame, or `None` if they were not measured.
    pub mean_heap_bytes: Option<f64>,
    /// Live heap bytes after the last frame, or `None` if they were not measured.
    pub live_bytes: Option<u64>,
    /// Arena allocations a frame.
    pub mean_arena_allocations: f64,
}
