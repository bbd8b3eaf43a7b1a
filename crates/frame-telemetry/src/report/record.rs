/// What one frame cost.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct FrameRecord {
    /// The frame's number, from 0.
    pub frame: u64,
    /// Milliseconds that the frame's update took. In Bevy, that is the `Main` schedule.
    pub ms: f64,
    /// Milliseconds since the previous frame ended, which is what the player waits: rendering and
    /// the time between updates included. `None` unless
    /// [whole frames are timed](crate::Telemetry::time_whole_frames), as they are in Bevy.
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Option::is_none")
    )]
    pub whole_ms: Option<f64>,
    /// Heap allocations on all threads since the previous frame ended, or `None` if no
    /// [`CountingAllocator`](crate::CountingAllocator) is installed.
    pub heap_allocations: Option<u64>,
    /// The bytes that those allocations asked for. `None` if they were not measured.
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Option::is_none")
    )]
    pub heap_bytes: Option<u64>,
    /// Heap bytes allocated and not yet freed as the frame ended. `None` if they were not measured.
    #[cfg_attr(
        feature = "json",
        serde(default, skip_serializing_if = "Option::is_none")
    )]
    pub live_bytes: Option<u64>,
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
    /// The frame's time as reports give it: the whole frame's if that was measured.
    pub(crate) fn frame_ms(&self) -> f64 {
        self.whole_ms.unwrap_or(self.ms)
    }

    /// A frame of which only the time is known yet.
    pub(crate) fn timed(frame: u64, ms: f64) -> Self {
        Self {
            frame,
            ms,
            whole_ms: None,
            heap_allocations: None,
            heap_bytes: None,
            live_bytes: None,
            arena_allocations: 0,
            arena_peak_bytes: 0,
            arena_spilled_bytes: 0,
            bottom_bytes: 0,
            top_bytes: 0,
        }
    }
}
