//! The gate's verdict on systems whose names are shared, or are no path.

use std::fs;

use bevy_app::prelude::*;
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};
use bevy_frame_memory::{GateError, prelude::*};

use crate::{allocate, assert_says};

trials![
    a_closure_conditions_runs_are_not_its_closure_systems,
    a_closure_does_not_hide_a_closure_observer_from_the_baseline,
    a_system_with_no_path_cannot_slip_past_a_module_budget,
    a_system_with_no_path_gets_no_slack_in_the_baseline,
];

const MODULE: &str = "counted::names";

#[derive(Resource)]
struct Calls(u64);

fn idle() {}

fn shoot(calls: Res<Calls>) {
    allocate(calls.0);
}

fn game(calls: u64) -> App {
    let mut app = App::new();
    app.insert_resource(Calls(calls));
    app
}

fn baseline(folder: &tempfile::TempDir, entry: &str) -> AllocationGate {
    let path = folder.path().join("allocations.json");
    let file = format!(r#"{{"format": 1, "frames": 5, "systems": [{entry}]}}"#);
    fs::write(&path, file).unwrap();
    AllocationGate::new(5).with_baseline(path)
}

fn a_closure_conditions_runs_are_not_its_closure_systems() {
    let gate = AllocationGate::new(5).with_module_budget(MODULE, 0);
    // The audit may meet either of the two first.
    for schedule in [First.intern(), Last.intern()] {
        let mut app = game(0);
        app.add_systems(Update, (|| allocate(50)).run_if(|| false))
            .add_systems(schedule, idle.run_if(|| false));
        let verdict = gate.run(&mut app);
        assert_says(verdict, "nothing under");
    }
}

fn a_closure_does_not_hide_a_closure_observer_from_the_baseline() {
    #[derive(Event)]
    struct Hit;
    let folder = tempfile::tempdir().unwrap();
    for calls in [0, 1] {
        let mut app = game(calls);
        app.add_observer(|_: On<Hit>, calls: Res<Calls>| allocate(calls.0))
            .add_systems(Update, idle.run_if(|| true));
        let verdict = baseline(&folder, "").run_with(&mut app, |app| {
            app.world_mut().trigger(Hit);
            app.update();
        });
        assert_eq!(verdict.is_ok(), calls == 0, "{verdict:?}");
    }
}

fn through_a_pointer(calls: u64) -> App {
    let mut app = game(calls);
    app.add_systems(Update, (idle, shoot as fn(Res<'_, Calls>)));
    app
}

fn under_a_bare_name(calls: u64) -> App {
    let mut app = game(calls);
    let named = IntoSystem::into_system(shoot).with_name("shoot");
    app.add_systems(Update, (idle, named));
    app
}

fn a_system_with_no_path_cannot_slip_past_a_module_budget() {
    let gate = AllocationGate::new(5).with_module_budget(MODULE, 0);
    for game in [through_a_pointer, under_a_bare_name] {
        gate.run(&mut game(0)).unwrap();
        let verdict = gate.run(&mut game(1));
        assert_says(verdict, "does not say which module");
    }
    let with_its_own = gate.with_system_budget("shoot", 1);
    with_its_own.run(&mut under_a_bare_name(1)).unwrap();
}

fn a_system_with_no_path_gets_no_slack_in_the_baseline() {
    let folder = tempfile::tempdir().unwrap();
    for game in [through_a_pointer, under_a_bare_name] {
        baseline(&folder, "").run(&mut game(0)).unwrap();
        let verdict = baseline(&folder, "").run(&mut game(1));
        assert!(
            matches!(verdict, Err(GateError::OverBudget { .. })),
            "{verdict:?}"
        );
    }
}
