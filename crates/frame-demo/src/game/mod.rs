//! The Bevy app, put together as a game would be, and its frame.

pub mod combat;
pub mod draw;
pub mod world;

use std::marker::PhantomData;

use anyhow::{Context, Result};
use bevy_app::prelude::*;
use bevy_ecs::prelude::{IntoScheduleConfigs, Resource, Schedules, World};
use bevy_ecs::schedule::SingleThreadedExecutor;
use bevy_frame_memory::prelude::*;
use bytemuck::cast_slice;
use frame_telemetry::{tracy, zone};
use rayon::{ThreadPool, ThreadPoolBuilder};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::combat::{Hits, Pairs, Projectiles, find_pairs, fly, resolve_hits};
use self::draw::{DrawList, draw};
use self::world::{
    Camera, Crowd, Frame, Skinning, Streaming, Visible, advance_frame, animate, cull, move_camera,
    move_crowd, stream,
};
use crate::engine::memory::{Heap, Memory, Mode, Reuse};
use crate::prepare::content::Content;
use crate::prepare::scenario::Scenario;

/// Frames in which Bevy and the telemetry may still set themselves up.
pub const WARMUP_FRAMES: usize = 10;

/// The workers. Build and run the app inside [`ThreadPool::install`], as rayon sometimes calls the
/// heap when it is entered from outside.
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

pub fn build_app(scenario: &Scenario, content: &Content, audit: bool) -> Result<App> {
    let region = Region::builder()
        .names("level", "form")
        .build(content.region_bytes)?;
    let arenas = if scenario.memory == Mode::Arena {
        scenario.workers
    } else {
        0
    };
    let mut app = App::new();
    app.add_plugins((
        FrameMemoryPlugin::default()
            .with_workers(arenas)
            .with_arena_capacity(scenario.arena)
            .with_history_frames(scenario.frames)
            .with_warmup_frames(WARMUP_FRAMES as u64),
        StreamingRegionPlugin::new(region),
    ));
    if audit {
        // A run that ends within its warm-up still gets a table.
        let warmup = if scenario.frames > WARMUP_FRAMES {
            WARMUP_FRAMES
        } else {
            0
        };
        app.add_plugins(AllocationAuditPlugin::default().with_warmup_frames(warmup as u64));
    }

    let streaming = Streaming::new(content, app.world().resource())?;
    app.insert_resource(streaming)
        .insert_resource(Crowd::new(scenario.characters, scenario.seed))
        .insert_resource(Skinning::new(scenario.characters, content.skin_len))
        .insert_resource(Projectiles(Pool::with_cold(scenario.pool)))
        .watch_pool("projectiles", |projectiles: &Projectiles| {
            projectiles.0.stats()
        })
        .init_resource::<Camera>()
        .init_resource::<Frame>();
    match scenario.memory {
        Mode::Arena => app.add_plugins(Simulation::<FrameMemory>(PhantomData)),
        Mode::Heap => app
            .insert_resource(Heap)
            .add_plugins(Simulation::<Heap>(PhantomData)),
        Mode::Reuse => app
            .insert_resource(Reuse::new(scenario.workers))
            .add_plugins(Simulation::<Reuse>(PhantomData)),
    };

    // The multi-threaded executor calls the heap in every frame; rayon does the parallel work.
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    app.finish();
    app.cleanup();
    Ok(app)
}

struct Simulation<M>(PhantomData<M>);

impl<M: Memory> Plugin for Simulation<M> {
    fn build(&self, app: &mut App) {
        app.insert_resource(Visible::<M>(Default::default()))
            .insert_resource(Pairs::<M>(Default::default()))
            .insert_resource(Hits::<M>(Default::default()))
            .insert_resource(DrawList::<M>(Default::default()))
            .insert_resource(Totals {
                checksum: 0,
                hits: 0,
                kept_bytes: |world| world.resource::<M>().kept_bytes(),
                add_frame: add_frame::<M>,
            })
            .add_systems(
                Update,
                (
                    stream,
                    move_crowd,
                    fly,
                    find_pairs::<M>,
                    resolve_hits::<M>,
                    move_camera,
                    cull::<M>,
                    animate::<M>,
                    draw::<M>,
                    advance_frame,
                )
                    .chain(),
            );
    }
}

/// What the frames so far have produced.
#[derive(Resource, Clone, Copy)]
pub struct Totals {
    /// Of every frame's skinning matrices, draw commands and hits.
    pub checksum: u64,
    pub hits: u64,
    /// [`Memory::kept_bytes`] of the app's mode.
    pub kept_bytes: fn(&World) -> usize,
    add_frame: fn(&mut World),
}

/// Reads the frame's lists after its end, as render extraction would.
fn add_frame<M: Memory>(world: &mut World) {
    let _zone = zone!("checksum");
    let memory = world.resource::<M>();
    let hits = memory.read(&world.resource::<Hits<M>>().0);
    let parts: [&[u8]; 3] = [
        cast_slice(world.resource::<Skinning>().matrices()),
        cast_slice(memory.read(&world.resource::<DrawList<M>>().0)),
        cast_slice(hits),
    ];
    let mut totals = *world.resource::<Totals>();
    totals.checksum = parts.into_iter().fold(totals.checksum, |checksum, part| {
        xxh3_64_with_seed(part, checksum)
    });
    totals.hits += hits.len() as u64;
    *world.resource_mut::<Totals>() = totals;
}

/// Runs one frame. The telemetry times only the update, so not a stall or the checksum.
pub fn run_frame(app: &mut App) -> Result<()> {
    let frame = app.world().resource::<Frame>().0;
    app.world_mut().resource_mut::<Streaming>().wait_for(frame);
    app.update();
    (app.world().resource::<Totals>().add_frame)(app.world_mut());
    app.world_mut()
        .resource_mut::<Streaming>()
        .failure
        .take()
        .map_or(Ok(()), Err)
}
