//! A turret holds off a swarm of drones. The game's own systems make no heap call in a steady frame,
//! and its levels leave nothing behind, unless a [`Fault`] is planted.

mod combat;
mod faults;
mod scene;
mod screens;
pub mod walk;

use bevy::prelude::*;
use bevy_frame_memory::prelude::*;

pub use faults::Fault;
pub use screens::{Pacing, Screen};

/// The game, with these faults planted.
pub struct GamePlugin(pub Vec<Fault>);

impl Plugin for GamePlugin {
    fn build(&self, app: &mut App) {
        app.add_plugins(FrameMemoryPlugin::default().with_arena_capacity(64 << 10))
            .init_resource::<combat::Score>()
            .init_resource::<Pacing>()
            .init_state::<Screen>()
            .add_systems(Startup, scene::spawn_arena)
            .add_systems(OnEnter(Screen::Menu), screens::show_menu)
            .add_systems(OnEnter(Screen::Level), scene::spawn_level)
            .add_systems(FixedUpdate, (combat::advance, combat::shoot).chain())
            .add_systems(Update, (combat::steer, scene::show_score, screens::change))
            .add_observer(combat::on_hit);
        for fault in &self.0 {
            fault.plant(app);
        }
    }
}

/// Whether the game's assets have loaded.
pub fn has_loaded(world: &World) -> bool {
    let floor = world.get_resource::<scene::Floor>();
    floor.is_some_and(|floor| world.resource::<AssetServer>().is_loaded(&floor.0))
}
