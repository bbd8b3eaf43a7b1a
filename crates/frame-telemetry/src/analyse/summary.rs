//! A run's frames in a few figures.

use crate::report::{FrameRecord, Report};

impl Report {
    /// Figures over the [steady frames](Self::steady_frames), or `None` if there are none.
    #[must_use]
    pub fn summary(&self) -> Option<Summary> {
        let steady = self.steady_frames();
        let mut ms: Vec<_> = steady.clone().map(|record| record.ms).collect();
        ms.sort_unstable_by(f64::total_cmp);
        let (worst_ms, frames) = (*ms.last()?, ms.len());
        let mean = |of: fn(&FrameRecord) -> Option<f64>| {
            let sum = steady.clone().map(of).sum::<Option<f64>>();
            sum.map(|sum| sum / frames as f64)
        };
        let arena = steady.clone().map(|record| record.arena_allocations as f64);
        Some(Summary {
            frames: frames as u64,
            mean_ms: ms.iter().sum::<f64>() / frames as f64,
            p99_ms: ms[frames - frames / 100 - 1],
            worst_ms,
            mean_heap_allocations: mean(|record| record.heap_allocations.map(|n| n as f64)),
            mean_heap_bytes: mean(|record| record.heap_bytes.map(|n| n as f64)),
            live_bytes: steady.clone().last()?.live_bytes,
            mean_arena_allocations: arena.sum::<f64>() / frames as f64,
        })
    }
}

/// Figures over a run's steady frames, from [`Report::summary`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// How many frames they cover.
    pub frames: u64,
    /// The mean frame time.
    pub mean_ms: f64,
    /// The shortest time that at least 99% of frames kept within.
    pub p99_ms: f64,
    /// The longest frame time.
    pub worst_ms: f64,
    /// Heap allocations a frame, or `None` if no counter was installed.
    pub mean_heap_allocations: Option<f64>,
    /// Heap bytes allocated a frame, or `None` if they were not measured.
    pub mean_heap_bytes: Option<f64>,
    /// Live heap bytes after the last frame, or `None` if they were not measured.
    pub live_bytes: Option<u64>,
    /// Arena allocations a frame.
    pub mean_arena_allocations: f64,
}
