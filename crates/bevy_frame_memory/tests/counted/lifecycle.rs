//! The audit follows an app as it changes, and changes nothing about how its systems behave.

use std::panic::catch_unwind;

use bevy_app::prelude::*;
use bevy_ecs::{prelude::*, schedule::MultiThreadedExecutor};
use bevy_frame_memory::{frame_telemetry::Report, prelude::*};

use crate::*;

trials![
    systems_and_schedules_added_in_mid_frame_are_charged_from_their_first_run,
    a_late_audit_keeps_each_systems_state_and_access,
    orderings_and_sync_points_are_kept,
    a_replaced_executor_or_schedule_is_taken_back,
    a_second_audit_is_refused_until_the_first_is_dropped,
    the_warm_up_is_left_out_and_the_table_is_sorted,
    the_table_prints_once_at_exit,
    a_schedule_run_by_hand_leaves_the_audits_own_systems_unlisted,
    six_hundred_systems_make_a_short_table,
];

fn three() {
    allocate(3);
}

fn five() {
    allocate(5);
}

fn seven() -> bool {
    allocate(7);
    true
}

fn systems_and_schedules_added_in_mid_frame_are_charged_from_their_first_run() {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    struct Work;

    let mut app = audited_app();
    app.add_systems(Update, three.in_set(Work)).update();
    app.add_systems(
        PreUpdate,
        |mut schedules: ResMut<Schedules>, mut done: Local<bool>| {
            if !std::mem::replace(&mut *done, true) {
                assert!(!schedules.contains(SpawnScene));
                schedules
                    .add_systems(SpawnScene, five)
                    .add_systems(Update, three);
                schedules.configure_sets(Update, Work.run_if(seven));
            }
        },
    );
    for _ in 0..2 {
        app.update();
        assert_eq!(
            ["three", "five", "seven"].map(|name| last_frame(&app, name)),
            [6, 5, 7]
        );
    }
    assert_eq!(
        audit(&app).system("three").unwrap().runs,
        5,
        "no system is wrapped twice"
    );
}

#[derive(Resource, Default)]
struct Log(Vec<u32>);

fn a_late_audit_keeps_each_systems_state_and_access() {
    fn count(mut runs: Local<u32>, mut log: ResMut<Log>) {
        *runs += 1;
        log.0.push(*runs);
    }
    let accesses = |app: &App| {
        let systems = app
            .get_schedule(Update)
            .unwrap()
            .systems_with_access()
            .unwrap();
        systems
            .map(|(_, system)| system.access().clone())
            .collect::<Vec<_>>()
    };

    let mut app = App::new();
    app.init_resource::<Log>()
        .add_systems(Update, count)
        .update();
    let before = accesses(&app);
    app.add_plugins(quiet()).update();

    assert_eq!(audit(&app).system("count").unwrap().runs, 1);
    assert_eq!(app.world().resource::<Log>().0, [1, 2]);
    assert_eq!(accesses(&app), before);
}

fn orderings_and_sync_points_are_kept() {
    #[derive(Component)]
    struct Spawned;

    fn first(mut commands: Commands, mut log: ResMut<Log>) {
        commands.spawn(Spawned);
        log.0.push(100);
    }
    fn second(mut commands: Commands, spawned: Query<&Spawned>, mut log: ResMut<Log>) {
        commands.spawn(Spawned);
        log.0.push(spawned.iter().len() as u32);
    }
    fn added_later(mut log: ResMut<Log>) {
        log.0.push(200);
    }

    let mut app = audited_app();
    app.init_resource::<Log>()
        .add_systems(Update, (second.after(first), first))
        .update();
    app.add_systems(Update, added_later.after(first).before(second))
        .update();
    assert_eq!(app.world().resource::<Log>().0, [100, 1, 100, 200, 3]);
}

fn a_replaced_executor_or_schedule_is_taken_back() {
    let mut app = audited_app();
    app.add_systems(Update, three).update();
    app.edit_schedule(Update, |schedule| {
        schedule.set_executor(MultiThreadedExecutor::new());
    });
    update(&mut app, 5);
    // The multi-threaded executor would allocate in every frame.
    assert_eq!(last_frame(&app, "three"), 3);
    assert_eq!(last_frame(&app, frame_telemetry::Row::OUTSIDE), 0);

    let mut replacement = Schedule::new(Update);
    replacement.add_systems(five);
    app.add_schedule(replacement).update();
    assert_eq!(["three", "five"].map(|name| last_frame(&app, name)), [0, 5]);
}

fn a_second_audit_is_refused_until_the_first_is_dropped() {
    let first = audited_app();
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| ()));
    let refusal = catch_unwind(|| drop(audited_app()));
    std::panic::set_hook(hook);
    let message = refusal.unwrap_err().downcast::<String>().unwrap();
    assert!(message.contains("alone in its process"), "{message}");

    drop(first);
    let mut second = audited_app();
    second.add_systems(Update, three).update();
    assert_eq!(last_frame(&second, "three"), 3);
}

fn the_warm_up_is_left_out_and_the_table_is_sorted() {
    fn settling(mut frame: Local<u64>) {
        allocate(if *frame < 4 { 1000 } else { 4 });
        *frame += 1;
    }
    let mut app = App::new();
    app.add_plugins(quiet().with_warmup_frames(4))
        .add_systems(Update, (three, settling, five.run_if(seven)));
    (0..10).for_each(|_| app.update());

    let table = "
last  mean  worst  mean bytes  worst bytes  temporary  live  peak  growth  name
   7  7.00      7        56 B         56 B       100%   0 B   8 B     0 B  counted::lifecycle::seven (run condition)
   5  5.00      5        40 B         40 B       100%   0 B   8 B     0 B  counted::lifecycle::five
   4  4.00      4        32 B         32 B       100%   0 B   8 B     0 B  counted::lifecycle::the_warm_up_is_left_out_and_the_table_is_sorted::settling
   3  3.00      3        24 B         24 B       100%   0 B   8 B     0 B  counted::lifecycle::three
";
    let stored = Report::from_json(&audit(&app).to_json()).unwrap();
    assert_eq!(&stored, audit(&app).live());
    assert!(stored.to_string().contains(table), "{stored}");
}

fn the_table_prints_once_at_exit() {
    let printed = in_a_child("the_table_prints_once_at_exit", &[], || {
        let mut app = App::new();
        app.add_plugins(AllocationAuditPlugin::default())
            .add_systems(Update, three)
            .update();
        app.world_mut().write_message(AppExit::Success);
        update(&mut app, 2);
    });
    assert!(
        printed.starts_with("The game holds") && printed.contains("a frame, over 2 frames"),
        "{printed}"
    );
    assert_eq!(printed.matches("Heap allocations a frame").count(), 1);
}

fn a_schedule_run_by_hand_leaves_the_audits_own_systems_unlisted() {
    let mut app = audited_app();
    app.add_systems(Update, three)
        .add_systems(Main, five.before(Main::run_main));
    for _ in 0..3 {
        app.update();
        app.world_mut().run_schedule(Update);
    }
    assert_eq!(["three", "five"].map(|name| last_frame(&app, name)), [6, 5]);
    let mut names = rows(&app).map(|row| &row.name);
    assert_eq!(
        names.find(|it| it.contains("bevy_frame_memory") || it.contains("run_main")),
        None
    );
}

fn six_hundred_systems_make_a_short_table() {
    let mut app = App::new();
    app.add_plugins(quiet().with_warmup_frames(1));
    for index in 0..600 {
        let owner = if index == 0 { "game" } else { "bevy_render" };
        let system = IntoSystem::into_system(move || allocate(index + 1));
        app.add_systems(Update, system.with_name(format!("{owner}::system_{index}")));
    }
    update(&mut app, 2);
    let text = audit(&app).to_string();
    assert!(
        text.lines().count() < 70 && text.contains("more rows, with 1633"),
        "{text}"
    );
    let rows: Vec<_> = text
        .lines()
        .skip_while(|line| !line.contains("worst bytes"))
        .collect();
    assert!(
        rows[1].ends_with("game::system_0") && rows[2].ends_with("system_599"),
        "{text}"
    );
    assert!(format!("{:#}", audit(&app)).lines().count() > 600);
}
