//! Drives the app through the gate's warm-up and its measured frames.

use std::{thread, time::Duration};

use bevy_app::{App, Main, PluginsState};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel},
};
use bevy_time::TimeUpdateStrategy;
use frame_telemetry::{
    Audit, HeapStats, Memory, Row, Telemetry, as_the_audit, counter_misses_calls, heap_stats,
};

#[cfg(feature = "json")]
use super::baseline::Baseline;
use super::{
    budgets::Budgets,
    error::GateError,
    explanation::Failure,
    leaks,
    overrun::BudgetKind,
    settings::AllocationGate,
    shipped,
    verdict::{Evidence, Verdict},
};
use crate::{
    audit::AllocationAuditPlugin,
    hooks::{
        charging::pass,
        frame::EndFrame,
        schedules::{self, Takeover, is_audited},
        sub_apps,
    },
    parallel::SerialExecutorPlugin,
    telemetry::FrameTelemetry,
};

pub(super) type Step<'a> = &'a mut dyn FnMut(&mut App);

impl AllocationGate {
    /// Finishes the app's plugins as a runner would, and updates it for the warm-up and the
    /// measured frames.
    ///
    /// The app gets an audit if it has none, unless a frame budget is all that is asked.
    /// Afterwards, its [`AllocationAudit`](crate::AllocationAudit) covers exactly the measured
    /// frames.
    ///
    /// # Errors
    ///
    /// If the game leaks or exceeds a limit, or if that could not be checked.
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
        run(self, app, &mut frame)
    }
}

fn run(gate: &AllocationGate, app: &mut App, step: Step<'_>) -> Result<(), GateError> {
    check_the_request(gate)?;
    // The web has no stacks to find a failure's systems in, and runs them one at a time anyway.
    let needs_the_audit = gate.judges_systems()
        || gate.budgets.iter().any(|it| it.kind != BudgetKind::Frame)
        || cfg!(target_family = "wasm");
    let ships_apart = gate.has(BudgetKind::Frame)
        && !(is_serial(app) && (needs_the_audit || is_audited(app.world())));
    if ships_apart && is_audited(app.world()) {
        return Err(GateError::setup(
            "`with_frame_budget` needs the app's own executors, and an audit has replaced them. Use an \
             app with no `AllocationAuditPlugin` and no earlier gate, or one with `SerialExecutorPlugin`",
        ));
    }
    let limits = gate
        .budgets
        .iter()
        .filter(|it| it.kind != BudgetKind::Frame || !ships_apart);
    let mut run = Run {
        gate,
        step,
        onlooker: ships_apart.then(shipped::onlooker).transpose()?,
        needs_the_audit: needs_the_audit || !ships_apart,
        evidence: Evidence::default(),
        budgets: Budgets::new(limits),
        #[cfg(feature = "json")]
        baseline: (gate.baseline.as_deref())
            .map(|path| Baseline::open(path, gate))
            .transpose()?,
    };
    run.prepare(app)?;

    // Force one fixed step for each update. On wall-clock time a frame can have any number of them,
    // and in a fast test it has none.
    let mut by_the_clock = Vec::new();
    for sub_app in app.sub_apps_mut().iter_mut() {
        let (id, strategy) = (sub_app.world().id(), sub_app.world().get_resource());
        if let Some(TimeUpdateStrategy::Automatic) = strategy {
            sub_app.insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
            by_the_clock.push(id);
        }
    }
    let result = run.measure_and_judge(app);
    for sub_app in app.sub_apps_mut().iter_mut() {
        if by_the_clock.contains(&sub_app.world().id()) {
            sub_app.insert_resource(TimeUpdateStrategy::Automatic);
        }
    }
    result
}

fn check_the_request(gate: &AllocationGate) -> Result<(), GateError> {
    let faults = [
        (
            heap_stats().is_none(),
            "no heap counter is installed: add `#[global_allocator] static HEAP: CountingAllocator = \
             CountingAllocator::system();` to the test",
        ),
        (
            counter_misses_calls(),
            "the counter misses calls: the standard library is linked dynamically, and its own allocations \
             bypass the global allocator. Run the gate without Bevy's `dynamic_linking` and without \
             `-C prefer-dynamic`",
        ),
        (gate.frames == 0, "the gate was asked to measure 0 frames"),
        (
            gate.budgets.is_empty() && !gate.judges_systems(),
            "the gate has no budget to check: call `with_no_leaks`, `with_baseline` or the like",
        ),
        (
            gate.has(BudgetKind::Leak) && gate.frames < leaks::LEAST_FRAMES,
            "`with_no_leaks` needs at least 32 frames, and 600 to tell small leaks",
        ),
        (
            !gate.has(BudgetKind::Leak) && !gate.allowed_leaks.is_empty(),
            "`with_allowed_leak` does nothing without `with_no_leaks`",
        ),
    ];
    faults
        .into_iter()
        .find(|it| it.0)
        .map_or(Ok(()), |it| Err(GateError::setup(it.1)))
}

/// Whether the app ships running one system at a time, as it does under an audit.
fn is_serial(app: &App) -> bool {
    let excepts_none = app
        .world()
        .get_resource::<Takeover>()
        .is_none_or(|it| it.excepted.is_empty());
    let has_the_plugin = app.is_plugin_added::<SerialExecutorPlugin>() && excepts_none;
    (has_the_plugin || !bevy_tasks::cfg::multi_threaded!())
        && !sub_apps::rendering_is_pipelined(app)
}

struct Run<'a> {
    gate: &'a AllocationGate,
    step: Step<'a>,
    /// It is there until the app has been measured as it ships, if that takes a pass of its own.
    onlooker: Option<Telemetry>,
    needs_the_audit: bool,
    evidence: Evidence,
    budgets: Budgets<'a>,
    #[cfg(feature = "json")]
    baseline: Option<Baseline>,
}

impl Run<'_> {
    /// Does what a runner does before the first update.
    fn prepare(&mut self, app: &mut App) -> Result<(), GateError> {
        match &mut self.onlooker {
            Some(onlooker) if self.gate.has(BudgetKind::HeapPeak) => {
                onlooker.watch_the_heaps_peak()
            }
            Some(_) => {}
            None => add_audit(app, self.gate)?,
        }
        while app.plugins_state() == PluginsState::Adding {
            #[cfg(not(target_arch = "wasm32"))]
            bevy_tasks::tick_global_task_pools_on_main_thread();
            if cfg!(target_arch = "wasm32") {
                return Err(GateError::setup(
                    "a plugin is waiting for the browser, which cannot answer while the gate runs. Leave \
                     the renderer out, or run the gate once the app's plugins are ready",
                ));
            }
        }
        if app.plugins_state() == PluginsState::Ready {
            app.finish();
        }
        if self.needs_the_audit {
            sub_apps::stop_pipelined_rendering(app);
        }
        if app.plugins_state() == PluginsState::Finished {
            app.cleanup();
        }
        match self.gate.judges_systems() && sub_apps::rendering_is_pipelined(app) {
            true => Err(GateError::setup(
                "the render thread is already running, so its allocations cannot be told from a system's. \
                 Run the gate before `App::cleanup`, or disable `PipelinedRenderingPlugin`",
            )),
            false => Ok(()),
        }
    }

    fn measure_and_judge(mut self, app: &mut App) -> Result<(), GateError> {
        let (gate, mut failure) = (self.gate, Failure::default());
        if self.onlooker.is_none() {
            bring_under_the_audit(app);
        }
        self.wait_until_ready(app)?;
        if let Some(mut onlooker) = self.onlooker.take() {
            let stacks = shipped::measure(
                gate,
                app,
                self.step,
                &mut onlooker,
                gate.judges_systems(),
                &mut failure,
            )?;
            (self.evidence.as_shipped, self.evidence.heap_peak) =
                (stacks, onlooker.heap_peak().unwrap_or(0));
            drop(onlooker);
            if !self.needs_the_audit {
                return failure.into_result(gate.frames);
            }
            add_audit(app, gate)?;
            bring_under_the_audit(app);
        }
        self.measure_under_the_audit(app)?;
        let (telemetry, audit) = audit_after(app, gate.frames)?;
        self.evidence.heap_peak = self
            .evidence
            .heap_peak
            .max(telemetry.heap_peak().unwrap_or(0));
        let verdict = Verdict {
            gate,
            telemetry,
            audit,
            evidence: self.evidence,
            budgets: self.budgets,
            #[cfg(feature = "json")]
            baseline: self.baseline,
        };
        as_the_audit(|| verdict.reach(failure))
    }

    /// Takes one step, with a fresh census at its end.
    fn step(&mut self, app: &mut App) {
        let telemetry = app.world_mut().get_resource_mut::<FrameTelemetry>();
        telemetry
            .into_iter()
            .for_each(|mut it| it.count_this_frame());
        (self.step)(app);
        let telemetry = app
            .world()
            .get_resource::<FrameTelemetry>()
            .filter(|_| self.gate.has(BudgetKind::AssetBytes));
        if let Some((report, census)) =
            telemetry.and_then(|it| Some((it.live(), it.live().census.as_ref()?)))
        {
            let assets = census
                .groups
                .iter()
                .filter(|group| group.memory == Memory::Assets);
            let bytes = assets.map(|group| group.heap_bytes + group.gpu_bytes).sum();
            // The holders are for the failure's text.
            if bytes > self.evidence.asset_peak {
                self.evidence.asset_peak = bytes;
                let limits = self
                    .gate
                    .budgets
                    .iter()
                    .filter(|it| it.kind == BudgetKind::AssetBytes);
                if limits.into_iter().any(|limit| bytes > limit.budget) {
                    as_the_audit(|| self.evidence.holders_at_asset_peak = report.holders());
                }
            }
        }
    }

    fn wait_until_ready(&mut self, app: &mut App) -> Result<(), GateError> {
        let Some(is_ready) = &self.gate.warmup_condition else {
            return Ok(());
        };
        let frames = self.gate.warmup_cap;
        for _ in 0..frames {
            self.step(app);
            if (is_ready.0.0)(app.world()) {
                return Ok(());
            }
            // This leaves time for the threads that load assets. The web has none.
            if !cfg!(target_family = "wasm") {
                thread::sleep(Duration::from_millis(2));
            }
        }
        Err(GateError::inconclusive(format_args!(
            "the condition of `with_warmup_until` was still false after {frames} frames. If the app needs \
             longer, raise `with_warmup_cap`"
        )))
    }

    /// Runs the warm-up and the measured frames.
    fn measure_under_the_audit(&mut self, app: &mut App) -> Result<(), GateError> {
        (0..self.gate.warmup_frames).for_each(|_| self.step(app));
        for sub_app in app.sub_apps().iter() {
            as_the_audit(|| pass::open_unbuilt_systems(sub_app.world()));
        }
        if let Some(mut telemetry) = app.world_mut().get_resource_mut::<FrameTelemetry>() {
            let census = telemetry.live().census.iter();
            self.evidence.groups_before =
                as_the_audit(|| census.flat_map(|it| it.groups.clone()).collect());
            let rows = telemetry.live().audit.iter().flat_map(|audit| &audit.rows);
            self.evidence.peaks_before = as_the_audit(|| rows.map(|row| row.peak_bytes).collect());
            telemetry.clear();
        }
        let mut before = the_games_calls(audit_after(app, 0)?.0);
        for frame in 1..=self.gate.frames {
            self.step(app);
            let (telemetry, audit) = audit_after(app, frame)?;
            let now = the_games_calls(telemetry);
            as_the_audit(|| self.budgets.note_frame(now.since(before), telemetry, audit));
            before = now;
        }
        Ok(())
    }
}

/// Call sites are on from the start, so that a block's free is seen at the site that made it.
fn add_audit(app: &mut App, gate: &AllocationGate) -> Result<(), GateError> {
    if !is_audited(app.world()) {
        // Not through `add_plugins`, which panics once an app's plugins are finished.
        let plugin = AllocationAuditPlugin::default().with_print_on_exit(false);
        if !app.world().contains_resource::<FrameTelemetry>() {
            // A history that the game does not have would count against its ceiling.
            app.insert_resource(FrameTelemetry(Telemetry::new(1)));
        }
        plugin.install(app).map_err(GateError::setup)?;
    }
    if let Some(mut telemetry) = app.world_mut().get_resource_mut::<FrameTelemetry>() {
        telemetry.record_call_sites();
        gate.has(BudgetKind::HeapPeak)
            .then(|| telemetry.watch_the_heaps_peak());
    }
    Ok(())
}

/// Does all of the audit's setting up now, so that none of it falls in a frame.
fn bring_under_the_audit(app: &mut App) {
    sub_apps::follow(app);
    for sub_app in app.sub_apps_mut().iter_mut() {
        schedules::adopt(sub_app.world_mut());
    }
    for label in [Main.intern(), EndFrame.intern()] {
        as_the_audit(|| build(app.world_mut(), label));
    }
}

/// Builds the schedule now. An error is ignored, since Bevy reports it when the schedule next runs.
pub(super) fn build(world: &mut World, label: InternedScheduleLabel) {
    let _ = world.try_schedule_scope(label, |world, schedule| schedule.initialize(world).is_ok());
}

fn audit_after(app: &App, expected: u64) -> Result<(&Telemetry, &Audit), GateError> {
    let telemetry = app.world().get_resource::<FrameTelemetry>();
    match telemetry.and_then(|it| Some((&**it, it.live().audit.as_ref()?))) {
        Some(both) if both.1.frames == expected => Ok(both),
        other => Err(frames_missed(
            expected,
            other.map_or(0, |(_, audit)| audit.frames),
        )),
    }
}

pub(super) fn frames_missed(steps: u64, frames: u64) -> GateError {
    GateError::setup(format_args!(
        "the telemetry saw {frames} frames in {steps} steps: each step must update the app once, and \
         nothing may clear or remove the audit meanwhile"
    ))
}

/// The counter at this moment, less what the audit has asked for since it was cleared.
pub(super) fn the_games_calls(telemetry: &Telemetry) -> HeapStats {
    let rows = telemetry
        .live()
        .audit
        .as_ref()
        .map_or(&[][..], |audit| &audit.rows);
    let index = rows.iter().position(Row::is_the_audit).unwrap_or_default();
    let mut own = telemetry.charged_since_last_frame(index);
    if let Some(row) = rows.get(index) {
        own.allocations += row.total;
        own.bytes = own.bytes.wrapping_add(row.total_bytes);
    }
    heap_stats().unwrap_or_default().since(own)
}
