//! Drives the app through the gate's warm-up and its measured frames.

use std::{thread, time::Duration};

use bevy_app::{App, Main, PluginsState};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel},
};
use bevy_time::TimeUpdateStrategy;
use frame_telemetry::{
    Audit, HeapStats, Row, Telemetry, as_the_audit, counter_misses_calls, heap_stats,
};

#[cfg(feature = "json")]
use super::baseline::Baseline;
use super::{
    budgets::Budgets,
    error::GateError,
    overrun::{BudgetKind, Limit, Overrun},
    settings::AllocationGate,
    threads::{Independent, workers_are_busy},
    verdict::Verdict,
};
use crate::{
    audit::AllocationAuditPlugin,
    hooks::{
        charging::pass,
        frame::EndFrame,
        schedules::{self, is_audited},
        sub_apps,
    },
    telemetry::FrameTelemetry,
};

type Step<'a> = &'a mut dyn FnMut(&mut App);

impl AllocationGate {
    /// Finishes the app's plugins as a runner would, and updates it for the warm-up and the
    /// measured frames.
    ///
    /// The app gets an audit if it has none, unless its sole budget is a shipped one and is met.
    /// Afterwards, its [`AllocationAudit`](crate::AllocationAudit) covers exactly the measured
    /// frames.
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
        run(self, app, &mut frame)
    }
}

fn run(gate: &AllocationGate, app: &mut App, step: Step<'_>) -> Result<(), GateError> {
    heap_stats().ok_or(GateError::NoCounter)?;
    if counter_misses_calls() {
        return Err(GateError::CounterMissesCalls);
    }
    if gate.frames == 0 {
        return Err(GateError::NoFrames);
    }
    let (shipped, audited): (Vec<_>, Vec<_>) =
        (gate.budgets.iter()).partition(|budget| budget.kind == BudgetKind::ShippedFrame);
    let run = Run {
        gate,
        step,
        shipped,
        independent: Independent::default(),
        budgets: Budgets::new(audited.into_iter()),
        #[cfg(feature = "json")]
        baseline: (gate.baseline.as_deref())
            .map(|path| Baseline::open(path, gate.frames))
            .transpose()?,
    };
    if run.shipped.is_empty() && !run.needs_the_audit() {
        return Err(GateError::NoBudget);
    }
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

struct Run<'a> {
    gate: &'a AllocationGate,
    step: Step<'a>,
    shipped: Vec<&'a Limit>,
    independent: Independent,
    budgets: Budgets<'a>,
    #[cfg(feature = "json")]
    baseline: Option<Baseline>,
}

impl Run<'_> {
    fn has_baseline(&self) -> bool {
        #[cfg(feature = "json")]
        return self.baseline.is_some();
        #[cfg(not(feature = "json"))]
        false
    }

    fn needs_the_audit(&self) -> bool {
        self.has_baseline() || !self.budgets.list.is_empty()
    }

    fn judges_systems(&self) -> bool {
        self.has_baseline() || (self.budgets.list.iter()).any(|it| it.limit.name.is_some())
    }

    /// Does what a runner does before the first update.
    fn prepare(&self, app: &mut App) -> Result<(), GateError> {
        if self.shipped.is_empty() {
            add_audit(app)?;
        } else if is_audited(app.world()) {
            return Err(GateError::AlreadyAudited);
        } else {
            // Fail if another app has an audit, since that audit's own allocations would be counted
            // here.
            (Telemetry::new(0).start_audit(|_| false, &[])).map_err(GateError::AuditInUse)?;
        }
        while app.plugins_state() == PluginsState::Adding {
            #[cfg(not(target_arch = "wasm32"))]
            bevy_tasks::tick_global_task_pools_on_main_thread();
        }
        if app.plugins_state() == PluginsState::Ready {
            app.finish();
        }
        if self.needs_the_audit() {
            sub_apps::stop_pipelined_rendering(app);
        }
        if app.plugins_state() == PluginsState::Finished {
            app.cleanup();
        }
        match self.judges_systems() && sub_apps::rendering_is_pipelined(app) {
            true => Err(GateError::PipelinedRendering),
            false => Ok(()),
        }
    }

    fn measure_and_judge(mut self, app: &mut App) -> Result<(), GateError> {
        let mut overruns = Vec::new();
        if self.shipped.is_empty() {
            bring_under_the_audit(app);
            self.wait_until_ready(app)?;
        } else {
            self.wait_until_ready(app)?;
            overruns = self.measure_as_shipped(app)?;
            if !self.needs_the_audit() && overruns.is_empty() {
                return Ok(());
            }
            add_audit(app)?;
            bring_under_the_audit(app);
        }
        let saw_a_detached_task = self.measure_under_the_audit(app)?;
        let (telemetry, audit) = audit_after(app, self.gate.frames)?;
        let verdict = Verdict {
            gate: self.gate,
            app,
            telemetry,
            audit,
            judges_systems: self.judges_systems(),
            saw_a_detached_task,
            overruns,
            independent: self.independent,
            budgets: self.budgets,
            #[cfg(feature = "json")]
            baseline: self.baseline,
        };
        as_the_audit(|| verdict.reach())
    }

    fn wait_until_ready(&mut self, app: &mut App) -> Result<(), GateError> {
        let Some(is_ready) = &self.gate.warmup_condition else {
            return Ok(());
        };
        let frames = self.gate.warmup_cap;
        for _ in 0..frames {
            (self.step)(app);
            if (is_ready.0.0)(app.world()) {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(2));
        }
        Err(GateError::NeverReady { frames })
    }

    fn warm_up(&mut self, app: &mut App) {
        for _ in 0..self.gate.warmup_frames {
            (self.step)(app);
        }
    }

    fn measure_as_shipped(&mut self, app: &mut App) -> Result<Vec<Overrun>, GateError> {
        if !app.world().contains_resource::<Updates>() {
            app.init_resource::<Updates>()
                .add_systems(Main, count_update.ambiguous_with_all());
        }
        build(app.world_mut(), Main.intern());
        self.warm_up(app);
        app.insert_resource(Updates(0));
        let mut figures = Vec::with_capacity(self.gate.frames as usize);
        let mut before = heap();
        for frame in 0..self.gate.frames {
            (self.step)(app);
            let now = heap();
            let audited = app.world().get_resource::<Updates>().map_or(0, |it| it.0);
            if audited != frame + 1 {
                let expected = frame + 1;
                return Err(GateError::FramesMissed { expected, audited });
            }
            figures.push(now.since(before).allocations);
            before = now;
        }
        let limits = self.shipped.iter();
        Ok(limits.filter_map(|it| it.exceeded_by(&figures)).collect())
    }

    /// Runs the warm-up and the measured frames. Returns whether a detached task was running when a
    /// system first exceeded its budget.
    fn measure_under_the_audit(&mut self, app: &mut App) -> Result<bool, GateError> {
        self.warm_up(app);
        for sub_app in app.sub_apps().iter() {
            as_the_audit(|| pass::open_unbuilt_systems(sub_app.world()));
        }
        if let Some(mut telemetry) = app.world_mut().get_resource_mut::<FrameTelemetry>() {
            if let Some(audit) = (telemetry.live().audit.as_ref()).filter(|_| self.judges_systems())
            {
                // Look for independent threads now, since one may exit before the final check.
                let (excused, patience) =
                    (&self.gate.background_threads, Duration::from_millis(200));
                as_the_audit(|| {
                    self.independent
                        .in_doubt(&telemetry, audit, excused, patience)
                });
            }
            telemetry.record_call_sites();
            telemetry.clear();
        }
        let mut before = without_the_audits_calls(audit_after(app, 0)?);
        let mut saw_a_detached_task = None;
        for frame in 0..self.gate.frames {
            (self.step)(app);
            let (telemetry, audit) = audit_after(app, frame + 1)?;
            let now = without_the_audits_calls((telemetry, audit));
            as_the_audit(|| {
                if self.budgets.note_frame(now.since(before), audit) {
                    let is_busy = || workers_are_busy(telemetry, audit, Duration::ZERO);
                    saw_a_detached_task.get_or_insert_with(is_busy);
                }
            });
            before = now;
        }
        Ok(saw_a_detached_task == Some(true))
    }
}

fn heap() -> HeapStats {
    heap_stats().unwrap_or_default()
}

/// Counts updates. With no audit, this is the evidence that each step updates the app.
#[derive(Resource, Default)]
struct Updates(u64);

fn count_update(mut updates: ResMut<Updates>) {
    updates.0 += 1;
}

fn add_audit(app: &mut App) -> Result<(), GateError> {
    if is_audited(app.world()) {
        return Ok(());
    }
    // Not through `add_plugins`, which panics once an app's plugins are finished.
    let plugin = AllocationAuditPlugin::default().with_print_on_exit(false);
    plugin.install(app).map_err(GateError::AuditInUse)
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
fn build(world: &mut World, label: InternedScheduleLabel) {
    let _ = world.try_schedule_scope(label, |world, schedule| schedule.initialize(world).is_ok());
}

fn audit_after(app: &App, expected: u64) -> Result<(&Telemetry, &Audit), GateError> {
    let telemetry = app.world().get_resource::<FrameTelemetry>();
    match telemetry.and_then(|it| Some((&**it, it.live().audit.as_ref()?))) {
        Some(both) if both.1.frames == expected => Ok(both),
        other => Err(GateError::FramesMissed {
            expected,
            audited: other.map_or(0, |(_, audit)| audit.frames),
        }),
    }
}

/// The counter at this moment, less what the audit has asked for since it was cleared.
fn without_the_audits_calls((telemetry, audit): (&Telemetry, &Audit)) -> HeapStats {
    let row = (audit.rows.iter().position(Row::is_the_audit)).unwrap_or_default();
    let mut own = telemetry.charged_since_last_frame(row);
    own.allocations += audit.rows[row].total;
    own.bytes = own.bytes.wrapping_add(audit.rows[row].total_bytes);
    heap().since(own)
}
