//! An arena's figures, as plain data.

/// What an arena has used. Byte counts include alignment padding and spill.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArenaStats {
    /// Allocations since the last reset, in scopes or not. A collection that grows counts one
    /// each time, as a `realloc` would.
    pub allocations: u64,
    /// Bytes in use now.
    pub used_bytes: usize,
    /// The most bytes in use at once since the last reset.
    pub peak_bytes: usize,
    /// Bytes that went to the heap since the last reset, including those already given back.
    pub spilled_bytes: usize,
    /// The size of the arena's own buffer.
    pub capacity: usize,
    /// The highest `peak_bytes` of any frame, this one included.
    pub max_peak_bytes: usize,
    /// How many frames have spilled, this one included.
    pub spilled_frames: u64,
}

impl ArenaStats {
    /// The capacity to give this arena: twice its peak over all frames.
    #[must_use]
    pub const fn recommended_capacity(&self) -> usize {
        self.max_peak_bytes.saturating_mul(2)
    }
}
