use std::{fs, io};

use bevy_app::App;
use bevy_asset::{Asset, AssetApp, AssetLoader, Assets, LoadContext, io::Reader};
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;
use bevy_reflect::TypePath;
use streaming_budget::{Residency, Status, WaitReason};
use tempfile::TempDir;

use crate::update_until;

#[derive(Asset, TypePath)]
struct Picture(Vec<u8>);

#[derive(Asset, TypePath)]
struct Shape(Vec<u8>);

#[derive(TypePath)]
struct Loader<A: Asset>(fn(Vec<u8>) -> A);

impl<A: Asset> AssetLoader for Loader<A> {
    type Asset = A;
    type Settings = ();
    type Error = io::Error;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        (): &(),
        _: &mut LoadContext<'_>,
    ) -> io::Result<A> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        Ok(self.0(bytes))
    }
}

fn app(budget: usize, files: &[(&str, usize)]) -> (App, TempDir) {
    let (mut app, folder) = crate::app(files);
    let plugin = AssetBudgetPlugin::new(budget)
        .with_settings(Residency::builder().patience(0))
        .measuring(|picture: &Picture| picture.0.len())
        .measuring(|shape: &Shape| shape.0.len());
    app.init_asset::<Picture>()
        .init_asset::<Shape>()
        .register_asset_loader(Loader(Picture))
        .register_asset_loader(Loader(Shape))
        .add_plugins(plugin);
    (app, folder)
}

fn asset<A: Asset>(world: &World, entity: Entity) -> &StreamedAsset<A> {
    world.get(entity).unwrap()
}

#[track_caller]
fn spawn_until<A: Asset>(app: &mut App, wanted: WantedAsset<A>, status: Status) -> Entity {
    let entity = app.world_mut().spawn(wanted).id();
    update_until(app, |world| asset::<A>(world, entity).status() == status);
    entity
}

/// The bytes that Bevy really holds.
fn stored_bytes(world: &World) -> usize {
    let pictures = world
        .resource::<Assets<Picture>>()
        .iter()
        .map(|asset| asset.1.0.len());
    let shapes = world
        .resource::<Assets<Shape>>()
        .iter()
        .map(|asset| asset.1.0.len());
    pictures.chain(shapes).sum()
}

#[test]
fn two_types_share_one_budget_and_a_held_handle_keeps_its_asset() {
    let (mut app, _folder) = app(100, &[("sky", 60), ("rock", 70)]);
    let sky = spawn_until(
        &mut app,
        WantedAsset::<Picture>::new("sky"),
        Status::Resident,
    );
    let on_screen = asset::<Picture>(app.world(), sky).handle().unwrap();
    assert_eq!(
        app.world()
            .resource::<Assets<Picture>>()
            .get(&on_screen)
            .unwrap()
            .0,
        [b's'; 60]
    );

    let no_room = Status::Waiting(WaitReason::NoRoom);
    let rock = spawn_until(
        &mut app,
        WantedAsset::<Shape>::new("rock").with_priority(1),
        no_room,
    );
    update_until(&mut app, |world| stored_bytes(world) == 60);

    drop(on_screen);
    update_until(&mut app, |world| {
        asset::<Shape>(world, rock).handle().is_some()
    });
    assert!(asset::<Picture>(app.world(), sky).handle().is_none());
    assert_eq!(stored_bytes(app.world()), 70);
}

#[test]
fn with_honest_estimates_bevy_never_holds_more_than_the_budget() {
    let names: Vec<_> = (0..30).map(|tile| format!("{tile}")).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), 100)).collect();
    let (mut app, _folder) = app(450, &files);
    for name in names.iter().chain(names.iter().rev()) {
        let entity = app
            .world_mut()
            .spawn(WantedAsset::<Picture>::new(name.clone()).with_estimate(120))
            .id();
        update_until(&mut app, |world| {
            assert!(stored_bytes(world) <= 450);
            asset::<Picture>(world, entity).handle().is_some()
        });
        app.world_mut().despawn(entity);
        app.update();
    }
    let stats = app.world().resource::<AssetBudget>().stats();
    assert_eq!(
        (stats.loads, stats.hits, stats.resident_bytes),
        (56, 4, 400)
    );
}

#[test]
fn despawning_cancels_a_load() {
    let (mut app, _folder) = app(100, &[("sky", 60)]);
    let stalled = WantedAsset::<Picture>::new("odd://stalled").with_estimate(100);
    let stalled = spawn_until(&mut app, stalled, Status::Loading);
    app.world_mut().despawn(stalled);
    spawn_until(
        &mut app,
        WantedAsset::<Picture>::new("sky").with_estimate(60),
        Status::Resident,
    );
    assert_eq!(
        app.world().resource::<AssetBudget>().stats().cancellations,
        1
    );
}

#[test]
fn a_bad_asset_fails_by_name_until_it_is_retried() {
    let (mut app, folder) = app(100, &[("huge", 101)]);
    let cases = [
        ("missing", "not found"),
        ("huge", "it needs 101 B"),
        ("../sky", "refused the path"),
    ];
    let entities = cases.map(|(path, cause)| {
        let entity = spawn_until(&mut app, WantedAsset::<Picture>::new(path), Status::Failed);
        let error = asset::<Picture>(app.world(), entity).error().unwrap();
        assert!(
            error.contains(&format!("\"{path}\"")) && error.contains(cause),
            "{error}"
        );
        entity
    });
    update_until(&mut app, |world| stored_bytes(world) == 0);

    fs::write(folder.path().join("missing"), "found").unwrap();
    app.world_mut()
        .resource_mut::<AssetBudget>()
        .retry::<Picture>("missing");
    update_until(&mut app, |world| {
        asset::<Picture>(world, entities[0]).handle().is_some()
    });
    assert_eq!(app.world().resource::<AssetBudget>().stats().failures, 3);
}
