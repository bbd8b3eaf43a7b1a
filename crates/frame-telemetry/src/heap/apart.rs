//! The ways to do work whose heap calls are not the game's.

use std::{ops::Deref, sync::mpsc, thread};

use super::{own_bytes::Switch, tally};

/// Keeps this thread's heap calls during `work` out of every count. The report shows what they hold
/// as its [own bytes](crate::Census::own_bytes). It is for an engine's integration, so that a game is
/// not blamed for being watched.
///
/// What is allocated in here must be freed in here too, or the live bytes will be too low by as much.
pub fn uncounted<R>(work: impl FnOnce() -> R) -> R {
    tally::let_go();
    let _switch = Switch::on();
    work()
}

/// A value that lives in [`uncounted`] memory: it is made, changed and dropped there.
#[derive(Debug)]
pub struct Uncounted<T>(Option<T>);

impl<T> Uncounted<T> {
    /// Makes the value.
    pub fn new(make: impl FnOnce() -> T) -> Self {
        Self(Some(uncounted(make)))
    }

    /// Changes the value.
    pub fn with<R>(&mut self, change: impl FnOnce(&mut T) -> R) -> R {
        uncounted(|| change(self.0.as_mut().expect("it is taken only when dropped")))
    }
}

impl<T> Deref for Uncounted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is taken only when dropped")
    }
}

impl<T> Drop for Uncounted<T> {
    fn drop(&mut self) {
        uncounted(|| self.0 = None);
    }
}

/// Starts a thread whose heap calls are all [`uncounted`], if the platform has threads. A thread
/// allocates as it starts, before it can say so, and this returns only after that.
#[cfg_attr(
    not(feature = "call-sites"),
    allow(dead_code, reason = "the symbols and the saved report need it")
)]
pub(crate) fn spawn_uncounted(name: &str, work: impl FnOnce() + Send + 'static) -> bool {
    uncounted(|| {
        let (started, has_started) = mpsc::channel::<()>();
        let thread = thread::Builder::new().name(name.into()).spawn(move || {
            tally::let_go();
            Switch::on().leave_on();
            drop(started);
            work();
        });
        let _ = has_started.recv();
        thread.is_ok()
    })
}
