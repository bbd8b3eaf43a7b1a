//! Two uses of [`Residency`]: files read into blocks, and ordinary assets held by handle.
//!
//! In both, one component says that something is wanted, and a second gives its status.

mod assets;
mod files;
mod read;
mod wanted_asset;

use std::{
    any::TypeId,
    fmt,
    hash::{BuildHasher, Hash, Hasher},
};

use bevy_asset::AssetPath;
use bevy_ecs::prelude::*;
use bevy_platform::hash::FixedHasher;
use streaming_budget::{Budget, Payload, Residency, ResidencyStats, Status, WaitReason};

use crate::FrameTelemetry;

pub use assets::{AssetBudget, AssetBudgetPlugin};
pub use files::{FileStreaming, FileStreamingPlugin, StreamedFile, WantedFile};
pub use wanted_asset::{StreamedAsset, WantedAsset};

/// The systems in `PreUpdate` that start and cancel loads, evict, and bring each [`StreamedFile`]
/// and [`StreamedAsset`] up to date.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamingSystems;

/// A system that gives the telemetry, if the app has any, the figures of the residency in `R`.
fn record<R: Resource>(
    name: &'static str,
    stats: fn(&R) -> ResidencyStats,
) -> impl FnMut(Res<R>, Option<ResMut<FrameTelemetry>>) {
    move |owner, telemetry| {
        if let Some(mut telemetry) = telemetry {
            telemetry.record_residency(name, stats(&owner));
        }
    }
}

/// What is streamed: a path and the type to load it as. The hash is cached, since each key is
/// looked up in every frame.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Key {
    hash: u64,
    type_id: TypeId,
    path: AssetPath<'static>,
}

impl Key {
    fn new<T: 'static>(path: AssetPath<'static>) -> Self {
        Self {
            hash: FixedHasher.hash_one(&path),
            type_id: TypeId::of::<T>(),
            path,
        }
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

/// The status of what one entity wants.
#[derive(Debug, Default)]
struct Progress {
    key: Option<Key>,
    status: Status,
    error: Option<String>,
}

impl Progress {
    /// Copies the key's status from the residency, and returns whether anything changed. An error
    /// is logged only if `has_new_failures`, so that an old failure is not logged again for each
    /// entity that later wants the item.
    fn follow<T: Payload, B: Budget>(
        &mut self,
        key: Option<&Key>,
        residency: &Residency<Key, T, B>,
        has_new_failures: bool,
    ) -> bool {
        let status = match key.map(|key| residency.status(key)) {
            None => Status::Absent,
            // The key was wanted, so it can be absent only because the residency's table was full.
            Some(Status::Absent) => Status::Waiting(WaitReason::TooManyItems),
            Some(status) => status,
        };
        if (key, status) == (self.key.as_ref(), self.status) {
            return false;
        }
        (self.key, self.status) = (key.cloned(), status);
        self.error = key.and_then(|key| Some(residency.failure(key)?.to_string()));
        if let Some(error) = self.error.as_ref().filter(|_| has_new_failures) {
            log::warn!("{error}");
        }
        true
    }
}
