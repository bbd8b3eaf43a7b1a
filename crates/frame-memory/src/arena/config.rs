//! How large an arena is, and what it does when it is full.

/// An arena's capacity, and what happens past it.
///
/// The default [spills](Self::spilling) past 8 MiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArenaConfig {
    capacity: usize,
    pub(super) spills: bool,
    pub(super) max_capacity: usize,
}

impl ArenaConfig {
    /// Past `capacity`, allocations spill to the heap and are counted. A scope's spill goes back
    /// to the heap when the scope ends, and the rest at the reset.
    #[must_use]
    pub const fn spilling(capacity: usize) -> Self {
        Self::growing(capacity, capacity)
    }

    /// Past `capacity`, allocations are refused. The arena never calls the heap once it is made.
    #[must_use]
    pub const fn fixed(capacity: usize) -> Self {
        Self {
            capacity,
            spills: false,
            max_capacity: capacity,
        }
    }

    /// As [`spilling`](Self::spilling), but the reset after a frame that spilled grows the arena
    /// to its [recommended capacity](crate::ArenaStats::recommended_capacity), or to
    /// `max_capacity` if that is less. The arena never shrinks.
    #[must_use]
    pub const fn growing(capacity: usize, max_capacity: usize) -> Self {
        Self {
            capacity,
            spills: true,
            max_capacity,
        }
    }

    /// The capacity that the arena starts with, in bytes.
    #[must_use]
    pub const fn capacity(self) -> usize {
        self.capacity
    }
}

impl Default for ArenaConfig {
    fn default() -> Self {
        Self::spilling(8 << 20)
    }
}
