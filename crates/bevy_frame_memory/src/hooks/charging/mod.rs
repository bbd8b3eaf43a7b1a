//! Runs each system, run condition and observer under an account of its own, and says which threads
//! work for them.

mod charged;
mod hotpatching;
pub(super) mod observers;
pub(crate) mod pass;
mod queued;
pub(crate) mod threads;
