//! What a gate is asked to check.

use std::{fmt, panic::AssertUnwindSafe, sync::Arc};

use bevy_ecs::world::World;

use super::overrun::{BudgetKind, Limit};

/// Runs an app, and fails if it leaks, exceeds a budget or gets worse than a baseline.
///
/// It never passes without evidence. It also fails, and says why, if the counter is missing or
/// misses calls, if a budget matches nothing or its systems never ran, or if it cannot tell who
/// allocated. A failure names the lines that allocated.
///
/// While it runs, each update advances Bevy's clocks by one fixed step, so that timers and
/// `FixedUpdate` behave the same on every machine. An app that has set its own `TimeUpdateStrategy`
/// keeps it.
///
/// The counter is process-wide, so **the test must be alone in its process**: give it a file of
/// its own under `tests/`. The test harness has a thread that allocates, so for a frame budget of
/// 0, also set `harness = false` for that test in `Cargo.toml`, and write a `main`.
///
/// ```
/// # use bevy_app::{App, Update};
/// # use bevy_ecs::prelude::*;
/// use bevy_frame_memory::prelude::*;
///
/// #[global_allocator]
/// static HEAP: CountingAllocator = CountingAllocator::system();
///
/// fn label(frame: Res<FrameMemory>) {
///     frame.local().format(format_args!("{} damage", 12));
/// }
///
/// # fn main() {
/// let mut app = App::new();
/// app.add_plugins((FrameMemoryPlugin::default(), SerialExecutorPlugin::default()))
///     .add_systems(Update, label);
///
/// AllocationGate::new(100)
///     .with_no_leaks()
///     .with_frame_budget(0)
///     .with_system_budget("label", 0)
///     .run(&mut app)
///     .unwrap();
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a gate does nothing until it is run"]
pub struct AllocationGate {
    pub(super) frames: u64,
    pub(super) warmup_frames: u64,
    pub(super) warmup_condition: Option<Condition>,
    pub(super) warmup_cap: u64,
    pub(super) budgets: Vec<Limit>,
    #[cfg(feature = "json")]
    pub(super) baseline: Option<std::path::PathBuf>,
    #[cfg(feature = "json")]
    pub(super) tolerance: f64,
    pub(super) allowed_leaks: Vec<String>,
    pub(super) background_threads: Vec<String>,
}

type WorldTest = dyn Fn(&World) -> bool + Send + Sync;

#[derive(Clone)]
pub(super) struct Condition(pub(super) Arc<AssertUnwindSafe<Box<WorldTest>>>);

impl fmt::Debug for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Condition")
    }
}

impl AllocationGate {
    /// A gate that measures `frames` frames, after 10 of warm-up. Give it something to check.
    pub fn new(frames: u64) -> Self {
        Self {
            frames,
            warmup_frames: frame_telemetry::Telemetry::DEFAULT_WARMUP_FRAMES,
            warmup_condition: None,
            warmup_cap: 5000,
            budgets: Vec::new(),
            #[cfg(feature = "json")]
            baseline: None,
            #[cfg(feature = "json")]
            tolerance: 0.0,
            allowed_leaks: Vec::new(),
            background_threads: Vec::new(),
        }
    }

    /// Sets how many frames run first, unmeasured.
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.warmup_frames = frames;
        self
    }

    /// Updates the app until `is_ready`, such as until its assets have loaded, and only then starts
    /// the [warm-up frames](Self::with_warmup_frames). It is asked after each update.
    pub fn with_warmup_until(
        mut self,
        is_ready: impl Fn(&World) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.warmup_condition = Some(Condition(Arc::new(AssertUnwindSafe(Box::new(is_ready)))));
        self
    }

    /// Sets after how many frames [`with_warmup_until`](Self::with_warmup_until) gives up. The
    /// default is 5,000. The gate sleeps for 2 ms after each, so that loads get time to finish.
    pub fn with_warmup_cap(mut self, frames: u64) -> Self {
        self.warmup_cap = frames;
        self
    }

    /// Fails on any [leak](frame_telemetry::FindingKind::Leak) in the heap, entities, assets, the GPU
    /// or the process, whoever's code it is in. The one exception is the entity ids that Bevy loses, which get a note.
    ///
    /// Play what should leave nothing behind, such as ten trips from the menu to a level and back. It
    /// takes four visits to a state to compare them, and 600 frames to tell a small leak. If something is
    /// still growing but cannot be told yet, the run is [inconclusive](crate::GateError::Inconclusive).
    ///
    /// A collection takes memory only when it outgrows its capacity, so measure for several times as
    /// long as the warm-up.
    pub fn with_no_leaks(self) -> Self {
        self.with_budget(BudgetKind::Leak, None, 0)
    }

    /// Lets a known leak pass. `name` is that of its system, module or function, or of the component
    /// or asset type that leaks. The gate says on standard error if it matches nothing.
    pub fn with_allowed_leak(mut self, name: impl Into<String>) -> Self {
        self.allowed_leaks.push(name.into());
        self
    }

    /// Allows the heap to hold this many bytes at any moment of the run, loading and warm-up included.
    /// Default arenas [are not on the heap](frame_memory::ArenaConfig::default); those with a set capacity are.
    pub fn with_heap_ceiling(self, bytes: u64) -> Self {
        self.with_budget(BudgetKind::HeapPeak, None, bytes)
    }

    /// Allows the [census](frame_telemetry::Census)'s assets to take this many bytes as any audited
    /// frame ends, on the heap and the GPU together. An app with no GPU keeps them all on the heap.
    /// Each asset type that is not Bevy's needs a measure, or the gate cannot check this.
    pub fn with_asset_ceiling(self, bytes: u64) -> Self {
        self.with_budget(BudgetKind::AssetBytes, None, bytes)
    }

    /// Allows each frame this many allocations, on all threads together, as the app ships. Bevy's
    /// multi-threaded executor makes about one for each system, and
    /// [`SerialExecutorPlugin`](crate::SerialExecutorPlugin) makes none.
    ///
    /// Every other check needs an audit, which replaces that executor for good. So an app that has it
    /// is measured twice: for this budget first, and then, after a second warm-up, for the others.
    /// It must not have an audit yet. Rendering stays pipelined only if this is the gate's sole check.
    pub fn with_frame_budget(self, allocations: u64) -> Self {
        self.with_budget(BudgetKind::Frame, None, allocations)
    }

    /// Allows each frame to ask the heap for this many bytes, on all threads together.
    pub fn with_frame_byte_budget(self, bytes: u64) -> Self {
        self.with_budget(BudgetKind::FrameBytes, None, bytes)
    }

    /// Allows a system, run condition or observer this many allocations in each frame. The name is
    /// its path, or its last segments. It includes the observers that the system triggers. What its code
    /// allocates on other threads is spread over the frames.
    pub fn with_system_budget(self, system: impl Into<String>, allocations: u64) -> Self {
        self.with_budget(BudgetKind::System, Some(system.into()), allocations)
    }

    /// Allows the systems, run conditions and observers under a path this many allocations in each
    /// frame, all together. The path is whole segments from the crate down: `my_game` or
    /// `my_game::combat`.
    ///
    /// At least one of them must run. Those that never did are listed on standard error.
    pub fn with_module_budget(self, module: impl Into<String>, allocations: u64) -> Self {
        self.with_budget(BudgetKind::Module, Some(module.into()), allocations)
    }

    /// Allows a module, or else a system of that name, to hold this many more bytes after the
    /// measured frames than before them. That includes the entities that it leaves, and what its code
    /// keeps on other threads. What one system frees does not offset another's growth.
    pub fn with_growth_budget(self, system_or_module: impl Into<String>, bytes: u64) -> Self {
        self.with_budget(BudgetKind::Growth, Some(system_or_module.into()), bytes)
    }

    /// Fails if a system allocates or grows more than the file at `path` records, or if one that is not in
    /// the file allocates. When the file could be tightened, the gate says so on standard error.
    ///
    /// The gate writes the file only when `UPDATE_ALLOCATION_BASELINE=1` is in the environment.
    /// The game's own systems are held to it exactly. Bevy's, and those that use a task pool, vary
    /// from run to run: each may make a quarter more calls, and one more in every frame. Their worst frames are not checked,
    /// and each may keep a quarter more, plus 64 KiB and four times its worst frame's bytes.
    ///
    /// A few bytes are allowed for hash tables, whose size differs between processors. A listed
    /// system that exists but does not run fails the gate, since nothing was checked. An observer
    /// counts as having run whenever its event is triggered.
    #[cfg(feature = "json")]
    pub fn with_baseline(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.baseline = Some(path.into());
        self
    }

    /// Lets each figure exceed the baseline's by this share of it, such as `0.25`, for a game whose
    /// runs differ. A system that the baseline does not list must still allocate nothing.
    ///
    /// # Panics
    ///
    /// If `share` is negative, infinite or not a number.
    #[cfg(feature = "json")]
    #[track_caller]
    pub fn with_baseline_tolerance(mut self, share: f64) -> Self {
        assert!(
            share.is_finite() && share >= 0.0,
            "a tolerance is a share such as 0.25, not {share}"
        );
        self.tolerance = share;
        self
    }

    /// Says that threads whose names start with `prefix` work apart from the frame. Use it for a
    /// library's threads, on which you cannot [call the marking
    /// function](frame_telemetry::mark_background_thread).
    pub fn with_background_threads(mut self, prefix: impl Into<String>) -> Self {
        self.background_threads.push(prefix.into());
        self
    }

    pub(super) fn has(&self, kind: BudgetKind) -> bool {
        self.budgets.iter().any(|limit| limit.kind == kind)
    }

    pub(super) fn has_baseline(&self) -> bool {
        #[cfg(feature = "json")]
        return self.baseline.is_some();
        #[cfg(not(feature = "json"))]
        false
    }

    pub(super) fn judges_systems(&self) -> bool {
        self.has_baseline() || self.budgets.iter().any(|limit| limit.name.is_some())
    }

    fn with_budget(mut self, kind: BudgetKind, name: Option<String>, budget: u64) -> Self {
        self.budgets.push(Limit { kind, name, budget });
        self
    }
}
