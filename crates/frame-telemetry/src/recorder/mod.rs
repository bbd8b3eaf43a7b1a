//! The per-frame recorder.

mod history;
mod metrics;
mod record;
mod watched;

use frame_memory::{ArenaStats, PoolStats};
use streaming_budget::Head;
use web_time::Instant;

use crate::{HeapStats, PoolSizing, RegionSizing, Report, heap_stats, tracy};
use history::History;
use metrics::{MetricId, Metrics};
pub use record::FrameRecord;
use watched::{WatchedArena, WatchedPool, WatchedRegion};

/// Records what each frame costs, in fixed memory, and sends it to Tracy if that is running.
///
/// Call [`begin_frame`](Self::begin_frame) and [`end_frame`](Self::end_frame) around each frame's
/// work. It calls the heap only when it meets an arena, a region or a pool for the first time.
/// The [crate's example](crate) shows a whole loop.
#[derive(Debug)]
pub struct Telemetry {
    frames: u64,
    warmup_frames: u64,
    frame_start: Instant,
    heap_at_last_end: Option<HeapStats>,
    history: History,
    arenas: Vec<WatchedArena>,
    region: Option<WatchedRegion>,
    pools: Vec<WatchedPool>,
    metrics: Metrics,
    heap_allocations: Option<MetricId>,
    arena_allocations: MetricId,
    arena_peak_bytes: MetricId,
}

impl Telemetry {
    /// The history that [`default`](Self::default) keeps: one minute at 60 frames a second.
    pub const DEFAULT_HISTORY_FRAMES: usize = 3600;
    /// The frames that reports treat as warm-up unless [told otherwise](Self::with_warmup_frames).
    pub const DEFAULT_WARMUP_FRAMES: u64 = 10;

    /// A recorder that keeps the last `history_frames` frames, and at least one, at 72 bytes each.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide that memory.
    #[must_use]
    #[track_caller]
    pub fn new(history_frames: usize) -> Self {
        let mut metrics = Metrics::default();
        Self {
            frames: 0,
            warmup_frames: Self::DEFAULT_WARMUP_FRAMES,
            history: History::with_capacity(history_frames),
            arenas: Vec::new(),
            region: None,
            pools: Vec::new(),
            heap_allocations: heap_stats().map(|_| metrics.add("heap allocations")),
            arena_allocations: metrics.add("arena allocations"),
            arena_peak_bytes: metrics.add("arena peak bytes"),
            metrics,
            heap_at_last_end: heap_stats(),
            frame_start: Instant::now(),
        }
    }

    /// Sets how many frames are warm-up. They are recorded like any other, but are left out of a
    /// report's slowest frames and [summary](Report::summary).
    #[must_use]
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.warmup_frames = frames;
        self
    }

    /// Follows both heads of `head`'s region, in place of any earlier region.
    ///
    /// While a Tracy viewer is connected, this takes the region's
    /// [observer](Head::set_observer), to show its blocks and refused loads.
    pub fn watch_region(&mut self, head: &Head) {
        let previous = self.region.take();
        self.region = Some(WatchedRegion::new(head, previous, &mut self.metrics));
    }

    /// Notes a pool's figures under `name`. Call it in each frame, before the frame ends.
    pub fn record_pool(&mut self, name: &str, stats: PoolStats) {
        let known = self.pools.iter().position(|pool| pool.name == name);
        let index = known.unwrap_or_else(|| {
            self.pools.push(WatchedPool::new(name, &mut self.metrics));
            self.pools.len() - 1
        });
        self.pools[index].record(stats, &mut self.metrics);
    }

    /// Starts the frame's clock. The first call also starts the heap count, so that start-up is
    /// charged to no frame. Without this call, a frame begins where the last one ended.
    pub fn begin_frame(&mut self) {
        if let Some(region) = &mut self.region {
            region.pools.follow_viewer();
        }
        if self.frames == 0 {
            self.heap_at_last_end = heap_stats();
        }
        self.frame_start = Instant::now();
    }

    /// Records the frame. Give it each arena's figures, always in the same order and before their
    /// reset: `arenas.stats()`, `[arena.stats()]` or `[]`.
    ///
    /// The heap count runs from the end of the previous frame, so no call between frames is lost.
    pub fn end_frame(&mut self, arenas: impl IntoIterator<Item = ArenaStats>) -> FrameRecord {
        let now = Instant::now();
        let elapsed = now.duration_since(std::mem::replace(&mut self.frame_start, now));
        let mut record = FrameRecord::timed(self.frames, elapsed.as_nanos() as f64 / 1e6);
        if let Some(region) = &mut self.region {
            (record.bottom_bytes, record.top_bytes) = region.record(&mut self.metrics);
        }
        for (worker, stats) in arenas.into_iter().enumerate() {
            if worker == self.arenas.len() {
                self.arenas
                    .push(WatchedArena::new(worker, &mut self.metrics));
            }
            self.arenas[worker].record(stats, &mut self.metrics);
            record.arena_allocations += stats.allocations;
            record.arena_peak_bytes = record.arena_peak_bytes.max(stats.peak_bytes as u64);
            record.arena_spilled_bytes += stats.spilled_bytes as u64;
        }
        // Read last, so that our own setup is charged to the frame that caused it.
        let heap = heap_stats();
        let earlier = std::mem::replace(&mut self.heap_at_last_end, heap);
        record.heap_allocations = heap
            .zip(earlier)
            .map(|(now, then)| now.since(then).allocations);

        self.publish(record);
        record
    }

    fn publish(&mut self, record: FrameRecord) {
        self.frames += 1;
        self.history.push(record);
        if record.frame >= self.warmup_frames {
            self.history.rank(record);
        }
        if let Some((metric, count)) = self.heap_allocations.zip(record.heap_allocations) {
            self.metrics.set(metric, count);
        }
        self.metrics
            .set(self.arena_allocations, record.arena_allocations);
        self.metrics
            .set(self.arena_peak_bytes, record.arena_peak_bytes);
        self.metrics.send_plots();
        tracy::frame_mark();
    }

    /// How many frames have ended.
    #[must_use]
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// The frame that ended last.
    #[must_use]
    pub fn last_frame(&self) -> Option<&FrameRecord> {
        self.history.latest.back()
    }

    /// The frames still in the history, oldest first.
    pub fn history(
        &self,
    ) -> impl DoubleEndedIterator<Item = &FrameRecord> + ExactSizeIterator + Clone {
        self.history.latest.iter()
    }

    /// The last frame's figures by name, for an overlay or a log. These are also Tracy's plots.
    /// The list only grows, and keeps its order.
    ///
    /// | Name | Value |
    /// |---|---|
    /// | `heap allocations` | As in [`FrameRecord`]; absent if no counter is installed |
    /// | `arena allocations`, `arena peak bytes` | As in [`FrameRecord`] |
    /// | `worker N peak bytes`, `worker N spilled bytes` | One arena's peak and spill |
    /// | `HEAD bytes` | The bytes that the head of that name holds |
    /// | `POOL values` | The values in the pool of that name |
    pub fn metrics(&self) -> impl ExactSizeIterator<Item = (&str, u64)> {
        self.metrics.iter()
    }

    /// The sizing report for the frames so far. This allocates, and copies the history.
    #[must_use]
    pub fn report(&self) -> Report {
        Report {
            frames: self.frames,
            warmup_frames: self.warmup_frames,
            arenas: self.arenas.iter().map(WatchedArena::sizing).collect(),
            region: (self.region.as_ref()).map(|region| RegionSizing::new(region.head.stats())),
            pools: (self.pools.iter())
                .map(|pool| PoolSizing::new(&pool.name, pool.stats))
                .collect(),
            slowest_frames: self.history.slowest.to_vec(),
            history: self.history().copied().collect(),
            audit: None,
        }
    }
}

impl Default for Telemetry {
    fn default() -> Self {
        Self::new(Self::DEFAULT_HISTORY_FRAMES)
    }
}
