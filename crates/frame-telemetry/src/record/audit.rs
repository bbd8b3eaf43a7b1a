//! Collects what the tracker has counted into the report's rows.

use std::{
    error::Error,
    fmt, mem,
    sync::atomic::{AtomicBool, Ordering},
};

use super::{histories, ledger, rows, slowest};
#[cfg(feature = "call-sites")]
use super::{sites::Names, stack_history::StackHistory};
#[cfg(feature = "call-sites")]
use crate::heap::stacks;
use crate::{
    heap::{HeapStats, charge, counter_misses_calls, heap_stats, owners::Counts, tracker},
    report::{Audit, Engine, FrameRecord, SAMPLES, SlowFrame},
};

static IN_USE: AtomicBool = AtomicBool::new(false);

/// The right to run the process's one audit. Dropping it ends the audit.
#[derive(Debug)]
pub(super) struct Collector {
    engine: Engine,
    /// What was collected last, for each row.
    counts: Vec<Counts>,
    usual: slowest::Usual,
    #[cfg(feature = "call-sites")]
    pub(super) stacks: StackHistory,
    #[cfg(feature = "call-sites")]
    pub(super) names: Names,
}

impl Collector {
    pub(super) fn start(engine: Engine, first_frame: u64) -> Result<(Self, Audit), AuditInUse> {
        if IN_USE.swap(true, Ordering::Acquire) {
            return Err(AuditInUse);
        }
        let counter_installed = heap_stats().is_some();
        let audit = Audit {
            counter_installed,
            counter_misses_calls: counter_misses_calls(),
            has_live_bytes: counter_installed,
            cannot_unwind: cfg!(target_family = "wasm"),
            first_frame,
            frames_per_sample: 1,
            slow_frames: Vec::with_capacity(slowest::KEPT),
            ..Audit::default()
        };
        #[cfg(feature = "call-sites")]
        let names = Names::start(engine);
        // Under the ledger's lock, so that no zone finds an owner of the last audit.
        ledger::with(|ledger| {
            ledger.reset();
            tracker::start();
        });
        let collector = Self {
            engine,
            counts: Vec::new(),
            usual: slowest::Usual::default(),
            #[cfg(feature = "call-sites")]
            stacks: StackHistory::new(),
            #[cfg(feature = "call-sites")]
            names,
        };
        Ok((collector, audit))
    }

    /// Adds what has been charged since the last collection to the rows, as one frame.
    pub(super) fn end_frame(&mut self, audit: &mut Audit, frame: &FrameRecord) {
        self.collect(audit);
        rows::add_frame(audit, &self.counts);
        audit.seconds += frame.ms / 1000.0;
        charge::as_the_audit(|| {
            #[cfg(feature = "call-sites")]
            self.stacks.end_frame(audit);
            let slow = (self.usual).explain(frame.frame, frame.ms, &audit.rows, &self.counts);
            self.rank(audit, slow);
        });
    }

    fn rank(&mut self, audit: &mut Audit, slow: SlowFrame) {
        let (list, is_alike) = (&mut audit.slow_frames, |it: &SlowFrame| it.row == slow.row);
        if let Some(place) = slowest::make_place(list, slow.ms, |it| it.ms, is_alike) {
            #[cfg(feature = "call-sites")]
            self.stacks.note_the_largest(list, &slow);
            list.insert(place, slow);
        }
    }

    /// Notes the live bytes as of the last frame, with which the census's visit has ended.
    pub(super) fn end_visit(&mut self, audit: &mut Audit, visit: usize) {
        charge::as_the_audit(|| {
            for row in &mut audit.rows {
                histories::set(&mut row.live_at_visits, visit, row.live_bytes);
            }
            #[cfg(feature = "call-sites")]
            self.stacks.end_visit(visit);
        });
    }

    /// Drops the time that zones have taken since the last frame, as the next frame's clock does.
    pub(super) fn begin_frame(&self) {
        charge::settle();
        ledger::with(|ledger| (ledger.owners.iter()).for_each(|it| it.0.get().forget_time()));
    }

    /// Clears every figure gathered from past frames, except the live bytes.
    pub(super) fn forget(&mut self, audit: &mut Audit) {
        rows::forget(audit);
        #[cfg(feature = "call-sites")]
        {
            stacks::clear();
            self.stacks = StackHistory::new();
        }
    }

    /// As `end_frame`, for calls that belong to no frame. Only the live bytes change.
    pub(super) fn skip(&mut self, audit: &mut Audit) {
        self.collect(audit);
        for (row, counts) in audit.rows.iter_mut().zip(&self.counts) {
            row.live_bytes = row.live_bytes.saturating_add_signed(counts.growth());
        }
    }

    fn collect(&mut self, audit: &mut Audit) {
        if !audit.counter_installed {
            return;
        }
        charge::settle();
        ledger::with(|ledger| {
            let known = ledger.report_rows(&mut audit.rows);
            for row in &mut audit.rows[known..] {
                row.is_the_games_own = self.engine.is_the_games_own(row);
                row.live_history.reserve_exact(SAMPLES);
            }
            self.counts.clear();
            self.counts.resize(audit.rows.len(), Counts::default());

            tracker::next_frame();
            #[cfg(feature = "call-sites")]
            stacks::collect();
            let mut triggers = 0;
            for &(owner, charge) in &ledger.owners {
                let mut counts = owner.get().take();
                if let Some(observer) = charge.observer {
                    rows::add_to_trigger(audit, triggers, [charge.row, observer], counts);
                    triggers += 1;
                }
                // A run counts only in the innermost row, and a run condition's runs are not those
                // of a system that shares its row.
                let mut runs = mem::take(&mut counts.runs);
                for row in charge.rows().rev() {
                    self.counts[row].add(counts);
                    if audit.rows[row].kind == charge.kind {
                        self.counts[row].runs += mem::take(&mut runs);
                    }
                }
            }
        });
        audit.lost_blocks = !tracker::is_complete();
    }

    /// The allocations and bytes that have been charged to a row since the last collection.
    pub(super) fn uncollected(&self, row: usize) -> HeapStats {
        ledger::with(|ledger| {
            let owners = ledger.owners.iter().map(|(owner, _)| *owner);
            let is_the_rows = |owner| ledger.charges_row(owner, row);
            let counts = (owners.filter(|&it| is_the_rows(it))).map(|it| it.get().uncollected());
            #[cfg(feature = "call-sites")]
            let counts = counts.chain([(stacks::uncollected(is_the_rows), 0)]);
            counts.fold(HeapStats::default(), |sum, (allocations, bytes)| {
                HeapStats {
                    allocations: sum.allocations + allocations,
                    bytes: sum.bytes.wrapping_add(bytes),
                    ..sum
                }
            })
        })
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        tracker::stop();
        IN_USE.store(false, Ordering::Release);
    }
}

/// An audit could not start, since a process can run only one at a time.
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
