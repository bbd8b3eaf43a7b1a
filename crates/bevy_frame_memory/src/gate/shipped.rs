//! Measures frames on the app's own executors.
//!
//! No system is wrapped there, so a failure finds its systems in the allocations' stacks.

use bevy_app::{App, Main};
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};
use frame_telemetry::{Stack, Telemetry, as_the_audit};

use super::{
    blame::{is_in_the_executor, system_of},
    error::GateError,
    explanation::{Culprits, Failure},
    overrun::BudgetKind,
    run::{Step, build, frames_missed, the_games_calls},
    settings::AllocationGate,
};
use crate::audit::start_audit;

/// Counts updates. With no audit, this is the evidence that each step updates the app.
#[derive(Resource, Default)]
struct Updates(u64);

fn count_update(mut updates: ResMut<Updates>) {
    updates.0 += 1;
}

/// An audit of the process that leaves the app alone.
pub(super) fn onlooker() -> Result<Telemetry, GateError> {
    let mut telemetry = Telemetry::new(0).with_warmup_frames(0);
    start_audit(&mut telemetry).map_err(GateError::setup)?;
    Ok(telemetry)
}

/// Runs the warm-up and the measured frames. Returns their stacks, if `keeps_stacks`.
pub(super) fn measure(
    gate: &AllocationGate,
    app: &mut App,
    step: Step<'_>,
    onlooker: &mut Telemetry,
    keeps_stacks: bool,
    failure: &mut Failure,
) -> Result<Vec<Stack>, GateError> {
    if !app.world().contains_resource::<Updates>() {
        app.init_resource::<Updates>()
            .add_systems(Main, count_update.ambiguous_with_all());
    }
    build(app.world_mut(), Main.intern());
    (0..gate.warmup_frames).for_each(|_| step(app));
    app.insert_resource(Updates(0));
    let mut figures = Vec::with_capacity(gate.frames.min(1 << 20) as usize);
    onlooker.record_call_sites();
    onlooker.end_frame([]);
    onlooker.clear();
    let mut before = the_games_calls(onlooker);
    for frame in 1..=gate.frames {
        step(app);
        onlooker.end_frame([]);
        let now = the_games_calls(onlooker);
        let updates = app.world().get_resource::<Updates>().map_or(0, |it| it.0);
        if updates != frame {
            return Err(frames_missed(frame, updates));
        }
        as_the_audit(|| figures.push(now.since(before).allocations));
        before = now;
    }
    let limits = gate
        .budgets
        .iter()
        .filter(|limit| limit.kind == BudgetKind::Frame);
    let overruns: Vec<_> = limits
        .filter_map(|limit| limit.exceeded_by(&figures))
        .collect();
    let stacks = onlooker.stacks(|_| keeps_stacks || !overruns.is_empty());
    if !overruns.is_empty() {
        failure.overruns.extend(overruns);
        explain(&stacks, failure);
    }
    Ok(stacks)
}

fn explain(stacks: &[Stack], failure: &mut Failure) {
    let named = stacks.iter().map(|stack| match system_of(stack) {
        Some((system, _)) => (system, stack),
        None if is_in_the_executor(stack) => (EXECUTOR, stack),
        None if !stack.site.is_known() => ("code that has no symbols", stack),
        None => ("outside systems", stack),
    });
    let named: Vec<_> = named.collect();
    let mut culprits = Culprits::default();
    culprits.add_stacks(named.iter().copied(), |stack| stack.site.total);
    failure.explain("The frames' calls were made by:", "", culprits);
    if named.iter().any(|it| it.0 == EXECUTOR) {
        failure.details += "That executor makes about one call for each system in each frame. `SerialExecutorPlugin` makes none.\n";
    }
}

const EXECUTOR: &str = "Bevy's multi-threaded executor";
