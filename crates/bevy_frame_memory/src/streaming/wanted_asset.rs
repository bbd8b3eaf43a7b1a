//! The components of an entity that wants an ordinary asset.

use std::{any::type_name, marker::PhantomData, sync::Weak};

use bevy_asset::{Asset, AssetPath, Handle, StrongHandle};
use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use streaming_budget::Status;

use super::wanted::{Key, Progress};

/// Gives the size of an asset of a type that is under the budget.
#[derive(Resource)]
pub(super) struct Measure<A: Asset>(pub(super) fn(&A) -> usize);

/// Says that an entity wants an asset, under the budget of
/// [`AssetBudgetPlugin`](super::AssetBudgetPlugin). Its [`StreamedAsset`] gives the asset's status.
///
/// When no entity wants the asset, its load is cancelled, or it stays cached until its room is
/// needed.
#[derive(Component, Debug)]
#[require(StreamedAsset<A>)]
#[component(on_add = check_that_it_is_measured::<A>)]
#[must_use]
pub struct WantedAsset<A: Asset> {
    /// A greater number matters more. Change it as the player moves.
    pub priority: i32,
    /// Whether the asset is never released while it is wanted.
    pub pinned: bool,
    pub(super) key: Key,
    pub(super) estimate: usize,
    kind: PhantomData<A>,
}

impl<A: Asset> WantedAsset<A> {
    /// Wants an asset at priority 0, with no estimate of its size.
    pub fn new(path: impl Into<AssetPath<'static>>) -> Self {
        Self {
            priority: 0,
            pinned: false,
            key: Key::new::<A>(path.into()),
            estimate: 0,
            kind: PhantomData,
        }
    }

    /// Sets the priority. A greater number matters more.
    pub fn with_priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Keeps the asset from being released while it is wanted.
    pub fn pinned(self) -> Self {
        Self {
            pinned: true,
            ..self
        }
    }

    /// Sets how many bytes of the budget are reserved for the asset's first load. Its real size is
    /// known only afterwards, so any bytes beyond the estimate are outside the budget during that
    /// load.
    pub fn with_estimate(self, bytes: usize) -> Self {
        Self {
            estimate: bytes,
            ..self
        }
    }

    /// The asset's path.
    #[must_use]
    pub fn path(&self) -> &AssetPath<'static> {
        &self.key.path
    }
}

fn check_that_it_is_measured<A: Asset>(world: DeferredWorld, _: HookContext) {
    if !world.contains_resource::<Measure<A>>() {
        let name = type_name::<A>();
        log::error!(
            "a WantedAsset<{name}> will never load: call AssetBudgetPlugin::measuring for it"
        );
    }
}

/// The status of an entity's [`WantedAsset`], as of [`StreamingSystems`](super::StreamingSystems).
/// `Changed<StreamedAsset<A>>` matches when the status changes: when the asset arrives, is released
/// or fails.
#[derive(Component, Debug)]
pub struct StreamedAsset<A: Asset> {
    pub(super) progress: Progress,
    pub(super) handle: Option<Weak<StrongHandle>>,
    kind: PhantomData<A>,
}

impl<A: Asset> Default for StreamedAsset<A> {
    fn default() -> Self {
        Self {
            progress: Progress::default(),
            handle: None,
            kind: PhantomData,
        }
    }
}

impl<A: Asset> StreamedAsset<A> {
    /// The asset's status, with the reason if it is waiting.
    #[must_use]
    pub fn status(&self) -> Status {
        self.progress.status
    }

    /// A handle to the asset, while it is resident. The asset is in use for as long as you keep the
    /// handle, as a `Sprite` or a material does.
    #[must_use]
    pub fn handle(&self) -> Option<Handle<A>> {
        self.handle.as_ref()?.upgrade().map(Handle::Strong)
    }

    /// Why the asset failed, in a message that names it. It is also logged, once.
    #[must_use]
    pub fn error(&self) -> Option<&str> {
        self.progress.error.as_deref()
    }
}
