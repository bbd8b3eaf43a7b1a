//! The loads that the residency has allowed, from asking Bevy's server to their end.

use std::{
    io,
    sync::{Arc, Weak},
    time::Duration,
};

use bevy_asset::{
    AssetServer, LoadBuilder, LoadState, RecursiveDependencyLoadState, StrongHandle, UntypedHandle,
};
use bevy_platform::time::Instant;

use super::super::wanted::Key;

/// A load of unknown size runs alone. If it takes both this long and this many updates, as one over a
/// dead network would, the others stop waiting for it.
const STALLED: (Duration, u32) = (Duration::from_secs(5), 300);

/// Changes a loader's settings.
pub(super) type Settings = Arc<dyn for<'a> Fn(LoadBuilder<'a>) -> LoadBuilder<'a> + Send + Sync>;

/// A load that the server has been asked for.
pub(super) struct Request {
    pub(super) handle: UntypedHandle,
    /// It lives as long as the server's task, if that task is ours.
    task: Option<Weak<()>>,
    /// For how many updates that task has been over with no result.
    silent_for: u32,
    began: Instant,
    updates: u32,
    /// Whether the other parts of its file have been looked at.
    pub(super) has_been_decoded: bool,
}

impl Request {
    pub(super) fn new(server: &AssetServer, key: &Key, settings: Option<&Settings>) -> Self {
        let is_ours = server
            .get_path_and_type_id_handle(&key.path, key.type_id)
            .is_none();
        let (task, builder) = (Arc::new(()), server.load_builder());
        let watched = is_ours.then(|| Arc::downgrade(&task));
        let builder = match settings {
            Some(settings) => settings(builder),
            None => builder,
        };
        let handle = builder.with_guard(task).load_erased(key.type_id, &key.path);
        Self {
            has_been_decoded: server.is_loaded(&handle),
            handle,
            task: watched,
            silent_for: 0,
            began: Instant::now(),
            updates: 0,
        }
    }

    pub(super) fn has_stalled(&self) -> bool {
        self.updates > STALLED.1 && self.began.elapsed() > STALLED.0
    }

    /// How it has ended, if it has. Call it once in each update.
    pub(super) fn poll(&mut self, server: &AssetServer) -> Option<io::Result<Arc<StrongHandle>>> {
        self.updates = self.updates.saturating_add(1);
        let (UntypedHandle::Strong(handle), Some(states)) =
            (&self.handle, server.get_load_states(&self.handle))
        else {
            return Some(Err(io::Error::other("the asset server refused the path")));
        };
        match states {
            (LoadState::Failed(error), ..) | (.., RecursiveDependencyLoadState::Failed(error)) => {
                Some(Err(io::Error::other(error)))
            }
            (LoadState::Loaded, _, RecursiveDependencyLoadState::Loaded) => {
                Some(Ok(Arc::clone(handle)))
            }
            (LoadState::Loaded, ..) => None,
            // A result reaches the server by the update after its task ends. If none has, the loader made
            // another type of asset, and this handle will never load.
            _ => {
                self.silent_for += u32::from(
                    self.task
                        .as_ref()
                        .is_some_and(|task| task.strong_count() == 0),
                );
                (self.silent_for > 2)
                    .then(|| Err(io::Error::other("its loader makes another type of asset")))
            }
        }
    }
}
