//! An arena for each worker thread.

#![expect(
    unsafe_code,
    reason = "gives each thread its own arena from a shared set"
)]

mod handle;
mod handle_mut;
mod list;
mod ref_slice;
mod slot;
mod thread;
mod two_frames;

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::alloc::Layout;
use core::fmt;
use core::ptr::NonNull;
use std::sync::PoisonError;

pub use handle::FrameHandle;
pub use handle_mut::FrameHandleMut;
pub use list::ParList;
pub use ref_slice::RefSlice;
pub use two_frames::TwoFrameArenas;

use crate::sync::Mutex;
use crate::{Arena, ArenaConfig, ArenaFull, ArenaFullCause, ArenaStats};
use slot::Slot;
use thread::{Epoch, Token};

/// An [`Arena`] for each thread that works on a frame, all reset together.
///
/// Threads need no registration. The first call to [`local`](Self::local) in a frame claims an
/// arena, the same one as in the last frame where it can, and the reset frees the claims.
///
/// ```
/// use frame_memory::FrameArenas;
/// use rayon::prelude::*;
///
/// let mut arenas = FrameArenas::new(rayon::current_num_threads(), 1 << 20);
/// for _frame in 0..3 {
///     let total: usize = (0..100)
///         .into_par_iter()
///         .map(|id| arenas.local().format(format_args!("unit {id}")).len())
///         .sum();
///     assert_eq!(total, 690);
///     arenas.reset();
/// }
/// ```
///
/// A thread caches its arena for up to four sets. If it cycles through more, each `local` searches.
/// The type needs 64-bit atomics.
pub struct FrameArenas {
    /// Identifies this set and its current frame. Threads' caches and handles are valid only until
    /// it changes.
    epoch: Epoch,
    config: ArenaConfig,
    /// Not a `Box`, since moving one would invalidate the pointers that threads have cached.
    slots: Vec<Slot>,
    /// Each is held by one `Arc`, which keeps it in place, and pointers to it valid, as the list
    /// grows.
    extras: Mutex<Vec<Arc<Slot>>>,
}

impl FrameArenas {
    /// `workers` pre-faulted arenas that [spill](ArenaConfig::spilling) past `bytes_each`.
    ///
    /// Count every thread that will allocate, the main one included.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide the buffers.
    #[must_use]
    #[track_caller]
    pub fn new(workers: usize, bytes_each: usize) -> Self {
        Self::from_config(workers, ArenaConfig::spilling(bytes_each))
    }

    /// `workers` arenas, each as `config` describes.
    ///
    /// # Panics
    ///
    /// If the heap cannot provide the buffers.
    #[must_use]
    #[track_caller]
    pub fn from_config(workers: usize, config: ArenaConfig) -> Self {
        match Self::try_from_config(workers, config) {
            Ok(arenas) => arenas,
            Err(error) => error.panic(),
        }
    }

    /// `workers` arenas, each as `config` describes.
    ///
    /// # Errors
    ///
    /// If the heap cannot provide the buffers.
    pub fn try_from_config(workers: usize, config: ArenaConfig) -> Result<Self, ArenaFull> {
        let mut slots = Vec::new();
        slots.try_reserve_exact(workers).map_err(|_| {
            let cause = match Layout::array::<Slot>(workers) {
                Ok(_) => ArenaFullCause::HeapRefused,
                Err(_) => ArenaFullCause::ImpossibleLayout,
            };
            let size = workers.saturating_mul(size_of::<Slot>());
            ArenaFull::new(cause, size, align_of::<Slot>())
        })?;
        for _ in 0..workers {
            slots.push(Slot::new(Arena::try_from_config(config)?));
        }
        let extras = Mutex::new(Vec::new());
        // Some platforms allocate on a mutex's first use.
        drop(extras.lock());
        Ok(Self {
            epoch: Epoch::new(),
            config,
            slots,
            extras,
        })
    }

    /// This thread's arena. Any thread may ask, at any time, even inside a scope.
    ///
    /// A thread's first call in a frame claims the arena with one compare-and-swap; later calls
    /// read a thread-local cache. If every arena is claimed, the thread gets an
    /// [extra](Self::extra_arenas) one from the heap, which is kept for later frames.
    ///
    /// # Panics
    ///
    /// If an extra arena is needed and the heap cannot provide it.
    #[inline(always)]
    #[must_use]
    pub fn local(&self) -> &Arena {
        let arena = thread::latest(self.epoch).unwrap_or_else(|| self.find_local());
        // SAFETY: this thread claimed the arena in this epoch. It neither moves nor changes owner
        // until a reset or drop, which ends the borrow of `self`; and `&Arena` cannot be sent.
        unsafe { arena.as_ref() }
    }

    #[cold]
    #[inline(never)]
    fn find_local(&self) -> NonNull<Arena> {
        thread::cached_or(self.epoch, |token| {
            slot::claim(self.slots.iter(), token).unwrap_or_else(|| self.claim_extra(token))
        })
    }

    fn claim_extra(&self, token: Token) -> NonNull<Arena> {
        let mut extras = self.extras.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            if let Some(arena) = slot::claim(extras.iter().map(|slot| &**slot), token) {
                return arena;
            }
            // Not pre-faulted: this is mid-frame, and the thread may need very little of it.
            let arena = Arena::untouched(self.config).unwrap_or_else(|error| error.panic());
            extras.push(Arc::new(Slot::new(arena)));
        }
    }

    /// Resets every arena, whether or not its thread ran this frame, and invalidates every handle.
    ///
    /// Any thread may draw the heaviest task next, so this pre-faults each
    /// [default](ArenaConfig::default) or [extra](Self::extra_arenas) arena for the highest peak
    /// that any arena of the set has had.
    pub fn reset(&mut self) {
        self.reset_expecting(0);
    }

    /// Resets, and pre-faults for `peak_bytes` or this set's own highest peak, whichever is more.
    fn reset_expecting(&mut self, peak_bytes: usize) {
        let peak_bytes = peak_bytes.max(self.max_peak_bytes());
        self.epoch = Epoch::new();
        let extras = self
            .extras
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        self.slots
            .iter_mut()
            .chain(extras.iter_mut().filter_map(Arc::get_mut))
            .for_each(|slot| slot.reset_expecting(peak_bytes));
    }

    /// The highest peak of any arena in any frame, this one included.
    fn max_peak_bytes(&mut self) -> usize {
        let peaks = self.stats().map(|stats| stats.max_peak_bytes);
        peaks.max().unwrap_or(0)
    }

    /// Each arena's figures, always in the same order, with extra arenas last.
    ///
    /// This takes `&mut self` because workers keep their figures without atomics.
    pub fn stats(&mut self) -> impl Iterator<Item = ArenaStats> {
        let extras = self
            .extras
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        self.slots
            .iter()
            .chain(extras.iter().map(|slot| &**slot))
            .map(|slot| {
                // SAFETY: the iterator holds `&mut self`, so no other thread is using any arena.
                unsafe { slot.arena().as_ref() }.stats()
            })
    }

    /// How many arenas were made up front.
    #[must_use]
    pub fn workers(&self) -> usize {
        self.slots.len()
    }

    /// How many more were made because more threads than [`workers`](Self::workers) allocated in
    /// one frame.
    ///
    /// Such an arena is not pre-faulted in the frame that makes it, and is kept until the set is
    /// dropped.
    #[must_use]
    pub fn extra_arenas(&self) -> usize {
        self.extras
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .len()
    }
}

impl fmt::Debug for FrameArenas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FrameArenas")
            .field("workers", &self.workers())
            .field("extra_arenas", &self.extra_arenas())
            .field("config", &self.config)
            .finish_non_exhaustive()
    }
}
