use std::fs;

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;
use streaming_budget::{Residency, Side, Status, WaitReason};
use tempfile::TempDir;

use crate::update_until;

fn app(capacity: usize, files: &[(&str, usize)]) -> (App, TempDir) {
    let (mut app, folder) = crate::app(files);
    let settings = Residency::builder().patience(0).max_items(12);
    app.add_plugins(StreamingRegionPlugin::with_capacity(capacity))
        .add_plugins(FileStreamingPlugin::default().with_settings(settings));
    (app, folder)
}

fn file(world: &World, entity: Entity) -> &StreamedFile {
    world.get(entity).unwrap()
}

/// Spawns an entity, and updates until its file has `status`.
#[track_caller]
fn spawn_until(app: &mut App, wanted: WantedFile, status: Status) -> Entity {
    let entity = app.world_mut().spawn(wanted).id();
    update_until(app, |world| file(world, entity).status() == status);
    entity
}

fn live_bytes(world: &World) -> usize {
    let stats = world.resource::<StreamingRegion>().bottom.stats();
    stats.bottom.live_bytes + stats.top.live_bytes
}

#[test]
fn an_entity_gets_its_file_in_a_labelled_block_of_its_head() {
    let (mut app, _folder) = app(4096, &[("forest", 1000), ("wolf", 300), ("empty", 0)]);
    for (wanted, side, bytes) in [
        (WantedFile::new("forest"), Side::Bottom, &[b'f'; 1000][..]),
        (
            WantedFile::new("wolf").with_len(300).with_side(Side::Top),
            Side::Top,
            &[b'w'; 300],
        ),
        (WantedFile::new("empty"), Side::Bottom, &[]),
        (WantedFile::new("odd://river"), Side::Bottom, b"river"),
    ] {
        let path = wanted.path().to_string();
        let entity = spawn_until(&mut app, wanted.with_align(256), Status::Resident);
        let block = file(app.world(), entity).block().unwrap();
        assert_eq!(
            (&block[..], block.info().side, block.offset() % 256),
            (bytes, side, 0)
        );
        assert_eq!(block.info().label.as_str(), path);
    }
}

#[test]
fn entities_share_a_block_and_a_cached_file_is_not_read_again() {
    let (mut app, folder) = app(4096, &[("forest", 1000)]);
    let first = spawn_until(&mut app, WantedFile::new("forest"), Status::Resident);
    fs::remove_file(folder.path().join("forest")).unwrap();
    let second = spawn_until(&mut app, WantedFile::new("forest"), Status::Resident);
    app.world_mut().despawn(first);
    app.world_mut().entity_mut(second).remove::<WantedFile>();
    app.update();
    assert!(file(app.world(), second).block().is_none());

    spawn_until(&mut app, WantedFile::new("forest"), Status::Resident);
    let stats = app.world().resource::<FileStreaming>().stats();
    assert_eq!(
        (stats.loads, stats.hits, live_bytes(app.world())),
        (1, 1, 1000)
    );
}

#[test]
fn a_more_important_file_evicts_another_unless_a_clone_of_its_block_lives() {
    let (mut app, _folder) = app(1024, &[("far", 1000), ("near", 1000)]);
    let far = spawn_until(&mut app, WantedFile::new("far"), Status::Resident);
    let in_a_task = file(app.world(), far).block().cloned();
    let no_room = Status::Waiting(WaitReason::NoRoom);
    let near = spawn_until(&mut app, WantedFile::new("near").with_priority(1), no_room);

    drop(in_a_task);
    update_until(&mut app, |world| file(world, near).block().is_some());
    let far = file(app.world(), far);
    assert_eq!((far.status(), far.block().is_none()), (no_room, true));
}

#[test]
fn the_component_changes_only_with_its_status() {
    #[derive(Resource, Default)]
    struct Seen(Vec<Status>);
    let (mut app, _folder) = app(1024, &[("forest", 100)]);
    app.init_resource::<Seen>().add_systems(
        Update,
        |files: Query<&StreamedFile, Changed<StreamedFile>>, mut seen: ResMut<Seen>| {
            seen.0.extend(files.iter().map(StreamedFile::status));
        },
    );
    let entity = spawn_until(&mut app, WantedFile::new("forest"), Status::Resident);
    for priority in 0..5 {
        app.world_mut()
            .get_mut::<WantedFile>(entity)
            .unwrap()
            .priority = priority;
        app.update();
    }
    assert_eq!(
        app.world().resource::<Seen>().0,
        [Status::Loading, Status::Resident]
    );
}

#[test]
fn despawning_cancels_a_read_and_gives_its_bytes_back() {
    let (mut app, _folder) = app(1024, &[]);
    let entity = spawn_until(
        &mut app,
        WantedFile::new("odd://stalled").with_len(1000),
        Status::Loading,
    );
    assert_eq!(live_bytes(app.world()), 1000);
    app.world_mut().despawn(entity);
    let stats = |world: &World| world.resource::<FileStreaming>().stats();
    update_until(&mut app, |world| {
        live_bytes(world) + stats(world).in_flight_bytes == 0
    });
    assert_eq!(
        (
            stats(app.world()).cancellations,
            stats(app.world()).failures
        ),
        (1, 0)
    );
}

#[test]
fn a_bad_file_fails_alone_by_name_and_only_once() {
    let files = [("short", 10), ("long", 200), ("huge", 5000), ("good", 100)];
    let (mut app, folder) = app(1024, &files);
    fs::create_dir(folder.path().join("folder")).unwrap();
    let cases = [
        (WantedFile::new("missing"), "Path not found"),
        (
            WantedFile::new("short").with_len(100),
            "stopped after 10 of 100 bytes",
        ),
        (
            WantedFile::new("long").with_len(100),
            "longer than the 100 bytes expected",
        ),
        (
            WantedFile::new("huge"),
            "it needs 5000 B, and its budget can never hold more than 1024 B",
        ),
        (
            WantedFile::new("odd://endless"),
            "can never hold more than 1024 B",
        ),
        (
            WantedFile::new("folder"),
            if cfg!(windows) { "denied" } else { "directory" },
        ),
        (WantedFile::new("../good"), "leads out of its asset source"),
        (WantedFile::new("nowhere://good"), "does not exist"),
    ];
    for (wanted, cause) in cases.iter().chain(&cases) {
        let entity = spawn_until(&mut app, wanted.clone(), Status::Failed);
        let error = file(app.world(), entity).error().unwrap();
        let name = format!("cannot load \"{}\": ", wanted.path());
        assert!(error.starts_with(&name) && error.contains(cause), "{error}");
        app.world_mut().despawn(entity);
    }
    spawn_until(&mut app, WantedFile::new("good"), Status::Resident);
    let failures = app.world().resource::<FileStreaming>().stats().failures;
    assert_eq!(
        (failures, live_bytes(app.world())),
        (cases.len() as u64, 100)
    );
}

#[test]
fn a_reload_picks_up_a_file_that_has_appeared_or_changed() {
    let (mut app, folder) = app(1024, &[]);
    let entity = spawn_until(&mut app, WantedFile::new("late"), Status::Failed);
    for content in ["first", "and second"] {
        fs::write(folder.path().join("late"), content).unwrap();
        app.world_mut()
            .resource_mut::<FileStreaming>()
            .reload("late");
        update_until(&mut app, |world| file(world, entity).block().is_some());
        let file = file(app.world(), entity);
        assert_eq!(
            (&file.block().unwrap()[..], file.error()),
            (content.as_bytes(), None)
        );
    }
}

#[test]
fn an_entity_past_the_table_says_so() {
    let (mut app, _folder) = app(1024, &[]);
    for name in 0..12 {
        spawn_until(
            &mut app,
            WantedFile::new(format!("odd://{name}")),
            Status::Resident,
        );
    }
    spawn_until(
        &mut app,
        WantedFile::new("odd://12"),
        Status::Waiting(WaitReason::TooManyItems),
    );
}

#[test]
fn a_disabled_entitys_file_is_evicted_like_any_unwanted_one() {
    let (mut app, _folder) = app(1024, &[("far", 1000), ("near", 1000)]);
    let far = spawn_until(
        &mut app,
        WantedFile::new("far").with_priority(1),
        Status::Resident,
    );
    app.world_mut()
        .entity_mut(far)
        .insert(bevy_ecs::entity_disabling::Disabled);
    spawn_until(&mut app, WantedFile::new("near"), Status::Resident);
    assert!(file(app.world(), far).block().is_none());
}

#[test]
fn an_evicted_file_that_was_rewritten_at_another_size_loads() {
    let (mut app, folder) = app(1024, &[("map", 600), ("other", 1000)]);
    for len in [600, 700, 20] {
        fs::write(folder.path().join("map"), vec![1; len]).unwrap();
        for (name, len) in [("map", len), ("other", 1024)] {
            fs::write(folder.path().join("other"), [0; 1024]).unwrap();
            let entity = spawn_until(&mut app, WantedFile::new(name), Status::Resident);
            assert_eq!(file(app.world(), entity).block().unwrap().len(), len);
            app.world_mut().despawn(entity);
        }
    }
}

#[test]
fn a_cached_file_takes_a_greater_alignment_and_refuses_a_wrong_length() {
    let (mut app, _folder) = app(16384, &[("first", 10), ("map", 100)]);
    spawn_until(&mut app, WantedFile::new("first"), Status::Resident);
    spawn_until(&mut app, WantedFile::new("map"), Status::Resident);
    let aligned = spawn_until(
        &mut app,
        WantedFile::new("map").with_align(4096),
        Status::Resident,
    );
    assert_eq!(
        file(app.world(), aligned).block().unwrap().as_ptr().addr() % 4096,
        0
    );

    let wrong = spawn_until(
        &mut app,
        WantedFile::new("map").with_len(99),
        Status::Failed,
    );
    assert!(
        file(app.world(), wrong)
            .error()
            .unwrap()
            .contains("100 bytes, and not the 99")
    );
    assert_eq!(file(app.world(), aligned).status(), Status::Resident);
}
