//! Lets a child of `fork` use the heap under an audit.
//!
//! The child has only the thread that forked, so a lock that another thread held would stay held.
//! The forking thread therefore takes every lock before the fork, and both processes release them after.
#![expect(
    unsafe_code,
    reason = "registers handlers, which hold locks between their calls"
)]

use std::{
    cell::Cell,
    ffi::c_int,
    mem::{self, ManuallyDrop},
    sync::{MutexGuard, Once},
};

#[cfg(feature = "tracy")]
use super::mirror;
#[cfg(feature = "call-sites")]
use super::stacks;
use super::{blocks, lock::SpinLock, run, threads};
use crate::{
    record::ledger::{self, Ledger},
    zone::{self, Accounts},
};

type Guards = (MutexGuard<'static, Accounts>, MutexGuard<'static, Ledger>);

thread_local! {
    /// Set from before this thread's fork until after it. It has no destructor, so it is there even
    /// while the thread exits.
    static GUARDS: Cell<Option<ManuallyDrop<Guards>>> = const { Cell::new(None) };
}

/// A lock that can be held with no guard.
pub(super) trait Lock {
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

/// The tracker's locks, each before any that a thread may take while holding it. `Guards` come
/// before them all. Owners are created only under one of these, so their lock is free too.
fn each_lock(mut visit: impl FnMut(&dyn Lock)) {
    #[cfg(feature = "call-sites")]
    visit(stacks::lock());
    visit(&threads::ROWS);
    visit(&threads::SORTER);
    visit(&run::CALLS);
    #[cfg(feature = "tracy")]
    visit(&mirror::BLOCKS);
    blocks::locks().for_each(|lock| visit(lock));
}

pub(super) fn register_handlers() {
    unsafe extern "C" {
        fn pthread_atfork(
            before: extern "C" fn(),
            in_parent: extern "C" fn(),
            in_child: extern "C" fn(),
        ) -> c_int;
    }
    static REGISTERED: Once = Once::new();
    // SAFETY: the handlers are safe functions that do not unwind.
    REGISTERED.call_once(|| _ = unsafe { pthread_atfork(hold_all, release_all, in_child) });
}

extern "C" fn hold_all() {
    let guards = (zone::lock_accounts(), ledger::lock());
    GUARDS.set(Some(ManuallyDrop::new(guards)));
    each_lock(|lock| lock.hold());
}

extern "C" fn release_all() {
    if let Some(guards) = GUARDS.take() {
        // SAFETY: `GUARDS` was set, so this thread has run `hold_all` and released nothing since.
        each_lock(|lock| unsafe { lock.release() });
        drop(ManuallyDrop::into_inner(guards));
    }
}

extern "C" fn in_child() {
    #[cfg(feature = "call-sites")]
    stacks::after_fork();
    release_all();
}
