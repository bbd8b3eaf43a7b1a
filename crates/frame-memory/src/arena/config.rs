//! How large an arena is, and what it does when it is full.

use core::num::NonZeroU32;

/// An arena's capacity, and what happens past it.
///
/// A capacity that you set is pre-faulted when the arena is made. The [default](Self::default)
/// instead takes memory as it is used, and spills past 8 MiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArenaConfig {
    capacity: usize,
    /// Whether the buffer is reserved and left untouched, to be pre-faulted as it is used.
    pub(super) follows_use: bool,
    pub(super) spills: bool,
    pub(super) max_capacity: usize,
    pub(super) quiet_frames: Option<NonZeroU32>,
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
            follows_use: false,
            spills: false,
            max_capacity: capacity,
            quiet_frames: None,
        }
    }

    /// As [`spilling`](Self::spilling), but the reset after a frame that spilled grows the arena
    /// to its [recommended capacity](crate::ArenaStats::recommended_capacity), or to
    /// `max_capacity` if that is less. It shrinks only with
    /// [`shrinking_after`](Self::shrinking_after).
    #[must_use]
    pub const fn growing(capacity: usize, max_capacity: usize) -> Self {
        Self {
            capacity,
            follows_use: false,
            spills: true,
            max_capacity,
            quiet_frames: None,
        }
    }

    /// Lets a [growing](Self::growing) arena give memory back. 0 frames means never.
    ///
    /// After `frames` frames in a row that each use a quarter of the buffer or less, the arena
    /// shrinks to twice their peak, but not below the capacity that it started with. If it has to
    /// grow again within four such spells, the spell doubles, so a spike that keeps coming back
    /// soon stops costing a new buffer.
    ///
    /// ```
    /// use frame_memory::{Arena, ArenaConfig};
    ///
    /// let mut arena = Arena::from_config(ArenaConfig::growing(1000, 1 << 20).shrinking_after(600));
    /// arena.alloc([0u8; 50_000]);
    /// arena.reset();
    /// assert_eq!(arena.stats().capacity, 100_000);
    ///
    /// (0..600).for_each(|_| arena.reset());
    /// assert_eq!(arena.stats().capacity, 1000);
    /// ```
    ///
    /// If it grows again only after more than four, the spell returns to `frames`. Each change of
    /// size is one heap call and the pre-faulting of the new buffer, in the reset.
    #[must_use]
    pub const fn shrinking_after(mut self, frames: u32) -> Self {
        self.quiet_frames = NonZeroU32::new(frames);
        self
    }

    /// The capacity that the arena starts with, in bytes.
    #[must_use]
    pub const fn capacity(self) -> usize {
        self.capacity
    }
}

impl Default for ArenaConfig {
    /// An arena that [spills](Self::spilling) past 8 MiB, and whose memory follows its use.
    ///
    /// It reserves its addresses up front and leaves them untouched, so an unused arena costs next
    /// to nothing, and no frame within 8 MiB calls the heap. Each reset pre-faults enough for a
    /// quarter more than the highest peak so far, in any arena of the same set. So only a frame
    /// that goes well past that peak takes page faults.
    ///
    /// Both ends of the buffer are pre-faulted, since [outer allocations](crate::Arena::scope) can
    /// come from either. So each arena holds up to three times the highest peak, and at most 8 MiB,
    /// until it is dropped. A capacity that you set from [the
    /// recommendation](crate::ArenaStats::recommended_capacity) takes twice the peak.
    ///
    /// | Platform | The 8 MiB comes from | In the heap's live bytes |
    /// |---|---|---|
    /// | Linux, Android | `mmap`, with transparent huge pages off | No |
    /// | Windows, macOS and others with `std` | The system allocator. Windows counts all of it as committed | No |
    /// | WebAssembly, `no_std` | The global allocator, all at once. Set a capacity if that is too much | Yes |
    fn default() -> Self {
        Self {
            follows_use: true,
            ..Self::spilling(8 << 20)
        }
    }
}
