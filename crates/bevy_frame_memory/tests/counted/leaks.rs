//! `with_no_leaks`, its allowances, and the ceilings.

use std::{hint::black_box, mem};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::{GateError, prelude::*};
use bevy_state::{app::StatesPlugin, prelude::*};

use crate::{census::Screen, *};

trials![
    the_smallest_leak_fails_in_600_frames_and_never_passes_in_fewer,
    ten_trips_fail_only_if_each_leaves_something,
    a_leak_in_a_task_fails,
    waves_that_are_never_despawned_do_not_pass,
    entities_that_take_long_to_reach_their_number_pass,
    an_allowed_system_is_not_named_in_a_leak_that_it_shares,
    ids_that_bevy_never_reuses_are_not_blamed_on_the_system_that_spawns,
    a_known_leak_can_be_allowed_and_hides_no_other,
    the_heaps_ceiling_sees_loading_and_the_middle_of_a_frame,
    the_assets_ceiling_names_the_largest,
    a_gate_error_is_small,
];

fn forgets() {
    mem::forget(black_box(Box::new(0_u8)));
}

fn the_smallest_leak_fails_in_600_frames_and_never_passes_in_fewer() {
    let run = |frames, system: fn()| {
        AllocationGate::new(frames)
            .with_no_leaks()
            .run(App::new().add_systems(Update, system))
    };
    assert!(matches!(
        run(600, forgets),
        Err(GateError::OverBudget { .. })
    ));
    assert_says(
        run(600, forgets),
        "forgets (crates/bevy_frame_memory/tests/counted/leaks.rs:",
    );
    assert!(
        matches!(run(40, forgets), Err(GateError::Inconclusive(text)) if text.contains("+1 B a frame"))
    );
    assert_says(run(31, forgets), "at least 32 frames");
    [40, 600]
        .into_iter()
        .for_each(|frames| run(frames, || allocate(3)).unwrap());
}

#[derive(Component)]
struct Camera;

fn build(mut commands: Commands) {
    commands.spawn_batch((0..300).map(|_| (Name::new("wall"), DespawnOnExit(Screen::Level))));
}

fn add_a_camera(mut commands: Commands) {
    commands.spawn(Camera);
}

fn trips(gate: AllocationGate, add: impl FnOnce(&mut App) -> &mut App) -> Result<(), GateError> {
    let (mut app, mut frame) = (App::new(), 0);
    app.add_plugins(StatesPlugin)
        .init_state::<Screen>()
        .add_systems(OnEnter(Screen::Level), build);
    gate.run_with(add(&mut app), |app| {
        frame += 1;
        if frame % 15 == 0 {
            let screen = if frame % 30 == 0 {
                Screen::Menu
            } else {
                Screen::Level
            };
            app.world_mut()
                .resource_mut::<NextState<Screen>>()
                .set(screen);
        }
        app.update();
    })
}

fn ten_trips_fail_only_if_each_leaves_something() {
    let gate = || AllocationGate::new(300).with_no_leaks();
    trips(gate(), |app| app).unwrap();
    let verdict = trips(gate(), |app| {
        app.add_systems(OnEnter(Screen::Level), add_a_camera)
    });
    assert_says(verdict, "and one Camera more");
}

/// In Bevy 0.20, `DespawnOnExit` never gives an entity's id back.
fn ids_that_bevy_never_reuses_are_not_blamed_on_the_system_that_spawns() {
    for plugin in [
        AllocationAuditPlugin::default(),
        AllocationAuditPlugin::default().with_call_sites(),
    ] {
        let mut app = App::new();
        app.add_plugins((StatesPlugin, plugin))
            .init_state::<Screen>()
            .add_systems(OnEnter(Screen::Level), build);
        for screen in [Screen::Level, Screen::Menu].repeat(20) {
            app.world_mut()
                .resource_mut::<NextState<Screen>>()
                .set(screen);
            update(&mut app, 20);
        }
        let mut findings = audit(&app).snapshot().findings();
        findings.retain(|it| it.kind == frame_telemetry::FindingKind::Leak);
        let leaks = Vec::from_iter(findings.iter().map(|it| (&*it.name, it.rows.len())));
        assert_eq!(leaks, [(frame_telemetry::Census::LOST_IDS, 0)]);
    }
}

fn waves_that_are_never_despawned_do_not_pass() {
    fn wave(mut commands: Commands, mut frame: Local<u32>) {
        *frame += 1;
        commands.spawn_batch((0..if frame.is_multiple_of(180) { 500 } else { 0 }).map(|_| Camera));
    }
    let gate = AllocationGate::new(600).with_no_leaks();
    assert_says(
        gate.run(App::new().add_systems(Update, wave)),
        "Camera entities",
    );
}

fn entities_that_take_long_to_reach_their_number_pass() {
    fn fire(mut commands: Commands, mut live: Local<std::collections::VecDeque<Entity>>) {
        let more = 500 - live.len();
        live.reserve(more);
        live.push_back(commands.spawn(Camera).id());
        if live.len() > 380 {
            commands.entity(live.pop_front().unwrap()).despawn();
        }
    }
    let gate = AllocationGate::new(600).with_no_leaks();
    gate.run(App::new().add_systems(Update, fire)).unwrap();
}

fn an_allowed_system_is_not_named_in_a_leak_that_it_shares() {
    fn known(mut commands: Commands) {
        commands.spawn_batch([Camera, Camera]);
    }
    let gate = AllocationGate::new(600)
        .with_no_leaks()
        .with_allowed_leak("known");
    let error = gate
        .run(App::new().add_systems(Update, (known, add_a_camera)))
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("made by counted::leaks::add_a_camera\n"),
        "{error}"
    );
}

fn a_leak_in_a_task_fails() {
    fn starts() {
        let task = async { mem::forget(black_box(vec![0_u8; 30_000])) };
        bevy_tasks::block_on(bevy_tasks::IoTaskPool::get().spawn(task));
    }
    let verdict = AllocationGate::new(100)
        .with_no_leaks()
        .run(App::new().add_systems(Update, starts));
    assert_says(verdict, "starts::{{closure}}");
    let gate = AllocationGate::new(100)
        .with_no_leaks()
        .with_allowed_leak("starts");
    gate.run(App::new().add_systems(Update, starts)).unwrap();
}

fn a_known_leak_can_be_allowed_and_hides_no_other() {
    fn hoards() {
        mem::forget(black_box(vec![0_u8; 5000]));
    }
    let printed = in_a_child(
        "a_known_leak_can_be_allowed_and_hides_no_other",
        &[],
        || {
            let run = |names: &[&str]| {
                let gate = names
                    .iter()
                    .fold(AllocationGate::new(300).with_no_leaks(), |it, name| {
                        it.with_allowed_leak(*name)
                    });
                trips(gate, |app| {
                    app.add_systems(OnEnter(Screen::Level), add_a_camera)
                        .add_systems(Update, hoards)
                })
            };
            assert_says(run(&["Camera"]), "hoards");
            assert_says(run(&["hoards"]), "Camera");
            run(&["add_a_camera", "hoards"]).unwrap();
            run(&["counted::leaks", "hoard"]).unwrap();
        },
    );
    let unused = Vec::from_iter(printed.lines().filter(|it| it.contains("matches nothing")));
    assert_eq!(
        unused,
        [
            "note: The allowed leak `hoard` matches nothing. Remove it, or name a system, module, function, component or asset type."
        ]
    );
}

fn the_heaps_ceiling_sees_loading_and_the_middle_of_a_frame() {
    fn unpacks() {
        black_box(Vec::from_iter(
            (0..20_000).map(|_| black_box(vec![0_u8; 1000])),
        ));
    }
    let run =
        |more: u64, add: fn(&mut App) -> &mut App, gate: fn(AllocationGate) -> AllocationGate| {
            let ceiling = heap_stats().unwrap().live_bytes() + (more << 20);
            gate(
                AllocationGate::new(3)
                    .with_warmup_frames(2)
                    .with_heap_ceiling(ceiling),
            )
            .run(add(&mut App::new()))
        };
    assert_says(
        run(19, |app| app.add_systems(Startup, unpacks), |it| it),
        "on the heap, past its ceiling",
    );
    assert_says(
        run(
            19,
            |app| app.add_systems(Startup, unpacks),
            |it| it.with_frame_budget(1000),
        ),
        "past its ceiling",
    );
    assert_says(
        run(19, |app| app.add_systems(Update, unpacks), |it| it),
        "unpacks: 20480000 bytes",
    );
    run(22, |app| app.add_systems(Update, unpacks), |it| it).unwrap();
}

fn the_assets_ceiling_names_the_largest() {
    let gate = |bytes| AllocationGate::new(5).with_asset_ceiling(bytes);
    assert_says(gate(1).run(&mut App::new()), "The app has no assets");
    #[cfg(feature = "assets")]
    {
        use bevy_asset::prelude::*;
        #[derive(Asset, bevy_reflect::TypePath)]
        struct Splash(Vec<u8>);
        let run = |bytes| {
            let mut app = App::new();
            let show = |mut all: ResMut<Assets<Splash>>,
                        mut shown: Local<Option<Handle<Splash>>>,
                        mut frame: Local<u32>| {
                *frame += 1;
                *shown = (*frame == 3).then(|| all.add(Splash(vec![0; 1 << 20])));
            };
            app.add_plugins(AssetPlugin::default())
                .init_asset::<Splash>()
                .add_systems(Update, show);
            gate(bytes).run(app.measure_asset(|it: &Splash| it.0.len()))
        };
        assert_says(run(1 << 20), "Splash: 1048600 bytes");
        run(2 << 20).unwrap();

        let mut app = App::new();
        app.add_plugins(AssetPlugin::default())
            .init_asset::<Splash>();
        assert_says(gate(1 << 30).run(&mut app), "Splash`. Give each type a");
    }
}

fn a_gate_error_is_small() {
    assert!(size_of::<GateError>() <= 64);
}
