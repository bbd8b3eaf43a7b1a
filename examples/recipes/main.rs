//! The systems of `README.md`, each as a game would first write it and then with arenas.
//!
//! It runs each under the gate with a budget of no heap calls, and prints which pass.

/// Recipes whose two versions are each one system in `Update`.
macro_rules! in_update {
    ($($name:literal: $before:ident, $after:ident;)*) => {
        &[$((
            $name,
            |app| _ = app.add_systems(Update, $before),
            |app| _ = app.add_systems(Update, $after),
        )),*]
    };
}

mod lifetimes;
mod searches;
mod sharing;
mod text;
mod types;

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::{GateError, prelude::*};
use bevy_time::{TimePlugin, TimeUpdateStrategy};

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

#[derive(Component, Clone, Copy)]
struct Position(f32);

#[derive(Component, Clone, Copy)]
struct Health(u32);

#[derive(Component)]
struct Target(Entity);

/// A name, and what adds the systems of before and of after.
type Recipe = (&'static str, fn(&mut App), fn(&mut App));

/// Stands for the rest of the game, which uses the data.
fn show<T>(data: T) {
    std::hint::black_box(data);
}

fn gate(add_systems: fn(&mut App)) -> Result<(), GateError> {
    let memory = FrameMemoryPlugin::default()
        .with_two_frame_capacity(1 << 20)
        .with_fixed_tick_capacity(1 << 20);
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), TimePlugin, memory))
        .add_plugins(SerialExecutorPlugin::default().with_threads(4))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_millis(
            10,
        )));
    let mut target = Entity::PLACEHOLDER;
    for unit in 0..1000 {
        let parts = (Position((unit * 37 % 200) as f32), Health(unit % 100));
        target = app.world_mut().spawn((parts, Target(target))).id();
    }
    add_systems(&mut app);
    AllocationGate::new(20).with_frame_budget(0).run(&mut app)
}

fn recipes() -> impl Iterator<Item = &'static Recipe> {
    [
        lifetimes::RECIPES,
        sharing::RECIPES,
        types::RECIPES,
        searches::RECIPES,
        text::RECIPES,
    ]
    .into_iter()
    .flatten()
}

fn main() {
    println!("{:<20} {:<12} After", "Recipe", "Before");
    for &(name, before, after) in recipes() {
        let [before, after] = [before, after].map(|version| match gate(version) {
            Ok(()) => "no heap call",
            Err(_) => "fails",
        });
        println!("{name:<20} {before:<12} {after}");
    }
}

/// One test, because the gate counts the whole process's heap calls.
#[test]
fn the_manuals_systems_call_the_heap_before_and_not_after() {
    for &(name, before, after) in recipes() {
        let error = gate(before).expect_err(name);
        assert!(
            matches!(error, GateError::OverBudget { .. }),
            "{name}: {error}"
        );
        gate(after).unwrap_or_else(|error| panic!("{name}: {error}"));
    }

    let sources = [
        include_str!("lifetimes.rs"),
        include_str!("sharing.rs"),
        include_str!("types.rs"),
        include_str!("searches.rs"),
        include_str!("text.rs"),
    ]
    .concat();
    let blocks = include_str!("README.md").split("```rust").skip(1);
    let blocks: Vec<_> = blocks.filter_map(|rest| rest.split("```").next()).collect();
    assert_eq!(blocks.len(), recipes().count());
    for block in blocks {
        assert!(
            sources.contains(block),
            "the manual differs from the code:{block}"
        );
    }
}
