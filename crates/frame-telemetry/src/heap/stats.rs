//! A reading of the heap counter.

/// What has been asked of the heap, from [`heap_stats`](crate::heap_stats).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeapStats {
    /// Calls to `alloc`, `alloc_zeroed` and `realloc`.
    pub allocations: u64,
    /// The bytes that those calls asked for. A `realloc` counts its whole new size.
    ///
    /// A request for 4 KiB or more that the heap refuses adds nothing. A smaller one is counted
    /// before it is made, except under an audit.
    pub bytes: u64,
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
