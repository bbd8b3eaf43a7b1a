//! A lease: a *run* of contiguous bytes that one thread takes from a shared arena.

#![expect(unsafe_code, reason = "implements an unsafe trait")]

use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

use super::SharedArena;
use crate::ArenaFullCause;
use crate::gap::Gap;
use crate::sync::atomic::Ordering::Relaxed;
use crate::typed::{self, Source};

/// How many bytes a lease takes ahead of need.
const RUN: usize = 4096;

const EMPTY: Gap = Gap { below: 0, above: 1 };

/// Allocates from a [`SharedArena`] with one atomic operation for each 4 KiB, instead of one for
/// each value. What it allocates outlives it, and lasts until the arena's reset.
///
/// A dropped lease gives back its unused bytes if nothing was taken after them. So allow up to
/// 4 KiB of capacity for each lease, and keep one for a whole batch of work.
///
/// ```
/// use frame_memory::SharedArena;
/// use rayon::prelude::*;
///
/// let arena = SharedArena::fixed(8 << 20);
/// let squares: Vec<&mut u64> = (0..1000u64)
///     .into_par_iter()
///     .map_init(|| arena.lease(), |lease, n| lease.alloc(n * n))
///     .collect();
/// assert_eq!(*squares[12], 144);
/// ```
///
/// A lease can also leave up to 1 KiB in every 4 unused, when a request does not fit in what it has
/// left.
#[derive(Debug)]
pub struct Lease<'a> {
    arena: &'a SharedArena,
    below: Cell<usize>,
    above: Cell<usize>,
    allocations: Cell<usize>,
}

impl<'a> Lease<'a> {
    pub(super) fn new(arena: &'a SharedArena) -> Self {
        Self {
            arena,
            below: Cell::new(EMPTY.below),
            above: Cell::new(EMPTY.above),
            allocations: Cell::new(0),
        }
    }

    #[inline(always)]
    fn gap(&self) -> Gap {
        Gap {
            below: self.below.get(),
            above: self.above.get(),
        }
    }

    fn set_gap(&self, gap: Gap) {
        self.below.set(gap.below);
        self.above.set(gap.above);
    }

    #[inline(always)]
    fn count(&self) {
        self.allocations.set(self.allocations.get().wrapping_add(1));
    }

    typed::allocation_methods!('a);
}

// SAFETY: the lease's gap is its own, by `SharedArena::take`, and it hands each byte out once. It
// gives back only bytes that it has not handed out, and then forgets them.
unsafe impl<'a> Source<'a> for &Lease<'a> {
    #[inline(always)]
    fn bump<const SMALL: bool>(self, layout: Layout) -> Option<NonNull<u8>> {
        let span = if SMALL {
            self.gap().place_small(layout)
        } else {
            self.gap().place_low(layout)
        }?;
        self.below.set(span.last);
        self.count();
        Some(self.arena.pointer(span))
    }

    fn refill(self, layout: Layout) -> Result<NonNull<u8>, ArenaFullCause> {
        if layout.size() == 0 {
            self.count();
            return Ok(layout.dangling_ptr());
        }
        // If the run is the arena's newest, giving it back lets the next one continue it.
        if self.arena.give_back(self.gap()) {
            self.set_gap(EMPTY);
        }
        // If a quarter of a run or more is left, keep it, and serve this request on its own.
        let keep = self.gap().len() >= RUN / 4;
        let (span, run) = self.arena.take(layout, if keep { 0 } else { RUN })?;
        if !keep {
            self.set_gap(run);
        }
        self.count();
        Ok(self.arena.pointer(span))
    }

    fn room(self) -> (usize, usize) {
        self.arena.room()
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.arena.give_back(self.gap());
        self.arena
            .counters
            .allocations
            .fetch_add(self.allocations.get(), Relaxed);
    }
}
