//! Entities and observers.

use super::*;

trials![
    the_system_whose_entities_stay_is_blamed_and_not_the_tidy_one,
    entities_that_three_systems_leave_are_one_leak_with_what_they_hold,
    one_observer_or_entity_in_each_cycle_is_a_leak,
    a_menu_before_quitting_hides_no_leak_of_entities,
    levels_that_clean_up_and_tiles_that_change_kind_are_no_leaks,
    a_heap_leak_in_each_level_is_told_by_the_state_with_or_without_an_audit,
    a_spawners_own_heap_leak_is_not_taken_for_anothers_entities,
    the_census_counts_by_components_reaches_the_diagnostics_and_is_not_the_games_cost,
];

#[derive(Component)]
struct Projectile(u32);

#[derive(Component)]
struct Trail(#[expect(dead_code, reason = "it only takes room")] Vec<u8>);

#[derive(Component)]
struct Explored;

fn leave(mut commands: Commands) {
    (0..5).for_each(|_| _ = commands.spawn(Projectile(u32::MAX)));
}

fn tidy(mut commands: Commands, mut all: Query<(Entity, &mut Projectile)>) {
    (0..20).for_each(|_| _ = commands.spawn(Projectile(10)));
    for (entity, mut life) in all.iter_mut().filter(|it| it.1.0 != u32::MAX) {
        life.0 -= 1;
        (life.0 == 0).then(|| commands.entity(entity).despawn());
    }
}

fn the_system_whose_entities_stay_is_blamed_and_not_the_tidy_one() {
    for watch in EVERY_WAY {
        let mut app = game(watch);
        app.add_systems(Update, (leave, tidy).chain());
        update(&mut app, 700);
        let leak = the_leak(&app, watch, "Entities Projectile", "leave");
        assert!((3000..3700).contains(&leak.count.unwrap()), "{leak:?}");
        assert!(
            report(&app)
                .findings()
                .iter()
                .all(|it| it.kind != FindingKind::Kept)
        );
    }
}

fn entities_that_three_systems_leave_are_one_leak_with_what_they_hold() {
    fn by_command(mut commands: Commands) {
        commands.spawn(Trail(vec![0; 1000]));
    }
    fn by_world(world: &mut World) {
        world.spawn(Trail(vec![0; 1000]));
    }
    fn by_observer(_: On<Add<Projectile>>, mut commands: Commands) {
        commands.spawn(Trail(vec![0; 1000]));
    }
    let mut app = game(Watch::Sites);
    app.add_systems(
        Update,
        (by_command, by_world, |world: &mut World| {
            world.spawn(Projectile(0)).despawn()
        }),
    )
    .add_observer(by_observer);
    update(&mut app, 700);
    let leak = the_leak(
        &app,
        Watch::Sites,
        "Entities Trail",
        "by_command, by_observer, by_world",
    );
    assert!((3000.0..3500.0).contains(&leak.per_frame), "{leak:?}");
    assert!(leak.place.unwrap().file.unwrap().ends_with("entities.rs"));
}

fn one_observer_or_entity_in_each_cycle_is_a_leak() {
    fn on_hit(_: On<Add<Trail>>) {}
    fn watch_hits(mut commands: Commands) {
        commands.add_observer(on_hit);
    }
    fn spawn_one(mut commands: Commands) {
        commands.spawn(Explored);
    }
    for watch in EVERY_WAY {
        let mut app = game(watch);
        app.add_systems(OnEnter(Screen::Level), watch_hits)
            .add_systems(OnEnter(Screen::Menu), || ());
        play_levels(&mut app, 4);
        let name = if watch == Watch::Census {
            "Observer"
        } else {
            "Observer (on_hit)"
        };
        let cycle = the_leak(&app, watch, &format!("Entities {name}"), "watch_hits")
            .cycle
            .unwrap();
        assert_eq!((&*cycle.state, cycle.count), ("Menu", 1));
        assert!(
            report(&app)
                .to_string()
                .contains("each return to Menu holds")
        );
        drop(app);

        // Nothing runs on entering the menu, so that state has no name.
        let mut app = game(watch);
        app.add_systems(OnEnter(Screen::Level), spawn_one)
            .add_systems(OnExit(Screen::Level), || ());
        play_levels(&mut app, 5);
        assert!(!the_leak(&app, watch, "Entities Explored", "spawn_one").is_minor());
    }
}

fn a_menu_before_quitting_hides_no_leak_of_entities() {
    for watch in [Watch::Audit, Watch::Census] {
        let mut app = game(watch);
        app.add_systems(Update, leave.run_if(in_state(Screen::Level)))
            .add_systems(OnEnter(Screen::Level), || ())
            .add_systems(OnEnter(Screen::Menu), || ());
        go(&mut app, Screen::Level, 700);
        go(&mut app, Screen::Menu, 400);
        the_leak(&app, watch, "Entities Projectile", "leave");
    }
}

fn levels_that_clean_up_and_tiles_that_change_kind_are_no_leaks() {
    fn build(mut commands: Commands, mut level: Local<usize>) {
        *level += 1;
        commands.spawn_batch(
            (0..100 * *level).map(|_| (Trail(vec![0; 500]), DespawnOnExit(Screen::Level))),
        );
    }
    fn explore(
        mut commands: Commands,
        tiles: Query<Entity, (With<Projectile>, Without<Explored>)>,
    ) {
        tiles
            .iter()
            .take(3)
            .for_each(|tile| _ = commands.entity(tile).insert(Explored));
    }
    for watch in EVERY_WAY {
        let mut app = game(watch);
        app.add_systems(OnEnter(Screen::Level), build)
            .add_systems(OnEnter(Screen::Menu), || ())
            .add_systems(Startup, |mut commands: Commands| {
                commands.spawn_batch((0..3000).map(|_| Projectile(0)))
            })
            .add_systems(Update, explore);
        play_levels(&mut app, 25);
        let report = report(&app);
        let blames_entities = leaks(&report)
            .iter()
            .any(|it| it.0.memory == Memory::Entities);
        assert!(!blames_entities, "{watch:?}: {report}");
    }
}

fn a_heap_leak_in_each_level_is_told_by_the_state_with_or_without_an_audit() {
    #[derive(Resource)]
    struct Terrain(#[expect(dead_code, reason = "it only takes room")] Vec<u8>);
    fn load(mut commands: Commands) {
        commands.insert_resource(Terrain(black_box(vec![0; 32 << 20])));
        mem::forget(black_box(Vec::<u8>::with_capacity(1 << 20)));
    }
    for watch in EVERY_WAY {
        let mut app = game(watch);
        app.add_systems(OnEnter(Screen::Level), load)
            .add_systems(OnEnter(Screen::Menu), |mut commands: Commands| {
                commands.remove_resource::<Terrain>()
            });
        play_levels(&mut app, 5);
        let what = if watch == Watch::Census {
            "Heap the heap"
        } else {
            "Heap load"
        };
        let cycle = the_leak(&app, watch, what, "load").cycle.unwrap();
        assert_eq!((&*cycle.state, (cycle.bytes + 5000) >> 20), ("Menu", 1));
    }
}

fn a_spawners_own_heap_leak_is_not_taken_for_anothers_entities() {
    fn log(mut commands: Commands, mut last: Local<Option<Entity>>) {
        mem::forget(black_box(vec![0_u8; 300]));
        last.replace(commands.spawn(Explored).id())
            .inspect(|&it| commands.entity(it).despawn());
    }
    let mut app = game(Watch::Sites);
    app.add_systems(Update, (leave, log));
    update(&mut app, 700);
    let mut texts: Vec<_> = leaks(&report(&app)).into_iter().map(|it| it.1).collect();
    texts.sort();
    assert_eq!(texts, ["Entities Projectile by leave", "Heap log by log"]);
}

fn the_census_counts_by_components_reaches_the_diagnostics_and_is_not_the_games_cost() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = App::new();
    app.add_plugins((
        FrameMemoryPlugin::default().with_report(folder.path().join("memory")),
        SerialExecutorPlugin::default(),
    ));
    app.world_mut()
        .spawn_batch((0..100).map(|_| (Projectile(0), Explored, Name::new("shot"))));
    app.world_mut()
        .spawn_batch((0..7).map(|_| Name::new("marker")));
    update(&mut app, 3);
    let before = heap_calls();
    while !folder.path().join("memory.html").exists() {
        let outside = heap_calls();
        update(&mut app, 20);
        assert_eq!(heap_calls(), outside);
    }
    assert!(heap_calls() > before, "the loop's own paths are counted");

    let report = report(&app);
    let holders = report
        .holders()
        .into_iter()
        .filter(|it| it.memory == Memory::Entities);
    let holders: Vec<_> = holders.map(|it| (it.name, it.count.unwrap())).collect();
    assert_eq!(
        holders[..2],
        [("Explored + Projectile".into(), 100), ("Name".into(), 7)]
    );
    let own = report
        .holders()
        .into_iter()
        .find(|it| it.name == "the report itself");
    assert!(own.is_some_and(|it| it.bytes > 0) || report.census.unwrap().process_bytes.is_none());
    let value = |path| {
        app.world()
            .resource::<DiagnosticsStore>()
            .get(&path)?
            .value()
    };
    assert_eq!(
        value(FrameTelemetry::ENTITIES),
        Some(holders.iter().map(|it| it.1 as f64).sum())
    );
    assert!(
        value(FrameTelemetry::PROCESS_BYTES) > Some(1e6)
            && value(FrameTelemetry::GPU_BYTES).is_none()
    );
}
