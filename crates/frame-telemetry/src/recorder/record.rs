/// What one frame cost.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct FrameRecord {
    /// The frame's number, from 0.
    pub frame: u64,
    /// Milliseconds from the frame's beginning to its end.
    pub ms: f64,
    /// Heap allocations on all threads since the previous frame ended, or `None` if no
    /// [`CountingAllocator`](crate::CountingAllocator) is installed.
    pub heap_allocations: Option<u64>,
    /// Allocations in all arenas together.
    pub arena_allocations: u64,
    /// The busiest arena's peak, spill included.
    pub arena_peak_bytes: u64,
    /// Bytes that all arenas together spilled to the heap.
    pub arena_spilled_bytes: u64,
    /// Bytes held by the region's bottom head as the frame ended.
    pub bottom_bytes: u64,
    /// Bytes held by the region's top head as the frame ended.
    pub top_bytes: u64,
}

impl FrameRecord {
    /// A frame of which only the time is known yet.
    pub(crate) fn timed(frame: u64, ms: f64) -> Self {
        Self {
            frame,
            ms,
            heap_allocations: None,
            arena_allocations: 0,
            arena_peak_bytes: 0,
            arena_spilled_bytes: 0,
            bottom_bytes: 0,
            top_bytes: 0,
        }
    }
}
