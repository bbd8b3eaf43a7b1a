//! Data that outlasts a frame, or belongs to another world.

use bevy_app::{AppLabel, SubApp, prelude::*};
use bevy_ecs::{prelude::*, schedule::ScheduleLabel};
use bevy_frame_memory::prelude::*;

use crate::{Health, Position, Recipe, show};

pub const RECIPES: &[Recipe] = &[
    (
        "two frames",
        |app| _ = app.add_systems(Update, entered_before),
        |app| _ = app.add_systems(Update, entered_after),
    ),
    (
        "the fixed tick",
        |app| {
            _ = app
                .init_resource::<ContactsBefore>()
                .add_systems(FixedUpdate, collide_before)
        },
        |app| {
            app.init_resource::<Contacts>()
                .add_systems(FixedUpdate, collide_after)
                .add_systems(Update, flash);
        },
    ),
    (
        "the render world",
        |app| _ = add_renderer(app).add_systems(Render, queue_before),
        |app| give_the_renderer_arenas(add_renderer(app)),
    ),
    (
        "rollback",
        |app| {
            _ = app
                .insert_resource(shots())
                .add_systems(Update, snapshot_before)
        },
        |app| {
            _ = app
                .insert_resource(shots())
                .add_systems(Update, snapshot_after)
        },
    ),
];

// Before
fn entered_before(units: Query<(Entity, &Position)>, mut last: Local<Vec<Entity>>) {
    let near = units.iter().filter(|(_, at)| at.0 < 10.0);
    let now: Vec<_> = near.map(|(unit, _)| unit).collect();
    show(now.iter().filter(|unit| !last.contains(unit)).count());
    *last = now;
}

// After
fn entered_after(
    memory: Res<TwoFrameMemory>,
    units: Query<(Entity, &Position)>,
    mut last: Local<Option<FrameHandle<[Entity]>>>,
) {
    let near = units.iter().filter(|(_, at)| at.0 < 10.0);
    let now = memory.share(|arena| arena.collect(near.map(|(unit, _)| unit)));
    let [now, last] = [Some(now), last.replace(now)]
        .map(|list| list.and_then(|list| memory.get(list)).unwrap_or_default());
    show(now.iter().filter(|unit| !last.contains(unit)).count());
}

// Before
#[derive(Resource, Default)]
struct ContactsBefore(Vec<Entity>);

fn collide_before(units: Query<(Entity, &Position)>, mut contacts: ResMut<ContactsBefore>) {
    let touching = units.iter().filter(|(_, at)| at.0 == 0.0);
    contacts.0 = touching.map(|(unit, _)| unit).collect();
}

// After
#[derive(Resource, Default)]
struct Contacts(Option<FrameHandle<[Entity]>>);

fn collide_after(
    tick: Res<FixedTickMemory>,
    units: Query<(Entity, &Position)>,
    mut contacts: ResMut<Contacts>,
) {
    let touching = units.iter().filter(|(_, at)| at.0 == 0.0);
    contacts.0 = Some(tick.share(|arena| arena.collect(touching.map(|(unit, _)| unit))));
}

fn flash(tick: Res<FixedTickMemory>, contacts: Res<Contacts>) {
    show(contacts.0.and_then(|list| tick.get(list)));
}

// Before
fn queue_before(sprites: Query<&Position>) {
    let mut depths: Vec<_> = sprites.iter().map(|at| at.0).collect();
    depths.sort_unstable_by(f32::total_cmp);
    show(depths);
}

// After
fn give_the_renderer_arenas(render_app: &mut SubApp) {
    render_app
        .add_plugins(FrameMemoryPlugin::default().with_arena_capacity(1 << 20))
        .add_systems(Render, queue_after);
}

fn queue_after(frame: Res<FrameMemory>, sprites: Query<&Position>) {
    let depths = frame.local().collect(sprites.iter().map(|at| at.0));
    depths.sort_unstable_by(f32::total_cmp);
    show(depths);
}

// Before
#[derive(Resource)]
struct Shots(Pool<Health>);

fn snapshot_before(shots: Res<Shots>, mut saved: Local<Option<Pool<Health>>>) {
    *saved = Some(shots.0.clone());
}

// After
fn snapshot_after(shots: Res<Shots>, mut saved: Local<Option<Pool<Health>>>) {
    let saved = saved.get_or_insert_with(|| shots.0.clone());
    saved.clone_from(&shots.0);
}

// These stand for `bevy_render`'s, so that this example builds without it.
#[derive(AppLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct RenderApp;

#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Render;

fn add_renderer(app: &mut App) -> &mut SubApp {
    let mut renderer = SubApp::new();
    renderer.update_schedule = Some(Render.intern());
    let sprites = (0..100u8).map(|depth| Position(depth.into()));
    renderer.world_mut().spawn_batch(sprites);
    app.insert_sub_app(RenderApp, renderer);
    app.sub_app_mut(RenderApp)
}

fn shots() -> Shots {
    let mut shots = Pool::with_capacity(256);
    shots.insert_recycling(Health(1));
    Shots(shots)
}
