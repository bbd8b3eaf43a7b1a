//! Budgets for modules, bytes, growth and the app as shipped, and a warm-up that waits.

use std::hint::black_box;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::{BudgetKind, GateError, Overrun, prelude::*};
use bevy_state::{app::StatesPlugin, prelude::*};

use crate::*;

trials![
    a_module_budget_sums_whole_segments_and_piped_systems,
    a_module_lists_its_systems_that_never_ran,
    a_budget_that_matches_nothing_that_ran_fails,
    a_byte_budget_sees_one_large_call,
    a_growth_budget_tells_a_leak_from_churn,
    the_warm_up_waits_for_its_condition_up_to_a_cap,
    the_app_as_shipped_pays_for_its_executor,
    a_frame_budget_says_what_it_leaves_out,
    two_thousand_budgets_each_find_their_system,
    a_shipped_budget_can_be_checked_twice_on_one_app,
    growth_that_a_free_offsets_is_named,
];

mod ai {
    use super::*;

    pub fn think() {
        allocate(2);
    }
    pub fn plan() -> u8 {
        allocate(3);
        0
    }
    pub fn sleep() {}
}

mod aim {
    use super::*;

    pub fn fire(_: In<u8>) {}
    pub fn track() {
        allocate(40);
    }
}

mod menu {
    pub fn is_open() -> bool {
        false
    }
    pub fn draw() {}
}

#[derive(States, Clone, Debug, Default, PartialEq, Eq, Hash)]
enum Phase {
    #[default]
    Day,
    Night,
}

fn game() -> App {
    let mut app = App::new();
    app.add_plugins(StatesPlugin)
        .init_state::<Phase>()
        .add_systems(OnEnter(Phase::Night), ai::sleep)
        .add_systems(Update, (ai::think, ai::plan.pipe(aim::fire), aim::track))
        .add_systems(Update, menu::draw.run_if(menu::is_open));
    app
}

#[track_caller]
fn overrun(gate: AllocationGate, app: &mut App) -> (Overrun, String) {
    let error = gate.run(app).unwrap_err();
    match &error {
        GateError::OverBudget { overruns, .. } if overruns.len() == 1 => {
            (overruns[0].clone(), error.to_string())
        }
        _ => panic!("{error}"),
    }
}

fn a_module_budget_sums_whole_segments_and_piped_systems() {
    let gate = |budget| AllocationGate::new(5).with_module_budget("counted::budgets::ai", budget);
    gate(5).run(&mut game()).unwrap();
    let (overrun, text) = overrun(gate(4), &mut game());
    assert_eq!((overrun.kind, overrun.worst_frame), (BudgetKind::Module, 5));
    assert!(
        text.contains("ai::think") && !text.contains("aim::track"),
        "{text}"
    );
}

fn a_module_lists_its_systems_that_never_ran() {
    let printed = in_a_child("a_module_lists_its_systems_that_never_ran", &[], || {
        let gate = AllocationGate::new(5).with_module_budget("counted", 45);
        gate.run(&mut game()).unwrap();
    });
    let expected = "\
note: These never ran, so they were not checked:
  counted::budgets::ai::sleep
  counted::budgets::menu::draw
";
    assert_eq!(printed, expected);
}

fn a_budget_that_matches_nothing_that_ran_fails() {
    let gate = || AllocationGate::new(5);
    for (gate, reason) in [
        (
            gate().with_module_budget("counted::budgets::a", 99),
            "is under `counted::budgets::a`",
        ),
        (
            gate().with_module_budget("ai", 99),
            "from the crate's name down",
        ),
        (gate().with_module_budget("", 99), "is under ``"),
        (
            gate().with_growth_budget("nothing", 99),
            "is under `nothing`",
        ),
        (
            gate().with_module_budget("counted::budgets::menu", 99),
            "menu::draw",
        ),
        (gate().with_growth_budget("draw", 99), "did not run"),
        (gate().with_system_budget("sleep", 99), "did not run"),
    ] {
        let message = gate.run(&mut game()).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

fn a_byte_budget_sees_one_large_call() {
    fn autosave(mut frame: Local<u64>) {
        *frame += 1;
        if frame.is_multiple_of(60) {
            black_box(Vec::<u8>::with_capacity(32 << 20));
        }
    }
    let run = || {
        let mut app = App::new();
        app.add_systems(Update, autosave);
        app
    };
    let gate = |bytes| {
        AllocationGate::new(100)
            .with_frame_budget(1)
            .with_frame_byte_budget(bytes)
    };
    gate(32 << 20).run(&mut run()).unwrap();
    let (overrun, text) = overrun(gate(1 << 20), &mut run());
    assert_eq!(overrun.first_frames, [(49, 32 << 20)]);
    assert!(
        text.contains("33554432 bytes at ") && text.contains("autosave"),
        "{text}"
    );
}

fn a_growth_budget_tells_a_leak_from_churn() {
    fn replaces(mut last: Local<Vec<u8>>) {
        *last = vec![0; 500];
    }
    fn leaks() {
        Box::leak(black_box(Box::new(0_u64)));
    }
    let mut app = App::new();
    app.add_systems(Update, (replaces, leaks, aim::track));
    let gate = |name, bytes| AllocationGate::new(50).with_growth_budget(name, bytes);
    gate("replaces", 0).run(&mut app).unwrap();
    gate("counted::budgets::aim", 0).run(&mut app).unwrap();
    gate("counted", 400).run(&mut app).unwrap();
    for name in ["leaks", "counted"] {
        let (overrun, text) = overrun(gate(name, 399), &mut app);
        assert_eq!(
            (overrun.kind, overrun.worst_frame),
            (BudgetKind::Growth, 400)
        );
        assert!(
            text.contains("leaks: 400 bytes\n    400 bytes at "),
            "{text}"
        );
    }
}

fn the_warm_up_waits_for_its_condition_up_to_a_cap() {
    #[derive(Resource)]
    struct Loading(u64);
    fn load(mut loading: ResMut<Loading>) {
        allocate(loading.0);
        loading.0 = loading.0.saturating_sub(1);
    }
    let run = |gate: AllocationGate| {
        let mut app = App::new();
        gate.run(app.insert_resource(Loading(40)).add_systems(Update, load))
    };
    let gate = AllocationGate::new(5).with_frame_budget(0);
    assert!(matches!(
        run(gate.clone()),
        Err(GateError::OverBudget { .. })
    ));
    let gate = gate.with_warmup_until(|world| world.resource::<Loading>().0 == 0);
    run(gate.clone()).unwrap();
    let verdict = run(gate.with_warmup_cap(39));
    assert!(matches!(
        verdict,
        Err(GateError::NeverReady { frames: 39, .. })
    ));
}

fn four_hundred_systems() -> App {
    let mut app = App::new();
    (0..400).for_each(|_| _ = app.add_systems(Update, ai::sleep));
    app
}

fn the_app_as_shipped_pays_for_its_executor() {
    let gate = |budget| AllocationGate::new(10).with_shipped_frame_budget(budget);
    let both = gate(399).with_frame_budget(0);
    let (overrun, text) = overrun(both, &mut four_hundred_systems());
    assert_eq!(
        (overrun.kind, overrun.frames_over),
        (BudgetKind::ShippedFrame, 10)
    );
    assert!(
        text.contains("the app as shipped") && text.contains("executor"),
        "{text}"
    );

    let mut app = four_hundred_systems();
    gate(1000).run(&mut app).unwrap();
    assert!(app.world().get_resource::<AllocationAudit>().is_none());
    let verdict = gate(1000).run_with(&mut app, |_| ());
    assert!(matches!(verdict, Err(GateError::FramesMissed { .. })));

    let text = gate(0).run(&mut game()).unwrap_err().to_string();
    assert!(text.contains("aim::track: 400 in 10 frames"), "{text}");
    assert_eq!(
        gate(1000).run(&mut audited_app()),
        Err(GateError::AlreadyAudited)
    );
}

fn a_frame_budget_says_what_it_leaves_out() {
    let printed = in_a_child("a_frame_budget_says_what_it_leaves_out", &[], || {
        let gate = AllocationGate::new(5).with_frame_budget(0);
        gate.run(&mut four_hundred_systems()).unwrap();
    });
    assert!(printed.contains("with_shipped_frame_budget"), "{printed}");
}

fn two_thousand_budgets_each_find_their_system() {
    let (mut app, mut gate) = (App::new(), AllocationGate::new(20).with_warmup_frames(1));
    for index in 0..2000 {
        let system = IntoSystem::into_system(move || allocate(index % 3));
        app.add_systems(Update, system.with_name(format!("game::system_{index}")));
        gate = gate.with_system_budget(
            format!("system_{index}"),
            index % 3 - u64::from(index == 1000),
        );
    }
    let (overrun, _) = overrun(gate, &mut app);
    assert_eq!(overrun.system.unwrap(), "system_1000");
}

fn a_shipped_budget_can_be_checked_twice_on_one_app() {
    let gate = AllocationGate::new(5).with_shipped_frame_budget(1000);
    let mut app = App::new();
    assert_eq!([gate.run(&mut app), gate.run(&mut app)], [Ok(()), Ok(())]);
}

mod level {
    use super::*;

    pub fn show_intro(mut intro: Local<Vec<u8>>, mut frame: Local<u32>) {
        *frame += 1;
        *intro = black_box(vec![0; if *frame < 12 { 1000 } else { 0 }]);
    }
    pub fn leak() {
        black_box(Box::leak(Box::new([0_u8; 100])));
    }
}

fn growth_that_a_free_offsets_is_named() {
    let printed = in_a_child("growth_that_a_free_offsets_is_named", &[], || {
        let mut app = App::new();
        app.add_systems(Update, (level::show_intro, level::leak));
        let gate = AllocationGate::new(5).with_growth_budget("counted::budgets::level", 0);
        gate.run(&mut app).unwrap();
    });
    let expected = "note: `counted::budgets::level::leak` grew by 500 bytes";
    assert!(printed.starts_with(expected), "{printed}");
}
