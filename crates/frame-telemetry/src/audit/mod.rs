//! Turns the tracker's counts into an [`AuditReport`], frame by frame.

mod frames;
mod ledger;
#[cfg(feature = "call-sites")]
mod sites;

use std::{
    error::Error,
    fmt, mem,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use web_time::Instant;

use crate::{
    AuditReport, Coverage, HeapStats, RowKind, counter_misses_calls, heap_stats,
    tracker::{
        self,
        owners::{Counts, OwnerId},
        threads::{self, as_the_audit},
    },
};
use ledger::Ledger;
pub use ledger::{Account, Charging, Trigger};

static IN_USE: AtomicBool = AtomicBool::new(false);

/// With no warm-up set, this many start-up frames are still left out of the slowest frames.
const START_UP_FRAMES: u64 = 10;

#[derive(Debug)]
pub(crate) struct Audit {
    ledger: Arc<Ledger>,
    pub(crate) report: AuditReport,
    /// The counts being collected: each row's, and then each observer's.
    counts: Vec<Counts>,
    /// How much of the heap counter's total has been charged to rows so far.
    charged: HeapStats,
    /// The audit's own allocations and bytes that have been collected.
    own_cost: (u64, u64),
    frame_start: Instant,
    /// The length of the warm-up in frames, or `None` if there is none or it has ended.
    pub(crate) warmup_frames: Option<u64>,
    /// The owner charged between the systems of a frame. `None` until `begin_frame` is first
    /// called.
    within_frames: Option<OwnerId>,
}

impl Audit {
    pub(crate) fn new() -> Result<Self, AuditInUse> {
        if IN_USE.swap(true, Ordering::Acquire) {
            return Err(AuditInUse);
        }
        let counter_installed = heap_stats().is_some();
        let report = AuditReport {
            counter_installed,
            frames: 0,
            rows: Vec::new(),
            observers: Vec::new(),
            live_coverage: match counter_installed {
                true => Coverage::Complete,
                false => Coverage::NotMeasured,
            },
            site_coverage: Coverage::NotMeasured,
            counter_misses_calls: counter_misses_calls(),
            first_frame: 0,
            seconds: 0.0,
            frames_per_sample: 1,
            slowest_frames: Vec::with_capacity(frames::SLOW_FRAMES),
        };
        let ledger = Ledger::new();
        tracker::start();
        Ok(Self {
            ledger,
            report,
            counts: Vec::new(),
            charged: heap_stats().unwrap_or_default(),
            own_cost: (0, 0),
            frame_start: Instant::now(),
            warmup_frames: None,
            within_frames: None,
        })
    }

    pub(crate) fn account(&self, path: &str, kind: RowKind) -> Account {
        self.ledger.account(path, kind)
    }

    pub(crate) fn begin_frame(&mut self) {
        if self.within_frames.is_none() {
            self.within_frames = Some(as_the_audit(|| self.split_the_outside_row()));
            // Start-up is charged to no frame.
            let warmup_frames = self.warmup_frames;
            self.clear();
            self.warmup_frames = warmup_frames;
        }
        threads::rest_with(self.within_frames.unwrap_or(OwnerId::OUTSIDE));
    }

    /// Renames the first row `between updates`, and opens a new `outside systems` row.
    fn split_the_outside_row(&mut self) -> OwnerId {
        let between = "between updates".to_owned();
        if let Some(row) = self.report.rows.first_mut() {
            row.name.clone_from(&between);
        }
        let name = mem::replace(&mut self.ledger.lock().rows[0].name, between);
        self.account(&name, RowKind::Outside).owner
    }

    /// Gives each new account its row. This is the only part of a frame's end that allocates.
    pub(crate) fn add_new_rows(&mut self) {
        let (books, report) = (self.ledger.lock(), &mut self.report);
        if !report.counter_installed {
            return;
        }
        as_the_audit(|| {
            for (entries, rows) in [
                (&books.rows, &mut report.rows),
                (&books.observers, &mut report.observers),
            ] {
                let new = entries[rows.len()..].iter();
                rows.extend(new.map(|entry| frames::new_row(&entry.name, entry.kind)));
            }
            // A run condition's row becomes a system's if a system of its name comes later.
            for (row, entry) in report.rows.iter_mut().zip(&books.rows) {
                row.kind = entry.kind;
            }
            let len = report.rows.len() + report.observers.len();
            self.counts.resize(len, Counts::default());
        });
    }

    /// Ends the frame, and returns the heap counter reading that the rows were balanced against.
    pub(crate) fn end_frame(&mut self) -> Option<HeapStats> {
        if self.warmup_frames == Some(self.report.frames) {
            self.forget();
        }
        let heap = self.collect();
        let now = Instant::now();
        let elapsed = now.duration_since(mem::replace(&mut self.frame_start, now));
        if (self.report.first_frame, self.report.frames) == (0, START_UP_FRAMES) {
            self.report.slowest_frames.clear();
        }
        frames::add(&mut self.report, &self.counts, elapsed.as_secs_f64() * 1e3);
        threads::rest_with(OwnerId::OUTSIDE);
        heap
    }

    pub(crate) fn clear(&mut self) {
        self.add_new_rows();
        self.collect();
        let rows = self.report.rows.iter_mut();
        for (row, counts) in rows.chain(&mut self.report.observers).zip(&self.counts) {
            row.live_bytes = row.live_bytes.saturating_add_signed(counts.growth());
        }
        self.forget();
        self.frame_start = Instant::now();
    }

    /// Forgets the frames that have ended, and keeps what has been charged since.
    fn forget(&mut self) {
        self.warmup_frames = None;
        frames::forget(&mut self.report);
        threads::forget_overlaps();
        for (_, trigger) in &mut self.ledger.lock().triggers {
            (trigger.last_frame, trigger.growth_bytes) = (0, 0);
        }
        #[cfg(feature = "call-sites")]
        tracker::stacks::clear();
    }

    /// Moves every owner's counts into `counts`.
    fn collect(&mut self) -> Option<HeapStats> {
        if self.report.rows.is_empty() {
            return None;
        }
        tracker::next_frame();
        #[cfg(feature = "call-sites")]
        tracker::stacks::collect();
        let mut books = self.ledger.lock();
        let (rows, observers) = self.counts.split_at_mut(self.report.rows.len());
        let entries =
            (rows.iter_mut().zip(&books.rows)).chain(observers.iter_mut().zip(&books.observers));
        for (counts, entry) in entries {
            *counts = entry.owner.get().take();
        }
        for (owner, trigger) in &mut books.triggers {
            // An account that another thread has just opened has no row yet. Its counts stay in the
            // owner until it does.
            if let Some((row, observer)) =
                (rows.get_mut(trigger.row)).zip(observers.get_mut(trigger.observer))
            {
                let counts = owner.get().take();
                row.add(counts);
                observer.add(counts);
                trigger.last_frame = counts.allocations;
                trigger.growth_bytes += counts.growth();
            }
        }
        self.own_cost.0 += rows[Ledger::AUDIT].allocations;
        self.own_cost.1 = self.own_cost.1.wrapping_add(rows[Ledger::AUDIT].bytes);
        if !tracker::is_complete() {
            self.report.live_coverage = Coverage::Incomplete;
        }
        let heap = heap_stats()?;
        balance(rows, heap, &mut self.charged);
        Some(heap)
    }

    pub(crate) fn own_cost(&self) -> HeapStats {
        let (allocations, bytes) = OwnerId::AUDIT.get().uncollected();
        HeapStats {
            allocations: self.own_cost.0 + allocations,
            bytes: self.own_cost.1.wrapping_add(bytes),
            ..HeapStats::default()
        }
    }

    pub(crate) fn for_each_trigger(&self, visit: impl FnMut(Trigger)) {
        let (rows, observers) = (self.report.rows.len(), self.report.observers.len());
        let books = self.ledger.lock();
        let triggers = books.triggers.iter().map(|(_, trigger)| *trigger);
        (triggers.filter(|it| it.row < rows && it.observer < observers)).for_each(visit);
    }
}

/// Makes the rows sum to the counter reading `heap`. Background threads keep allocating while the
/// counts are collected, so their row is set to the counter's total less all the other rows.
fn balance(rows: &mut [Counts], heap: HeapStats, charged: &mut HeapStats) {
    let background = mem::take(&mut rows[Ledger::BACKGROUND]);
    for row in &*rows {
        charged.allocations += row.allocations;
        charged.bytes = charged.bytes.wrapping_add(row.bytes);
    }
    let rest = |total: u64, charged: &mut u64| {
        let rest = total.wrapping_sub(*charged).cast_signed().max(0) as u64;
        *charged = charged.wrapping_add(rest);
        rest
    };
    let bytes = rest(heap.bytes, &mut charged.bytes);
    rows[Ledger::BACKGROUND] = Counts {
        allocations: rest(heap.allocations, &mut charged.allocations),
        bytes,
        // Chosen so that the row's live bytes change by exactly what the tracker saw.
        freed_bytes: bytes.wrapping_sub(background.growth().cast_unsigned()),
        ..background
    };
}

impl Drop for Audit {
    fn drop(&mut self) {
        self.ledger.is_open.store(false, Ordering::Relaxed);
        tracker::stop();
        IN_USE.store(false, Ordering::Release);
    }
}

/// The error of [`Auditor::new`](crate::Auditor::new): a process can run only one audit at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AuditInUse;

impl fmt::Display for AuditInUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "another allocation audit is running. The heap counter is process-wide, so drop that \
             app first, and keep a test that audits or gates alone in its process",
        )
    }
}

impl Error for AuditInUse {}
