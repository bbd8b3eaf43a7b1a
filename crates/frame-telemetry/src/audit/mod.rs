//! Charging heap allocations to the systems that make them.

mod ledger;
mod names;
mod report;

use std::{
    error::Error,
    fmt, mem,
    sync::atomic::{AtomicBool, Ordering},
};

use crate::{heap_stats, tracy::Plot};
pub use ledger::Account;
use ledger::{Owed, SharedLedger};
pub use report::{AuditReport, AuditRow, RowKind};

static IN_USE: AtomicBool = AtomicBool::new(false);

/// Charges every heap allocation in the process to the system that was running at the time.
///
/// Systems must run one at a time, though each may use any number of threads. This is the engine
/// behind `bevy_frame_memory`'s audit; use it directly with a scheduler of your own. It calls the
/// heap only when it meets a new system.
///
/// ```
/// use frame_telemetry::{Auditor, CountingAllocator, RowKind};
///
/// #[global_allocator]
/// static HEAP: CountingAllocator = CountingAllocator::system();
///
/// # fn main() -> Result<(), frame_telemetry::AuditInUse> {
/// let mut auditor = Auditor::new()?;
/// let labels = auditor.account("game::labels", RowKind::System);
/// for frame in 0..3 {
///     labels.run(|| std::hint::black_box(format!("frame {frame}")));
///     auditor.end_frame();
/// }
/// assert_eq!(auditor.report().system("labels").unwrap().last_frame, 1);
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Auditor {
    ledger: SharedLedger,
    report: AuditReport,
    plots: Vec<Plot>,
}

impl Auditor {
    /// Starts an audit.
    ///
    /// # Errors
    ///
    /// If another auditor is alive. The counter is process-wide, so each would be charged with the
    /// other's allocations.
    pub fn new() -> Result<Self, AuditInUse> {
        if IN_USE.swap(true, Ordering::Acquire) {
            return Err(AuditInUse);
        }
        Ok(Self {
            ledger: SharedLedger::new(),
            report: AuditReport {
                counter_installed: heap_stats().is_some(),
                frames: 0,
                rows: Vec::new(),
            },
            plots: Vec::new(),
        })
    }

    /// The account of the system with this path. Asking again for a path gives the same account.
    #[must_use]
    pub fn account(&self, path: &str, kind: RowKind) -> Account {
        self.ledger.account(path, kind)
    }

    /// Adds what has been charged since the last call to the report, as one frame. Each row that
    /// has ever allocated also goes to Tracy, as the plot `allocations: PATH`.
    pub fn end_frame(&mut self) {
        let frame = self.report.frames;
        self.report.frames += 1;
        if !self.report.counter_installed {
            return;
        }
        let rows = &mut self.report.rows;
        let mut ledger = self.ledger.lock();
        for entry in &ledger.entries[rows.len()..] {
            rows.push(AuditRow::new(entry.name.clone(), entry.kind));
            let plot = Plot::new(&format!("allocations: {}", entry.name), false);
            self.plots.push(plot);
        }
        ledger.settle();
        for ((entry, row), plot) in ledger.entries.iter_mut().zip(rows).zip(&mut self.plots) {
            let owed = mem::take(&mut entry.owed);
            row.add_frame(frame, owed.runs, owed.allocations, owed.bytes);
            if row.total > 0 {
                plot.send(owed.allocations);
            }
        }
    }

    /// Forgets all frames and charges so far, such as those of a warm-up. Accounts stay valid.
    pub fn clear(&mut self) {
        self.report.frames = 0;
        for row in &mut self.report.rows {
            *row = AuditRow::new(mem::take(&mut row.name), row.kind);
        }
        let mut ledger = self.ledger.lock();
        ledger.settle();
        for entry in &mut ledger.entries {
            entry.owed = Owed::default();
        }
    }

    /// The results, up to the last frame that ended.
    #[must_use]
    pub fn report(&self) -> &AuditReport {
        &self.report
    }
}

impl Drop for Auditor {
    fn drop(&mut self) {
        IN_USE.store(false, Ordering::Release);
    }
}

/// The error of [`Auditor::new`]: a process can run only one audit at a time.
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
