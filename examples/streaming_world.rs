//! Walks over a world of 10,000 tile files in a region of 1 MiB. Some of the files are missing, cut
//! short, unreadable or too large. Each of those fails alone, and memory stays flat.

use std::{collections::HashMap, fs, io, path::Path, thread, time::Duration};

use bevy_app::prelude::*;
use bevy_asset::AssetPlugin;
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;
use streaming_budget::{Residency, Status};

const SIDE: i32 = 100;
const BUDGET: usize = 1 << 20;
/// The player sees this many tiles each way.
const VIEW: i32 = 2;

#[derive(Component, Clone, Copy, PartialEq, Eq, Hash)]
struct Tile(i32, i32);

impl Tile {
    fn path(self) -> String {
        format!("{}/{}.tile", self.1, self.0)
    }

    fn number(self) -> usize {
        (self.1 * SIDE + self.0) as usize
    }

    /// A game would read this from its world's index.
    fn len(self) -> usize {
        4096 + self.number() * 7919 % 24_000
    }

    fn distance(self, other: Self) -> i32 {
        (self.0 - other.0).abs().max((self.1 - other.1).abs())
    }
}

#[derive(Resource)]
struct Player(Tile);

/// Keeps an entity for each tile in view, and makes the nearest matter most.
fn follow_player(
    mut commands: Commands,
    player: Res<Player>,
    mut tiles: Query<(Entity, &Tile, &mut WantedFile)>,
) {
    let Tile(x, y) = player.0;
    let within = |centre: i32| (centre - VIEW).max(0)..(centre + VIEW + 1).min(SIDE);
    let mut missing: Vec<_> = within(y)
        .flat_map(|y| within(x).map(move |x| Tile(x, y)))
        .collect();
    for (entity, &tile, mut wanted) in &mut tiles {
        missing.retain(|&other| other != tile);
        wanted.priority = -tile.distance(player.0);
        if tile.distance(player.0) > VIEW {
            commands.entity(entity).despawn();
        }
    }
    for tile in missing {
        let wanted = WantedFile::new(tile.path()).with_priority(-tile.distance(player.0));
        // With its length stated, a file that was cut short fails. Without, any length will do.
        commands.spawn((
            tile,
            if tile.number() % 2 == 0 {
                wanted.with_len(tile.len())
            } else {
                wanted
            },
        ));
    }
}

/// The tiles that failed, with the reason.
#[derive(Resource, Default)]
struct Failures(HashMap<Tile, String>);

fn use_tiles(
    tiles: Query<(&Tile, &StreamedFile), Changed<StreamedFile>>,
    mut failures: ResMut<Failures>,
) {
    for (&tile, file) in &tiles {
        if let Some(bytes) = file.block() {
            assert!(
                bytes.len() == tile.len() && bytes.iter().all(|&byte| byte == tile.number() as u8)
            );
        } else if let Some(error) = file.error() {
            failures.0.insert(tile, error.to_owned());
        }
    }
}

/// Writes every tile, and returns how many of them are damaged.
fn make_world(folder: &Path) -> io::Result<usize> {
    let mut damaged = 0;
    for tile in (0..SIDE).flat_map(|y| (0..SIDE).map(move |x| Tile(x, y))) {
        let path = folder.join(tile.path());
        fs::create_dir_all(folder.join(tile.1.to_string()))?;
        damaged += 1;
        match tile.number() % 500 {
            100 => {}
            200 => fs::write(path, [0; 100])?,
            301 => fs::create_dir(path)?,
            401 => fs::File::create(path)?.set_len(2 * BUDGET as u64)?,
            _ => {
                damaged -= 1;
                fs::write(path, vec![tile.number() as u8; tile.len()])?;
            }
        }
    }
    Ok(damaged)
}

/// Updates until every tile in view has arrived or failed. A game would simply carry on.
fn wait_for_tiles(app: &mut App) {
    let mut files = app.world_mut().query::<&StreamedFile>();
    loop {
        app.update();
        let has_ended =
            |file: &StreamedFile| matches!(file.status(), Status::Resident | Status::Failed);
        if files.iter(app.world()).all(has_ended) {
            return;
        }
        thread::sleep(Duration::from_micros(200));
    }
}

/// The process's resident memory in KiB, where the system is Linux.
fn resident_kib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?;
    line.split_whitespace().next()?.parse().ok()
}

fn main() -> Result {
    let folder = tempfile::tempdir()?;
    let damaged = make_world(folder.path())?;
    let assets = AssetPlugin {
        file_path: folder.path().display().to_string(),
        ..AssetPlugin::default()
    };

    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), assets))
        .add_plugins(StreamingRegionPlugin::with_capacity(BUDGET))
        .add_plugins(
            FileStreamingPlugin::default().with_settings(Residency::builder().max_items(256)),
        )
        .init_resource::<Failures>()
        .add_systems(Update, (use_tiles, follow_player).chain());

    // The player mows the world in strips as wide as the view.
    println!("{:>6} {:>10} {:>13}", "loads", "evictions", "resident KiB");
    let mut resident = Vec::new();
    for (strip, y) in (VIEW..SIDE).step_by(2 * VIEW as usize + 1).enumerate() {
        for step in 0..SIDE {
            app.insert_resource(Player(Tile(
                if strip % 2 == 0 {
                    step
                } else {
                    SIDE - 1 - step
                },
                y,
            )));
            wait_for_tiles(&mut app);
        }
        if strip % 2 == 1 {
            let (stats, kib) = (
                app.world().resource::<FileStreaming>().stats(),
                resident_kib(),
            );
            println!(
                "{:6} {:10} {:13}",
                stats.loads,
                stats.evictions,
                kib.unwrap_or(0)
            );
            resident.extend(kib);
        }
    }

    let failures = &app.world().resource::<Failures>().0;
    println!("\n{} tiles failed, such as:", failures.len());
    for y in 1..=4 {
        println!("  {}", failures[&Tile(y / 3, y)]);
    }
    let stats = app.world().resource::<FileStreaming>().stats();
    assert_eq!((failures.len(), stats.failures), (damaged, damaged as u64));
    assert_eq!(stats.loads as usize + damaged, (SIDE * SIDE) as usize);
    if let [first, .., last] = resident[..] {
        assert!(last < first + 2048, "memory grew as 150 MiB went by");
    }
    Ok(())
}

#[test]
fn ten_thousand_tiles_go_by_in_flat_memory() -> Result {
    main()
}
