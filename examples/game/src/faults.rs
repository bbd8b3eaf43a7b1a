//! Three mistakes that games make, for the audit and the gate to find.

use std::hint::black_box;

use bevy::prelude::*;

use crate::combat::Drone;

/// A mistake that can be planted in the game.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// `record_replay` keeps every frame's positions, for ever.
    Leak,
    /// `autosave` builds 32 MiB in one frame of every 60.
    Spike,
    /// `label_drones` formats a string for each drone in every frame.
    Churn,
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 3] = [Self::Leak, Self::Spike, Self::Churn];

    pub(crate) fn plant(self, app: &mut App) {
        match self {
            Self::Leak => app.add_systems(Update, record_replay),
            Self::Spike => app.add_systems(Update, autosave),
            Self::Churn => app.add_systems(Update, label_drones),
        };
    }
}

fn record_replay(drones: Query<&Transform, With<Drone>>, mut replay: Local<Vec<Vec<Transform>>>) {
    let mut places = Vec::with_capacity(100);
    places.extend(&drones);
    replay.push(places);
}

fn autosave(mut frames: Local<u32>) {
    *frames += 1;
    if frames.is_multiple_of(60) {
        let save: Vec<u8> = (0..32_u32 << 20).map(|at| (at ^ *frames) as u8).collect();
        black_box(save);
    }
}

fn label_drones(drones: Query<&Drone>) {
    for drone in &drones {
        black_box(format!("Drone {} at {:.1} m", drone.number, drone.distance));
    }
}
