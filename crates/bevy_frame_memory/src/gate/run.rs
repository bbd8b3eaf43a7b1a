//! Drives the app through the gate's warm-up and its measured frames.

use std::{thread, time::Duration};

use bevy_app::{App, Main, PluginsState};
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};
use bevy_time::TimeUpdateStrategy;
use frame_telemetry::{Auditor, HeapStats, counter_misses_calls, heap_stats};

#[cfg(feature = "json")]
use super::baseline::Baseline;
use super::{AllocationGate, BudgetKind, GateError, Overrun, budgets::Budgets, verdict::Verdict};
use crate::{
    AllocationAudit, AllocationAuditPlugin,
    audit::{schedules, sub_apps},
    frame::EndFrame,
};

type Step<'a> = &'a mut dyn FnMut(&mut App);

pub(super) fn run(gate: &AllocationGate, app: &mut App, step: Step<'_>) -> Result<(), GateError> {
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
        shipped: shipped.into_iter().map(Overrun::ready_to_note).collect(),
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
    shipped: Vec<Overrun>,
    budgets: Budgets,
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
        self.has_baseline() || (self.budgets.list.iter()).any(|it| it.overrun.system.is_some())
    }

    /// Does what a runner does before the first update.
    fn prepare(&self, app: &mut App) -> Result<(), GateError> {
        if self.shipped.is_empty() {
            add_audit(app)?;
        } else if app.world().contains_resource::<AllocationAudit>() {
            return Err(GateError::AlreadyAudited);
        } else {
            // Fail if another app has an audit, since that audit's own allocations would be counted
            // here.
            drop(Auditor::new().map_err(GateError::AuditInUse)?);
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
        if self.shipped.is_empty() {
            bring_under_the_audit(app);
            self.wait_until_ready(app)?;
        } else {
            self.wait_until_ready(app)?;
            self.measure_as_shipped(app)?;
            if !self.needs_the_audit() && !self.shipped.iter().any(Overrun::is_over) {
                return Ok(());
            }
            add_audit(app)?;
            bring_under_the_audit(app);
        }
        let saw_a_detached_task = self.measure_under_the_audit(app)?;
        let verdict = Verdict {
            gate: self.gate,
            app,
            auditor: auditor_after(app, self.gate.frames)?,
            judges_systems: self.judges_systems(),
            saw_a_detached_task,
            shipped: self.shipped,
            budgets: self.budgets,
            #[cfg(feature = "json")]
            baseline: self.baseline,
        };
        Auditor::own_work(|| verdict.reach())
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

    fn measure_as_shipped(&mut self, app: &mut App) -> Result<(), GateError> {
        if !app.world().contains_resource::<Updates>() {
            app.init_resource::<Updates>()
                .add_systems(Main, count_update.ambiguous_with_all());
        }
        schedules::build(app.world_mut(), Main.intern());
        self.warm_up(app);
        app.insert_resource(Updates(0));
        let mut before = heap();
        for frame in 0..self.gate.frames {
            (self.step)(app);
            let now = heap();
            let audited = app.world().get_resource::<Updates>().map_or(0, |it| it.0);
            if audited != frame + 1 {
                let expected = frame + 1;
                return Err(GateError::FramesMissed { expected, audited });
            }
            for budget in &mut self.shipped {
                budget.note(Some(frame), now.since(before).allocations);
            }
            before = now;
        }
        Ok(())
    }

    /// Runs the warm-up and the measured frames. Returns whether a detached task was running when a
    /// system first exceeded its budget.
    fn measure_under_the_audit(&mut self, app: &mut App) -> Result<bool, GateError> {
        self.warm_up(app);
        for sub_app in app.sub_apps().iter() {
            Auditor::own_work(|| schedules::open_unbuilt_systems(sub_app.world()));
        }
        let judges_systems = self.judges_systems();
        if let Some(mut audit) = app.world_mut().get_resource_mut::<AllocationAudit>() {
            if judges_systems {
                // Check for independent threads now, since one may exit before the final check.
                let _ = audit.auditor.threads_in_doubt(Duration::from_millis(200));
            }
            audit.auditor.record_call_sites();
            audit.clear();
        }
        let reading = |auditor: &Auditor| heap().since(auditor.own_cost());
        let mut before = reading(auditor_after(app, 0)?);
        let mut saw_a_detached_task = None;
        for frame in 0..self.gate.frames {
            (self.step)(app);
            let auditor = auditor_after(app, frame + 1)?;
            let now = reading(auditor);
            Auditor::own_work(|| self.budgets.note_frame(frame, now.since(before), auditor));
            before = now;
            if saw_a_detached_task.is_none() && self.budgets.blame_a_system() {
                saw_a_detached_task = Some(auditor.workers_are_busy(Duration::ZERO));
            }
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
    if app.world().contains_resource::<AllocationAudit>() {
        return Ok(());
    }
    // Not through `add_plugins`, which panics once an app's plugins are finished.
    let plugin = AllocationAuditPlugin::default().with_print_on_exit(false);
    plugin.install(app).map_err(GateError::AuditInUse)
}

/// Does all of the audit's setting up now, so that none of it falls in a frame.
fn bring_under_the_audit(app: &mut App) {
    sub_apps::charge(app);
    for sub_app in app.sub_apps_mut().iter_mut() {
        schedules::adopt(sub_app.world_mut());
    }
    for label in [Main.intern(), EndFrame.intern()] {
        Auditor::own_work(|| schedules::build(app.world_mut(), label));
    }
}

fn auditor_after(app: &App, expected: u64) -> Result<&Auditor, GateError> {
    match app.world().get_resource::<AllocationAudit>() {
        Some(audit) if audit.frames == expected => Ok(&audit.auditor),
        other => Err(GateError::FramesMissed {
            expected,
            audited: other.map_or(0, |audit| audit.frames),
        }),
    }
}
