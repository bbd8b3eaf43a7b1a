//! The recorder, which keeps one report up to date in fixed memory. It knows nothing of who reads
//! that report.

mod audit;
mod gauges;
pub(crate) mod ledger;
mod rows;
#[cfg(feature = "call-sites")]
mod sites;
mod slowest;
#[cfg(feature = "call-sites")]
mod stack_history;

use std::{fmt::Display, mem};

use frame_memory::ArenaStats;
use streaming_budget::{Head, RegionStats};
use web_time::Instant;

use crate::{
    heap::{HeapStats, heap_stats},
    report::{Engine, FrameRecord, Gauge, Metric, Report, Unit},
};
pub use audit::AuditInUse;
use audit::Collector;
use gauges::Gauges;

type Field = fn(&FrameRecord) -> Option<u64>;

/// The first metrics, which repeat fields of the frame's record.
const RECORDED: [(&str, Unit, Field); 5] = [
    (Metric::ARENA_ALLOCATIONS, Unit::Count, |it| {
        Some(it.arena_allocations)
    }),
    (Metric::ARENA_PEAK_BYTES, Unit::Bytes, |it| {
        Some(it.arena_peak_bytes)
    }),
    (Metric::HEAP_ALLOCATIONS, Unit::Count, |it| {
        it.heap_allocations
    }),
    (Metric::HEAP_ALLOCATED_BYTES, Unit::Bytes, |it| {
        it.heap_bytes
    }),
    (Metric::HEAP_LIVE_BYTES, Unit::Bytes, |it| it.live_bytes),
];

#[derive(Debug)]
pub(crate) struct Recorder {
    /// Its audit's rows have no sites.
    pub(crate) report: Report,
    history_frames: usize,
    /// The frame in progress.
    frame: FrameRecord,
    frame_start: Instant,
    /// The reading that the frame in progress counts from.
    pub(crate) heap_at_last_end: Option<HeapStats>,
    gauges: Gauges,
    region: Option<Head>,
    collector: Option<Collector>,
}

impl Recorder {
    pub(crate) fn new(warmup_frames: u64) -> Self {
        let (mut gauges, mut report) = (Gauges::default(), Report::default());
        report.warmup_frames = warmup_frames;
        report.slowest_frames.reserve_exact(slowest::KEPT);
        for (name, unit, _) in RECORDED {
            if heap_stats().is_some() || !name.starts_with("heap") {
                let metric = Metric {
                    name: name.to_owned(),
                    unit,
                    is_per_frame: name != Metric::HEAP_LIVE_BYTES,
                    ..Metric::default()
                };
                gauges.add_metric(&mut report, metric);
            }
        }
        Self {
            report,
            history_frames: 1,
            frame: FrameRecord::default(),
            frame_start: Instant::now(),
            heap_at_last_end: heap_stats(),
            gauges,
            region: None,
            collector: None,
        }
    }

    #[track_caller]
    pub(crate) fn keep_frames(&mut self, frames: usize) {
        let (history, frames) = (&mut self.report.history, frames.max(1));
        history.drain(..history.len().saturating_sub(frames));
        history.shrink_to(frames);
        if let Err(error) = history.try_reserve_exact(frames - history.len()) {
            panic!("cannot keep a history of {frames} frames: {error}");
        }
        self.history_frames = frames;
    }

    pub(crate) fn start_audit(&mut self, engine: Engine) -> Result<(), AuditInUse> {
        if self.collector.is_none() {
            let (collector, audit) = Collector::start(engine, self.report.frames)?;
            (self.collector, self.report.audit) = (Some(collector), Some(audit));
        }
        Ok(())
    }

    pub(crate) fn record(&mut self, name: impl Display, gauge: Gauge) {
        self.gauges.record(&mut self.report, name, gauge);
    }

    pub(crate) fn record_arenas(&mut self, set: &str, arenas: impl Iterator<Item = ArenaStats>) {
        let space = if set.is_empty() { "" } else { " " };
        for (worker, stats) in arenas.enumerate() {
            self.record(format_args!("{set}{space}worker {worker}"), stats.into());
            let frame = &mut self.frame;
            frame.arena_allocations += stats.allocations;
            frame.arena_peak_bytes = frame.arena_peak_bytes.max(stats.peak_bytes as u64);
            frame.arena_spilled_bytes += stats.spilled_bytes as u64;
        }
    }

    pub(crate) fn watch_region(&mut self, head: &Head) {
        if let Some(earlier) = self.region.replace(head.clone()) {
            let mut emptied = earlier.stats();
            (emptied.bottom.held_bytes, emptied.top.held_bytes) = (0, 0);
            self.record_region(emptied);
        }
        self.record_region(head.stats());
    }

    fn record_region(&mut self, stats: RegionStats) {
        let RegionStats { bottom, top, .. } = stats;
        let number = if top.name == bottom.name { " 2" } else { "" };
        self.record("", stats.into());
        self.record(bottom.name, bottom.into());
        self.record(format_args!("{}{number}", top.name), top.into());
        self.frame.bottom_bytes = bottom.held_bytes as u64;
        self.frame.top_bytes = top.held_bytes as u64;
    }

    pub(crate) fn begin_frame(&mut self) {
        // Start-up is charged to no frame.
        if self.report.frames == 0 {
            self.forget();
        }
        self.frame_start = Instant::now();
        self.collector.iter().for_each(Collector::begin_frame);
    }

    pub(crate) fn end_frame(&mut self) -> FrameRecord {
        let now = Instant::now();
        let elapsed = now.duration_since(mem::replace(&mut self.frame_start, now));
        if let Some(stats) = self.region.as_ref().map(Head::stats) {
            self.record_region(stats);
        }
        let mut frame = FrameRecord {
            frame: self.report.frames,
            ms: elapsed.as_nanos() as f64 / 1e6,
            ..mem::take(&mut self.frame)
        };
        self.count_heap_calls(&mut frame);

        let report = &mut self.report;
        let values = RECORDED.into_iter().filter_map(|(.., field)| field(&frame));
        for (metric, value) in report.metrics.iter_mut().zip(values) {
            metric.last = value;
        }
        let is_steady = frame.frame >= report.warmup_frames;
        self.gauges.end_frame(report, is_steady);
        if is_steady {
            let list = &mut report.slowest_frames;
            let place = slowest::make_place(list, frame.ms, |it| it.ms, |_| false);
            place.inspect(|&place| list.insert(place, frame));
        }
        if report.history.len() == self.history_frames {
            report.history.pop_front();
        }
        report.history.push_back(frame);
        report.frames += 1;
        frame
    }

    fn count_heap_calls(&mut self, frame: &mut FrameRecord) {
        if let Some((collector, audit)) = self.collector.as_mut().zip(self.report.audit.as_mut()) {
            // Until the warm-up ends, its frames are all that the rows can show.
            if frame.frame == self.report.warmup_frames {
                collector.forget(audit);
            }
            collector.end_frame(audit, frame);
        }
        let heap = heap_stats();
        let Some((heap, earlier)) = heap.zip(mem::replace(&mut self.heap_at_last_end, heap)) else {
            return;
        };
        let mut cost = heap.since(earlier);
        // Other threads go on allocating while the rows are collected. A frame is the sum of its
        // rows, so that the two agree on which frame each of those calls is in.
        if let Some(audit) = &self.report.audit {
            let rows = audit.outer_rows();
            cost.allocations = rows.clone().map(|row| row.last_frame).sum();
            cost.bytes = rows.fold(0, |sum, row| sum.saturating_add(row.last_frame_bytes));
        }
        frame.heap_allocations = Some(cost.allocations);
        frame.heap_bytes = Some(cost.bytes);
        frame.live_bytes = Some(heap.live_bytes());
    }

    /// Forgets every heap call so far, and the figures that leave out the warm-up.
    pub(crate) fn forget(&mut self) {
        if let Some((collector, audit)) = self.collector.as_mut().zip(self.report.audit.as_mut()) {
            collector.skip(audit);
            collector.forget(audit);
        }
        self.gauges.forget(&mut self.report);
        self.report.slowest_frames.clear();
        self.heap_at_last_end = heap_stats();
        self.frame_start = Instant::now();
    }

    pub(crate) fn uncollected(&self, row: usize) -> HeapStats {
        (self.collector.as_ref()).map_or_else(HeapStats::default, |it| it.uncollected(row))
    }

    /// Gives a copy of the report its call sites, if they are being recorded.
    pub(crate) fn add_sites(&self, _report: &mut Report) {
        #[cfg(feature = "call-sites")]
        if let Some((collector, audit)) = self.collector.as_ref().zip(_report.audit.as_mut()) {
            sites::fill_in(audit, collector.engine, &collector.stacks);
        }
    }

    #[cfg(feature = "call-sites")]
    pub(crate) fn sites_of(&self, name: &str) -> Option<Vec<crate::report::CallSite>> {
        let (audit, engine) = (self.report.audit.as_ref()?, self.collector.as_ref()?.engine);
        Some(sites::of_row(audit, audit.position(name)?, engine))
    }
}
