//! Mistakes that games make, for the audit and the gate to find.

use std::hint::black_box;

use bevy::{
    asset::RenderAssetUsages,
    prelude::*,
    render::{
        render_resource::{
            Buffer, BufferDescriptor, BufferUsages, Extent3d, TextureDimension, TextureFormat,
        },
        renderer::RenderDevice,
    },
};

use crate::{combat::Drone, screens::Screen};

/// A mistake that can be planted in the game.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// `record_replay` keeps every frame's positions, for ever.
    Leak,
    /// `autosave` builds 32 MiB in one frame of every 60.
    Spike,
    /// `label_drones` formats a string for each drone in every frame.
    Churn,
    /// `drop_casings` spawns entities in every frame of a level, and nothing despawns them.
    Entities,
    /// `paint_minimap` makes an image of 4 MiB for each level, and keeps every handle.
    Assets,
    /// `upload_terrain` makes a GPU buffer of 2 MiB for each level, and keeps them all.
    Gpu,
}

impl Fault {
    /// Every fault.
    pub const ALL: [Self; 6] = [
        Self::Leak,
        Self::Spike,
        Self::Churn,
        Self::Entities,
        Self::Assets,
        Self::Gpu,
    ];

    pub(crate) fn plant(self, app: &mut App) {
        match self {
            Self::Leak => app.add_systems(Update, record_replay),
            Self::Spike => app.add_systems(Update, autosave),
            Self::Churn => app.add_systems(Update, label_drones),
            Self::Entities => app.add_systems(Update, drop_casings.run_if(in_state(Screen::Level))),
            Self::Assets => app.add_systems(OnEnter(Screen::Level), paint_minimap),
            Self::Gpu => app.add_systems(OnEnter(Screen::Level), upload_terrain),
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

#[derive(Component)]
struct Casing;

fn drop_casings(mut commands: Commands) {
    for _ in 0..5 {
        commands.spawn((Casing, Transform::default()));
    }
}

fn paint_minimap(mut images: ResMut<Assets<Image>>, mut minimaps: Local<Vec<Handle<Image>>>) {
    let size = Extent3d {
        width: 1024,
        height: 1024,
        ..default()
    };
    let (format, usage) = (TextureFormat::Rgba8Unorm, RenderAssetUsages::RENDER_WORLD);
    let image = Image::new(size, TextureDimension::D2, vec![0; 4 << 20], format, usage);
    minimaps.push(images.add(image));
}

fn upload_terrain(device: If<Res<RenderDevice>>, mut buffers: Local<Vec<Buffer>>) {
    let descriptor = BufferDescriptor {
        label: Some("terrain"),
        size: 2 << 20,
        usage: BufferUsages::STORAGE,
        mapped_at_creation: false,
    };
    buffers.push(device.create_buffer(&descriptor));
}
