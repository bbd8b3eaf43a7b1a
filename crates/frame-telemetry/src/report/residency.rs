//! What a residency has loaded and evicted.

use streaming_budget::ResidencyStats;

/// What a [`Residency`](streaming_budget::Residency) did over a run, warm-up included.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ResidencySummary {
    /// The name that it was recorded under.
    pub name: String,
    /// Its region's capacity, or its byte budget.
    pub budget_bytes: u64,
    /// The most that was wanted in one frame. A cache grows to fill any budget, so this is the
    /// figure to size the budget by.
    pub peak_wanted_bytes: u64,
    /// Loads that ended with their item resident.
    pub loads: u64,
    /// Resident items that were dropped to make room.
    pub evictions: u64,
    /// Times that an item became wanted, and was still resident.
    pub hits: u64,
    /// Times that a wanted item's load could not begin at once.
    pub waits: u64,
    /// Loads that were cancelled.
    pub cancellations: u64,
    /// Items that failed.
    pub failures: u64,
    /// Bytes that compaction copied.
    pub moved_bytes: u64,
}

impl ResidencySummary {
    pub(crate) fn new(name: &str, stats: ResidencyStats, peak_wanted_bytes: usize) -> Self {
        Self {
            name: name.to_owned(),
            budget_bytes: stats.budget_bytes as u64,
            peak_wanted_bytes: peak_wanted_bytes as u64,
            loads: stats.loads,
            evictions: stats.evictions,
            hits: stats.hits,
            waits: stats.waits,
            cancellations: stats.cancellations,
            failures: stats.failures,
            moved_bytes: stats.moved_bytes,
        }
    }
}
