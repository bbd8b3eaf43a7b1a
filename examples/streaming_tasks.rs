//! Loads level sections on Bevy's `IoTaskPool`. The entity owns the task and the task owns the
//! block, so despawning the entity cancels the load and gives the bytes back.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::PathBuf,
    thread,
    time::Duration,
};

use bevy_app::{TaskPoolPlugin, prelude::*};
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;
use bevy_tasks::{IoTaskPool, Task, futures::check_ready, futures_lite::future::yield_now};
use streaming_budget::Request;

const MIB: usize = 1 << 20;

/// A section that the game wants in memory.
#[derive(Component)]
struct Section {
    name: &'static str,
    path: PathBuf,
    len: usize,
}

#[derive(Component)]
struct Loading(Task<io::Result<Block>>);

#[derive(Component)]
struct Loaded(Block);

type Waiting = (Without<Loading>, Without<Loaded>);

fn start_loads(
    mut commands: Commands,
    region: Res<StreamingRegion>,
    waiting: Query<(Entity, &Section), Waiting>,
) {
    for (entity, section) in &waiting {
        let request = Request::new(section.len).with_label(section.name);
        match region.bottom.try_alloc_with(request) {
            Ok(block) => {
                let task = IoTaskPool::get().spawn(fill(block, section.path.clone()));
                commands.entity(entity).insert(Loading(task));
            }
            // The section stays in the query, and asks again next frame.
            Err(error) => println!("{error}"),
        }
    }
}

/// A task can only be cancelled at an `await`, so this yields after each piece. For a file small
/// enough to wait for, `block.load(file)` does the whole job.
async fn fill(mut block: Block, path: PathBuf) -> io::Result<Block> {
    let mut file = File::open(path)?;
    for piece in block.chunks_mut(MIB) {
        file.read_exact(piece)?;
        yield_now().await;
    }
    Ok(block)
}

fn finish_loads(mut commands: Commands, mut loading: Query<(Entity, &Section, &mut Loading)>) {
    for (entity, section, mut task) in &mut loading {
        match check_ready(&mut task.0) {
            Some(Ok(block)) => {
                println!("loaded {}", section.name);
                let mut entity = commands.entity(entity);
                entity.remove::<Loading>().insert(Loaded(block));
            }
            Some(Err(error)) => {
                println!("cannot load {}: {error}", section.name);
                commands.entity(entity).despawn();
            }
            None => {}
        }
    }
}

fn main() -> Result {
    let folder = tempfile::tempdir()?;
    let save = |name: &'static str, len| {
        let path = folder.path().join(name);
        fs::write(&path, vec![name.as_bytes()[0]; len]).map(|()| Section { name, path, len })
    };

    let mut app = App::new();
    app.add_plugins(TaskPoolPlugin::default())
        .add_plugins(StreamingRegionPlugin::with_capacity(16 * MIB))
        .add_systems(Update, (finish_loads, start_loads).chain());

    // The player heads for the caves, which leave no room for the forest.
    let caves = app.world_mut().spawn(save("caves", 12 * MIB)?).id();
    let forest = app.world_mut().spawn(save("forest", 8 * MIB)?).id();
    app.update();
    assert!(app.world().entity(caves).contains::<Loading>());

    println!("the player turns back, which cancels the caves");
    app.world_mut().despawn(caves);
    while !app.world().get_entity(forest)?.contains::<Loaded>() {
        thread::sleep(Duration::from_secs(1) / 60);
        app.update();
    }

    let Loaded(block) = app.world().get(forest).ok_or("the forest is gone")?;
    assert!(block.iter().all(|&byte| byte == b'f'));
    let level = app
        .world()
        .resource::<StreamingRegion>()
        .bottom
        .stats()
        .bottom;
    assert_eq!((level.blocks, level.held_bytes), (1, 8 * MIB));
    println!("level holds {} MiB", level.held_bytes / MIB);
    Ok(())
}

#[test]
fn despawning_a_loading_section_makes_room_for_the_next() -> Result {
    main()
}
