use std::{fmt, sync::Arc};

use super::{
    Block, BlockInfo, ObserverGuard, OutOfBudget, RegionObserver, RegionStats, Request,
    shared::Shared,
};

/// The end of a region that a head grows from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// Grows up from offset 0.
    Bottom,
    /// Grows down from the end.
    Top,
}

impl Side {
    pub(super) fn other(self) -> Self {
        match self {
            Self::Bottom => Self::Top,
            Self::Top => Self::Bottom,
        }
    }
}

/// One end of a [`Region`](super::Region), which hands out [`Block`]s. Clones are the same head.
///
/// Blocks can be dropped in any order. Dropping the one next to the gap widens the gap, and
/// dropping any other leaves a *hole*. A head puts each block in the smallest of its own holes that
/// fits, and takes from the gap only if there is none, so the two heads never interleave.
///
/// ```
/// use std::collections::VecDeque;
/// use streaming_budget::Region;
///
/// let (level, _) = Region::with_capacity(3 << 10).split();
/// let mut window = VecDeque::new();
/// for _ in 0..1000 {
///     if window.len() == 3 {
///         window.pop_front();
///     }
///     window.push_back(level.try_alloc(1 << 10)?);
/// }
/// # Ok::<(), streaming_budget::OutOfBudget>(())
/// ```
///
/// # Cost
///
/// Taking, dropping or being refused a block takes one short lock. Next to the gap that is constant
/// time, and elsewhere it is logarithmic in the number of holes of about that size. With an
/// alignment over 16, a hole can be long enough and still too short once the block is aligned.
/// After 32 such holes, the search looks only at holes that fit with the worst padding.
///
/// A refusal walks a head's blocks in two cases, and keeps the result until a block changes. One is
/// to settle [`fits_after_compaction`](OutOfBudget::fits_after_compaction) when only padding
/// decides it. The other is to find the block that [pins](super::Pinned) dropped bytes, after the
/// hole nearest the gap has been filled or freed.
#[derive(Clone)]
pub struct Head {
    pub(super) shared: Arc<Shared>,
    pub(super) side: Side,
}

#[expect(
    clippy::result_large_err,
    reason = "boxing the error would call the heap"
)]
impl Head {
    pub(super) fn new(shared: Arc<Shared>, side: Side) -> Self {
        Self { shared, side }
    }

    /// Takes a block of `len` bytes, aligned to 16.
    ///
    /// # Errors
    ///
    /// As for [`try_alloc_with`](Self::try_alloc_with).
    #[inline]
    pub fn try_alloc(&self, len: usize) -> Result<Block, OutOfBudget> {
        Block::take_plain(self, len)
    }

    /// Takes a block with the request's length, alignment and label.
    ///
    /// # Errors
    ///
    /// If no hole holds the block and its padding, and nor does the gap without the unused part of
    /// the other head's minimum; if this head's side table is full; or if the alignment is not a
    /// power of two. The refusal is counted, and nothing else changes.
    #[inline]
    pub fn try_alloc_with(&self, request: Request) -> Result<Block, OutOfBudget> {
        Block::take(self, request)
    }

    /// Whether `request` would succeed now. Another thread may change that before you ask for it.
    #[must_use]
    pub fn fits(&self, request: Request) -> bool {
        let mut locked = self.shared.lock();
        locked.ledger().place(self.side, request).is_ok()
    }

    /// The largest length that [`try_alloc`](Self::try_alloc) would accept now, or 0 if none.
    #[must_use]
    pub fn available_bytes(&self) -> usize {
        self.shared.lock().ledger().available_bytes(self.side)
    }

    /// The end that this head grows from.
    #[must_use]
    pub fn side(&self) -> Side {
        self.side
    }

    /// The name from [`RegionBuilder::names`](super::RegionBuilder::names).
    #[must_use]
    pub fn name(&self) -> &'static str {
        self.stats().head(self.side).name
    }

    /// The figures of the whole region. Both heads give the same.
    #[must_use]
    pub fn stats(&self) -> RegionStats {
        self.shared.lock().ledger().stats()
    }

    /// Replaces the contents of `blocks` by the live blocks of both heads, in address order.
    ///
    /// This calls the heap only if `blocks` has to grow, so keep the vector for next time.
    pub fn snapshot(&self, blocks: &mut Vec<BlockInfo>) {
        blocks.clear();
        blocks.extend(self.shared.lock().ledger().blocks());
    }

    /// Attaches `observer` to the whole region, beside any others, until the guard is dropped. It
    /// is first told of each live block, in address order, and then of every change.
    pub fn add_observer(&self, observer: Arc<dyn RegionObserver>) -> ObserverGuard {
        ObserverGuard::attach(&self.shared, observer)
    }
}

impl fmt::Debug for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Head")
            .field("side", &self.side)
            .field("capacity", &self.shared.memory.len())
            .finish_non_exhaustive()
    }
}
