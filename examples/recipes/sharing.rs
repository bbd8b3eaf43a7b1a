//! Data that leaves a parallel loop or a system.

use std::sync::Mutex;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

use crate::{Health, Position, Recipe, show};

pub const RECIPES: &[Recipe] = &[
    (
        "a parallel loop",
        |app| _ = app.add_systems(Update, cull_before),
        |app| _ = app.add_systems(Update, cull_after),
    ),
    (
        "changing shared data",
        |app| {
            app.init_resource::<DrawsBefore>()
                .add_systems(Update, (list_before, sort_before).chain());
        },
        |app| {
            app.init_resource::<Draws>()
                .add_systems(Update, (list_after, sort_after).chain());
        },
    ),
    (
        "a list of strings",
        |app| {
            _ = app
                .init_resource::<LabelsBefore>()
                .add_systems(Update, label_before)
        },
        |app| {
            app.init_resource::<Labels>()
                .add_systems(Update, (label_after, draw_labels).chain());
        },
    ),
    (
        "batches",
        |app| _ = app.add_systems(Update, (hit_before, fade).chain()),
        |app| _ = app.add_systems(Update, (hit_after, fade).chain()),
    ),
];

// Before
fn cull_before(units: Query<(Entity, &Position)>) {
    let visible = Mutex::new(Vec::new());
    units.par_iter().for_each(|(unit, at)| {
        let corners: Vec<_> = (0..8u8).map(|corner| at.0 + f32::from(corner)).collect();
        if corners.iter().any(|&corner| corner < 50.0) {
            visible.lock().unwrap().push(unit);
        }
    });
    show(visible.into_inner());
}

// After
fn cull_after(frame: Res<FrameMemory>, mut units: ParQuery<(Entity, &Position)>) {
    let visible = frame.par_list();
    units.par_for_each_scoped(&frame, |tmp, (unit, at)| {
        let corners = tmp.collect((0..8u8).map(|corner| at.0 + f32::from(corner)));
        if corners.iter().any(|&corner| corner < 50.0) {
            visible.push(unit);
        }
    });
    show(visible.into_vec(frame.local()));
}

// Before
#[derive(Resource, Default)]
struct DrawsBefore(Vec<f32>);

fn list_before(units: Query<&Position>, mut draws: ResMut<DrawsBefore>) {
    draws.0 = units.iter().map(|at| at.0).collect();
}

fn sort_before(mut draws: ResMut<DrawsBefore>) {
    draws.0.sort_unstable_by(f32::total_cmp);
}

// After
#[derive(Resource, Default)]
struct Draws(Option<FrameHandleMut<[f32]>>);

fn list_after(frame: Res<FrameMemory>, units: Query<&Position>, mut draws: ResMut<Draws>) {
    draws.0 = Some(frame.share_mut(|arena| arena.collect(units.iter().map(|at| at.0))));
}

fn sort_after(frame: Res<FrameMemory>, mut draws: ResMut<Draws>) {
    if let Some(draws) = draws.0.as_mut().and_then(|list| frame.get_mut(list)) {
        draws.sort_unstable_by(f32::total_cmp);
    }
}

// Before
#[derive(Resource, Default)]
struct LabelsBefore(Vec<String>);

fn label_before(units: Query<&Health>, mut labels: ResMut<LabelsBefore>) {
    labels.0 = units.iter().map(|hp| format!("{} hp", hp.0)).collect();
}

// After
#[derive(Resource, Default)]
struct Labels(Option<FrameHandle<RefSlice<str>>>);

fn label_after(frame: Res<FrameMemory>, units: Query<&Health>, mut labels: ResMut<Labels>) {
    labels.0 = Some(frame.share(|arena| {
        let label = |hp: &Health| &*arena.format(format_args!("{} hp", hp.0));
        RefSlice::new(arena.collect(units.iter().map(label)))
    }));
}

fn draw_labels(frame: Res<FrameMemory>, labels: Res<Labels>) {
    if let Some(labels) = labels.0.and_then(|list| frame.get(list)) {
        labels.iter().for_each(show);
    }
}

// Before
fn hit_before(mut commands: Commands, units: Query<(Entity, &Position, &Health)>) {
    let hit = || units.iter().filter(|(_, at, _)| at.0 < 20.0);
    let sparks: Vec<_> = hit().map(|(_, &at, _)| (Spark, at)).collect();
    let wounds: Vec<_> = hit()
        .map(|(unit, _, hp)| (unit, Health(hp.0 / 2)))
        .collect();
    commands.spawn_batch(sparks);
    commands.insert_batch(wounds);
}

// After
fn hit_after(
    mut commands: Commands,
    frame: Res<FrameMemory>,
    units: Query<(Entity, &Position, &Health)>,
) {
    let hit = || units.iter().filter(|(_, at, _)| at.0 < 20.0);
    commands.spawn_batch_in(&frame, hit().map(|(_, &at, _)| (Spark, at)));
    commands.insert_batch_in(&frame, hit().map(|(unit, _, hp)| (unit, Health(hp.0 / 2))));
}

// Sparks last one frame, so that the world itself stops growing.
#[derive(Component)]
struct Spark;

fn fade(mut commands: Commands, sparks: Query<Entity, With<Spark>>) {
    for spark in &sparks {
        commands.entity(spark).despawn();
    }
}
