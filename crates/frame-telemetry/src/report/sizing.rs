//! Peaks, and the rules that turn them into recommended capacities.

use frame_memory::{ArenaStats, PoolStats, SharedArenaStats};
use streaming_budget::{HeadStats, RegionStats};

/// How much of its capacity one worker's arena has used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ArenaSizing {
    /// Its size in bytes.
    pub capacity: u64,
    /// Its peak in the busiest frame, spill included.
    pub peak_bytes: u64,
    /// Its peak in an average frame.
    pub mean_peak_bytes: u64,
    /// How many frames spilled to the heap.
    pub spilled_frames: u64,
    /// Twice `peak_bytes`.
    pub recommended_capacity: u64,
}

impl ArenaSizing {
    pub(crate) fn new(stats: ArenaStats, mean_peak_bytes: u64) -> Self {
        Self {
            capacity: stats.capacity as u64,
            peak_bytes: stats.max_peak_bytes as u64,
            mean_peak_bytes,
            spilled_frames: stats.spilled_frames,
            recommended_capacity: stats.recommended_capacity() as u64,
        }
    }
}

/// A named set of per-worker arenas, such as those that last two frames.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct ArenaSetSizing {
    /// The name that it was recorded under.
    pub name: String,
    /// Each worker's arena.
    pub arenas: Vec<ArenaSizing>,
}

/// How much of its capacity a shared arena has used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct SharedArenaSizing {
    /// The name that it was recorded under.
    pub name: String,
    /// Its size in bytes.
    pub capacity: u64,
    /// Its peak in the busiest frame.
    pub peak_bytes: u64,
    /// In how many frames it refused a request.
    pub refusing_frames: u64,
    /// Twice `peak_bytes`. If it refused a request the real need is unknown, and this is the next
    /// size to try: twice `capacity`.
    pub recommended_capacity: u64,
}

impl SharedArenaSizing {
    pub(crate) fn new(name: &str, stats: SharedArenaStats, refusing_frames: u64) -> Self {
        Self {
            name: name.to_owned(),
            capacity: stats.capacity as u64,
            peak_bytes: stats.max_peak_bytes as u64,
            refusing_frames,
            recommended_capacity: match refusing_frames {
                0 => stats.recommended_capacity() as u64,
                _ => (stats.capacity as u64).saturating_mul(2),
            },
        }
    }
}

/// How much of a region its two heads have used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct RegionSizing {
    /// Its size in bytes.
    pub capacity: u64,
    /// The most that both heads held at one time.
    pub peak_bytes: u64,
    /// A quarter more than `peak_bytes`. If a load was refused the real need is unknown, and this
    /// is the next size to try: half as much again as `capacity`.
    pub recommended_capacity: u64,
    /// The head that grows up.
    pub bottom: HeadSizing,
    /// The head that grows down.
    pub top: HeadSizing,
}

/// One head's part of a [`RegionSizing`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct HeadSizing {
    /// The head's name.
    pub name: String,
    /// The most that it held.
    pub peak_bytes: u64,
    /// How many requests it refused.
    pub refused: u64,
    /// The bytes to budget for it: a quarter more than `peak_bytes`. If it refused a load, this is
    /// instead `peak_bytes` plus the whole increase recommended for the region.
    pub recommended_capacity: u64,
}

impl RegionSizing {
    pub(crate) fn new(stats: RegionStats) -> Self {
        let (capacity, peak_bytes) = (stats.capacity as u64, stats.peak_held_bytes as u64);
        let ran_out = stats.bottom.refused > 0 || stats.top.refused > 0;
        let recommended_capacity = recommend(peak_bytes, capacity, ran_out);
        let head = |head: HeadStats| {
            let peak_bytes = head.peak_held_bytes as u64;
            HeadSizing {
                name: head.name.to_owned(),
                peak_bytes,
                refused: head.refused,
                recommended_capacity: match head.refused {
                    0 => recommend(peak_bytes, capacity, false),
                    _ => peak_bytes + (recommended_capacity - capacity),
                },
            }
        };
        Self {
            capacity,
            peak_bytes,
            recommended_capacity,
            bottom: head(stats.bottom),
            top: head(stats.top),
        }
    }
}

/// How many of a pool's slots have been used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct PoolSizing {
    /// The name that it was recorded under.
    pub name: String,
    /// Its slots.
    pub capacity: u64,
    /// The most values that it held at once.
    pub peak_len: u64,
    /// How many values were evicted for newer ones.
    pub recycled: u64,
    /// How many insertions were refused.
    pub refused: u64,
    /// A quarter more than `peak_len`. If it evicted or refused a value the real need is unknown,
    /// and this is the next size to try: half as much again as `capacity`.
    pub recommended_capacity: u64,
}

impl PoolSizing {
    pub(crate) fn new(name: &str, stats: PoolStats) -> Self {
        let (capacity, peak_len) = (stats.capacity as u64, stats.peak_len as u64);
        let ran_out = stats.recycled > 0 || stats.refused > 0;
        Self {
            name: name.to_owned(),
            capacity,
            peak_len,
            recycled: stats.recycled,
            refused: stats.refused,
            // A pool needs at least one slot.
            recommended_capacity: recommend(peak_len, capacity, ran_out).max(1),
        }
    }
}

fn recommend(peak: u64, capacity: u64, ran_out: bool) -> u64 {
    if ran_out {
        capacity.saturating_add(capacity.div_ceil(2))
    } else {
        peak.saturating_add(peak.div_ceil(4))
    }
}
