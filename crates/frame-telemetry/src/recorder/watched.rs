//! What the recorder keeps about each arena, region and pool.

use frame_memory::{ArenaStats, PoolStats, SharedArenaStats};
use streaming_budget::{Head, RegionStats};

use super::metrics::{MetricId, Metrics};
use crate::{
    ArenaSizing, SharedArenaSizing,
    Unit::{Bytes, Count},
};

/// An arena that spilled to the heap in the last frame.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "tracy"), expect(dead_code, reason = "Tracy reads it"))]
pub(crate) struct Spill<'a> {
    /// Such as `worker 0`.
    pub(crate) source: &'a str,
    pub(crate) stats: ArenaStats,
}

/// The arenas of one set, one for each worker.
#[derive(Debug, Default)]
pub(super) struct WatchedArenas {
    /// Empty for the frame's own arenas.
    pub(super) name: String,
    arenas: Vec<WatchedArena>,
}

#[derive(Debug)]
struct WatchedArena {
    source: String,
    stats: ArenaStats,
    spilled_frames_seen: u64,
    has_spilled_in_the_last_frame: bool,
    frames: u64,
    summed_peaks: u64,
    peak: MetricId,
    spilled: MetricId,
}

impl WatchedArenas {
    pub(super) fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            arenas: Vec::new(),
        }
    }

    pub(super) fn record(&mut self, worker: usize, stats: ArenaStats, metrics: &mut Metrics) {
        if worker == self.arenas.len() {
            let source = format!("{} worker {worker}", self.name);
            let source = source.trim_start();
            self.arenas.push(WatchedArena {
                source: source.to_owned(),
                stats: ArenaStats::default(),
                spilled_frames_seen: 0,
                has_spilled_in_the_last_frame: false,
                frames: 0,
                summed_peaks: 0,
                peak: metrics.add(source, "peak bytes", Bytes),
                spilled: metrics.add(source, "spilled bytes", Bytes),
            });
        }
        let arena = &mut self.arenas[worker];
        arena.stats = stats;
        arena.frames += 1;
        arena.summed_peaks = arena.summed_peaks.saturating_add(stats.peak_bytes as u64);
        metrics.set(arena.peak, stats.peak_bytes as u64);
        metrics.set(arena.spilled, stats.spilled_bytes as u64);
    }

    pub(super) fn spills(&self) -> impl Iterator<Item = Spill<'_>> {
        let spilled = self
            .arenas
            .iter()
            .filter(|arena| arena.has_spilled_in_the_last_frame);
        spilled.map(|arena| Spill {
            source: &arena.source,
            stats: arena.stats,
        })
    }

    pub(super) fn end_frame(&mut self) {
        for arena in &mut self.arenas {
            let before =
                std::mem::replace(&mut arena.spilled_frames_seen, arena.stats.spilled_frames);
            arena.has_spilled_in_the_last_frame = arena.stats.spilled_frames > before;
        }
    }

    pub(super) fn sizing(&self) -> Vec<ArenaSizing> {
        let mean = |arena: &WatchedArena| arena.summed_peaks / arena.frames.max(1);
        (self.arenas.iter())
            .map(|arena| ArenaSizing::new(arena.stats, mean(arena)))
            .collect()
    }
}

#[derive(Debug)]
pub(super) struct WatchedSharedArena {
    pub(super) name: String,
    stats: SharedArenaStats,
    refusing_frames: u64,
    used: MetricId,
    refused: MetricId,
}

impl WatchedSharedArena {
    pub(super) fn new(name: &str, metrics: &mut Metrics) -> Self {
        Self {
            name: name.to_owned(),
            stats: SharedArenaStats::default(),
            refusing_frames: 0,
            used: metrics.add(name, "used bytes", Bytes),
            refused: metrics.add(name, "refused", Count),
        }
    }

    pub(super) fn record(&mut self, stats: SharedArenaStats, metrics: &mut Metrics) {
        self.stats = stats;
        self.refusing_frames += u64::from(stats.refused > 0);
        metrics.set(self.used, stats.used_bytes as u64);
        metrics.set(self.refused, stats.refused);
    }

    pub(super) fn sizing(&self) -> SharedArenaSizing {
        SharedArenaSizing::new(&self.name, self.stats, self.refusing_frames)
    }
}

#[derive(Debug)]
pub(super) struct WatchedRegion {
    pub(super) head: Head,
    bottom: MetricId,
    top: MetricId,
}

impl WatchedRegion {
    /// If `previous` had the same head names, the new region continues its metrics.
    pub(super) fn new(head: &Head, previous: Option<Self>, metrics: &mut Metrics) -> Self {
        let names = |stats: RegionStats| [stats.bottom.name, stats.top.name];
        let new_names = names(head.stats());
        let carried = previous.and_then(|previous| {
            metrics.set(previous.bottom, 0);
            metrics.set(previous.top, 0);
            (names(previous.head.stats()) == new_names).then_some([previous.bottom, previous.top])
        });
        let [bottom, top] =
            carried.unwrap_or_else(|| new_names.map(|name| metrics.add(name, "bytes", Bytes)));
        Self {
            head: head.clone(),
            bottom,
            top,
        }
    }

    /// Gives the bytes that the bottom and top heads hold.
    pub(super) fn record(&mut self, metrics: &mut Metrics) -> (u64, u64) {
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
            len: metrics.add(name, "values", Count),
        }
    }

    pub(super) fn record(&mut self, stats: PoolStats, metrics: &mut Metrics) {
        self.stats = stats;
        metrics.set(self.len, stats.len as u64);
    }
}
