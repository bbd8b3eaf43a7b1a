//! The budget over assets that share, depend on and contain others.

use std::sync::atomic::Ordering::Relaxed;

use bevy_asset::{Asset, AssetApp, Assets};
use bevy_ecs::entity_disabling::Disabled;
use bevy_frame_memory::prelude::*;
use streaming_budget::{Status, WaitReason};

use crate::tiles::*;

fn numbered(count: i32, text: &str) -> impl Iterator<Item = (String, String)> {
    (0..count).map(move |tile| (format!("{tile}.tile"), text.to_owned()))
}

fn resident_bytes(app: &bevy_app::App) -> usize {
    app.world().resource::<AssetBudget>().stats().resident_bytes
}

#[test]
fn a_texture_that_twenty_tiles_share_counts_once() {
    let files = numbered(20, "10 grass.tile").chain([("grass.tile".into(), "1000".into())]);
    let (mut app, _folder) = app(1200, files);
    let tiles = Vec::from_iter((0..20).map(|tile| want(&mut app, format!("{tile}.tile"), tile)));
    assert_eq!((settle(&mut app), resident_bytes(&app)), (1200, 1200));
    assert!(
        tiles
            .iter()
            .all(|&tile| app.world().get::<Shown>(tile).is_some())
    );
}

#[test]
fn on_a_walk_with_no_estimates_the_nearest_are_shown_within_the_budget_and_one_tile() {
    let (mut app, _folder) = app(400, numbered(40, "100"));
    let tiles = Vec::from_iter((0..40).map(|tile| want(&mut app, format!("{tile}.tile"), 0)));
    for player in (2..38).step_by(5) {
        for (place, &tile) in (0_i32..).zip(&tiles) {
            let mut wanted = app.world_mut().get_mut::<WantedAsset<Tile>>(tile).unwrap();
            wanted.priority = -(4 * place - 4 * player - 1).abs();
        }
        assert!(settle(&mut app) <= 500);
        let shown =
            (0..40).filter(|&place| app.world().get::<Shown>(tiles[place as usize]).is_some());
        assert_eq!(
            Vec::from_iter(shown),
            Vec::from_iter(player - 1..=player + 2)
        );
        assert_eq!(held(app.world()), 400);
    }
}

#[test]
fn four_parts_of_a_file_take_one_decoding() {
    let (mut app, _folder) = app(1000, [("pack.tile", "1 a=100 b=100 c=100 d=100 e=500")]);
    let parts = ["a", "b", "c", "d"].map(|label| want(&mut app, format!("pack.tile#{label}"), 0));
    settle(&mut app);
    assert_eq!(
        parts.map(|part| status(app.world(), part)),
        [Status::Resident; 4]
    );
    assert_eq!(app.world().resource::<Decodings>().0.load(Relaxed), 1);
    assert_eq!((held(app.world()), resident_bytes(&app)), (400, 400));
}

#[test]
fn a_want_of_the_wrong_type_or_of_one_with_no_measure_fails_alone() {
    #[derive(Asset, bevy_reflect::TypePath)]
    struct Sound;
    #[derive(Asset, bevy_reflect::TypePath)]
    struct Unmeasured;
    let meta = r#"(meta_format_version: "1.0", asset: Load(loader: "streaming::tiles::Loader", settings: None))"#;
    let (mut app, _folder) = app(
        100,
        [("a.tile", "10"), ("a.tile.meta", meta), ("b.tile", "10")],
    );
    app.init_asset::<Sound>()
        .init_asset::<Unmeasured>()
        .measure_asset(|_: &Sound| 0);
    let sound = app
        .world_mut()
        .spawn(WantedAsset::<Sound>::new("a.tile").with_priority(1))
        .id();
    let unmeasured = app
        .world_mut()
        .spawn(WantedAsset::<Unmeasured>::new("b.tile"))
        .id();
    let tile = want(&mut app, "b.tile", 0);
    settle(&mut app);
    let world = app.world();
    let error = world
        .get::<StreamedAsset<Sound>>(sound)
        .unwrap()
        .error()
        .unwrap();
    assert!(
        error.contains("\"a.tile\"") && error.contains("type"),
        "{error}"
    );
    let error = world
        .get::<StreamedAsset<Unmeasured>>(unmeasured)
        .unwrap()
        .error()
        .unwrap();
    assert!(error.contains("nothing measures"), "{error}");
    assert_eq!(status(world, tile), Status::Resident);
}

#[test]
fn an_asset_that_the_game_holds_is_recalled_and_counts_until_bevy_frees_it() {
    for is_by_id in [false, true] {
        let (mut app, _folder) = app(150, numbered(2, "100"));
        let far = want(&mut app, "0.tile", 0);
        settle(&mut app);
        let mut handle = app
            .world()
            .get::<StreamedAsset<Tile>>(far)
            .unwrap()
            .handle()
            .unwrap();
        if is_by_id {
            handle = app
                .world_mut()
                .resource_mut::<Assets<Tile>>()
                .get_strong_handle(handle.id())
                .unwrap();
        }
        let near = WantedAsset::<Tile>::new("1.tile")
            .with_priority(1)
            .with_estimate(100);
        let near = app.world_mut().spawn(near).id();
        settle(&mut app);
        assert_eq!((held(app.world()), resident_bytes(&app)), (100, 100));
        assert_eq!(
            status(app.world(), near),
            Status::Waiting(WaitReason::NoRoom)
        );
        assert!(is_by_id || status(app.world(), far) == Status::Recalled);

        drop(handle);
        assert_eq!(settle(&mut app), 100);
        assert_eq!(status(app.world(), near), Status::Resident);
    }
}

#[test]
fn the_budget_shrinks_grows_and_drops_its_cache() {
    let (mut app, _folder) = app(400, numbered(4, "100"));
    let tiles = [0, 1, 2, 3].map(|tile| want(&mut app, format!("{tile}.tile"), tile));
    for capacity in [400, 250, 50, 400] {
        app.world_mut()
            .resource_mut::<AssetBudget>()
            .set_capacity(capacity);
        settle(&mut app);
        assert_eq!(held(app.world()), capacity / 100 * 100);
        assert_eq!(
            status(app.world(), tiles[3]) == Status::Resident,
            capacity >= 100
        );
    }
    app.world_mut().despawn(tiles[0]);
    app.world_mut().entity_mut(tiles[1]).insert(Disabled);
    settle(&mut app);
    assert_eq!(held(app.world()), 400);
    app.world_mut().resource_mut::<AssetBudget>().drop_cache();
    settle(&mut app);
    assert_eq!((held(app.world()), resident_bytes(&app)), (200, 200));
}

#[test]
fn a_want_takes_loader_settings() {
    let (mut app, _folder) = app(400, numbered(1, "100"));
    let wanted = WantedAsset::<Tile>::new("0.tile")
        .with_settings(|scale: &mut Option<usize>| *scale = Some(3));
    app.world_mut().spawn(wanted);
    assert_eq!(settle(&mut app), 300);
}

#[cfg(feature = "json")]
#[test]
fn the_report_lists_what_is_resident_and_why_the_rest_waits() {
    let (mut app, folder) = app(150, numbered(2, "100"));
    let path = folder.path().join("memory");
    app.add_plugins(FrameTelemetryPlugin::default().with_report(&path));
    _ = [0, 1].map(|tile| want(&mut app, format!("{tile}.tile"), tile));
    (0..4).for_each(|_| _ = settle(&mut app));
    let text = app
        .world()
        .resource::<FrameTelemetry>()
        .snapshot()
        .to_string();
    assert!(
        text.contains("1.tile (resident)") && text.contains("0.tile (waiting: "),
        "{text}"
    );
    drop(app);
    assert!(
        std::fs::read_to_string(path.with_extension("json"))
            .unwrap()
            .contains("1.tile")
    );
}
