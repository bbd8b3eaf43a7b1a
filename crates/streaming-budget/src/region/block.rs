//! A block: the one place where an entry in the ledger becomes a slice.

#![expect(
    unsafe_code,
    reason = "each block lends out its own part of a buffer that other blocks share"
)]

use std::{
    fmt,
    ops::{Deref, DerefMut},
    ptr::NonNull,
    sync::Arc,
};

use super::{BlockInfo, OutOfBudget, RegionEvent, Request, Side, placement, shared::Shared};

/// Bytes taken from a [`Head`](super::Head), and given back on drop. It derefs to `[u8]`.
///
/// A block keeps its region alive, and can move to any thread. Its bytes are always initialised,
/// but are not cleared: they may be those of an earlier block.
pub struct Block {
    /// With `info.len`, the bytes of this block's entry in the ledger. No other entry overlaps
    /// them, and the region's lock orders their last owner's accesses before ours.
    start: NonNull<u8>,
    info: BlockInfo,
    shared: Arc<Shared>,
}

// SAFETY: a block owns its bytes as a `Box<[u8]>` does, and `Shared` is `Send + Sync`.
unsafe impl Send for Block {}
// SAFETY: `&Block` gives only `&[u8]`.
unsafe impl Sync for Block {}

impl Block {
    #[expect(
        clippy::result_large_err,
        reason = "boxing the error would call the heap"
    )]
    pub(super) fn take(
        shared: &Arc<Shared>,
        side: Side,
        request: Request,
    ) -> Result<Self, OutOfBudget> {
        let mut locked = shared.lock();
        match locked.ledger().take(side, request) {
            Ok(info) => {
                locked.notify(RegionEvent::Taken(&info));
                Ok(Self {
                    // SAFETY: the ledger's entries lie within its capacity, the memory's length.
                    start: unsafe { shared.memory.start().add(info.offset) },
                    info,
                    shared: Arc::clone(shared),
                })
            }
            Err(cause) => {
                let error = locked.ledger().explain(side, request, cause);
                locked.notify(RegionEvent::Refused(&error));
                Err(error)
            }
        }
    }

    /// The block's distance in bytes from the start of the region.
    #[must_use]
    pub fn offset(&self) -> usize {
        self.info.offset
    }

    /// The block's label, head and place.
    #[must_use]
    pub fn info(&self) -> BlockInfo {
        self.info
    }

    /// Keeps the first `len` bytes and gives back the rest. Does nothing if the block is no longer
    /// than that.
    ///
    /// The bytes join the gap at once if this is its head's newest block, and otherwise when it
    /// becomes so. The gap is *below* the top head, so a top block's contents are moved up to free
    /// its low end: its offset changes, and its alignment is kept.
    pub fn shrink_to(&mut self, len: usize) {
        let from = self.info;
        if len >= from.len {
            return;
        }
        let shift = placement::place(from.side, from.address, 0..from.len, len, from.align)
            .expect("a shorter block fits where the longer one starts");
        if shift > 0 {
            self.copy_within(..len, shift);
        }
        let to = BlockInfo {
            offset: from.offset + shift,
            address: from.address + shift,
            len,
            ..from
        };

        let mut locked = self.shared.lock();
        // SAFETY: `place` keeps `shift + len` within the block's old length.
        self.start = unsafe { self.start.add(shift) };
        self.info = to;
        locked.ledger().shrink(to);
        locked.notify(RegionEvent::Shrunk {
            from: &from,
            to: &to,
        });
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let mut locked = self.shared.lock();
        locked.ledger().release(&self.info);
        locked.notify(RegionEvent::Released(&self.info));
    }
}

impl Deref for Block {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, kept alive by `shared`, and this block's alone.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.info.len) }
    }
}

impl DerefMut for Block {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and `&mut self` rules out any other borrow of them.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.info.len) }
    }
}

impl AsRef<[u8]> for Block {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl AsMut<[u8]> for Block {
    #[inline]
    fn as_mut(&mut self) -> &mut [u8] {
        self
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Block")
            .field("head_name", &self.info.head_name)
            .field("label", &self.info.label)
            .field("offset", &self.info.offset)
            .field("len", &self.info.len)
            .finish_non_exhaustive()
    }
}
