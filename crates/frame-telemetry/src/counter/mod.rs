//! The heap counter: an allocator that counts, and the table of per-thread tallies behind it.

mod allocator;
mod tally;

use std::{hint::black_box, sync::OnceLock};

use crate::tracker;
pub use allocator::CountingAllocator;
pub(crate) use tally::{send_every_call_to_the_tracker, thread_birth};

/// What the process has asked of the heap since it started, from [`heap_stats`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeapStats {
    /// Calls to `alloc`, `alloc_zeroed` and `realloc`, on all threads.
    pub allocations: u64,
    /// The bytes that those calls asked for. A `realloc` counts its whole new size.
    ///
    /// A request for 4 KiB or more that the heap refuses adds nothing. A smaller one is counted
    /// before it is made, except under an audit.
    pub bytes: u64,
    /// The part of `allocations` made by [background threads](mark_background_thread).
    pub background_allocations: u64,
    /// The part of `bytes` asked for by background threads.
    pub background_bytes: u64,
    /// Blocks given back, by `dealloc` or by a `realloc` that replaced them.
    pub frees: u64,
    /// The bytes of those blocks.
    pub freed_bytes: u64,
}

impl HeapStats {
    /// What was counted between `earlier` and this reading.
    #[must_use]
    pub fn since(self, earlier: Self) -> Self {
        Self {
            allocations: self.allocations.wrapping_sub(earlier.allocations),
            bytes: self.bytes.wrapping_sub(earlier.bytes),
            background_allocations: (self.background_allocations)
                .wrapping_sub(earlier.background_allocations),
            background_bytes: self.background_bytes.wrapping_sub(earlier.background_bytes),
            frees: self.frees.wrapping_sub(earlier.frees),
            freed_bytes: self.freed_bytes.wrapping_sub(earlier.freed_bytes),
        }
    }

    /// The bytes that are allocated and not yet freed: `bytes` less `freed_bytes`, and at least 0.
    #[must_use]
    pub const fn live_bytes(self) -> u64 {
        self.bytes.saturating_sub(self.freed_bytes)
    }
}

/// Reads the counter, or gives `None` if the global allocator is not a [`CountingAllocator`].
///
/// The reading includes every call that happened before it, such as those of a joined thread or a
/// finished task. The first call in a process allocates one byte, to see whether it is counted.
#[must_use]
pub fn heap_stats() -> Option<HeapStats> {
    static INSTALLED: OnceLock<bool> = OnceLock::new();
    let installed = INSTALLED.get_or_init(|| is_counted(|| Box::new(0_u8)));
    installed.then(tally::sum)
}

/// Whether code inside the standard library bypasses an installed counter. It does when that
/// library is linked dynamically, as Bevy's `dynamic_linking` links it: `format!` is then never
/// counted, and a count of 0 proves nothing. This makes one heap call, to find out.
#[must_use]
pub fn counter_misses_calls() -> bool {
    // Formatting is neither generic nor inlined, so its allocation is made by the library's code.
    heap_stats().is_some() && !is_counted(|| format!("{:?}", black_box(1_u8)))
}

fn is_counted<T>(allocate: impl FnOnce() -> T) -> bool {
    let before = black_box(tally::calls_on_this_thread());
    drop(black_box(allocate()));
    tally::calls_on_this_thread() != before
}

/// Marks the calling thread, for the rest of its life, as one that works apart from the frame: a
/// loader or an audio mixer. Never mark a thread that may run a system's tasks.
///
/// Its allocations still count in every total, but an [`Auditor`](crate::Auditor) gives them a row
/// of their own, where it would otherwise charge them to whatever system happened to be running.
pub fn mark_background_thread() {
    tally::mark_background();
    tracker::threads::mark_background();
}

/// Whether an audit would take the calling thread for a [background](mark_background_thread) one.
#[must_use]
pub fn is_background_thread() -> bool {
    tracker::threads::is_background()
}
