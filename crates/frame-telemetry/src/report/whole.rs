//! The report.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::{
    audit::Audit,
    census::Census,
    frame::FrameRecord,
    gauge::{Gauge, Metric},
};

/// All that was measured in a run, from [`Telemetry::report`](crate::Telemetry::report).
///
/// `Display` prints it as tables. `{:#}` also prints every row that allocated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether growth that proves nothing counts as a leak, as for [`possible_leaks`](Self::possible_leaks).
    #[serde(skip)]
    pub(crate) counts_doubts: bool,
    /// How many frames ran, warm-up included.
    pub frames: u64,
    /// How many frames at the start count as warm-up.
    pub warmup_frames: u64,
    /// Each allocator that was recorded, in the order in which they were first met.
    pub gauges: Vec<Gauge>,
    /// Each figure that is published in every frame. The list only grows, and keeps its order.
    pub metrics: Vec<Metric>,
    /// The ten slowest frames after the warm-up, slowest first, even if the history has dropped
    /// them. A file in format 1 had two such lists, and gives the frames of both.
    pub slowest_frames: Vec<FrameRecord>,
    /// The frames that the history still holds, oldest first.
    pub history: VecDeque<FrameRecord>,
    /// Who called the heap, if there was an [audit](crate::Telemetry::with_audit).
    pub audit: Option<Audit>,
    /// What the game holds, if there was a [census](crate::Telemetry::with_census).
    #[serde(default)]
    pub census: Option<Census>,
    /// Whether it was saved while the game ran, or as it panicked. If the game is gone, it died.
    #[serde(default)]
    pub is_unfinished: bool,
}

impl Report {
    /// The history's frames after the warm-up.
    pub fn steady_frames(&self) -> impl Iterator<Item = &FrameRecord> + Clone {
        (self.history.iter()).filter(|record| record.frame >= self.warmup_frames)
    }

    /// The gauges of one [kind](Gauge::kind), such as `pool`.
    pub fn gauges_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Gauge> + Clone {
        self.gauges.iter().filter(move |gauge| gauge.kind == kind)
    }
}
