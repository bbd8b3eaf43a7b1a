//! One thread's arena.

mod allocator;
mod binary_heap;
mod boxed;
mod collections;
mod config;
mod cursor;
mod deque;
mod holes;
mod large;
mod outer;
mod resize;
mod root;
mod scope;
mod sort;
mod spill;
mod stats;
mod store;
mod string;
mod vec;

use core::fmt;
use core::mem::MaybeUninit;
use core::panic::{RefUnwindSafe, UnwindSafe};

pub use binary_heap::ArenaBinaryHeap;
pub use boxed::ArenaBox;
#[cfg(feature = "hashbrown")]
pub use collections::{ArenaHashMap, ArenaHashSet};
pub use config::ArenaConfig;
pub use deque::{ArenaVecDeque, ArenaVecDequeIntoIter};
pub use stats::ArenaStats;
pub use string::ArenaString;
pub use vec::{ArenaVec, ArenaVecIntoIter};

use crate::ArenaFull;
use crate::buffer::Buffer;
use cursor::Cursor;

/// Memory for one thread's short-lived data, all released at once by [`reset`](Self::reset).
///
/// An allocation moves a pointer through a buffer that was made up front. It takes no lock and uses
/// no atomic. `&Arena` is an [`Allocator`](allocator_api2::alloc::Allocator).
///
/// ```
/// use frame_memory::Arena;
///
/// let mut arena = Arena::with_capacity(4096);
/// let weights = arena.alloc_slice_fill_with(4, |index| index as f32 / 6.0);
/// let name = arena.alloc_str("walk");
/// assert_eq!((weights[3], &*name), (0.5, "walk"));
/// assert_eq!(arena.stats().used_bytes, 20);
///
/// arena.reset();
/// assert_eq!(arena.stats().used_bytes, 0);
/// ```
///
/// # Methods
///
/// | Method | Gives |
/// |---|---|
/// | [`alloc`](Self::alloc) | `&mut T` |
/// | [`alloc_slice_copy`](Self::alloc_slice_copy), [`alloc_slice_fill_with`](Self::alloc_slice_fill_with), [`collect`](Self::collect) | `&mut [T]` |
/// | [`alloc_slice_aligned`](Self::alloc_slice_aligned) | The same, aligned for SIMD |
/// | [`alloc_str`](Self::alloc_str), [`format`](Self::format) | `&mut str` |
/// | [`alloc_uninit`](Self::alloc_uninit), `alloc_zeroed` | A value too large to pass through the stack |
/// | [`vec`](Self::vec), [`vec_deque`](Self::vec_deque), [`binary_heap`](Self::binary_heap), [`string`](Self::string), [`boxed`](Self::boxed), `hash_map` | A collection or a box, which drops its items |
/// | [`sort`](Self::sort) | A stable sort with no heap call |
/// | [`try_alloc_layout`](Self::try_alloc_layout) | Uninitialised bytes |
///
/// The `alloc` methods panic if there is no room, and their `try_` twins return [`ArenaFull`]. A
/// failed request leaves the arena as it was.
#[repr(transparent)]
pub struct Arena {
    cursor: Cursor,
}

impl Arena {
    /// An arena that [spills](ArenaConfig::spilling) to the heap past `capacity` bytes.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide the buffer.
    #[must_use]
    #[track_caller]
    pub fn with_capacity(capacity: usize) -> Self {
        Self::from_config(ArenaConfig::spilling(capacity))
    }

    /// An arena that [refuses](ArenaConfig::fixed) allocations past `capacity` bytes, all of which
    /// are usable.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide the buffer.
    #[must_use]
    #[track_caller]
    pub fn fixed(capacity: usize) -> Self {
        Self::from_config(ArenaConfig::fixed(capacity))
    }

    /// An arena as `config` describes it.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide the buffer.
    #[must_use]
    #[track_caller]
    pub fn from_config(config: ArenaConfig) -> Self {
        match Self::try_from_config(config) {
            Ok(arena) => arena,
            Err(error) => error.panic(),
        }
    }

    /// An arena as `config` describes it.
    ///
    /// # Errors
    ///
    /// If the heap cannot provide the buffer.
    pub fn try_from_config(config: ArenaConfig) -> Result<Self, ArenaFull> {
        if config.follows_use {
            return Self::untouched(config);
        }
        Self::over(Buffer::new(config.capacity())?.prefaulted(), config)
    }

    /// An arena whose buffer only its resets pre-fault.
    pub(crate) fn untouched(config: ArenaConfig) -> Result<Self, ArenaFull> {
        let buffer = match config.follows_use {
            true => Buffer::reserved(config.capacity()),
            false => Buffer::new(config.capacity()),
        };
        Self::over(buffer?, config)
    }

    /// A [fixed](Self::fixed) arena over the caller's memory, all of which is usable.
    ///
    /// This makes one heap call, for about 1 KiB of bookkeeping, and the arena makes none after it.
    ///
    /// ```
    /// use frame_memory::Arena;
    ///
    /// let memory = Box::leak(Box::new_uninit_slice(1024));
    /// let arena = Arena::from_buffer(memory);
    /// assert!(arena.try_alloc([0u8; 1024]).is_ok());
    /// assert!(arena.try_alloc(0u8).is_err());
    /// ```
    ///
    /// # Panics
    ///
    /// If the heap refuses the bookkeeping.
    #[must_use]
    #[track_caller]
    pub fn from_buffer(buffer: &'static mut [MaybeUninit<u8>]) -> Self {
        let config = ArenaConfig::fixed(buffer.len());
        match Self::over(Buffer::lent(buffer).prefaulted(), config) {
            Ok(arena) => arena,
            Err(error) => error.panic(),
        }
    }

    /// Runs `body` with an arena whose allocations are released when it returns or panics.
    ///
    /// `body` gets an `&Arena` like any other, so recursive code needs no special type, and scopes
    /// nest to any depth with no heap call.
    ///
    /// The outer arena stays usable inside the scope, and what it allocates outlives the scope.
    /// Such an allocation does not grow in place, and may pin some of the scope's bytes. Those stay
    /// counted as used, and serve the outer arena's later allocations inside scopes.
    ///
    /// ```
    /// use frame_memory::Arena;
    ///
    /// let arena = Arena::with_capacity(4096);
    /// let smallest = arena.scope(|tmp| {
    ///     let sorted = tmp.alloc_slice_copy(&[5u32, 1, 4, 2, 3]);
    ///     sorted.sort_unstable();
    ///     arena.alloc_slice_copy(&sorted[..2])
    /// });
    /// assert_eq!(smallest, [1, 2]);
    /// assert_eq!(arena.stats().used_bytes, 8);
    /// ```
    ///
    /// # Aborts
    ///
    /// If a scope ends while one inside it is open, which takes a stackful coroutine.
    ///
    /// # Pinned bytes
    ///
    /// An allocation through the outer arena comes from whichever end of the free range the open
    /// scopes hold fewer bytes at. Usually they hold none at one end. If they hold bytes at both,
    /// the new allocation cuts off those at the chosen end. Those bytes are *pinned*: they count as
    /// used until the outer arena's own scope or frame ends.
    ///
    /// When the scope ends they become a *hole*, from which the outer arena serves its later
    /// allocations inside scopes, and any others once the buffer is full. It pins again only when
    /// neither the hole that it is filling nor its largest one has room. So the pinned bytes that
    /// are not reused have this bound, where `pins` counts the allocations that pinned bytes:
    ///
    /// ```text
    /// the scratch of one scope + pins × (the largest request that pinned + its alignment + 24)
    /// ```
    ///
    /// For example, a function whose scope holds 64 KiB at each end, and which returns 8 bytes in
    /// the outer arena, pins once in 8,192 calls. The one exception to the bound is a second pin in
    /// a scope that leaves under 24 bytes free: there is no room to record it, so it is not reused.
    #[inline(always)]
    pub fn scope<R>(&self, body: impl FnOnce(&Self) -> R) -> R {
        scope::run(&self.cursor, |cursor| body(Self::of_scope(cursor)))
    }

    /// The whole arena's figures, whether asked through a scope or not.
    #[must_use]
    pub fn stats(&self) -> ArenaStats {
        let allocations = self
            .cursor
            .root()
            .chain()
            .map(|cursor| cursor.allocations.get())
            .sum();
        self.cursor
            .store()
            .stats(self.cursor.active().gap(), allocations)
    }
}

impl Arena {
    crate::typed::allocation_methods!('_);
}

/// An arena with the [default configuration](ArenaConfig::default), whose memory follows its use.
impl Default for Arena {
    fn default() -> Self {
        Self::from_config(ArenaConfig::default())
    }
}

impl fmt::Debug for Arena {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Arena").field(&self.stats()).finish()
    }
}

// An arena runs user code only while its invariants hold, so a panic cannot leave it broken.
impl UnwindSafe for Arena {}
impl RefUnwindSafe for Arena {}
