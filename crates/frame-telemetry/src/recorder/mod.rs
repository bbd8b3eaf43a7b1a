//! Gathers each frame's figures into plain data, in fixed memory.

mod history;
mod metrics;
mod residency;
mod watched;

use std::{iter, mem};

use frame_memory::{ArenaStats, PoolStats, SharedArenaStats};
use streaming_budget::{Head, ResidencyStats};
use web_time::Instant;

use crate::{
    ArenaSetSizing, FrameRecord, HeapStats, Metric, PoolSizing, RegionSizing, Report,
    Unit::{Bytes, Count},
    heap_stats,
};
use history::History;
use metrics::{MetricId, Metrics};
use residency::WatchedResidency;
pub(crate) use watched::Spill;
use watched::{WatchedArenas, WatchedPool, WatchedRegion, WatchedSharedArena};

#[derive(Debug)]
pub(crate) struct Recorder {
    pub(crate) frames: u64,
    pub(crate) warmup_frames: u64,
    pub(crate) times_whole_frames: bool,
    update_start: Instant,
    update_end: Option<Instant>,
    last_frame_end: Instant,
    heap_at_last_end: Option<HeapStats>,
    history: History,
    arenas: WatchedArenas,
    arena_sets: Vec<WatchedArenas>,
    shared_arenas: Vec<WatchedSharedArena>,
    region: Option<WatchedRegion>,
    residencies: Vec<WatchedResidency>,
    pools: Vec<WatchedPool>,
    metrics: Metrics,
    /// The metrics that repeat a field of the frame's record.
    recorded: Vec<(MetricId, Field)>,
}

type Field = fn(&FrameRecord) -> Option<u64>;

impl Recorder {
    #[track_caller]
    pub(crate) fn new(history_frames: usize, warmup_frames: u64) -> Self {
        let fields: [(_, _, _, Field); _] = [
            ("heap", "allocations", Count, |it| it.heap_allocations),
            ("arena", "allocations", Count, |it| {
                Some(it.arena_allocations)
            }),
            ("arena", "peak bytes", Bytes, |it| Some(it.arena_peak_bytes)),
            ("heap", "allocated bytes", Bytes, |it| it.heap_bytes),
            ("heap", "live bytes", Bytes, |it| it.live_bytes),
        ];
        let mut metrics = Metrics::default();
        let recorded = (fields.into_iter())
            .filter(|(source, ..)| *source != "heap" || heap_stats().is_some())
            .map(|(source, quantity, unit, field)| (metrics.add(source, quantity, unit), field))
            .collect();
        Self {
            frames: 0,
            warmup_frames,
            times_whole_frames: false,
            history: History::with_capacity(history_frames),
            arenas: WatchedArenas::default(),
            arena_sets: Vec::new(),
            shared_arenas: Vec::new(),
            region: None,
            residencies: Vec::new(),
            pools: Vec::new(),
            metrics,
            recorded,
            heap_at_last_end: heap_stats(),
            update_start: Instant::now(),
            update_end: None,
            last_frame_end: Instant::now(),
        }
    }

    pub(crate) fn watch_region(&mut self, head: &Head) {
        let previous = self.region.take();
        self.region = Some(WatchedRegion::new(head, previous, &mut self.metrics));
    }

    pub(crate) fn record_arenas(
        &mut self,
        name: &str,
        arenas: impl IntoIterator<Item = ArenaStats>,
    ) {
        let new = || WatchedArenas::new(name);
        let set = find_or_add(&mut self.arena_sets, |set| set.name == name, new);
        for (worker, stats) in arenas.into_iter().enumerate() {
            set.record(worker, stats, &mut self.metrics);
        }
    }

    pub(crate) fn record_shared_arena(&mut self, name: &str, stats: SharedArenaStats) {
        let new = || WatchedSharedArena::new(name, &mut self.metrics);
        let arena = find_or_add(&mut self.shared_arenas, |arena| arena.name == name, new);
        arena.record(stats, &mut self.metrics);
    }

    pub(crate) fn record_residency(&mut self, name: &str, stats: ResidencyStats) {
        let new = || WatchedResidency::new(name, &mut self.metrics);
        find_or_add(&mut self.residencies, |it| it.name == name, new).record(stats);
    }

    pub(crate) fn record_pool(&mut self, name: &str, stats: PoolStats) {
        let new = || WatchedPool::new(name, &mut self.metrics);
        let pool = find_or_add(&mut self.pools, |pool| pool.name == name, new);
        pool.record(stats, &mut self.metrics);
    }

    pub(crate) fn begin_frame(&mut self) {
        (self.update_start, self.update_end) = (Instant::now(), None);
        if self.frames == 0 {
            self.heap_at_last_end = heap_stats();
            self.last_frame_end = self.update_start;
        }
    }

    pub(crate) fn end_update(&mut self) {
        self.update_end = Some(Instant::now());
    }

    /// The frame's record, without its heap figures. This allocates when it first sees an arena.
    pub(crate) fn measure(&mut self, arenas: impl IntoIterator<Item = ArenaStats>) -> FrameRecord {
        let now = Instant::now();
        let ms = |from: Instant, to: Instant| to.duration_since(from).as_nanos() as f64 / 1e6;
        let update_start = mem::replace(&mut self.update_start, now);
        let update_ms = ms(update_start, self.update_end.take().unwrap_or(now));
        let mut record = FrameRecord::timed(self.frames, update_ms);
        let whole_ms = ms(mem::replace(&mut self.last_frame_end, now), now);
        record.whole_ms = self.times_whole_frames.then_some(whole_ms);

        if let Some(region) = &mut self.region {
            (record.bottom_bytes, record.top_bytes) = region.record(&mut self.metrics);
        }
        for residency in &mut self.residencies {
            residency.end_frame(&mut self.metrics);
        }
        for (worker, stats) in arenas.into_iter().enumerate() {
            self.arenas.record(worker, stats, &mut self.metrics);
            record.arena_allocations += stats.allocations;
            record.arena_peak_bytes = record.arena_peak_bytes.max(stats.peak_bytes as u64);
            record.arena_spilled_bytes += stats.spilled_bytes as u64;
        }
        (iter::once(&mut self.arenas).chain(&mut self.arena_sets))
            .for_each(WatchedArenas::end_frame);
        record
    }

    /// Adds the counter's reading to the record, and keeps it. This never allocates.
    pub(crate) fn finish(
        &mut self,
        mut record: FrameRecord,
        heap: Option<HeapStats>,
    ) -> FrameRecord {
        let earlier = mem::replace(&mut self.heap_at_last_end, heap);
        let new = heap.zip(earlier).map(|(now, then)| now.since(then));
        record.heap_allocations = new.map(|new| new.allocations);
        record.heap_bytes = new.map(|new| new.bytes);
        record.live_bytes = heap.map(HeapStats::live_bytes);
        for (metric, field) in &self.recorded {
            self.metrics.set(*metric, field(&record).unwrap_or(0));
        }

        self.frames += 1;
        self.history.push(record);
        if record.frame >= self.warmup_frames {
            self.history.rank(record);
            self.metrics.add_to_totals();
        }
        record
    }

    pub(crate) fn history(
        &self,
    ) -> impl DoubleEndedIterator<Item = &FrameRecord> + ExactSizeIterator + Clone {
        self.history.latest.iter()
    }

    pub(crate) fn metrics(&self) -> &[Metric] {
        &self.metrics.list
    }

    pub(crate) fn spills(&self) -> impl Iterator<Item = Spill<'_>> {
        (iter::once(&self.arenas).chain(&self.arena_sets)).flat_map(WatchedArenas::spills)
    }

    pub(crate) fn report(&self) -> Report {
        Report {
            frames: self.frames,
            warmup_frames: self.warmup_frames,
            arenas: self.arenas.sizing(),
            arena_sets: (self.arena_sets.iter())
                .map(|set| ArenaSetSizing {
                    name: set.name.clone(),
                    arenas: set.sizing(),
                })
                .collect(),
            shared_arenas: (self.shared_arenas.iter().map(WatchedSharedArena::sizing)).collect(),
            region: (self.region.as_ref()).map(|region| RegionSizing::new(region.head.stats())),
            residencies: (self.residencies.iter().map(WatchedResidency::summary)).collect(),
            pools: (self.pools.iter())
                .map(|pool| PoolSizing::new(&pool.name, pool.stats))
                .collect(),
            metrics: self.metrics.summaries(),
            slowest_frames: self.history.slowest.to_vec(),
            history: self.history().copied().collect(),
            audit: None,
        }
    }
}

fn find_or_add<T>(
    list: &mut Vec<T>,
    is_it: impl Fn(&T) -> bool,
    new: impl FnOnce() -> T,
) -> &mut T {
    let index = list.iter().position(is_it).unwrap_or_else(|| {
        list.push(new());
        list.len() - 1
    });
    &mut list[index]
}
