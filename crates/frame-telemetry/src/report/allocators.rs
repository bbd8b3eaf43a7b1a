//! Each of this project's allocators as a gauge.

use frame_memory::{ArenaStats, PoolStats, SharedArenaStats};
use streaming_budget::{HeadStats, RegionStats, ResidencyStats};

use super::gauge::{
    Gauge,
    Unit::{Bytes, Count},
};

/// Memory that is reset in every frame is given twice its peak, since frames vary widely.
const PER_FRAME: f64 = 2.0;

fn in_bytes(kind: &'static str, used: usize, capacity: usize) -> Gauge {
    Gauge::new(kind, Bytes, used as u64, Some(capacity as u64))
}

/// Its use is the frame's peak, spill included. It runs out in each frame that spills.
impl From<ArenaStats> for Gauge {
    fn from(stats: ArenaStats) -> Self {
        Self {
            peak: stats.max_peak_bytes as u64,
            refusals: stats.spilled_frames,
            headroom: PER_FRAME,
            is_per_frame: true,
            counts_demand: true,
            ..in_bytes(Self::ARENA, stats.peak_bytes, stats.capacity)
        }
        .with_metric("peak bytes", Bytes, stats.peak_bytes as u64)
        .with_metric("spilled bytes", Bytes, stats.spilled_bytes as u64)
    }
}

/// Record it once between two resets.
impl From<SharedArenaStats> for Gauge {
    fn from(stats: SharedArenaStats) -> Self {
        Self {
            peak: stats.max_peak_bytes as u64,
            refusals: stats.refused,
            refusals_are_new: true,
            headroom: PER_FRAME,
            is_per_frame: true,
            ..in_bytes("shared arena", stats.used_bytes, stats.capacity)
        }
        .with_metric("used bytes", Bytes, stats.used_bytes as u64)
        .with_metric("refused", Count, stats.refused)
    }
}

/// It runs out whenever it refuses a value or evicts one.
impl From<PoolStats> for Gauge {
    fn from(stats: PoolStats) -> Self {
        Self {
            peak: stats.peak_len as u64,
            refusals: stats.refused.saturating_add(stats.recycled),
            ..Self::new("pool", Count, stats.len as u64, Some(stats.capacity as u64))
        }
        .with_metric("values", Count, stats.len as u64)
        .with_total("recycled", Count, stats.recycled)
        .with_total("refused", Count, stats.refused)
    }
}

/// Both heads together.
impl From<RegionStats> for Gauge {
    fn from(stats: RegionStats) -> Self {
        let held = stats.capacity - stats.free_bytes;
        Self {
            peak: stats.peak_held_bytes as u64,
            refusals: stats.bottom.refused.saturating_add(stats.top.refused),
            ..in_bytes(Self::REGION, held, stats.capacity)
        }
    }
}

impl From<HeadStats> for Gauge {
    fn from(stats: HeadStats) -> Self {
        Self {
            peak: stats.peak_held_bytes as u64,
            refusals: stats.refused,
            ..Self::new(Self::HEAD, Bytes, stats.held_bytes as u64, None)
        }
        .with_metric("bytes", Bytes, stats.held_bytes as u64)
    }
}

/// A cache grows to fill any budget, so its use is what is wanted, and not what is resident. It
/// runs out whenever an item has to wait.
impl From<ResidencyStats> for Gauge {
    fn from(stats: ResidencyStats) -> Self {
        Self {
            refusals: stats.waits,
            held_in_the_region: (stats.is_in_a_region)
                .then_some((stats.resident_bytes + stats.in_flight_bytes) as u64),
            counts_demand: true,
            ..in_bytes("residency", stats.wanted_bytes, stats.budget_bytes)
        }
        .with_metric("wanted bytes", Bytes, stats.wanted_bytes as u64)
        .with_metric("resident bytes", Bytes, stats.resident_bytes as u64)
        .with_metric("in-flight bytes", Bytes, stats.in_flight_bytes as u64)
        .with_metric("waiting", Count, stats.waiting as u64)
        .with_total("loads", Count, stats.loads)
        .with_total("evictions", Count, stats.evictions)
        .with_total("hits", Count, stats.hits)
        .with_total("waits", Count, stats.waits)
        .with_total("cancellations", Count, stats.cancellations)
        .with_total("failures", Count, stats.failures)
        .with_total("moved bytes", Bytes, stats.moved_bytes)
    }
}

/// Its use is what the shaders wanted. It runs out in each frame that refuses a request.
#[cfg(feature = "gpu")]
impl From<frame_gpu::GpuArenaStats> for Gauge {
    fn from(stats: frame_gpu::GpuArenaStats) -> Self {
        Self {
            peak: stats.max_wanted_bytes,
            refusals: stats.refused_frames,
            headroom: PER_FRAME,
            is_per_frame: true,
            counts_demand: true,
            ..Self::new("GPU arena", Bytes, stats.wanted_bytes, Some(stats.capacity))
        }
        .with_metric("wanted bytes", Bytes, stats.wanted_bytes)
        .with_metric("refused", Count, stats.refusals)
    }
}
