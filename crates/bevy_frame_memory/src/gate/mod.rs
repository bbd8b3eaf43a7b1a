//! A test's check that frames stay within an allocation budget.

mod error;

use bevy_app::{App, PluginsState};
use frame_telemetry::{AuditReport, heap_stats};

use crate::{AllocationAudit, AllocationAuditPlugin};
pub use error::{GateError, Overrun};

/// Runs an app, and fails if a frame or a named system exceeds its budget of heap allocations.
///
/// It never passes without evidence: it also fails if there is no counter, no budget or no
/// measured frame, or if a named system is unknown, ambiguous or never ran.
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
/// app.add_plugins(FrameMemoryPlugin::default())
///     .add_systems(Update, label);
///
/// AllocationGate::new(100)
///     .with_frame_budget(0)
///     .with_system_budget("label", 0)
///     .run(&mut app)
///     .unwrap();
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a gate does nothing until it is run"]
pub struct AllocationGate {
    frames: u64,
    warmup_frames: u64,
    /// Each system's name and budget. The whole frame has no name.
    budgets: Vec<(Option<String>, u64)>,
}

impl AllocationGate {
    /// A gate that measures `frames` frames, after 10 of warm-up. Give it at least one budget.
    pub fn new(frames: u64) -> Self {
        Self {
            frames,
            warmup_frames: frame_telemetry::Telemetry::DEFAULT_WARMUP_FRAMES,
            budgets: Vec::new(),
        }
    }

    /// Sets how many frames run first, unmeasured.
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.warmup_frames = frames;
        self
    }

    /// Allows each frame this many allocations, on all threads together.
    ///
    /// The gate runs systems one at a time, so the few that Bevy's multi-threaded executor makes
    /// for itself are not among them.
    pub fn with_frame_budget(mut self, allocations: u64) -> Self {
        self.budgets.push((None, allocations));
        self
    }

    /// Allows a system or run condition this many allocations in each frame. The name is as for
    /// [`AuditReport::system`].
    pub fn with_system_budget(mut self, system: impl Into<String>, allocations: u64) -> Self {
        self.budgets.push((Some(system.into()), allocations));
        self
    }

    /// Finishes the app's plugins as a runner would, and updates it for the warm-up and the
    /// measured frames.
    ///
    /// The app gets an audit if it has none. Afterwards, its [`AllocationAudit`] covers exactly
    /// the measured frames.
    ///
    /// # Errors
    ///
    /// If a budget was exceeded, or could not be checked.
    pub fn run(&self, app: &mut App) -> Result<(), GateError> {
        self.run_with(app, App::update)
    }

    /// As [`run`](Self::run), for a loop of your own. Each call of `frame` must update the app
    /// once; whatever else it does counts towards the frame's budget.
    ///
    /// # Errors
    ///
    /// As for `run`, or if `frame` does not update the app exactly once.
    pub fn run_with(
        &self,
        app: &mut App,
        mut frame: impl FnMut(&mut App),
    ) -> Result<(), GateError> {
        let heap = || heap_stats().ok_or(GateError::NoCounter);
        heap()?;
        if self.frames == 0 {
            return Err(GateError::NoFrames);
        }
        if self.budgets.is_empty() {
            return Err(GateError::NoBudget);
        }
        prepare(app)?;
        // Made before the warm-up, so that the gate's own allocations are in no measured frame.
        let mut overruns: Vec<_> = (self.budgets.iter())
            .map(|(system, budget)| Overrun::new(system.clone(), *budget))
            .collect();
        for _ in 0..self.warmup_frames {
            frame(app);
        }

        if let Some(mut audit) = app.world_mut().get_resource_mut::<AllocationAudit>() {
            audit.clear();
        }
        let mut before = heap()?;
        for index in 0..self.frames {
            frame(app);
            let now = heap()?;
            let audit = audit_after(app, index + 1)?;
            for overrun in &mut overruns {
                let allocations = match &overrun.system {
                    None => now.since(before).allocations,
                    Some(name) => audit.system(name).map_or(0, |row| row.last_frame),
                };
                overrun.note(index, allocations);
            }
            before = now;
        }
        judge(audit_after(app, self.frames)?, overruns)
    }
}

fn prepare(app: &mut App) -> Result<(), GateError> {
    let installed = app.world().contains_resource::<AllocationAudit>();
    let plugin = AllocationAuditPlugin::default().with_print_on_exit(false);
    if !installed {
        // Not through `add_plugins`, which panics once an app's plugins are finished.
        plugin.install(app).map_err(GateError::AuditInUse)?;
    }
    while app.plugins_state() == PluginsState::Adding {
        #[cfg(not(target_arch = "wasm32"))]
        bevy_tasks::tick_global_task_pools_on_main_thread();
    }
    if app.plugins_state() == PluginsState::Ready {
        app.finish();
    }
    if !installed {
        bevy_app::Plugin::finish(&plugin, app);
    }
    if app.plugins_state() == PluginsState::Finished {
        app.cleanup();
    }
    Ok(())
}

fn audit_after(app: &App, expected: u64) -> Result<&AuditReport, GateError> {
    match app.world().get_resource::<AllocationAudit>() {
        Some(audit) if audit.frames == expected => Ok(audit),
        other => Err(GateError::FramesMissed {
            expected,
            audited: other.map_or(0, |audit| audit.frames),
        }),
    }
}

fn judge(audit: &AuditReport, mut overruns: Vec<Overrun>) -> Result<(), GateError> {
    for name in overruns.iter().filter_map(|overrun| overrun.system.clone()) {
        let rows: Vec<_> = audit.systems_named(&name).collect();
        match rows[..] {
            [] => return Err(GateError::UnknownSystem { name }),
            [row] if row.runs == 0 => return Err(GateError::SystemNeverRan { name }),
            [_] => {}
            _ => {
                let paths = rows.iter().map(|row| row.name.clone()).collect();
                return Err(GateError::AmbiguousSystem { name, paths });
            }
        }
    }
    overruns.retain(|overrun| overrun.frames_over > 0);
    if overruns.is_empty() {
        return Ok(());
    }
    let audit = audit.clone();
    Err(GateError::OverBudget { overruns, audit })
}
