//! Ordinary assets that entities want, held and released by handle under a byte budget.

use std::{fmt, io, sync::Arc};

use bevy_app::{App, Plugin, PreUpdate};
use bevy_asset::{
    Asset, AssetPath, AssetServer, AssetTrackingSystems, Assets, LoadState,
    RecursiveDependencyLoadState, StrongHandle, UntypedHandle,
};
use bevy_ecs::prelude::*;
use streaming_budget::{
    ByteBudget, Load, Payload, Residency, ResidencyBuilder, ResidencyStats, Status, Want,
};

use super::{
    wanted::{Key, StreamingSystems},
    wanted_asset::{Measure, StreamedAsset, WantedAsset},
};
use crate::measures::MeasureAssets;
use crate::telemetry::WatchGauges;

/// Loads the asset of each entity with a [`WantedAsset`], and keeps all such assets under one
/// budget.
///
/// **The assets' bytes stay on the heap and the GPU, where Bevy puts them.** This holds their
/// handles, adds up their sizes, and drops the handles of those that matter least. An asset whose
/// handle the game also holds is in use, and is never released.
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
    types: Vec<AddSystems>,
}

/// Adds the systems of one asset type, given that type's index in `AssetBudgetPlugin::types`.
type AddSystems = Box<dyn Fn(&mut App, usize) + Send + Sync>;

impl AssetBudgetPlugin {
    /// A budget of `bytes`, for all the types that it is [measuring](Self::measuring) together.
    pub fn new(bytes: usize) -> Self {
        Self {
            bytes,
            settings: ResidencyBuilder::default(),
            types: Vec::new(),
        }
    }

    /// Puts assets of type `A` under the budget. `size` gives an asset's bytes, as it does for
    /// [the census](crate::MeasureAssets::measure_asset). The budget asks once, when the asset has loaded.
    pub fn measuring<A: Asset>(mut self, size: fn(&A) -> usize) -> Self {
        self.types.push(Box::new(move |app, place| {
            // The types' systems run in a fixed order, so that ties between priorities always break
            // the same way.
            let want = Step::Want(place);
            let turn = want
                .after(Step::Want(place.wrapping_sub(1)))
                .before(Step::Update);
            app.measure_asset(size)
                .insert_resource(Measure(size))
                .configure_sets(PreUpdate, turn.in_set(Step::All))
                .add_systems(
                    PreUpdate,
                    (finish_loads::<A>, want_assets::<A>).chain().in_set(want),
                )
                .add_systems(
                    PreUpdate,
                    publish::<A>.after(Step::Update).in_set(Step::All),
                );
        }));
        self
    }

    /// Sets the limits on items and loads in flight, and the patience.
    pub fn with_settings(mut self, settings: ResidencyBuilder) -> Self {
        self.settings = settings;
        self
    }
}

#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    All,
    Want(usize),
    Update,
}

impl Plugin for AssetBudgetPlugin {
    fn build(&self, app: &mut App) {
        let residency = self.settings.build_counting(self.bytes);
        app.insert_resource(AssetBudget {
            residency: residency.unwrap_or_else(|error| panic!("{error}")),
            loading: Vec::new(),
            has_new_failures: false,
        })
        .configure_sets(
            PreUpdate,
            Step::All
                .in_set(StreamingSystems)
                .after(AssetTrackingSystems),
        )
        .add_systems(PreUpdate, update.in_set(Step::Update).in_set(Step::All))
        .watch_gauge("assets", AssetBudget::stats);
        for (place, add_systems) in self.types.iter().enumerate() {
            add_systems(app, place);
        }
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

/// The residency behind [`AssetBudgetPlugin`].
#[derive(Resource)]
pub struct AssetBudget {
    residency: Residency<Key, Held, ByteBudget>,
    loading: Vec<(UntypedHandle, Load<Held>)>,
    has_new_failures: bool,
}

impl AssetBudget {
    /// Loads, evictions, hits, waits and bytes.
    #[must_use]
    pub fn stats(&self) -> ResidencyStats {
        self.residency.stats()
    }

    /// Forgets that an asset failed, so that it is tried again if it is wanted.
    pub fn retry<A: Asset>(&mut self, path: impl Into<AssetPath<'static>>) {
        let key = Key::new::<A>(path.into());
        if self.residency.status(&key) == Status::Failed {
            self.residency.forget(&key);
        }
    }
}

impl fmt::Debug for AssetBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AssetBudget").field(&self.residency).finish()
    }
}

struct Held {
    handle: Arc<StrongHandle>,
    size: Option<usize>,
}

impl Payload for Held {
    fn size(&self) -> Option<usize> {
        self.size
    }

    fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.handle) > 1
    }
}

fn finish_loads<A: Asset>(
    mut budget: ResMut<AssetBudget>,
    server: Res<AssetServer>,
    assets: Res<Assets<A>>,
    measure: Res<Measure<A>>,
) {
    let mut at = 0;
    while let Some((handle, _)) = budget.loading.get(at) {
        let Some(outcome) = outcome(&server, &assets, &measure, handle) else {
            at += 1;
            continue;
        };
        budget.loading.swap_remove(at).1.finish(outcome);
    }
}

/// How a load of type `A` has ended, if it has.
fn outcome<A: Asset>(
    server: &AssetServer,
    assets: &Assets<A>,
    measure: &Measure<A>,
    handle: &UntypedHandle,
) -> Option<io::Result<Held>> {
    let id = handle.id().try_typed::<A>().ok()?;
    let (UntypedHandle::Strong(handle), Some(states)) = (handle, server.get_load_states(id)) else {
        return Some(Err(io::Error::other("the asset server refused the path")));
    };
    match states {
        (LoadState::Failed(error), ..) | (.., RecursiveDependencyLoadState::Failed(error)) => {
            Some(Err(io::Error::other(error)))
        }
        (LoadState::Loaded, _, RecursiveDependencyLoadState::Loaded) => Some(Ok(Held {
            handle: Arc::clone(handle),
            size: assets.get(id).map(measure.0),
        })),
        _ => None,
    }
}

fn want_assets<A: Asset>(mut budget: ResMut<AssetBudget>, assets: Query<&WantedAsset<A>>) {
    for wanted in &assets {
        let mut want = Want::new(wanted.estimate).with_priority(wanted.priority);
        want.pinned = wanted.pinned;
        // The entity's status will say if the table was full.
        let _ = budget.residency.want(&wanted.key, want);
    }
}

fn update(mut budget: ResMut<AssetBudget>, server: Res<AssetServer>) {
    let AssetBudget {
        residency,
        loading,
        has_new_failures,
    } = &mut *budget;
    let failures = residency.stats().failures;
    residency.update(|key, load, ()| {
        loading.push((
            server.load_builder().load_erased(key.type_id, &key.path),
            load,
        ));
    });
    // Bevy stops loading an asset whose last handle is dropped.
    loading.retain(|(_, load)| !load.is_cancelled());
    *has_new_failures = residency.stats().failures > failures;
}

fn publish<A: Asset>(
    budget: Res<AssetBudget>,
    mut assets: Query<(Option<&WantedAsset<A>>, &mut StreamedAsset<A>)>,
) {
    for (wanted, mut asset) in &mut assets {
        let key = wanted.map(|wanted| &wanted.key);
        let progress = &mut asset.bypass_change_detection().progress;
        if progress.follow(key, &budget.residency, budget.has_new_failures) {
            let held = key.and_then(|key| budget.residency.get(key));
            asset.handle = held.map(|held| Arc::downgrade(&held.handle));
        }
    }
}
