//! The public recorder: it gathers with [`Recorder`], and hands each frame's result to Tracy.

use frame_memory::{ArenaStats, PoolStats, SharedArenaStats};
use streaming_budget::{Head, ResidencyStats};

use crate::{
    Auditor, FrameRecord, HeapStats, Metric, Report, heap_stats, recorder::Recorder,
    tracy::FrameOutput,
};

/// Records what each frame costs, in fixed memory, and sends it to Tracy if that is running.
///
/// Call [`begin_frame`](Self::begin_frame) and [`end_frame`](Self::end_frame) around each frame's
/// work. It calls the heap only when it meets an arena, a region or a pool for the first time.
/// The [crate's example](crate) shows a whole loop.
#[derive(Debug)]
pub struct Telemetry {
    recorder: Recorder,
    tracy: FrameOutput,
}

impl Telemetry {
    /// The history that [`default`](Self::default) keeps: one minute at 60 frames a second.
    pub const DEFAULT_HISTORY_FRAMES: usize = 3600;
    /// The frames that reports treat as warm-up unless [told otherwise](Self::with_warmup_frames).
    pub const DEFAULT_WARMUP_FRAMES: u64 = 10;

    /// A recorder that keeps the last `history_frames` frames, and at least one, at 120 bytes each.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide that memory.
    #[must_use]
    #[track_caller]
    pub fn new(history_frames: usize) -> Self {
        let recorder = Recorder::new(history_frames, Self::DEFAULT_WARMUP_FRAMES);
        let mut tracy = FrameOutput::default();
        tracy.follow(recorder.metrics());
        Self { recorder, tracy }
    }

    /// Sets how many frames are warm-up. They are recorded like any other, but are left out of a
    /// report's slowest frames and [summary](Report::summary).
    #[must_use]
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.recorder.warmup_frames = frames;
        self
    }

    /// Sets whether each frame also gets a [`whole_ms`](FrameRecord::whole_ms), by which reports
    /// then rank and sum up frames. It is off by default, which suits a loop that does work between
    /// frames that no player would wait for.
    pub fn time_whole_frames(&mut self, whole: bool) {
        self.recorder.times_whole_frames = whole;
    }

    /// Follows both heads of `head`'s region, in place of any earlier region.
    ///
    /// While a Tracy viewer is connected, this [adds an observer](Head::add_observer) to the
    /// region, to show its blocks and refused loads.
    pub fn watch_region(&mut self, head: &Head) {
        self.recorder.watch_region(head);
        self.tracy.watch_region(head);
    }

    /// Notes the figures of a further set of per-worker arenas under `name`. Call it in each frame,
    /// before the frame ends and before their reset, with the arenas always in the same order.
    pub fn record_arenas(&mut self, name: &str, arenas: impl IntoIterator<Item = ArenaStats>) {
        self.recorder.record_arenas(name, arenas);
    }

    /// Notes a shared arena's figures under `name`. Call it in each frame, before the frame ends
    /// and before the arena's reset.
    pub fn record_shared_arena(&mut self, name: &str, stats: SharedArenaStats) {
        self.recorder.record_shared_arena(name, stats);
    }

    /// Notes a residency's figures under `name`. Call it after each of its updates.
    pub fn record_residency(&mut self, name: &str, stats: ResidencyStats) {
        self.recorder.record_residency(name, stats);
    }

    /// Notes a pool's figures under `name`. Call it in each frame, before the frame ends.
    pub fn record_pool(&mut self, name: &str, stats: PoolStats) {
        self.recorder.record_pool(name, stats);
    }

    /// Starts the frame's clock. The first call also starts the heap count, so that start-up is
    /// charged to no frame. Without this call, a frame begins where the last one ended.
    pub fn begin_frame(&mut self) {
        self.tracy.follow_viewer();
        self.recorder.begin_frame();
    }

    /// Stops the clock of the frame's [`ms`](FrameRecord::ms) before the frame ends, so that the
    /// rendering that follows counts only in its [`whole_ms`](FrameRecord::whole_ms).
    pub fn end_update(&mut self) {
        self.recorder.end_update();
    }

    /// Records the frame. Give it each arena's figures, always in the same order and before their
    /// reset: `arenas.stats()`, `[arena.stats()]` or `[]`.
    ///
    /// The heap count runs from the end of the previous frame, so no call between frames is lost.
    pub fn end_frame(&mut self, arenas: impl IntoIterator<Item = ArenaStats>) -> FrameRecord {
        self.end_frame_at(arenas, heap_stats)
    }

    /// Ends the frame of this recorder and of `auditor` at one reading of the counter, so that the
    /// audit's rows sum to the frame's record even while other threads allocate.
    pub fn end_audited_frame(
        &mut self,
        arenas: impl IntoIterator<Item = ArenaStats>,
        auditor: &mut Auditor,
    ) -> FrameRecord {
        self.end_frame_at(arenas, || auditor.end_frame_and_read_the_counter())
    }

    fn end_frame_at(
        &mut self,
        arenas: impl IntoIterator<Item = ArenaStats>,
        read_the_counter: impl FnOnce() -> Option<HeapStats>,
    ) -> FrameRecord {
        let record = self.recorder.measure(arenas);
        self.tracy.follow(self.recorder.metrics());
        // The counter is read last, so that what the two calls above allocate is charged to this
        // frame.
        let record = self.recorder.finish(record, read_the_counter());
        (self.tracy).send(self.recorder.metrics(), self.recorder.spills());
        record
    }

    /// How many frames have ended.
    #[must_use]
    pub fn frames(&self) -> u64 {
        self.recorder.frames
    }

    /// The frame that ended last.
    #[must_use]
    pub fn last_frame(&self) -> Option<&FrameRecord> {
        self.recorder.history().next_back()
    }

    /// The frames still in the history, oldest first.
    pub fn history(
        &self,
    ) -> impl DoubleEndedIterator<Item = &FrameRecord> + ExactSizeIterator + Clone {
        self.recorder.history()
    }

    /// The last frame's figures by name, for an overlay or a log. These are also Tracy's plots.
    /// The list only grows, and keeps its order.
    ///
    /// | Name | Value |
    /// |---|---|
    /// | `heap allocations` | As in [`FrameRecord`]; absent if no counter is installed |
    /// | `arena allocations`, `arena peak bytes` | As in [`FrameRecord`] |
    /// | `heap allocated bytes`, `heap live bytes` | Its `heap_bytes` and `live_bytes`; absent likewise |
    /// | `worker N peak bytes`, `worker N spilled bytes` | One arena's peak and spill |
    /// | `SET worker N peak bytes`, `SET worker N spilled bytes` | The same, in the set of that name |
    /// | `ARENA used bytes`, `ARENA refused` | The use of the shared arena of that name |
    /// | `HEAD bytes` | The bytes that the head of that name holds |
    /// | `RESIDENCY wanted bytes`, `resident bytes`, `in-flight bytes`, `waiting` | How the residency of that name stands |
    /// | `RESIDENCY loads`, `evictions`, `hits`, `waits`, `failures`, `moved bytes` | What it did in the frame |
    /// | `POOL values` | The values in the pool of that name |
    pub fn metrics(&self) -> impl ExactSizeIterator<Item = (&str, u64)> {
        (self.typed_metrics().iter()).map(|metric| (&*metric.name, metric.value))
    }

    /// The same [metrics](Self::metrics), each with its source, quantity and unit.
    #[must_use]
    pub fn typed_metrics(&self) -> &[Metric] {
        self.recorder.metrics()
    }

    /// The sizing report for the frames so far. This allocates, and copies the history.
    #[must_use]
    pub fn report(&self) -> Report {
        self.recorder.report()
    }
}

impl Default for Telemetry {
    fn default() -> Self {
        Self::new(Self::DEFAULT_HISTORY_FRAMES)
    }
}
