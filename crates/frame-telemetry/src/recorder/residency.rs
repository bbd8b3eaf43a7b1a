//! What the recorder keeps about each residency.

use streaming_budget::ResidencyStats;

use super::metrics::{MetricId, Metrics};
use crate::{
    ResidencySummary,
    Unit::{self, Bytes, Count},
};

type Figure = (&'static str, Unit, fn(&ResidencyStats) -> u64);

/// These are published as they stand.
const LEVELS: [Figure; 4] = [
    ("wanted bytes", Bytes, |it| it.wanted_bytes as u64),
    ("resident bytes", Bytes, |it| it.resident_bytes as u64),
    ("in-flight bytes", Bytes, |it| it.in_flight_bytes as u64),
    ("waiting", Count, |it| it.waiting as u64),
];

/// These are running totals, and are published as what each frame added.
const TOTALS: [Figure; 6] = [
    ("loads", Count, |it| it.loads),
    ("evictions", Count, |it| it.evictions),
    ("hits", Count, |it| it.hits),
    ("waits", Count, |it| it.waits),
    ("failures", Count, |it| it.failures),
    ("moved bytes", Bytes, |it| it.moved_bytes),
];

#[derive(Debug)]
pub(super) struct WatchedResidency {
    pub(super) name: String,
    stats: ResidencyStats,
    at_last_frame_end: ResidencyStats,
    peak_wanted_bytes: usize,
    levels: [MetricId; LEVELS.len()],
    totals: [MetricId; TOTALS.len()],
}

impl WatchedResidency {
    pub(super) fn new(name: &str, metrics: &mut Metrics) -> Self {
        let mut add = |(quantity, unit, _): Figure| metrics.add(name, quantity, unit);
        Self {
            name: name.to_owned(),
            stats: ResidencyStats::default(),
            at_last_frame_end: ResidencyStats::default(),
            peak_wanted_bytes: 0,
            levels: LEVELS.map(&mut add),
            totals: TOTALS.map(&mut add),
        }
    }

    pub(super) fn record(&mut self, stats: ResidencyStats) {
        self.stats = stats;
        self.peak_wanted_bytes = self.peak_wanted_bytes.max(stats.wanted_bytes);
    }

    pub(super) fn end_frame(&mut self, metrics: &mut Metrics) {
        let before = std::mem::replace(&mut self.at_last_frame_end, self.stats);
        for (metric, (.., level)) in self.levels.into_iter().zip(LEVELS) {
            metrics.set(metric, level(&self.stats));
        }
        for (metric, (.., total)) in self.totals.into_iter().zip(TOTALS) {
            metrics.set(metric, total(&self.stats).saturating_sub(total(&before)));
        }
    }

    pub(super) fn summary(&self) -> ResidencySummary {
        ResidencySummary::new(&self.name, self.stats, self.peak_wanted_bytes)
    }
}
