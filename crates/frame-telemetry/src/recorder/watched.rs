//! What the recorder keeps about each arena, region and pool.

use frame_memory::{ArenaStats, PoolStats};
use streaming_budget::{Head, RegionStats};

use super::metrics::{MetricId, Metrics};
use crate::{
    ArenaSizing,
    text::size,
    tracy::{self, RegionPools},
};

#[derive(Debug)]
pub(super) struct WatchedArena {
    worker: usize,
    stats: ArenaStats,
    frames: u64,
    summed_peaks: u64,
    peak: MetricId,
    spilled: MetricId,
}

impl WatchedArena {
    pub(super) fn new(worker: usize, metrics: &mut Metrics) -> Self {
        Self {
            worker,
            stats: ArenaStats::default(),
            frames: 0,
            summed_peaks: 0,
            peak: metrics.add(&format!("worker {worker} peak bytes")),
            spilled: metrics.add(&format!("worker {worker} spilled bytes")),
        }
    }

    pub(super) fn record(&mut self, stats: ArenaStats, metrics: &mut Metrics) {
        if stats.spilled_frames > self.stats.spilled_frames {
            tracy::message(format_args!(
                "worker {}'s arena spilled: it has {} and has needed {}",
                self.worker,
                size(stats.capacity as u64),
                size(stats.max_peak_bytes as u64),
            ));
        }
        self.stats = stats;
        self.frames += 1;
        self.summed_peaks = self.summed_peaks.saturating_add(stats.peak_bytes as u64);
        metrics.set(self.peak, stats.peak_bytes as u64);
        metrics.set(self.spilled, stats.spilled_bytes as u64);
    }

    pub(super) fn sizing(&self) -> ArenaSizing {
        ArenaSizing::new(self.stats, self.summed_peaks / self.frames.max(1))
    }
}

#[derive(Debug)]
pub(super) struct WatchedRegion {
    pub(super) head: Head,
    pub(super) pools: RegionPools,
    bottom: MetricId,
    top: MetricId,
}

impl WatchedRegion {
    /// A region that replaces one with the same head names carries on its metrics.
    pub(super) fn new(head: &Head, previous: Option<Self>, metrics: &mut Metrics) -> Self {
        let names = |stats: RegionStats| [stats.bottom.name, stats.top.name];
        let new_names = names(head.stats());
        let carried = previous.and_then(|previous| {
            metrics.set(previous.bottom, 0);
            metrics.set(previous.top, 0);
            (names(previous.head.stats()) == new_names).then_some([previous.bottom, previous.top])
        });
        let [bottom, top] =
            carried.unwrap_or_else(|| new_names.map(|name| metrics.add(&format!("{name} bytes"))));
        Self {
            head: head.clone(),
            pools: RegionPools::new(head),
            bottom,
            top,
        }
    }

    /// Gives the bytes that the bottom and top heads hold.
    pub(super) fn record(&mut self, metrics: &mut Metrics) -> (u64, u64) {
        self.pools.follow_viewer();
        let stats = self.head.stats();
        let (bottom, top) = (stats.bottom.held_bytes as u64, stats.top.held_bytes as u64);
        metrics.set(self.bottom, bottom);
        metrics.set(self.top, top);
        (bottom, top)
    }
}

#[derive(Debug)]
pub(super) struct WatchedPool {
    pub(super) name: String,
    pub(super) stats: PoolStats,
    len: MetricId,
}

impl WatchedPool {
    pub(super) fn new(name: &str, metrics: &mut Metrics) -> Self {
        Self {
            name: name.to_owned(),
            stats: PoolStats::default(),
            len: metrics.add(&format!("{name} values")),
        }
    }

    pub(super) fn record(&mut self, stats: PoolStats, metrics: &mut Metrics) {
        self.stats = stats;
        metrics.set(self.len, stats.len as u64);
    }
}
