//! A game with no window, whose faults the page must show.
//!
//! `leaky-game REPORT LEVELS` plays that many levels. With `paced` after them it takes real time, and
//! with `fixed` it formats no labels. `leaky-game --compare PAGE JSON...` draws stored reports.

use std::{env, fs, hint::black_box, path::Path, thread, time::Duration};

use bevy_app::prelude::*;
use bevy_asset::{
    AssetLoader, AssetPath, LoadContext,
    io::{
        AssetSourceBuilder, AssetSourceId, Reader,
        memory::{Dir, MemoryAssetReader},
    },
    prelude::*,
};
use bevy_ecs::prelude::*;
use bevy_frame_memory::{frame_telemetry::Report, prelude::*};
use bevy_reflect::TypePath;
use bevy_state::{app::StatesPlugin, prelude::*};

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

const MARKUP: &str = "</script><img src=x onerror=alert(1)>";
const LEVEL_FRAMES: u32 = 40;
const MENU_FRAMES: u32 = 15;

#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Screen {
    #[default]
    Menu,
    Level,
}

#[derive(Component)]
struct Projectile(#[expect(dead_code, reason = "it only takes room")] [f32; 16]);

#[derive(Component)]
struct Wall;

#[derive(Asset, TypePath)]
struct Navmesh(Vec<u8>);

#[derive(Asset, TypePath)]
struct Map(Vec<u8>);

#[derive(TypePath)]
struct MapLoader;

impl AssetLoader for MapLoader {
    type Asset = Map;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        _: &mut LoadContext<'_>,
    ) -> std::io::Result<Map> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        Ok(Map(bytes))
    }

    fn extensions(&self) -> &[&str] {
        &["map"]
    }
}

fn build_level(mut commands: Commands) {
    commands.spawn_batch((0..500).map(|_| (Wall, DespawnOnExit(Screen::Level))));
}

fn bake(mut meshes: ResMut<Assets<Navmesh>>, mut kept: Local<Vec<Handle<Navmesh>>>) {
    kept.push(meshes.add(Navmesh(vec![1; 2 << 20])));
}

fn fire(mut commands: Commands) {
    commands.spawn_batch((0..20).map(|_| Projectile([0.0; 16])));
}

fn record_replay(mut replay: Local<Vec<Vec<u8>>>) {
    let frame = vec![1; 8 << 10];
    replay.push(frame);
}

fn label_walls() {
    for wall in 0..25 {
        black_box(format!("wall {wall}"));
    }
}

fn autosave(mut frames: Local<u32>) {
    *frames += 1;
    if *frames == 100 {
        black_box(vec![1_u8; 48 << 20]);
        thread::sleep(Duration::from_millis(900));
    }
}

fn game(report: &str, labels: bool) -> App {
    let (folder, hostile) = (Dir::default(), format!("maps/{MARKUP}.map"));
    let maps = [
        ("maps/town/harbour.map", 6 << 20),
        ("maps/town/market.map", 1 << 20),
        (&hostile, 2 << 20),
    ];
    for (path, bytes) in maps {
        folder.insert_asset(Path::new(path), vec![1; bytes]);
    }
    let reader = move || {
        Box::new(MemoryAssetReader {
            root: folder.clone(),
        }) as _
    };
    let churn = IntoSystem::into_system(|| drop(black_box(vec![0_u8; 64]))).with_name(MARKUP);

    let mut app = App::new();
    app.register_asset_source(AssetSourceId::Default, AssetSourceBuilder::new(reader))
        .add_plugins((
            TaskPoolPlugin::default(),
            AssetPlugin::default(),
            StatesPlugin,
        ))
        .add_plugins(
            AllocationAuditPlugin::default()
                .with_call_sites()
                .with_report(report),
        )
        .init_asset::<Navmesh>()
        .init_asset::<Map>()
        .register_asset_loader(MapLoader)
        .measure_asset(|mesh: &Navmesh| mesh.0.len())
        .measure_asset(|map: &Map| map.0.len())
        .init_state::<Screen>()
        .add_systems(OnEnter(Screen::Menu), || ())
        .add_systems(OnEnter(Screen::Level), (build_level, bake))
        .add_systems(
            Update,
            (fire, record_replay).run_if(in_state(Screen::Level)),
        )
        .add_systems(
            Update,
            (autosave, churn, label_walls.run_if(move || labels)),
        );
    let server = app.world().resource::<AssetServer>().clone();
    let handles = maps.map(|(path, _)| server.load::<Map>(AssetPath::from_path_buf(path.into())));
    while !handles.iter().all(|handle| server.is_loaded(handle)) {
        app.update();
    }
    std::mem::forget(handles);
    app.world_mut().resource_mut::<AllocationAudit>().clear();
    app
}

fn compare(page: &str, files: &[String]) -> Result {
    let read = |file: &String| Ok(Report::from_json(&fs::read_to_string(file)?)?);
    let reports = files.iter().map(read).collect::<Result<Vec<_>>>()?;
    let start = HtmlReport::new(MARKUP)
        .with_fact(MARKUP, MARKUP)
        .with_table(MARKUP, [MARKUP], [[MARKUP]]);
    let runs = reports.iter().enumerate();
    let whole = runs.fold(start, |page, (index, report)| {
        page.with_run(format!("run {index}"), report)
    });
    Ok(fs::write(page, whole.to_string())?)
}

fn main() -> Result {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let has = |word: &str| arguments.iter().any(|it| it == word);
    if has("--compare") {
        return compare(&arguments[1], &arguments[2..]);
    }
    let mut app = game(&arguments[0], !has("fixed"));
    let mut play = |screen: Option<Screen>, frames| {
        screen.inspect(|&it| app.world_mut().resource_mut::<NextState<Screen>>().set(it));
        for _ in 0..frames {
            app.update();
            thread::sleep(Duration::from_millis(if has("paced") { 16 } else { 0 }));
        }
    };
    play(None, MENU_FRAMES);
    for _ in 0..arguments[1].parse::<u32>()? {
        play(Some(Screen::Level), LEVEL_FRAMES);
        play(Some(Screen::Menu), MENU_FRAMES);
    }
    Ok(())
}
