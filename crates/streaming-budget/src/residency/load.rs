//! What a residency shares with other threads: a load in flight, and an item in use.

use std::{
    fmt, io,
    ops::Deref,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

/// An item's contents. Every cell is made at start-up and reused, so that sharing one makes no heap
/// call. The residency changes a cell only while it holds the sole reference.
pub(super) struct Cell<T> {
    pub(super) is_cancelled: AtomicBool,
    pub(super) outcome: OnceLock<Outcome<T>>,
}

pub(super) enum Outcome<T> {
    Loaded(T),
    Needs(usize),
    Failed(io::Error),
}

impl<T> Cell<T> {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self {
            is_cancelled: AtomicBool::new(false),
            outcome: OnceLock::new(),
        })
    }

    pub(super) fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub(super) fn value(&self) -> Option<&T> {
        match self.outcome.get()? {
            Outcome::Loaded(value) => Some(value),
            Outcome::Needs(_) | Outcome::Failed(_) => None,
        }
    }

    pub(super) fn value_mut(&mut self) -> Option<&mut T> {
        match self.outcome.get_mut()? {
            Outcome::Loaded(value) => Some(value),
            Outcome::Needs(_) | Outcome::Failed(_) => None,
        }
    }
}

/// A load that a [`Residency`](super::Residency) has asked for. Send it to any thread, and
/// [`finish`](Self::finish) it there; the next update takes the result.
///
/// Its bytes count as in flight until it is finished or dropped. Dropping one that was not
/// cancelled, as a panic does, fails its item.
#[must_use = "dropping a load fails its item"]
pub struct Load<T>(pub(super) Arc<Cell<T>>);

impl<T> Load<T> {
    /// Ends the load with the item, or with the reason why it cannot be had.
    pub fn finish(self, result: io::Result<T>) {
        self.end(result.map_or_else(Outcome::Failed, Outcome::Loaded));
    }

    /// Ends the load with the news that the item's size is `len`. It is then loaded again with that
    /// much room. To load an item of unknown size, want it with a size of 0 and answer with this.
    pub fn retry_with_len(self, len: usize) {
        self.end(Outcome::Needs(len));
    }

    /// Whether the residency no longer needs the result. Drop the load and its block to give the
    /// room back sooner. If you finish it anyway, the item is cached.
    #[must_use]
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Relaxed)
    }

    fn end(self, outcome: Outcome<T>) {
        // The cell is empty when a load starts, and a load ends only once, so this always stores.
        self.0.outcome.get_or_init(|| outcome);
    }
}

impl<T> fmt::Debug for Load<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Load")
            .field("is_cancelled", &self.is_cancelled())
            .finish_non_exhaustive()
    }
}

/// A resident item, from [`Residency::share`](super::Residency::share). It derefs to `T`.
///
/// While any clone of it lives, on any thread, the item is *in use*: it is neither evicted nor
/// moved.
pub struct InUse<T>(pub(super) Arc<Cell<T>>);

impl<T> Clone for InUse<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for InUse<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.value().expect("only a resident item is shared")
    }
}

impl<T: fmt::Debug> fmt::Debug for InUse<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("InUse").field(&**self).finish()
    }
}
