//! What files and assets share: the key of a wanted thing, and its status.

use std::{
    any::TypeId,
    fmt,
    hash::{BuildHasher, Hash, Hasher},
};

use bevy_asset::AssetPath;
use bevy_ecs::prelude::*;
use bevy_platform::hash::FixedHasher;
use streaming_budget::{Budget, Payload, Residency, Status, WaitReason};

/// The systems in `PreUpdate` that start and cancel loads, evict, and bring each `StreamedFile`
/// and `StreamedAsset` up to date.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StreamingSystems;

/// What is streamed: a path and the type to load it as. The hash is cached, since each key is
/// looked up in every frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Key {
    hash: u64,
    pub(super) type_id: TypeId,
    pub(super) path: AssetPath<'static>,
}

impl Key {
    pub(super) fn new<T: 'static>(path: AssetPath<'static>) -> Self {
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
pub(super) struct Progress {
    pub(super) key: Option<Key>,
    pub(super) status: Status,
    pub(super) error: Option<String>,
}

impl Progress {
    /// Copies the key's status from the residency, and returns whether anything changed. An error
    /// is logged only if `has_new_failures`, so that an old failure is not logged again for each
    /// entity that later wants the item.
    pub(super) fn follow<T: Payload, B: Budget>(
        &mut self,
        key: Option<&Key>,
        residency: &Residency<Key, T, B>,
        has_new_failures: bool,
        in_place_of_resident: Option<Status>,
    ) -> bool {
        let status = match key.map(|key| residency.status(key)) {
            None => Status::Absent,
            // The key was wanted, so it can be absent only because the residency's table was full.
            Some(Status::Absent) => Status::Waiting(WaitReason::TooManyItems),
            Some(Status::Resident) => in_place_of_resident.unwrap_or(Status::Resident),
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

impl From<&Self> for Key {
    fn from(key: &Self) -> Self {
        key.clone()
    }
}
