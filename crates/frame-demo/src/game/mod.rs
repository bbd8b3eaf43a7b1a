//! The Bevy app, put together as a game would be, and its frame.

pub mod combat;
pub mod draw;
mod footprint;
pub mod world;

use anyhow::{Context, Result, ensure};
use bevy_app::prelude::*;
use bevy_ecs::prelude::{Entity, IntoScheduleConfigs, Res, Resource, SystemSet, World};
use bevy_frame_memory::prelude::*;
use bytemuck::cast_slice;
use frame_telemetry::{tracy, zone};
use memmap2::MmapMut;
use rayon::{ThreadPool, ThreadPoolBuilder};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use self::footprint::{ResultsRoom, results_bytes};

use self::combat::{Hit, Hits, Pairs, Projectiles, Vectors, find_pairs, fly, resolve_hits};
use self::draw::{DrawCommand, DrawList, draw};
use self::world::{
    Camera, Crowd, Frame, Skinning, Streaming, Visible, advance_frame, animate, cull,
    follow_terrain, move_camera, move_crowd, start_loads, stream,
};
use crate::engine::memory::{Heap, Memory, Mode, Reuse};
use crate::prepare::content::Content;
use crate::prepare::headroom::Headroom;
use crate::prepare::scenario::Scenario;

/// Frames in which Bevy and the telemetry may still set themselves up.
pub const WARMUP_FRAMES: usize = 10;

/// A separate pool of workers. [`build_app`] otherwise makes the calling thread a worker for good,
/// which fixes their number. To vary it, build and run each app inside [`ThreadPool::install`].
pub fn workers(count: usize) -> Result<ThreadPool> {
    let name = |index| format!("worker {index}");
    let builder = ThreadPoolBuilder::new()
        .num_threads(count)
        .thread_name(name);
    let pool = builder
        .start_handler(move |index| tracy::set_thread_name(&name(index)))
        .build();
    let pool = pool.with_context(|| format!("cannot start {count} workers"))?;
    // A worker calls the heap as it starts and when it first tries to steal, however late that is.
    pool.broadcast(|_| rayon::yield_now());
    Ok(pool)
}

/// The app in the scenario's memory mode. Unless this thread is in a pool, it becomes a worker.
pub fn build_app(scenario: &Scenario, content: &Content, audit: bool) -> Result<App> {
    build_app_with_modes(scenario, content, audit, &[scenario.memory], |_| ())
}

/// As [`build_app`], but between frames the [`Mode`] resource may be set to any of `modes`, and
/// `extend` may add plugins.
pub fn build_app_with_modes(
    scenario: &Scenario,
    content: &Content,
    audit: bool,
    modes: &[Mode],
    extend: impl FnOnce(&mut App),
) -> Result<App> {
    let uses = |wanted: &[Mode]| wanted.iter().any(|mode| modes.contains(mode));
    let arenas = if uses(&[Mode::Arena]) {
        scenario.workers
    } else {
        0
    };
    let is_plain = modes == [Mode::Plain];

    // The room is held while the workers start, as the system's allocator may otherwise set it
    // aside for their own heaps.
    let room = footprint::reserve(scenario, content, arenas, modes)?;
    let mut app = App::new();
    app.add_plugins(SerialExecutorPlugin::default().with_threads(scenario.workers));
    ensure!(
        rayon::current_thread_index().is_some(),
        "cannot start {} workers",
        scenario.workers
    );
    drop(room);
    let results = Headroom::reserve(results_bytes(scenario), "the results")?;
    app.insert_resource(ResultsRoom::new(results)).add_plugins(
        FrameMemoryPlugin::default()
            .with_workers(arenas)
            .with_arena_capacity(scenario.arena)
            .with_history_frames(scenario.frames)
            .with_warmup_frames(WARMUP_FRAMES as u64),
    );
    // The command line starts a session before any app is built, or wants none.
    app.add_plugins(TracyPlugin::default().with_enabled(false));
    if audit {
        app.add_plugins(AllocationAuditPlugin::default().with_print_on_exit(false));
    }

    let region = Region::builder().names("level", "form");
    let head = if is_plain {
        // Streaming needs a region to decide in, but loads nothing into it. As an untouched mapping, it
        // counts as neither heap nor resident memory.
        let unused = MmapMut::map_anon(content.region_bytes).context("not enough memory")?;
        app.insert_resource(Projectiles::Vectors(Vectors::new(scenario.pool)));
        region.build_over(unused)?.split().0
    } else {
        app.add_plugins(StreamingRegionPlugin::new(
            region.build(content.region_bytes)?,
        ))
        .insert_resource(Projectiles::Pool(Pool::with_cold(scenario.pool)))
        .watch_pool(
            "projectiles",
            |projectiles: &Projectiles| match projectiles {
                Projectiles::Pool(pool) => pool.stats(),
                Projectiles::Vectors(_) => unreachable!("the container never changes"),
            },
        );
        app.world().resource::<StreamingRegion>().bottom.clone()
    };

    let crowd = Crowd::new(scenario.characters, scenario.seed);
    app.world_mut().spawn_batch(crowd.characters());
    app.insert_resource(crowd)
        .insert_resource(scenario.memory)
        .insert_resource(Skinning::new(scenario.characters, content.skin_len))
        .insert_resource(Streaming::new(scenario, content, &head)?)
        .init_resource::<Camera>()
        .init_resource::<Frame>()
        .init_resource::<Totals>()
        .add_systems(
            Update,
            (
                (stream, move_crowd, follow_terrain, fly, move_camera)
                    .chain()
                    .before(UsesMemory),
                (advance_frame, start_loads).after(UsesMemory),
            ),
        );
    if uses(&[Mode::Arena]) {
        add_systems_using::<FrameMemory>(&mut app, &[Mode::Arena]);
    }
    if uses(&[Mode::Heap, Mode::Plain]) {
        add_systems_using::<Heap>(app.insert_resource(Heap), &[Mode::Heap, Mode::Plain]);
    }
    if uses(&[Mode::Reuse]) {
        let spares = Reuse::new(scenario.workers);
        add_systems_using::<Reuse>(app.insert_resource(spares), &[Mode::Reuse]);
    }
    extend(&mut app);
    app.finish();
    app.cleanup();
    Ok(app)
}

/// The systems that need short-lived memory. There is a copy of them for each [`Memory`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct UsesMemory;

/// Adds the copy for `M`, which runs while the app is in one of `modes`.
fn add_systems_using<M: Memory>(app: &mut App, modes: &'static [Mode]) {
    let systems = (
        find_pairs::<M>,
        resolve_hits::<M>,
        cull::<M>,
        animate::<M>,
        draw::<M>,
    );
    app.insert_resource(Visible::<M>(Default::default()))
        .insert_resource(Pairs::<M>(Default::default()))
        .insert_resource(Hits::<M>(Default::default()))
        .insert_resource(DrawList::<M>(Default::default()))
        .add_systems(
            Update,
            systems
                .chain()
                .in_set(UsesMemory)
                .run_if(|mode: Res<Mode>| modes.contains(&mode)),
        );
}

/// What the last frame's systems passed to each other. It is read after the frame's end, as render
/// extraction does, and before the mode is changed.
pub struct Lists<'w> {
    #[cfg_attr(
        not(feature = "window"),
        expect(dead_code, reason = "only the renderer reads it")
    )]
    pub visible: &'w [Entity],
    pub hits: &'w [Hit],
    commands: &'w [DrawCommand],
}

impl<'w> Lists<'w> {
    pub fn of(world: &'w World) -> Self {
        match world.resource() {
            Mode::Arena => Self::in_memory::<FrameMemory>(world),
            Mode::Heap | Mode::Plain => Self::in_memory::<Heap>(world),
            Mode::Reuse => Self::in_memory::<Reuse>(world),
        }
    }

    fn in_memory<M: Memory>(world: &'w World) -> Self {
        let memory = world.resource::<M>();
        Self {
            visible: memory.read(&world.resource::<Visible<M>>().0),
            hits: memory.read(&world.resource::<Hits<M>>().0),
            commands: memory.read(&world.resource::<DrawList<M>>().0),
        }
    }
}

/// What the frames so far have produced.
#[derive(Resource, Clone, Copy, Default)]
pub struct Totals {
    /// A hash of every frame's skinning matrices, draw commands and hits.
    pub checksum: u64,
    pub hits: u64,
}

fn add_to_totals(world: &mut World) {
    let _zone = zone!("checksum");
    let Lists { hits, commands, .. } = Lists::of(world);
    let parts: [&[u8]; 3] = [
        cast_slice(world.resource::<Skinning>().matrices()),
        cast_slice(commands),
        cast_slice(hits),
    ];
    let mut totals = *world.resource::<Totals>();
    totals.checksum = parts.into_iter().fold(totals.checksum, |checksum, part| {
        xxh3_64_with_seed(part, checksum)
    });
    totals.hits += hits.len() as u64;
    *world.resource_mut::<Totals>() = totals;
}

/// Runs one frame.
pub fn run_frame(app: &mut App) -> Result<()> {
    let (frame, mode) = (app.world().resource::<Frame>().0, *app.world().resource());
    app.world_mut()
        .resource_mut::<Streaming>()
        .before_frame(frame, mode);
    // Pacing, stalls and the checksum come between frames, and are no part of a frame's time. The
    // plugin begins the first frame itself, once it has found the region.
    if frame > 0 {
        (app.world_mut().resource_mut::<FrameTelemetry>()).begin_frame();
    }
    // A zone for each mode lets Tracy's statistics set them side by side.
    let update = match mode {
        Mode::Arena => zone!("update (arena)"),
        Mode::Heap => zone!("update (heap)"),
        Mode::Reuse => zone!("update (reuse)"),
        Mode::Plain => zone!("update (plain)"),
    };
    app.update();
    drop(update);
    add_to_totals(app.world_mut());
    app.world_mut()
        .resource_mut::<Streaming>()
        .failure
        .take()
        .map_or(Ok(()), Err)
}
