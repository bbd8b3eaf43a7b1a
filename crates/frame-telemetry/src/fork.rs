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
    mem::ManuallyDrop,
    sync::{MutexGuard, Once},
};

use crate::{
    heap::all_locks::each_lock,
    record::ledger::{self, Ledger},
    zone::{self, Accounts},
};

type Guards = (MutexGuard<'static, Accounts>, MutexGuard<'static, Ledger>);

thread_local! {
    /// Set from before this thread's fork until after it. It has no destructor, so it is there even
    /// while the thread exits.
    static GUARDS: Cell<Option<ManuallyDrop<Guards>>> = const { Cell::new(None) };
}

pub(crate) fn register_handlers() {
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
    crate::heap::stacks::after_fork();
    release_all();
}
