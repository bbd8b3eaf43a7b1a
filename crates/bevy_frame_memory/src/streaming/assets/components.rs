//! The components of an entity that wants an ordinary asset.

use std::sync::{Arc, Weak};

use bevy_asset::{Asset, AssetPath, Handle, StrongHandle, meta::Settings};
use bevy_ecs::prelude::*;
use streaming_budget::Status;

use super::{
    super::wanted::{Key, Progress},
    entities::{Show, add_type, hide},
    loads,
};

/// Says that an entity wants an asset, under the budget of
/// [`AssetBudgetPlugin`](super::AssetBudgetPlugin). Its [`StreamedAsset`] gives the asset's status.
///
/// When no entity wants the asset, its load is cancelled, or it stays cached until its room is
/// needed. A disabled entity wants nothing.
#[derive(Component)]
#[require(StreamedAsset<A>)]
#[component(on_add = add_type::<A>)]
#[must_use]
pub struct WantedAsset<A: Asset> {
    /// A greater number matters more. Change it as the player moves.
    pub priority: i32,
    /// Whether the asset is never released while it is wanted.
    pub pinned: bool,
    pub(super) key: Key,
    pub(super) estimate: usize,
    pub(super) settings: Option<loads::Settings>,
    pub(super) show: Option<Show<A>>,
}

impl<A: Asset> WantedAsset<A> {
    /// Wants an asset at priority 0, with no estimate of its size.
    pub fn new(path: impl Into<AssetPath<'static>>) -> Self {
        Self {
            priority: 0,
            pinned: false,
            key: Key::new::<A>(path.into()),
            estimate: 0,
            settings: None,
            show: None,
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
    /// load. Assets with no estimate load one at a time, so they exceed the budget by at most one. Only a
    /// load that has stalled, for both 5 seconds and 300 updates, lets another start beside it.
    pub fn with_estimate(self, bytes: usize) -> Self {
        Self {
            estimate: bytes,
            ..self
        }
    }

    /// Puts the bundle that `make` gives on the entity while the asset is resident, and takes it off at
    /// eviction, so the game need hold no handle: `shown_as(Sprite::from_image)`, or with the `render`
    /// feature `shown_as(WorldAssetRoot)`, whose scene is despawned too.
    pub fn shown_as<B: Bundle>(
        self,
        make: impl Fn(Handle<A>) -> B + Send + Sync + 'static,
    ) -> Self {
        let insert = Arc::new(move |entity: &mut EntityWorldMut<'_>, handle| {
            _ = entity.insert(make(handle))
        });
        Self {
            show: Some(Show {
                insert,
                remove: hide::<B>,
            }),
            ..self
        }
    }

    /// Changes the loader's settings. As in Bevy, a path is one asset, so the first want's settings hold
    /// for as long as it is loaded.
    pub fn with_settings<S: Settings>(
        self,
        change: impl Fn(&mut S) + Send + Sync + 'static,
    ) -> Self {
        let change = Arc::new(change);
        let settings: loads::Settings = Arc::new(move |builder| {
            let change = Arc::clone(&change);
            builder.with_settings(move |settings| change(settings))
        });
        Self {
            settings: Some(settings),
            ..self
        }
    }

    /// The asset's path.
    #[must_use]
    pub fn path(&self) -> &AssetPath<'static> {
        &self.key.path
    }
}

impl<A: Asset> std::fmt::Debug for WantedAsset<A> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("WantedAsset");
        (fields
            .field("path", self.path())
            .field("priority", &self.priority)
            .field("pinned", &self.pinned))
        .finish_non_exhaustive()
    }
}

/// The status of an entity's [`WantedAsset`], as of [`StreamingSystems`](crate::StreamingSystems).
/// `Changed<StreamedAsset<A>>` matches when the status changes: when the asset arrives, is evicted,
/// is recalled or fails.
#[derive(Component, Debug)]
pub struct StreamedAsset<A: Asset> {
    pub(super) progress: Progress,
    pub(super) handle: Option<Weak<StrongHandle>>,
    /// Takes off what the entity shows, if it shows anything.
    pub(super) hide: Option<fn(&mut EntityWorldMut<'_>)>,
    kind: std::marker::PhantomData<A>,
}

impl<A: Asset> Default for StreamedAsset<A> {
    fn default() -> Self {
        Self {
            progress: Progress::default(),
            handle: None,
            hide: None,
            kind: std::marker::PhantomData,
        }
    }
}

impl<A: Asset> StreamedAsset<A> {
    /// The asset's status, with the reason if it is waiting.
    #[must_use]
    pub fn status(&self) -> Status {
        self.progress.status
    }

    /// A handle to the asset, while it is resident. It cannot be evicted while you keep the handle, so
    /// let go of that when this gives `None`: the asset has then been [recalled](Status::Recalled).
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
