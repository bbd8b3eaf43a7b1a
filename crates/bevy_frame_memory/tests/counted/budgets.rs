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
    a_frame_budget_means_the_app_as_it_ships,
    a_frame_that_was_measured_as_shipped_counts_against_its_systems_budget_too,
    two_thousand_budgets_each_find_their_system,
    a_frame_budget_can_be_checked_twice_on_one_app,
    one_holders_frees_never_offset_anothers_growth,
    replacing_a_value_that_is_older_than_the_audit_is_no_growth,
    a_budget_covers_its_codes_tasks,
    a_budget_covers_the_entities_that_it_leaves_and_not_the_tables_that_they_fill,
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
        let mut app = serial_app();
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
        let mut app = serial_app();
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
    assert_says(verdict, "still false after 39 frames");
}

fn four_hundred_systems() -> App {
    let mut app = App::new();
    (0..400).for_each(|_| _ = app.add_systems(Update, ai::sleep));
    app
}

fn a_frame_budget_means_the_app_as_it_ships() {
    let gate = |budget| AllocationGate::new(10).with_frame_budget(budget);
    let (overrun, text) = overrun(gate(0), &mut four_hundred_systems());
    assert_eq!((overrun.kind, overrun.frames_over), (BudgetKind::Frame, 10));
    assert!(
        overrun.worst_frame >= 400 && text.contains("`SerialExecutorPlugin` makes none"),
        "{text}"
    );
    gate(0)
        .run(four_hundred_systems().add_plugins(SerialExecutorPlugin::default()))
        .unwrap();

    let mut app = four_hundred_systems();
    gate(1000).run(&mut app).unwrap();
    assert!(app.world().get_resource::<AllocationAudit>().is_none());
    assert_says(
        gate(1000).run_with(&mut app, |_| ()),
        "saw 0 frames in 1 steps",
    );
    assert_says(gate(0).run(&mut game()), "aim::track: 400\n    400 at ");
    assert_says(
        gate(1000).run(&mut audited_app()),
        "an audit has replaced them",
    );
}

fn a_frame_that_was_measured_as_shipped_counts_against_its_systems_budget_too() {
    fn once(mut frame: Local<u64>) {
        *frame += 1;
        allocate(u64::from(*frame == 15));
    }
    let gate = AllocationGate::new(10)
        .with_frame_budget(1000)
        .with_system_budget("once", 0);
    assert_says(gate.run(App::new().add_systems(Update, once)), "::once: 1");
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

fn a_frame_budget_can_be_checked_twice_on_one_app() {
    let gate = AllocationGate::new(5).with_frame_budget(1000);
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

fn one_holders_frees_never_offset_anothers_growth() {
    let gate = |name| AllocationGate::new(5).with_growth_budget(name, 0);
    let mut app = App::new();
    app.add_systems(Update, (level::show_intro, level::leak));
    assert_says(
        gate("counted::budgets::level").run(&mut app),
        "level::leak: 500 bytes",
    );
    drop(app);

    fn both(intro: Local<Vec<u8>>, frame: Local<u32>) {
        level::show_intro(intro, frame);
        level::leak();
    }
    assert_says(
        gate("both").run(App::new().add_systems(Update, both)),
        "grew by 500 bytes",
    );
}

fn replacing_a_value_that_is_older_than_the_audit_is_no_growth() {
    #[derive(Resource)]
    struct Map(Vec<u8>);
    fn reload(mut map: ResMut<Map>, mut frame: Local<u32>) {
        *frame += 1;
        if *frame == 15 {
            map.0 = vec![1; map.0.len() + usize::from(map.0[0])];
        }
    }
    let run = |more| {
        let gate = AllocationGate::new(20).with_growth_budget("reload", 0);
        gate.run(
            App::new()
                .insert_resource(Map(vec![more; 5000]))
                .add_systems(Update, reload),
        )
    };
    run(0).unwrap();
    assert_says(run(7), "grew by 7 bytes");
}

mod paths {
    use super::*;

    pub fn find() {
        let task = bevy_tasks::AsyncComputeTaskPool::get().spawn(async {
            std::mem::forget(black_box(vec![0_u8; 30_000]));
        });
        bevy_tasks::block_on(task);
    }
}

fn a_budget_covers_its_codes_tasks() {
    for name in ["counted::budgets::paths", "find"] {
        let gate = AllocationGate::new(100).with_growth_budget(name, 100_000);
        assert_says(
            gate.run(App::new().add_systems(Update, paths::find)),
            "on other threads: 3000000 bytes",
        );
    }
    let gate = AllocationGate::new(100).with_growth_budget("counted::budgets::aim", 0);
    gate.run(App::new().add_systems(Update, (paths::find, aim::track)))
        .unwrap();
}

fn a_budget_covers_the_entities_that_it_leaves_and_not_the_tables_that_they_fill() {
    #[derive(Component)]
    struct Shot(u32);
    fn leaves(mut commands: Commands) {
        (0..5).for_each(|_| _ = commands.spawn(Shot(u32::MAX)));
    }
    fn tidy(mut commands: Commands, mut shots: Query<(Entity, &mut Shot)>) {
        (0..20).for_each(|_| _ = commands.spawn(Shot(30)));
        for (entity, mut life) in shots.iter_mut().filter(|it| it.1.0 != u32::MAX) {
            life.0 -= 1;
            (life.0 == 0).then(|| commands.entity(entity).despawn());
        }
    }
    let run = |name| {
        let gate = AllocationGate::new(300).with_growth_budget(name, 4096);
        gate.run(App::new().add_systems(Update, (leaves, tidy).chain()))
    };
    run("tidy").unwrap();
    assert_says(run("leaves"), "in 1500 Shot entities");
}
