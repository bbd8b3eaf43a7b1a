//! The hook through which a profiler follows a region.

use std::{
    fmt,
    mem::ManuallyDrop,
    panic::AssertUnwindSafe,
    sync::{Arc, Weak},
};

use super::{BlockInfo, OutOfBudget, shared::Shared};

/// Something that follows a region's blocks, such as a profiler. Closures are observers.
///
/// Attach one with [`Head::add_observer`](super::Head::add_observer). It is called on the thread
/// that makes each change, while the region is locked, so events arrive one at a time and in the
/// true order: bytes are always reported released before they are reported taken again.
///
/// An observer must be quick, and must not lock a region: from inside one, taking, shrinking or
/// dropping a block, asking a head for its figures, or dropping an [`ObserverGuard`] panics where it
/// would otherwise deadlock. An observer that panics is detached, and the change that it was told
/// of still takes effect.
///
/// ```
/// use std::sync::Arc;
/// use streaming_budget::{Region, RegionEvent};
///
/// let (level, _) = Region::with_capacity(1024).split();
/// let _guard = level.add_observer(Arc::new(|event: RegionEvent<'_>| {
///     if let RegionEvent::Refused(error) = event {
///         eprintln!("{error}");
///     }
/// }));
/// assert!(level.try_alloc(2048).is_err());
/// ```
pub trait RegionObserver: Send + Sync {
    /// Receives one event.
    fn observe(&self, event: RegionEvent<'_>);
}

impl<F: Fn(RegionEvent<'_>) + Send + Sync> RegionObserver for F {
    fn observe(&self, event: RegionEvent<'_>) {
        self(event);
    }
}

/// What a [`RegionObserver`] is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegionEvent<'a> {
    /// A block was taken, or was already live when the observer was attached.
    Taken(&'a BlockInfo),
    /// A block was shrunk. One from the top head may also have moved.
    #[non_exhaustive]
    Shrunk {
        /// The block as it was.
        from: &'a BlockInfo,
        /// The block as it is now.
        to: &'a BlockInfo,
    },
    /// A block was dropped.
    Released(&'a BlockInfo),
    /// A request was refused.
    Refused(&'a OutOfBudget),
    /// A block was moved by [compaction](super::Head::compact). The two places may overlap.
    #[non_exhaustive]
    Moved {
        /// The block as it was.
        from: &'a BlockInfo,
        /// The block as it is now.
        to: &'a BlockInfo,
    },
    /// A block was given a new [label](super::Block::relabel).
    Relabelled(&'a BlockInfo),
}

/// Keeps an observer attached, from [`Head::add_observer`](super::Head::add_observer). No event
/// reaches the observer once this is dropped. The guard does not keep the region alive.
#[must_use = "the observer is detached when this is dropped"]
pub struct ObserverGuard {
    shared: Weak<Shared>,
    token: u64,
    /// Keeps the observer alive. The region drops its own reference while locked, and the
    /// observer's destructor must not run there, as it may drop blocks.
    observer: AssertUnwindSafe<Arc<dyn RegionObserver>>,
}

impl ObserverGuard {
    pub(super) fn attach(shared: &Arc<Shared>, observer: Arc<dyn RegionObserver>) -> Self {
        let token = shared.lock().add_observer(&observer);
        Self {
            shared: Arc::downgrade(shared),
            token,
            observer: AssertUnwindSafe(observer),
        }
    }
}

impl Drop for ObserverGuard {
    fn drop(&mut self) {
        let Some(shared) = self.shared.upgrade() else {
            return;
        };
        // Locking panics inside an observer. This reference is then leaked, so that the one in the
        // region is still not the last.
        let observer = ManuallyDrop::new(Arc::clone(&self.observer));
        shared.lock().remove_observer(self.token);
        drop(ManuallyDrop::into_inner(observer));
    }
}

impl fmt::Debug for ObserverGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ObserverGuard").finish_non_exhaustive()
    }
}
