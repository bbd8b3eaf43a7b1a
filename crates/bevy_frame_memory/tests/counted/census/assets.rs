//! Assets, by type and by path.

use std::path::Path;

use bevy_asset::{
    AssetLoader, LoadContext,
    io::{
        AssetSourceBuilder, AssetSourceId, Reader,
        memory::{Dir, MemoryAssetReader},
    },
    prelude::*,
};
use bevy_reflect::{Reflect, TypePath};

use super::*;

trials![
    an_asset_in_each_cycle_is_one_leak_with_its_system_and_line,
    two_types_that_leak_in_step_each_have_their_own_system,
    loaded_assets_are_listed_by_path_and_kept_handles_are_a_leak,
    assets_that_change_or_go_are_followed_and_reflected_ones_are_counted,
];

#[derive(Asset, TypePath)]
struct Navmesh(Vec<u8>);

#[derive(Asset, TypePath)]
struct Map(Vec<u8>);

#[derive(Asset, Reflect)]
struct Paint(u64);

#[derive(TypePath)]
struct MapLoader;

impl AssetLoader for MapLoader {
    type Asset = Map;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(
        &self,
        _: &mut dyn Reader,
        _: &(),
        _: &mut LoadContext<'_>,
    ) -> std::io::Result<Map> {
        Ok(Map(vec![1; 1 << 20]))
    }

    fn extensions(&self) -> &[&str] {
        &["map"]
    }
}

fn with_assets(watch: Watch) -> App {
    let (mut app, root) = (game(watch), Dir::default());
    (0..30).for_each(|it| root.insert_asset(Path::new(&format!("maps/{it}.map")), vec![]));
    let reader = move || Box::new(MemoryAssetReader { root: root.clone() }) as _;
    app.register_asset_source(AssetSourceId::Default, AssetSourceBuilder::new(reader))
        .add_plugins(AssetPlugin::default())
        .init_asset::<Navmesh>()
        .init_asset::<Map>()
        .register_asset_loader(MapLoader)
        .measure_asset(|it: &Navmesh| it.0.len())
        .measure_asset(|it: &Map| it.0.len())
        .add_systems(OnEnter(Screen::Menu), || ());
    app
}

fn bake(mut meshes: ResMut<Assets<Navmesh>>) {
    mem::forget(meshes.add(Navmesh(vec![0; 2 << 20])));
}

fn an_asset_in_each_cycle_is_one_leak_with_its_system_and_line() {
    fn rebake(mut meshes: ResMut<Assets<Navmesh>>, mut own: Local<Handle<Navmesh>>) {
        *own = meshes.add(Navmesh(vec![0; 1 << 20]));
    }
    for watch in EVERY_WAY {
        let mut app = with_assets(watch);
        app.add_systems(OnEnter(Screen::Level), (rebake, bake).chain());
        play_levels(&mut app, 5);
        let leak = the_leak(&app, watch, "Assets Navmesh", "bake");
        assert_eq!(leak.place.is_some(), watch == Watch::Sites);
        let text = report(&app).to_string();
        assert!(
            text.contains("each return to Menu holds 2.0 MiB and one Navmesh more"),
            "{text}"
        );
    }
}

fn two_types_that_leak_in_step_each_have_their_own_system() {
    fn draw(world: &mut World) {
        mem::forget(
            world
                .resource_mut::<Assets<Map>>()
                .add(Map(vec![0; 1 << 20])),
        );
    }
    let mut app = with_assets(Watch::Sites);
    app.add_systems(Update, (bake, draw));
    update(&mut app, 60);
    let texts: Vec<_> = leaks(&report(&app)).into_iter().map(|it| it.1).collect();
    assert_eq!(texts, ["Assets Navmesh by bake", "Assets Map by draw"]);
}

fn loaded_assets_are_listed_by_path_and_kept_handles_are_a_leak() {
    #[derive(Resource, Default)]
    struct Maps(Vec<Handle<Map>>);
    fn load(server: Res<AssetServer>, mut maps: ResMut<Maps>) {
        let handle = server.load(format!("maps/{}.map", maps.0.len()));
        maps.0.push(handle);
    }
    let mut app = with_assets(Watch::Sites);
    app.init_resource::<Maps>()
        .add_systems(OnEnter(Screen::Level), load);
    update(&mut app, 15);
    for level in 1..=6 {
        go(&mut app, Screen::Level, 10);
        while app.world().resource::<Assets<Map>>().len() < level {
            crate::settle();
            app.update();
        }
        go(&mut app, Screen::Menu, 10);
    }
    let leak = the_leak(&app, Watch::Sites, "Assets Map", "load");
    assert!(leak.place.unwrap().function.ends_with("load"));
    let holders = report(&app)
        .holders()
        .into_iter()
        .filter(|it| it.memory == Memory::Assets);
    let mut paths: Vec<_> = holders.map(|it| (it.name, it.bytes >> 20)).collect();
    paths.sort();
    assert_eq!(
        paths,
        Vec::from_iter((0..6).map(|it| (format!("maps/{it}.map"), 1)))
    );
}

fn assets_that_change_or_go_are_followed_and_reflected_ones_are_counted() {
    let mut app = with_assets(Watch::Census);
    app.init_asset::<Paint>().register_asset_reflect::<Paint>();
    let add = |app: &mut App| {
        app.world_mut()
            .resource_mut::<Assets<Navmesh>>()
            .add(Navmesh(vec![0; 1 << 20]))
    };
    let counted = |app: &mut App| {
        update(app, 3);
        let holders = report(app)
            .holders()
            .into_iter()
            .filter(|it| it.memory == Memory::Assets);
        Vec::from_iter(
            holders.map(|it| format!("{} {} {}", it.count.unwrap(), it.name, it.bytes >> 20)),
        )
    };
    let (first, second) = (add(&mut app), add(&mut app));
    let _paints = [1, 2, 3].map(|it| {
        app.world_mut()
            .resource_mut::<Assets<Paint>>()
            .add(Paint(it))
    });
    assert_eq!(counted(&mut app), ["2 Navmesh 2", "3 Paint 0"]);
    app.world_mut()
        .resource_mut::<Assets<Navmesh>>()
        .get_mut_untracked(&first)
        .unwrap()
        .0
        .resize(5 << 20, 0);
    drop(second);
    assert_eq!(counted(&mut app), ["1 Navmesh 5", "3 Paint 0"]);
}
