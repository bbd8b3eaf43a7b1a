//! An arena's figures, as plain data.

use crate::state::Counters;

/// What a [`GpuArena`](crate::GpuArena)'s shaders have asked of it, in the frames that have been
/// read back so far. Byte counts include rounding and alignment padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GpuArenaStats {
    /// The number, from 0, of the latest frame that has been read back, if any has.
    pub frame: Option<u64>,
    /// The bytes of that frame's granted requests.
    pub used_bytes: u64,
    /// The bytes of all its requests: the smallest capacity that would have had room for them.
    pub wanted_bytes: u64,
    /// How many of its requests were refused.
    pub refusals: u64,
    /// The size of the arena's buffer now.
    pub capacity: u64,
    /// The highest `wanted_bytes` of any frame.
    pub max_wanted_bytes: u64,
    /// How many frames have refused a request.
    pub refused_frames: u64,
}

impl GpuArenaStats {
    /// The capacity to give this arena: twice the most that any frame has wanted.
    #[must_use]
    pub const fn recommended_capacity(&self) -> u64 {
        self.max_wanted_bytes.saturating_mul(2)
    }

    pub(crate) fn add(&mut self, frame: u64, counters: Counters) {
        self.max_wanted_bytes = self.max_wanted_bytes.max(counters.wanted_bytes);
        self.refused_frames += u64::from(counters.refusals > 0);
        // Frames arrive in the order of their submission, which is the caller's choice.
        if self.frame < Some(frame) {
            self.frame = Some(frame);
            self.used_bytes = counters.used_bytes;
            self.wanted_bytes = counters.wanted_bytes;
            self.refusals = counters.refusals;
        }
    }
}
