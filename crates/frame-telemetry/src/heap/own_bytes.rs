//! Memory that is spent on watching the game, and so is kept out of the game's figures.

use std::{
    cell::Cell,
    mem,
    sync::atomic::{AtomicI64, Ordering::Relaxed, Ordering::SeqCst, compiler_fence},
};

thread_local!(static IS_ON: Cell<bool> = const { Cell::new(false) });
static BYTES: AtomicI64 = AtomicI64::new(0);

pub(super) fn is_on() -> bool {
    IS_ON.get()
}

pub(super) fn add(bytes: usize) {
    BYTES.fetch_add(bytes as i64, Relaxed);
}

pub(super) fn subtract(bytes: usize) {
    BYTES.fetch_sub(bytes as i64, Relaxed);
}

/// The bytes that are live, the tracker's tables included.
pub(crate) fn bytes() -> u64 {
    BYTES.load(Relaxed).max(0).cast_unsigned()
}

/// Sets whether this thread's calls are left out, until the result is dropped.
pub(super) struct Switch(bool);

impl Switch {
    pub(super) fn on() -> Self {
        let outer = Self(IS_ON.replace(true));
        // The compiler may assume that an allocation reads none of our state.
        compiler_fence(SeqCst);
        outer
    }

    pub(super) fn leave_on(self) {
        mem::forget(self);
    }
}

impl Drop for Switch {
    fn drop(&mut self) {
        compiler_fence(SeqCst);
        IS_ON.set(self.0);
        compiler_fence(SeqCst);
    }
}
