//! Every lock that the allocator can take, for a thread that is about to fork.
#![expect(
    unsafe_code,
    reason = "a lock is held from one handler's call to the next"
)]

use std::mem;

#[cfg(feature = "tracy")]
use super::mirror;
#[cfg(feature = "call-sites")]
use super::stacks;
use super::{blocks, lock::SpinLock, run, threads};

/// A lock that can be held with no guard.
pub(crate) trait Lock {
    fn hold(&self);

    /// # Safety
    ///
    /// The calling thread must have called `hold`, and not released the lock since.
    unsafe fn release(&self);
}

impl<T> Lock for SpinLock<T> {
    fn hold(&self) {
        mem::forget(self.lock());
    }

    unsafe fn release(&self) {
        // SAFETY: the caller holds the lock, and its guard is forgotten.
        unsafe { self.force_unlock() };
    }
}

/// The tracker's locks, each before any that a thread may take while holding it. The ledger's
/// comes before them all. Owners are created only under one of these, so their lock is free too.
pub(crate) fn each_lock(mut visit: impl FnMut(&dyn Lock)) {
    #[cfg(feature = "call-sites")]
    visit(stacks::lock());
    visit(&threads::ROWS);
    visit(&threads::SORTER);
    visit(&run::CALLS);
    #[cfg(feature = "tracy")]
    visit(&mirror::BLOCKS);
    blocks::locks().for_each(|lock| visit(lock));
}
