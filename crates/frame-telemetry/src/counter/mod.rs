//! The heap counter: an allocator that counts, and the table of per-thread tallies behind it.

mod allocator;
mod tally;

use std::{hint::black_box, sync::OnceLock};

pub use allocator::CountingAllocator;

/// What the process has asked of the heap since it started, from [`heap_stats`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeapStats {
    /// Calls to `alloc`, `alloc_zeroed` and `realloc`, on all threads.
    pub allocations: u64,
    /// The bytes that those calls asked for. A `realloc` counts its whole new size.
    pub bytes: u64,
    /// The part of `allocations` made by [background threads](mark_background_thread).
    pub background_allocations: u64,
    /// The part of `bytes` asked for by background threads.
    pub background_bytes: u64,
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
        }
    }
}

/// Reads the counter, or gives `None` if the global allocator is not a [`CountingAllocator`].
///
/// The reading includes every call that happened before it, such as those of a joined thread or a
/// finished task. The first call in a process allocates one byte, to see whether it is counted.
#[must_use]
pub fn heap_stats() -> Option<HeapStats> {
    static INSTALLED: OnceLock<bool> = OnceLock::new();
    let installed = INSTALLED.get_or_init(|| {
        let before = black_box(tally::sum());
        drop(black_box(Box::new(0_u8)));
        tally::sum() != before
    });
    installed.then(tally::sum)
}

/// Marks the calling thread, for the rest of its life, as one that works apart from the frame: a
/// loader or an audio mixer. Never mark a thread that may run a system's tasks.
///
/// Its allocations still count in every total, but an [`Auditor`](crate::Auditor) gives them a row
/// of their own, where it would otherwise charge them to whatever system happened to be running.
pub fn mark_background_thread() {
    tally::mark_background();
}
