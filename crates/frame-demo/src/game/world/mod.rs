//! The world that the player crosses, the crowd around the player, and what the camera sees of them.
//!
//! Positions are relative to the player, with y up.

mod camera;
mod crowd;
mod skinning;
mod streaming;

use bevy_ecs::prelude::*;

pub use camera::{Camera, Visible, cull, move_camera};
pub use crowd::{Animation, Behaviour, Character, Crowd, Placement, follow_terrain, move_crowd};
pub use skinning::{Skinning, animate};
pub use streaming::{Streaming, StreamingCounts, start_loads, stream};

/// The fixed time step, in seconds.
pub const STEP: f32 = 1.0 / 60.0;

/// The number of the frame in progress, from 0.
#[derive(Resource, Default)]
pub struct Frame(pub usize);

pub fn advance_frame(mut frame: ResMut<Frame>) {
    frame.0 += 1;
}
