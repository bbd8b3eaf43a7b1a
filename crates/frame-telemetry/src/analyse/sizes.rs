//! The rule that turns a gauge's peak into a capacity to set.

use crate::report::{Gauge, Report};

impl Gauge {
    /// The capacity to give it: its peak times its [headroom](Self::headroom).
    ///
    /// Once it has run out, its peak says nothing of the real need, unless it
    /// [counts demand](Self::counts_demand). This is then the next size to try: its capacity times
    /// the headroom, and at least half as much again. For a gauge that shares its capacity, that is
    /// `None`, as it is for one that [holds a cache](Self::holds_a_cache).
    #[must_use]
    pub fn recommended_capacity(&self) -> Option<u64> {
        if self.stored_recommendation.is_some() || self.holds_a_cache {
            return self.stored_recommendation;
        }
        let (size, factor) = match self.refusals == 0 || self.counts_demand {
            true => (self.peak, self.headroom),
            false => (self.capacity?, self.headroom.max(1.5)),
        };
        // A pool needs at least one slot.
        let least = u64::from(self.unit == crate::report::Unit::Count);
        Some(((size as f64 * factor).ceil() as u64).max(least))
    }
}

impl Report {
    /// The workers' arenas that were given to [`end_frame`](crate::Telemetry::end_frame).
    pub fn arenas(&self) -> impl Iterator<Item = &Gauge> + Clone {
        (self.gauges_of(Gauge::ARENA)).filter(|gauge| gauge.name.starts_with("worker "))
    }

    /// The capacity to give each of those arenas. Any thread may draw the heaviest task, so it is
    /// the largest that any one of them is recommended.
    #[must_use]
    pub fn recommended_arena_capacity(&self) -> Option<u64> {
        self.arenas().filter_map(Gauge::recommended_capacity).max()
    }
}
