//! The baseline: how it is written, what fails against it, and files that cannot be used.

use std::{env, fs, hint::black_box, path::Path};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::{BudgetKind, GateError, prelude::*};

use crate::*;

trials![
    the_variable_writes_a_sorted_file_of_format_2,
    a_system_that_is_worse_or_new_fails,
    a_loose_baseline_passes_and_says_so,
    a_file_as_people_save_it_gives_the_same_verdict,
    a_file_that_cannot_be_used_fails_with_advice_and_stays_as_it_is,
    a_baseline_whose_systems_did_not_run_fails,
    only_systems_that_vary_get_slack,
    a_system_that_stops_freeing_fails_and_format_1_says_how_to_see_it,
    a_hash_table_may_be_another_processors_size,
    a_tolerance_lets_each_figure_vary,
    a_pipe_whose_second_half_is_skipped_meets_its_own_entry,
];

/// Format 1, which every later release must go on reading.
const FORMAT_1: &str = r#"{
  "format": 1,
  "frames": 10,
  "systems": [
    {"name": "counted::baseline::autosave", "total": 2, "worst_frame": 1, "worst_frame_bytes": 100},
    {"name": "counted::baseline::label", "total": 30, "worst_frame": 3, "worst_frame_bytes": 24}
  ]
}
"#;

const FORMAT_2: &str = r#"{
  "format": 2,
  "frames": 10,
  "systems": [
    {"name": "counted::baseline::autosave", "total": 2, "worst_frame": 1, "worst_frame_bytes": 100, "growth_bytes": 0},
    {"name": "counted::baseline::label", "total": 30, "worst_frame": 3, "worst_frame_bytes": 24, "growth_bytes": 0}
  ]
}
"#;

#[derive(Resource, Clone, Copy)]
struct Habits {
    labels: u64,
    saves_every: u64,
    save_bytes: usize,
    newcomer: u64,
}

const RECORDED: Habits = Habits {
    labels: 3,
    saves_every: 5,
    save_bytes: 100,
    newcomer: 0,
};

fn label(habits: Res<Habits>) {
    allocate(habits.labels);
}

fn autosave(habits: Res<Habits>, mut frame: Local<u64>) {
    *frame += 1;
    if frame.is_multiple_of(habits.saves_every) {
        black_box(vec![0_u8; habits.save_bytes]);
    }
}

fn newcomer(habits: Res<Habits>, mut frame: Local<u64>) {
    *frame += 1;
    allocate(if *frame == 15 { habits.newcomer } else { 0 });
}

fn game(habits: Habits) -> App {
    let mut app = App::new();
    app.insert_resource(habits)
        .add_systems(Update, (label, autosave, newcomer));
    app
}

fn gate(path: impl AsRef<Path>) -> AllocationGate {
    AllocationGate::new(10).with_baseline(path.as_ref())
}

fn verdict(file: impl AsRef<[u8]>, app: &mut App) -> Result<(), GateError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("allocations.json");
    fs::write(&path, &file).unwrap();
    let verdict = gate(&path).run(app);
    assert_eq!(fs::read(&path).unwrap(), file.as_ref());
    verdict
}

fn the_variable_writes_a_sorted_file_of_format_2() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tests/allocations.json");
    let variables = [
        ("UPDATE_ALLOCATION_BASELINE", "1"),
        ("BASELINE", path.to_str().unwrap()),
    ];
    let printed = in_a_child(
        "the_variable_writes_a_sorted_file_of_format_2",
        &variables,
        || {
            let gate = gate(env::var("BASELINE").unwrap());
            gate.run(&mut game(RECORDED)).unwrap();
            // A run that breaks another budget records nothing.
            let worse = Habits {
                labels: 9,
                ..RECORDED
            };
            (gate.with_system_budget("label", 0).run(&mut game(worse))).unwrap_err();
        },
    );
    assert!(printed.starts_with("note: Wrote the baseline"), "{printed}");
    assert_eq!(fs::read_to_string(path).unwrap(), FORMAT_2);
}

fn a_system_that_is_worse_or_new_fails() {
    use BudgetKind::{BaselineBytes, BaselineTotal};
    verdict(FORMAT_1, &mut game(RECORDED)).unwrap();
    for (habits, system, kind, figure) in [
        (
            Habits {
                labels: 4,
                ..RECORDED
            },
            "label",
            BaselineTotal,
            40,
        ),
        (
            Habits {
                saves_every: 4,
                ..RECORDED
            },
            "autosave",
            BaselineTotal,
            3,
        ),
        (
            Habits {
                save_bytes: 101,
                ..RECORDED
            },
            "autosave",
            BaselineBytes,
            101,
        ),
        (
            Habits {
                newcomer: 1,
                ..RECORDED
            },
            "newcomer",
            BaselineTotal,
            1,
        ),
    ] {
        let error = verdict(FORMAT_1, &mut game(habits)).unwrap_err();
        let GateError::OverBudget { overruns, .. } = &error else {
            panic!("{error}");
        };
        assert!(
            matches!(&overruns[..], [it] if (it.kind, it.worst_frame) == (kind, figure)),
            "{error}"
        );
        assert!(overruns[0].system.as_ref().unwrap().ends_with(system));
        assert!(error.to_string().contains("UPDATE_ALLOCATION_BASELINE=1"));
    }
    let smoother = FORMAT_1.replace(r#""worst_frame": 3"#, r#""worst_frame": 2"#);
    let error = verdict(smoother, &mut game(RECORDED)).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("made 3 in one frame, where the baseline has 2")
    );
}

fn a_loose_baseline_passes_and_says_so() {
    let printed = in_a_child("a_loose_baseline_passes_and_says_so", &[], || {
        verdict(FORMAT_1, &mut game(RECORDED)).unwrap();
        verdict(
            FORMAT_1,
            &mut game(Habits {
                labels: 1,
                ..RECORDED
            }),
        )
        .unwrap();
    });
    assert_eq!(
        printed.matches("could be tightened").count(),
        1,
        "{printed}"
    );
    assert!(printed.contains("label: 10 calls, from 30") && !printed.contains("autosave"));
}

fn a_file_as_people_save_it_gives_the_same_verdict() {
    let from_notepad = format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n"));
    verdict(&from_notepad, &mut game(RECORDED)).unwrap();
    let error = verdict(
        &from_notepad,
        &mut game(Habits {
            labels: 4,
            ..RECORDED
        }),
    )
    .unwrap_err();
    assert!(matches!(error, GateError::OverBudget { .. }));
}

fn a_file_that_cannot_be_used_fails_with_advice_and_stays_as_it_is() {
    let utf_16 = format!("\u{feff}{FORMAT_1}");
    let utf_16: Vec<_> = utf_16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let edited = |from, to| FORMAT_1.replace(from, to).into_bytes();
    for (file, cause) in [
        (Vec::new(), "is damaged: EOF"),
        (FORMAT_1[..100].into(), "is damaged: EOF"),
        (edited("  ]", "<<<<<<< HEAD\n  ]"), "line 7"),
        (
            edited("\"total\": 2", "\"total\": -2"),
            "is damaged: invalid value",
        ),
        (edited("\"total\": 2, ", ""), "missing field `total`"),
        (edited("\"format\": 1", "\"format\": 3"), "is in format 3"),
        (
            edited("\"format\": 1", "\"format\": 2"),
            "has no `growth_bytes`",
        ),
        (
            edited("\"frames\": 10", "\"frames\": 99"),
            "covers 99 frames",
        ),
        (
            edited("autosave", "label"),
            "`counted::baseline::label` twice",
        ),
        (utf_16, "is not UTF-8"),
    ] {
        let message = verdict(file, &mut game(RECORDED)).unwrap_err().to_string();
        assert!(
            message.contains(cause) && message.contains("allocations.json"),
            "{message}"
        );
        assert!(message.contains("UPDATE_ALLOCATION_BASELINE=1"));
    }
    let folder = tempfile::tempdir().unwrap();
    let missing = folder.path().join("none.json");
    let message = gate(&missing)
        .run(&mut game(RECORDED))
        .unwrap_err()
        .to_string();
    assert!(
        message.contains("does not exist") && !missing.exists(),
        "{message}"
    );
}

fn a_baseline_whose_systems_did_not_run_fails() {
    let message = verdict(FORMAT_1, &mut App::new()).unwrap_err().to_string();
    assert!(
        message.contains("none of the game's own systems ran"),
        "{message}"
    );

    let mut app = App::new();
    app.insert_resource(RECORDED)
        .add_systems(Update, (label.run_if(|| false), autosave));
    let message = verdict(FORMAT_1, &mut app).unwrap_err().to_string();
    assert!(message.contains("label`, which did not run"), "{message}");
}

fn only_systems_that_vary_get_slack() {
    let run = |name: &'static str, uses_a_pool: bool, calls: u64| {
        let system = IntoSystem::into_system(move || match uses_a_pool {
            true => drop(
                bevy_tasks::ComputeTaskPool::get()
                    .scope(|it| it.spawn(async move { allocate(calls) })),
            ),
            false => allocate(calls),
        });
        let mut app = game(RECORDED);
        app.add_systems(Update, system.with_name(name));
        let line = format!(
            r#"[{{"name": "{name}", "total": 10000, "worst_frame": 1000, "worst_frame_bytes": 8000}},"#
        );
        verdict(FORMAT_1.replace('[', &line), &mut app).is_ok()
    };
    assert!(run("bevy_ui::layout", false, 1251) && !run("bevy_ui::layout", false, 1252));
    assert!(run("bevy_game::layout", false, 1000) && !run("bevy_game::layout", false, 1001));
    assert!(run("game::flock", true, 1100) && !run("game::flock", true, 1300));
}

fn a_pipe_whose_second_half_is_skipped_meets_its_own_entry() {
    #[derive(Component)]
    struct Player;
    fn steer(_: In<()>, _: Single<&Player>) {}
    let mut app = App::new();
    let pipe = IntoSystem::into_system(label.pipe(steer));
    let file = FORMAT_1.replace("counted::baseline::label", &pipe.name());
    app.insert_resource(RECORDED)
        .add_systems(Update, (pipe, autosave));
    verdict(file, &mut app).unwrap();
}

fn with_label_as(system: fn()) -> App {
    let (mut app, label) = (
        App::new(),
        IntoSystem::into_system(system).with_name("counted::baseline::label"),
    );
    app.insert_resource(RECORDED)
        .add_systems(Update, (label, autosave));
    app
}

fn a_system_that_stops_freeing_fails_and_format_1_says_how_to_see_it() {
    let forgets =
        || with_label_as(|| (0..3).for_each(|_| _ = Box::leak(black_box(Box::new(0_u64)))));
    verdict(FORMAT_2, &mut game(RECORDED)).unwrap();
    assert_says(
        verdict(FORMAT_2, &mut forgets()),
        "grew by 240 bytes, where the baseline has 0",
    );
    let printed = in_a_child(
        "a_system_that_stops_freeing_fails_and_format_1_says_how_to_see_it",
        &[],
        || {
            verdict(FORMAT_1, &mut forgets()).unwrap();
        },
    );
    assert!(
        printed.contains("To check growth too, run once with UPDATE_ALLOCATION_BASELINE=1"),
        "{printed}"
    );
}

fn a_hash_table_may_be_another_processors_size() {
    let mut app =
        with_label_as(|| drop(black_box(std::collections::HashMap::from([(1_u32, 1_u32)]))));
    let with_bytes = |bytes: &str| {
        FORMAT_2.replace(
            "\"worst_frame_bytes\": 24",
            &format!("\"worst_frame_bytes\": {bytes}"),
        )
    };
    // Its size on 64-bit Arm, and on x86-64.
    for bytes in ["44", "52"] {
        verdict(with_bytes(bytes), &mut app).unwrap();
    }
    drop(app);
    let mut app = with_label_as(|| drop(black_box(vec![0_u8; 52])));
    assert_says(verdict(with_bytes("44"), &mut app), "took 52 bytes");
}

fn a_tolerance_lets_each_figure_vary() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("allocations.json");
    fs::write(&path, FORMAT_2).unwrap();
    let run = |labels, newcomer| {
        let gate = gate(&path).with_baseline_tolerance(0.34);
        gate.run(&mut game(Habits {
            labels,
            newcomer,
            ..RECORDED
        }))
    };
    run(4, 0).unwrap();
    assert_says(run(5, 0), "made 50 in all");
    assert_says(run(3, 1), "newcomer");
}
