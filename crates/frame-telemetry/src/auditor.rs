//! The public audit: it gathers with [`Audit`], and hands each frame's result to Tracy.

use std::{cell::Cell, thread, time::Duration};

use web_time::Instant;

#[cfg(feature = "call-sites")]
use crate::CallSite;
use crate::{
    Account, AuditInUse, AuditReport, HeapStats, RowKind, ThreadRole, Trigger,
    audit::Audit,
    tracker::threads::{self, as_the_audit},
    tracy::AuditOutput,
};

/// Charges every heap allocation in the process to the system that was running at the time, and
/// follows each block until it is freed.
///
/// Systems must run one at a time, though each may use any number of threads. This is the engine
/// behind `bevy_frame_memory`'s audit; use it directly with a scheduler of your own. It calls the
/// heap only when it meets a new system, and charges that to a row of its own.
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
/// let row = auditor.report().system("labels").unwrap();
/// assert_eq!((row.last_frame, row.temporary, row.live_bytes), (1, 3, 0));
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Auditor {
    audit: Audit,
    tracy: AuditOutput,
}

impl Auditor {
    /// Starts an audit.
    ///
    /// # Errors
    ///
    /// If another auditor is alive. The counter is process-wide, so each would be charged with the
    /// other's allocations.
    pub fn new() -> Result<Self, AuditInUse> {
        Ok(Self {
            audit: Audit::new()?,
            tracy: AuditOutput::default(),
        })
    }

    /// Leaves the first `frames` frames out of the report, once a later one has ended.
    #[must_use]
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.audit.warmup_frames = Some(frames);
        self
    }

    /// Sets the callback that says which threads work for the running system. Without one, all
    /// threads do, except those [marked](crate::mark_background_thread) as background. A thread
    /// that enters an account always does, unless it is so marked.
    ///
    /// `role` runs inside the allocator, on the thread in question, at each of its allocations
    /// until it gives a known role. Keep it short. If it panics, the process aborts.
    ///
    /// # Safety
    ///
    /// `role` can run in the middle of any code that allocates, such as `Rc::make_mut`, which does
    /// not expect the program to be re-entered. It may only read the thread's name, atomics, and
    /// thread-locals that hold plain values.
    #[expect(unsafe_code, reason = "the caller's code runs inside the allocator")]
    pub unsafe fn sort_threads(&mut self, role: fn() -> ThreadRole) {
        threads::sort_by(role);
    }

    /// Records the stack of each allocation from now on, for [`call_sites`](Self::call_sites) and
    /// [`snapshot`](Self::snapshot).
    #[cfg(feature = "call-sites")]
    pub fn record_call_sites(&mut self) {
        crate::tracker::stacks::start();
    }

    /// The account of the system with this path. Asking again for a path gives the same account.
    #[must_use]
    pub fn account(&self, path: &str, kind: RowKind) -> Account {
        self.audit.account(path, kind)
    }

    /// Charges what this thread allocates during `work` to the audit's own row.
    pub fn own_work<R>(work: impl FnOnce() -> R) -> R {
        as_the_audit(work)
    }

    /// The `allocations` and `bytes` of the audit's own row, from its start up to this moment.
    #[must_use]
    pub fn own_cost(&self) -> HeapStats {
        self.audit.own_cost()
    }

    /// Marks the start of a frame's work, which is optional. What is allocated between the end of
    /// one frame and this call then gets the row `between updates`, and what came before the first
    /// call is in no frame.
    pub fn begin_frame(&mut self) {
        self.audit.begin_frame();
    }

    /// Adds what has been charged since the last call to the report, as one frame. Each row that
    /// has ever allocated also goes to Tracy, as the plot `allocations: PATH`.
    pub fn end_frame(&mut self) {
        self.end_frame_and_read_the_counter();
    }

    pub(crate) fn end_frame_and_read_the_counter(&mut self) -> Option<HeapStats> {
        self.audit.add_new_rows();
        as_the_audit(|| self.tracy.follow(&self.audit.report));
        let heap = self.audit.end_frame();
        self.tracy.send(&self.audit.report);
        heap
    }

    /// Forgets all frames and charges so far, such as those of a warm-up. Accounts stay valid, and
    /// rows keep their live bytes.
    pub fn clear(&mut self) {
        self.audit.clear();
    }

    /// The results, up to the last frame that ended. They have no call sites.
    #[must_use]
    pub fn report(&self) -> &AuditReport {
        &self.audit.report
    }

    /// A copy of the [report](Self::report), with each row's call sites if they are recorded.
    ///
    /// Reading the program's symbols can take seconds, so this is not for every frame.
    #[must_use]
    pub fn snapshot(&self) -> AuditReport {
        as_the_audit(|| {
            let report = self.audit.report.clone();
            #[cfg(feature = "call-sites")]
            let report = self.audit.with_sites(report);
            report
        })
    }

    /// Where a system allocates, most calls first. The name is as for [`AuditReport::system`].
    ///
    /// It is empty if there is no such system, or if call sites are not recorded. Like a
    /// [snapshot](Self::snapshot), it reads the program's symbols.
    #[cfg(feature = "call-sites")]
    #[must_use]
    pub fn call_sites(&self, system: &str) -> Vec<CallSite> {
        let row = self.report().system(system);
        as_the_audit(|| row.map(|row| self.audit.sites_of(row))).unwrap_or_default()
    }

    /// Visits each pair of an observer and a row that has triggered it. `visit` must not use this
    /// audit's accounts.
    pub fn for_each_trigger(&self, visit: impl FnMut(Trigger)) {
        self.audit.for_each_trigger(visit);
    }

    /// The names of the threads of [unknown role](ThreadRole::Unknown) that may have worked for a
    /// system since the audit was cleared. A thread with no name has an empty one, and a name is
    /// cut at 48 bytes.
    ///
    /// Call it between frames. If there are any such threads, it waits for up to `patience`. A
    /// thread that allocates during the wait, when no system is running, is taken to be independent
    /// of the systems and is left out.
    #[must_use]
    pub fn threads_in_doubt(&self, patience: Duration) -> Vec<String> {
        let in_doubt =
            || (threads::strangers().into_iter()).filter(|it| it.has_overlapped && !it.works_alone);
        if in_doubt().next().is_some() {
            thread::sleep(SETTLING);
            threads::set_paused(true);
            wait_until(patience, || in_doubt().next().is_none());
            threads::set_paused(false);
        }
        as_the_audit(|| in_doubt().map(|it| it.name.to_string()).collect())
    }

    /// Whether a worker thread keeps allocating while no system is running. If so, it is running a
    /// detached task, whose allocations are charged to whichever system happens to run. Call it
    /// just after a frame. It watches for 50 ms and then for `patience`.
    #[must_use]
    pub fn workers_are_busy(&self, patience: Duration) -> bool {
        let sees_more_than = |sightings: u32, time| {
            threads::take_has_allocated();
            let seen = Cell::new(0);
            wait_until(time, || {
                seen.update(|seen| seen + u32::from(threads::take_has_allocated()));
                seen.get() > sightings
            })
        };
        // Each idle worker may allocate once or twice as it goes to sleep.
        sees_more_than(16, SETTLING) || sees_more_than(2, patience)
    }
}

/// Time for a thread to finish what the last frame asked of it.
const SETTLING: Duration = Duration::from_millis(50);

fn wait_until(patience: Duration, is_done: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() && start.elapsed() < patience {
        thread::sleep(Duration::from_micros(100));
    }
    is_done()
}
