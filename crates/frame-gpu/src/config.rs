//! How large an arena is, and what it does after a frame that did not fit.

use wgpu::BufferUsages;

/// A [`GpuArena`](crate::GpuArena)'s size and settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct GpuArenaConfig {
    pub(crate) capacity: u64,
    pub(crate) max_capacity: u64,
    pub(crate) granule: u32,
    pub(crate) usages: BufferUsages,
}

impl GpuArenaConfig {
    /// An arena that stays at `capacity` bytes, rounded up to a positive multiple of 4.
    pub const fn fixed(capacity: u64) -> Self {
        Self::growing(capacity, capacity)
    }

    /// As [`fixed`](Self::fixed), but once it hears of a frame that did not fit, the arena grows to
    /// its [recommended capacity](crate::GpuArenaStats::recommended_capacity). It stops at
    /// `max_capacity` or the device's limit, whichever is less, and never shrinks.
    pub const fn growing(capacity: u64, max_capacity: u64) -> Self {
        Self {
            capacity,
            max_capacity,
            granule: 4,
            usages: BufferUsages::STORAGE.union(BufferUsages::COPY_SRC),
        }
    }

    /// Rounds every request up to a multiple of `bytes`. The default is 4.
    ///
    /// A request whose alignment is above the granule costs the difference as padding, so set this
    /// to the alignment that most requests have.
    ///
    /// # Panics
    ///
    /// Unless `bytes` is a power of two, and at least 4.
    #[track_caller]
    pub const fn with_granule(mut self, bytes: u32) -> Self {
        assert!(
            bytes.is_power_of_two() && bytes >= 4,
            "a GPU arena's granule must be a power of two, and at least 4"
        );
        self.granule = bytes;
        self
    }

    /// Adds uses of the arena's buffer, such as `VERTEX` or `INDIRECT`, to `STORAGE` and `COPY_SRC`.
    pub const fn with_usages(mut self, usages: BufferUsages) -> Self {
        self.usages = self.usages.union(usages);
        self
    }
}
