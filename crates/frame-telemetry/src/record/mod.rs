//! The recorder, which keeps one report up to date in fixed memory. It knows nothing of who reads
//! that report.

mod audit;
pub(crate) mod census;
mod gauges;
mod histories;
pub(crate) mod ledger;
mod process;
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
    heap::{HeapStats, charge::as_the_audit, heap_stats, uncounted},
    report::{Census, Engine, FrameRecord, Gauge, Metric, Report, Unit},
};
pub use audit::AuditInUse;
use audit::Collector;
use census::CensusTaker;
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
    census: CensusTaker,
}

/// A copy of all that a report is made from, so that making it need not hold up the recorder.
pub(crate) struct Draft {
    report: Report,
    #[cfg(feature = "call-sites")]
    stacks: Option<sites::RawStacks>,
}

/// Who a report is for, which decides how long it waits for symbols and how much of them it keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It waits for every site, and keeps them all.
    Caller,
    /// It waits only for the game's own rows and those that grew.
    LastFile,
    /// It waits for none.
    #[cfg_attr(not(feature = "html"), allow(dead_code, reason = "nothing is saved"))]
    FileSoFar,
}

impl Draft {
    #[cfg_attr(
        not(feature = "call-sites"),
        expect(unused_mut, reason = "only sites are added")
    )]
    pub(crate) fn finish(mut self, _purpose: Purpose) -> Report {
        #[cfg(feature = "call-sites")]
        if let Some((stacks, audit)) = self.stacks.zip(self.report.audit.as_mut())
            && !audit.cannot_unwind
        {
            let visits = self.report.census.as_ref().map_or(0, |it| it.visits.len());
            stacks.fill_in(audit, visits, _purpose);
        }
        self.report
    }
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
            census: CensusTaker::default(),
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
            // The two share their samples.
            self.start_census();
            self.forget_census();
        }
        Ok(())
    }

    pub(crate) fn start_census(&mut self) {
        if self.report.census.is_none() {
            self.report.census = Some(Census::default());
            self.forget_census();
        }
    }

    fn forget_census(&mut self) {
        if let Some(census) = &mut self.report.census {
            uncounted(|| self.census.forget(census, self.report.frames));
        }
    }

    pub(crate) fn count_this_frame(&mut self) {
        self.census.count_this_frame();
    }

    pub(crate) fn census_is_due(&self) -> bool {
        let ends_the_warm_up = self.report.frames == self.report.warmup_frames;
        (self.report.census.as_ref()).is_some_and(|it| ends_the_warm_up || self.census.is_due(it))
    }

    pub(crate) fn enter_state(&mut self, name: &str) {
        let (report, taker) = (&mut self.report, &mut self.census);
        let ended = uncounted(|| taker.enter(report.census.as_mut()?, name, report.frames));
        if let (Some(visit), Some(collector), Some(audit)) =
            (ended, &mut self.collector, &mut report.audit)
        {
            collector.end_visit(audit, visit);
        }
    }

    fn add_to_census(&mut self, frame: &FrameRecord) {
        let is_due = self.census_is_due();
        if frame.frame == self.report.warmup_frames {
            self.forget_census();
        }
        let Some(census) = &mut self.report.census else {
            return;
        };
        uncounted(|| self.census.end_frame(census, frame, is_due));
        if !is_due {
            return;
        }
        let totals = census::METRICS.map(|(name, unit, total)| (name, unit, total(census)));
        for (index, (name, unit, total)) in self.census.metrics.iter_mut().zip(totals) {
            let Some(total) = total else { continue };
            let index = *index.get_or_insert_with(|| {
                let metric = || Metric {
                    name: name.to_owned(),
                    unit,
                    ..Metric::default()
                };
                as_the_audit(|| self.gauges.add_metric(&mut self.report, metric()));
                self.report.metrics.len() - 1
            });
            self.report.metrics[index].last = total;
        }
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
        let mut region = Gauge::from(stats);
        // A residency's cache fills any region, so what counts is what it wants.
        let mut holds_a_cache = false;
        for residency in &self.report.gauges {
            if let Some(held) = residency.held_in_the_region {
                region.used = region
                    .used
                    .saturating_sub(held)
                    .saturating_add(residency.used);
                (region.peak, region.counts_demand, holds_a_cache) = (0, true, true);
            }
        }
        let head = |stats| Gauge {
            holds_a_cache,
            ..Gauge::from(stats)
        };
        self.record("", region);
        self.record(bottom.name, head(bottom));
        self.record(format_args!("{}{number}", top.name), head(top));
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
        self.add_to_census(&frame);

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
        self.forget_census();
        self.gauges.forget(&mut self.report);
        self.report.slowest_frames.clear();
        self.heap_at_last_end = heap_stats();
        self.frame_start = Instant::now();
    }

    pub(crate) fn uncollected(&self, row: usize) -> HeapStats {
        (self.collector.as_ref()).map_or_else(HeapStats::default, |it| it.uncollected(row))
    }

    /// It has only the last `frames` of the history.
    pub(crate) fn draft(&self, frames: usize) -> Draft {
        let mut report = self.report.clone();
        (report.history).drain(..report.history.len().saturating_sub(frames));
        report.history.shrink_to_fit();
        Draft {
            report,
            #[cfg(feature = "call-sites")]
            stacks: self.raw_stacks(&|_| true),
        }
    }

    /// The stacks of the wanted rows, if they are being recorded.
    #[cfg(feature = "call-sites")]
    pub(crate) fn raw_stacks(&self, is_wanted: &dyn Fn(usize) -> bool) -> Option<sites::RawStacks> {
        let collector = self.collector.as_ref()?;
        let is_measured = self.report.audit.as_ref()?.counter_installed;
        is_measured
            .then(|| sites::RawStacks::copy(&collector.names, &collector.stacks, is_wanted))?
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        uncounted(|| self.report.census = None);
    }
}
