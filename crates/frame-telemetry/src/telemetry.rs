//! The public face of the recorder, which also hands its report to Tracy and to files.

use std::{fmt::Display, thread};

use frame_memory::{ArenaStats, PoolStats};
use streaming_budget::{Head, ResidencyStats};

use crate::{
    analyse::Finding,
    heap::{HeapStats, charge::as_the_audit, threads, uncounted},
    lent::Lent,
    record::{AuditInUse, Purpose, Recorder},
    report::{Census, Engine, FrameRecord, Gauge, Metric, Report, Row},
    show::{console, tracy},
};

/// Records what each frame costs, in fixed memory, and sends it to Tracy if that is running.
///
/// Call [`begin_frame`](Self::begin_frame) and [`end_frame`](Self::end_frame) around each frame's
/// work. It calls the heap only when it meets a gauge, a zone or a thread for the first time. The
/// [crate's example](crate) shows a whole loop.
#[derive(Debug)]
pub struct Telemetry {
    recorder: Lent<Recorder>,
    tracy: tracy::Output,
    #[cfg(feature = "html")]
    saver: Option<crate::saver::Saver>,
    prints_on_exit: bool,
    is_finished: bool,
}

impl Default for Telemetry {
    fn default() -> Self {
        Self::new(Self::DEFAULT_HISTORY_FRAMES)
    }
}

/// Settings.
impl Telemetry {
    /// The history that [`default`](Self::default) keeps: one minute at 60 frames a second.
    pub const DEFAULT_HISTORY_FRAMES: usize = 3600;
    /// The frames that reports treat as warm-up unless [told otherwise](Self::with_warmup_frames).
    pub const DEFAULT_WARMUP_FRAMES: u64 = 10;

    /// A recorder with [this much history](Self::with_history_frames).
    #[must_use]
    #[track_caller]
    pub fn new(history_frames: usize) -> Self {
        Self {
            recorder: Lent::new(Recorder::new(Self::DEFAULT_WARMUP_FRAMES)),
            tracy: tracy::Output::default(),
            #[cfg(feature = "html")]
            saver: None,
            prints_on_exit: false,
            is_finished: false,
        }
        .with_history_frames(history_frames)
    }

    /// Keeps the last `frames` frames, and at least one, at 120 bytes each.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide that memory.
    #[must_use]
    #[track_caller]
    pub fn with_history_frames(mut self, frames: usize) -> Self {
        self.recorder.keep_frames(frames);
        self
    }

    /// Sets how many frames are warm-up. They are in the history like any other, but are left out
    /// of the summary, the slowest frames and the metrics' means. The audit's rows leave them out
    /// too, once a later frame has ended.
    #[must_use]
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.recorder.report.warmup_frames = frames;
        self
    }

    /// Takes a [`Census`]: the process's memory and the heap's over time, and whatever an engine
    /// [adds](Self::update_census). An audit and a saved report each include it.
    #[must_use]
    pub fn with_census(mut self) -> Self {
        self.recorder.start_census();
        self
    }

    /// Starts an audit, which charges each heap allocation to its thread's innermost
    /// [zone](crate::zone) or else to the thread, and follows the block until it is freed. With the
    /// `call-sites` feature it also records where each is made.
    ///
    /// It needs a [`CountingAllocator`](crate::CountingAllocator) as the global allocator.
    ///
    /// # Panics
    ///
    /// If another audit is running in the process.
    #[must_use]
    #[track_caller]
    pub fn with_audit(mut self) -> Self {
        if let Err(error) = self.audit(Engine::default()) {
            panic!("{error}");
        }
        #[cfg(feature = "call-sites")]
        self.record_call_sites();
        self
    }

    /// Keeps the report up to date in `PATH.html` and `PATH.json`, and says so on standard error.
    ///
    /// Another thread saves both every few seconds, so a game that is killed leaves a report. They
    /// are saved for the last time when this is [finished](Self::finish) or dropped. If saving fails,
    /// that is said once, and the earlier files stay as they were.
    ///
    /// A game in a browser has no files. Its page gets two buttons that download them.
    #[cfg(feature = "html")]
    #[must_use]
    pub fn with_report(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        let start = || crate::saver::Saver::start(&mut self.recorder);
        self.saver.get_or_insert_with(start).add(&path.into());
        self.with_census()
    }

    /// Sets whether the audit's findings and rows go to standard error when this is
    /// [finished](Self::finish) or dropped. By default they do not.
    #[must_use]
    pub fn with_print_on_exit(mut self, print: bool) -> Self {
        self.prints_on_exit = print;
        self
    }

    /// Has Tracy plot every [metric](Self::metrics), such as each worker's peak, and under an audit
    /// each row's heap calls. Set it before the first frame.
    #[must_use]
    pub fn with_tracy_detail(mut self) -> Self {
        self.tracy.show_detail();
        self
    }
}

/// Recording.
impl Telemetry {
    /// Starts the frame's clock. Without this call, a frame begins where the last one ended. Before
    /// the first frame it also starts the heap count, so that start-up is charged to no frame.
    pub fn begin_frame(&mut self) {
        self.recorder.begin_frame();
        self.tracy.begin_frame(&self.recorder);
        self.lend();
    }

    /// Lets the saver copy the recorder while the game does its frame's work.
    fn lend(&mut self) {
        if self.live().frames > 0 {
            self.recorder.offer();
        }
    }

    /// Says that the game has entered the state of this name in the frame in progress: a menu, say,
    /// or a level. The census compares one visit with the next, and so finds what each leaves behind.
    pub fn enter_state(&mut self, name: &str) {
        self.recorder.enter_state(name);
    }

    /// Notes an allocator's statistics, or a [`Gauge`] of your own, under `name`. Call it in each
    /// frame, before the frame ends and before that allocator is reset.
    pub fn record(&mut self, name: impl Display, gauge: impl Into<Gauge>) {
        self.recorder.record(name, gauge.into());
    }

    /// [Records](Self::record) a pool.
    pub fn record_pool(&mut self, name: &str, stats: PoolStats) {
        self.record(name, stats);
    }

    /// [Records](Self::record) a residency.
    pub fn record_residency(&mut self, name: &str, stats: ResidencyStats) {
        self.record(name, stats);
    }

    /// [Records](Self::record) a set of workers' arenas as `SET worker 0` and so on, and adds them
    /// to the frame's arena figures. Give them in the same order each time.
    pub fn record_arenas(&mut self, set: &str, arenas: impl IntoIterator<Item = ArenaStats>) {
        self.recorder.record_arenas(set, arenas.into_iter());
    }

    /// Records `head`'s region and both its heads in every frame, in place of any earlier region.
    ///
    /// While a Tracy viewer is connected, this [adds an observer](Head::add_observer) to the
    /// region, to show its blocks and refused loads.
    pub fn watch_region(&mut self, head: &Head) {
        self.recorder.watch_region(head);
        self.tracy.watch_region(head);
    }

    /// Ends the frame. `arenas` is [a set](Self::record_arenas) with no name: `arenas.stats()`,
    /// `[arena.stats()]` or `[]`.
    ///
    /// The heap count runs from the end of the previous frame, so no call between frames is lost.
    pub fn end_frame(&mut self, arenas: impl IntoIterator<Item = ArenaStats>) -> FrameRecord {
        self.record_arenas("", arenas);
        let frame = self.tracy.end_frame(&mut self.recorder);
        #[cfg(all(feature = "html", target_family = "wasm", target_os = "unknown"))]
        self.saver.iter().for_each(|it| it.serve(&self.recorder));
        self.lend();
        frame
    }

    /// Ends the warm-up now, or makes it last until now: when a loading screen ends, say. Rows keep
    /// their live bytes, and their growth starts again from here.
    pub fn clear(&mut self) {
        self.recorder.report.warmup_frames = self.recorder.report.frames;
        self.recorder.forget();
        self.tracy.begin_frame(&self.recorder);
    }

    /// Prints and saves what was asked for now, and not when this is dropped. If no frame has
    /// ended it does nothing, so an earlier run's report stays as it is.
    pub fn finish(&mut self) {
        self.is_finished = self.live().frames > 0;
        #[cfg(feature = "html")]
        let saves = self.saver.is_some();
        #[cfg(not(feature = "html"))]
        let saves = false;
        let prints = self.prints_on_exit && self.live().audit.is_some();
        if !self.is_finished || !prints && !saves {
            return;
        }
        self.recorder.close_desk();
        uncounted(|| {
            let mut report = self.copy(usize::MAX, Purpose::LastFile);
            report.is_unfinished = thread::panicking();
            if prints {
                console::print(&report.allocations().to_string());
            }
            #[cfg(feature = "html")]
            self.saver.iter().for_each(|it| it.save_the_last(&report));
        });
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if !self.is_finished {
            self.finish();
        }
    }
}

/// Results, up to the last frame that ended.
///
/// Those with call sites are not for every frame. In a large program's first seconds they also wait
/// for its symbols, which another thread reads. The others make no heap call.
impl Telemetry {
    /// The report as the recorder holds it, with no copy made and no call sites.
    #[must_use]
    pub fn live(&self) -> &Report {
        &self.recorder.report
    }

    /// The frame that ended last.
    #[must_use]
    pub fn last_frame(&self) -> Option<&FrameRecord> {
        self.live().history.back()
    }

    /// The figures that are published in every frame, for an overlay or a log.
    #[must_use]
    pub fn metrics(&self) -> &[Metric] {
        &self.live().metrics
    }

    /// The audit's [row of this name](crate::Audit::system), with no call sites.
    #[must_use]
    pub fn system(&self, name: &str) -> Option<&Row> {
        self.live().audit.as_ref()?.system(name)
    }

    /// A copy of the whole report, with its call sites.
    #[must_use]
    pub fn report(&self) -> Report {
        self.copy(usize::MAX, Purpose::Caller)
    }

    /// As [`report`](Self::report), with only the last frame of the history. It is small enough to
    /// keep, to see later [what has grown since](Report::growth_since).
    #[must_use]
    pub fn snapshot(&self) -> Report {
        self.copy(1, Purpose::Caller)
    }

    fn copy(&self, frames: usize, purpose: Purpose) -> Report {
        as_the_audit(|| self.recorder.draft(frames).finish(purpose))
    }

    /// The report's [findings](Report::findings), with their call sites.
    #[must_use]
    pub fn findings(&self) -> Vec<Finding> {
        as_the_audit(|| self.snapshot().findings())
    }

    /// The report [as JSON](Report::to_json), with its call sites.
    #[cfg(feature = "json")]
    #[must_use]
    pub fn to_json(&self) -> String {
        as_the_audit(|| self.report().to_json())
    }

    /// Where the [row of this name](crate::Audit::system) allocates, most calls first. It is empty
    /// if there is no such row, or if call sites are not recorded, as on the web.
    #[cfg(feature = "call-sites")]
    #[must_use]
    pub fn call_sites(&self, name: &str) -> Vec<crate::report::CallSite> {
        let sites = || {
            let audit = self.live().audit.as_ref().filter(|it| !it.cannot_unwind)?;
            let index = audit.position(name)?;
            (self.recorder.raw_stacks(&|row| row == index))?.of_row(audit, index)
        };
        as_the_audit(sites).unwrap_or_default()
    }

    /// Each whole stack that has allocated or changed since the warm-up, in the rows whose indices
    /// are wanted. It is empty if call sites are not recorded. Where the platform
    /// [cannot unwind](crate::Audit::cannot_unwind), each row has one, with no functions.
    #[cfg(feature = "call-sites")]
    #[must_use]
    pub fn stacks(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<crate::report::Stack> {
        let stacks = || {
            self.recorder
                .raw_stacks(&is_wanted)?
                .each(self.live().audit.as_ref()?)
        };
        as_the_audit(stacks).unwrap_or_default()
    }
}

/// For an engine's integration, together with [`Account`](crate::Account).
impl Telemetry {
    /// Starts [an audit](Self::with_audit) with no call sites yet, unless this has one already.
    ///
    /// `is_the_engines` says whether a crate of that name is the engine's, and not the game's.
    /// `plumbing` names those that allocate only on their caller's behalf, and so are never a site.
    ///
    /// # Errors
    ///
    /// If another audit is running in the process.
    pub fn start_audit(
        &mut self,
        is_the_engines: fn(&str) -> bool,
        plumbing: &'static [&'static str],
    ) -> Result<(), AuditInUse> {
        self.audit(Engine {
            has_crate: Some(is_the_engines),
            plumbing,
        })
    }

    fn audit(&mut self, engine: Engine) -> Result<(), AuditInUse> {
        #[cfg(unix)]
        crate::fork::register_handlers();
        self.recorder.start_audit(engine)
    }

    /// Lets the engine bring the [census](Self::with_census)'s groups, assets and GPU figures up to date,
    /// if there is one. Call it before each frame ends. `update` runs [`uncounted`], and is told whether
    /// this frame's figures will be read. If not, it may skip whatever is costly.
    pub fn update_census(&mut self, update: impl FnOnce(&mut Census, bool)) {
        let is_due = self.recorder.census_is_due();
        if let Some(census) = &mut self.recorder.report.census {
            uncounted(|| update(census, is_due));
        }
    }

    /// Has the census read the frame in progress, whether or not its turn has come.
    pub fn count_this_frame(&mut self) {
        self.recorder.count_this_frame();
    }

    /// Has this audit [record call sites](Self::record_call_sites), and note the heap's size at each
    /// allocation from now on.
    #[cfg(feature = "call-sites")]
    pub fn watch_the_heaps_peak(&mut self) {
        self.record_call_sites();
        self.live()
            .audit
            .iter()
            .for_each(|_| crate::heap::tracker::watch_the_peak());
    }

    /// The most that the heap has held at any moment since [`watch_the_heaps_peak`](Self::watch_the_heaps_peak),
    /// less what the audit holds there now.
    #[cfg(feature = "call-sites")]
    #[must_use]
    pub fn heap_peak(&self) -> Option<u64> {
        let own = self
            .live()
            .audit
            .as_ref()?
            .rows
            .iter()
            .find(|row| row.is_the_audit());
        Some(crate::heap::tracker::peak()?.saturating_sub(own.map_or(0, |row| row.live_bytes)))
    }

    /// Has this audit record the stack of each allocation from now on.
    #[cfg(feature = "call-sites")]
    pub fn record_call_sites(&mut self) {
        if self.live().audit.is_some() {
            crate::heap::stacks::start();
        }
    }

    /// Has this audit charge the running system for each thread on which `is_worker` is true, for
    /// each thread that runs systems, and for a thread that the system starts.
    ///
    /// Any other thread is of *unknown role*, unless it is
    /// [a background one](crate::mark_background_thread). It has its own row, and what it allocates
    /// during a system is noted as [`overlapped`](Row::overlapped).
    ///
    /// `is_worker` runs inside the allocator, on the thread in question, at each of its allocations
    /// until it is a worker or is marked. Keep it short. If it panics, the process aborts.
    ///
    /// # Safety
    ///
    /// `is_worker` can run in the middle of any code that allocates, such as `Rc::make_mut`, which
    /// does not expect the program to be re-entered. It may only mark the thread, and read its
    /// name, atomics, and thread-locals that hold plain values.
    #[expect(unsafe_code, reason = "the caller's code runs inside the allocator")]
    pub unsafe fn sort_threads(&mut self, is_worker: fn() -> bool) {
        if self.live().audit.is_some() {
            threads::sort_by(is_worker);
        }
    }

    /// Says that the engine gives its own Tracy client a zone for each system. A system that calls
    /// the heap is then followed by a short zone, `heap calls`, and has no second one around it.
    pub fn leave_system_zones_to_the_engine(&mut self) {
        tracy::leave_systems_to_the_engine();
    }

    /// The `allocations` and `bytes` that have been charged to the row with this index since the
    /// last frame ended.
    #[must_use]
    pub fn charged_since_last_frame(&self, row: usize) -> HeapStats {
        self.recorder.uncollected(row)
    }
}
