//! Ordinary assets that entities want, held and released by handle under a byte budget.
//!
//! `entities` reads the wants and tells each entity the outcome. `budget` drives a residency, `loads`
//! drives Bevy's asset server, and `parts` knows which assets each item really holds.

mod budget;
mod components;
mod entities;
mod loads;
mod parts;

use std::fmt;

use bevy_app::{App, Plugin, PreUpdate};
use bevy_asset::{Asset, AssetTrackingSystems, handle_internal_asset_events};
use bevy_ecs::prelude::*;
use streaming_budget::ResidencyBuilder;

use super::{listing, wanted::StreamingSystems};
use crate::measures::{self, MeasureAssets};
pub use budget::AssetBudget;
pub use components::{StreamedAsset, WantedAsset};

/// Loads the asset of each entity with a [`WantedAsset`], and keeps all such assets under one budget.
///
/// An asset counts with all that it depends on, and what several share counts once. Each counts as the
/// greater of its bytes on the heap and on the GPU, so both stay within the budget. With the `render`
/// and `audio` features, Bevy's own types need no [measure](Self::measuring).
///
/// The assets stay where Bevy puts them. This holds their handles, and drops those that matter least.
///
/// ```
/// # use bevy_app::prelude::*;
/// # use bevy_asset::prelude::*;
/// # use bevy_ecs::prelude::*;
/// # use bevy_frame_memory::prelude::*;
/// # #[derive(Asset, bevy_reflect::TypePath)]
/// # struct Sound { samples: Vec<f32> }
/// fn spawn_bird(mut commands: Commands) {
///     commands.spawn(WantedAsset::<Sound>::new("birdsong.ogg").with_estimate(2 << 20));
/// }
///
/// App::new()
/// #   .add_plugins((TaskPoolPlugin::default(), AssetPlugin::default()))
/// #   .init_asset::<Sound>()
///     .add_plugins(
///         AssetBudgetPlugin::new(64 << 20).measuring(|sound: &Sound| 4 * sound.samples.len()),
///     )
///     .add_systems(Startup, spawn_bird)
///     .update();
/// ```
///
/// # Panics
///
/// If the system cannot provide the table of items.
#[must_use]
pub struct AssetBudgetPlugin {
    bytes: usize,
    settings: ResidencyBuilder,
    types: Vec<AddMeasure>,
}

type AddMeasure = Box<dyn Fn(&mut App) + Send + Sync>;

impl AssetBudgetPlugin {
    /// A budget of `bytes`, for the assets of all types together.
    pub fn new(bytes: usize) -> Self {
        Self {
            bytes,
            settings: ResidencyBuilder::default(),
            types: Vec::new(),
        }
    }

    /// As [`measure_asset`](MeasureAssets::measure_asset), for a type of your own.
    pub fn measuring<A: Asset>(mut self, size: fn(&A) -> usize) -> Self {
        self.types
            .push(Box::new(move |app| _ = app.measure_asset(size)));
        self
    }

    /// Sets the limits on items and loads in flight, and the patience.
    pub fn with_settings(mut self, settings: ResidencyBuilder) -> Self {
        self.settings = settings;
        self
    }
}

impl Plugin for AssetBudgetPlugin {
    fn build(&self, app: &mut App) {
        measures::add_bevys(app.world_mut());
        self.types.iter().for_each(|add| add(app));
        // Bevy has every part of a file only until it has seen which of them have handles.
        let claim = claim_parts
            .after(handle_internal_asset_events)
            .before(AssetTrackingSystems);
        app.insert_resource(AssetBudget::new(self.bytes, self.settings))
            .init_resource::<entities::NewTypes>()
            .add_systems(
                PreUpdate,
                (
                    claim,
                    update.after(AssetTrackingSystems).in_set(StreamingSystems),
                )
                    .chain(),
            );
        #[cfg(feature = "render")]
        app.add_systems(bevy_app::Last, remember_meshes);
        listing::watch(app, "assets", AssetBudget::stats, AssetBudget::list);
    }
}

impl fmt::Debug for AssetBudgetPlugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AssetBudgetPlugin")
            .field("bytes", &self.bytes)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

fn claim_parts(world: &mut World) {
    if world
        .get_resource::<AssetBudget>()
        .is_some_and(AssetBudget::is_loading)
    {
        world.resource_scope(|world, mut budget: Mut<AssetBudget>| budget.claim_parts(world));
    }
}

fn update(world: &mut World, mut types: Local<entities::Types>) {
    types.add_new(world);
    world.try_resource_scope(|world, mut budget: Mut<AssetBudget>| {
        types.want(world, &mut budget);
        budget.update(world);
        types.publish(world, &budget);
    });
    // Hooks and observers that these trigger may use the budget.
    types.show_and_hide(world);
}

/// A mesh that is only for the renderer no longer knows its size once that has taken its data.
#[cfg(feature = "render")]
fn remember_meshes(
    world: &mut World,
    mut events: Local<bevy_ecs::message::MessageCursor<bevy_asset::AssetEvent<bevy_mesh::Mesh>>>,
) {
    use bevy_asset::AssetEvent::{Added, Modified, Removed};
    if world.get_resource().is_none_or(|all| events.is_empty(all)) {
        return;
    }
    world.try_resource_scope(|world, mut budget: Mut<AssetBudget>| {
        for event in events.read(world.resource()) {
            if let Added { id } | Modified { id } | Removed { id } = *event {
                budget.parts.remember(world, id.untyped());
            }
        }
    });
}
