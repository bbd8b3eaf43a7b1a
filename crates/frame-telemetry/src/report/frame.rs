//! One frame's figures.

use serde::{Deserialize, Serialize};

/// What one frame cost. Its JSON leaves out the arenas' and the region's figures where they are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FrameRecord {
    /// The frame's number, from 0.
    pub frame: u64,
    /// Milliseconds from its [beginning](crate::Telemetry::begin_frame) to its end.
    pub ms: f64,
    /// The part of `ms` that was the main update. Only a report in format 1 can have this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) update_ms: Option<f64>,
    /// Heap allocations on all threads since the previous frame ended, or `None` if no
    /// [`CountingAllocator`](crate::CountingAllocator) is installed.
    pub heap_allocations: Option<u64>,
    /// The bytes that those allocations asked for. `None` if they were not measured.
    pub heap_bytes: Option<u64>,
    /// Heap bytes allocated and not yet freed as the frame ended. `None` if they were not measured.
    pub live_bytes: Option<u64>,
    /// Allocations in all workers' arenas together.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub arena_allocations: u64,
    /// The busiest arena's peak, spill included.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub arena_peak_bytes: u64,
    /// Bytes that all arenas together spilled to the heap.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub arena_spilled_bytes: u64,
    /// Bytes held by the region's bottom head as the frame ended.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub bottom_bytes: u64,
    /// Bytes held by the region's top head as the frame ended.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub top_bytes: u64,
}

pub(super) fn is_zero(value: &u64) -> bool {
    *value == 0
}
