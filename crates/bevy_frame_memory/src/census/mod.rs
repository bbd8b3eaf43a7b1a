//! Counts what the game holds: entities, assets and GPU memory, and the states that it goes through.
//! It only reads the world, and needs no audit.

#[cfg(feature = "assets")]
mod assets;
mod entities;
#[cfg(feature = "render")]
mod gpu;
mod groups;
#[cfg(feature = "assets")]
mod reflected;
mod states;

use bevy_ecs::prelude::*;
use frame_telemetry::{Census, Memory, Telemetry, Uncounted};

use crate::hooks::charging::makers::Makers;
#[cfg(feature = "assets")]
pub(crate) use assets::follow;

pub(crate) struct CensusTaker(Uncounted<Parts>);

#[derive(Default)]
struct Parts {
    has_begun: bool,
    states: states::States,
    entities: entities::Entities,
    #[cfg(feature = "assets")]
    assets: assets::AllAssets,
    #[cfg(feature = "render")]
    gpu: gpu::Gpu,
}

impl CensusTaker {
    pub(crate) fn new(world: &World) -> Self {
        let states = states::States::since(world.read_change_tick());
        Self(Uncounted::new(|| Parts {
            states,
            ..Parts::default()
        }))
    }

    /// Call it at the end of each frame, outside every other system.
    pub(crate) fn take(&mut self, world: &mut World, telemetry: &mut Telemetry) {
        self.0.with(|parts| parts.states.look(world));
        if let Some(state) = self.0.states.entered() {
            telemetry.enter_state(state);
        }
        telemetry.update_census(|census, is_due| {
            self.0.with(|parts| parts.count(world, census, is_due));
        });
    }
}

impl Parts {
    fn count(&mut self, world: &mut World, census: &mut Census, is_due: bool) {
        if !std::mem::replace(&mut self.has_begun, true) {
            describe(world, census);
        }
        #[cfg(feature = "assets")]
        self.assets.count(world, census, is_due);
        if is_due {
            self.entities.count(world, census);
            self.entities.count_ids(world, census);
            world
                .get_resource_mut::<Makers>()
                .into_iter()
                .for_each(|mut it| it.clear());
            #[cfg(feature = "render")]
            self.gpu.count(world, census);
        }
    }
}

/// Says where Bevy keeps what is counted, and what this build cannot count.
fn describe(world: &World, census: &mut Census) {
    // By name, since the crates that define them may not be among our dependencies.
    let has = |name: &str| (world.iter_resources()).any(|(_, info, _)| info.name().ends_with(name));
    let (has_assets, renders) = (has("::AssetServer"), has("::RenderDevice"));
    let storage = [
        (Memory::Entities, "bevy_ecs", true),
        (
            Memory::Assets,
            "bevy_asset",
            has_assets && cfg!(feature = "assets"),
        ),
        (
            Memory::Gpu,
            "bevy_render",
            renders && cfg!(feature = "render"),
        ),
        (Memory::Gpu, "wgpu", renders && cfg!(feature = "render")),
        (
            Memory::Gpu,
            "gpu_allocator",
            renders && cfg!(feature = "render"),
        ),
    ];
    let counted = storage.into_iter().filter(|it| it.2);
    (census.storage).extend(counted.map(|(memory, name, _)| (memory, name.to_owned())));

    let draws = renders || has("bevy_image::image::Image>");
    let missing = [
        (
            "Images, meshes and the GPU",
            "render",
            draws && !cfg!(feature = "render"),
        ),
        (
            "Assets",
            "assets",
            has_assets && !draws && !cfg!(feature = "assets"),
        ),
        (
            "Sounds",
            "audio",
            has("::AudioSource>") && !cfg!(feature = "audio"),
        ),
    ];
    census.notes.extend(
        missing
            .into_iter()
            .filter(|it| it.2)
            .map(|(what, feature, _)| {
                format!("{what} were not counted: turn on bevy_frame_memory's `{feature}` feature.")
            }),
    );
    #[cfg(feature = "assets")]
    census.notes.extend(assets::unmeasured(world));
}
