//! The concurrency primitives, swapped for loom's under `--cfg loom` so that it checks the real
//! code.

#[cfg(not(loom))]
pub(crate) use core::sync::atomic;
#[cfg(all(not(loom), feature = "std"))]
pub(crate) use std::sync::Mutex;

#[cfg(loom)]
pub(crate) use loom::sync::{Mutex, atomic};
