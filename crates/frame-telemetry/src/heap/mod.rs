//! What runs inside the global allocator.
//!
//! [`allocator`] counts each call in its thread's [`tally`]. Under an audit it also tells the
//! [`tracker`], which asks [`charge`] whose call it is, adds it to that [owner](owners), and notes
//! the block in [`blocks`] so that its free finds the same owner.

#[cfg(unix)]
pub(crate) mod all_locks;
mod allocator;
pub(crate) mod apart;
mod blocks;
pub(crate) mod charge;
pub(crate) mod list;
mod lock;
#[cfg(feature = "tracy")]
pub(crate) mod mirror;
mod own_bytes;
pub(crate) mod owners;
#[cfg(feature = "call-sites")]
mod paths;
pub(crate) mod run;
#[cfg(feature = "call-sites")]
mod spare_stack;
#[cfg(feature = "call-sites")]
pub(crate) mod stacks;
mod stats;
mod table;
mod tally;
#[cfg(feature = "call-sites")]
mod thread_stack;
pub(crate) mod threads;
pub(crate) mod tracker;
#[cfg(feature = "call-sites")]
mod unwind;

use std::{hint::black_box, sync::OnceLock};

pub use allocator::CountingAllocator;
pub use apart::{Uncounted, uncounted};
pub(crate) use own_bytes::bytes as uncounted_bytes;
pub use stats::HeapStats;

/// What all threads have asked of the heap since the process started, or `None` if the global
/// allocator is not a [`CountingAllocator`].
///
/// The reading includes every call that happened before it, such as those of a joined thread or a
/// finished task, except the [`uncounted`] ones that take a census or save a report. The first call
/// in a process allocates one byte, to see whether it is counted.
#[must_use]
pub fn heap_stats() -> Option<HeapStats> {
    is_installed().then(tally::of_all_threads)
}

/// As [`heap_stats`], for the calling thread alone. It does not start from 0, so use the difference
/// [between two readings](HeapStats::since).
#[must_use]
pub fn thread_heap_stats() -> Option<HeapStats> {
    is_installed().then(tally::of_this_thread)
}

/// Whether code inside the standard library bypasses an installed counter. It does when that
/// library is linked dynamically: `format!` is then never counted, and a count of 0 proves nothing.
/// This makes one heap call, to find out.
#[must_use]
pub fn counter_misses_calls() -> bool {
    // Formatting is neither generic nor inlined, so its allocation is made by the library's code.
    is_installed() && !is_counted(|| format!("{:?}", black_box(1_u8)))
}

fn is_installed() -> bool {
    static INSTALLED: OnceLock<bool> = OnceLock::new();
    *INSTALLED.get_or_init(|| is_counted(|| Box::new(0_u8)))
}

fn is_counted<T>(allocate: impl FnOnce() -> T) -> bool {
    let before = black_box(tally::of_this_thread().allocations);
    drop(black_box(allocate()));
    tally::of_this_thread().allocations != before
}
