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

use super::{
    BlockInfo, OutOfBudget, RegionEvent, Request, Side, placement, shared::Shared, tree::NodeId,
};
use crate::Label;

/// Bytes taken from a [`Head`](super::Head), and given back on drop. It derefs to `[u8]`.
///
/// A block keeps its region alive, and can move to any thread. Its bytes are always initialised,
/// but are not cleared: they may be those of an earlier block.
pub struct Block {
    /// The first of the `info.len` bytes that this block's ledger entry covers. No other entry
    /// overlaps them, and the region's lock orders their last owner's accesses before ours.
    start: NonNull<u8>,
    info: BlockInfo,
    entry: NodeId,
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
            Ok((entry, info)) => {
                locked.notify(RegionEvent::Taken(&info));
                Ok(Self {
                    // SAFETY: the ledger's entries lie within its capacity, the memory's length.
                    start: unsafe { shared.memory.start().add(info.offset) },
                    info,
                    entry,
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

    /// Replaces the block's [`Label`] by anything that displays, with no heap call.
    pub fn relabel(&mut self, label: impl fmt::Display) {
        let from = self.info;
        self.info.label = Label::new(label);
        let mut locked = self.shared.lock();
        locked.ledger().narrow(self.entry, &from, self.info);
        locked.notify(RegionEvent::Relabelled(&self.info));
    }

    /// Keeps the first `len` bytes and gives back the rest. Does nothing if the block is no longer
    /// than that.
    ///
    /// The bytes join the gap at once if this block is next to it, and otherwise they are a hole.
    /// The gap is *below* the top head, so a top block's contents are moved up to free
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
        locked.ledger().narrow(self.entry, &from, to);
        locked.notify(RegionEvent::Shrunk {
            from: &from,
            to: &to,
        });
    }

    pub(super) fn entry(&self) -> NodeId {
        self.entry
    }

    pub(super) fn shared(&self) -> &Arc<Shared> {
        &self.shared
    }

    pub(super) fn can_move(&self, may_pass: bool) -> bool {
        let mut locked = self.shared.lock();
        (locked
            .ledger()
            .nearer_spot(self.entry, &self.info, may_pass))
        .is_some()
    }

    /// Moves the block towards its head's end, and says whether it could. The region is unlocked
    /// for the copy.
    pub(super) fn move_nearer(&mut self, may_pass: bool) -> bool {
        let from = self.info;
        let mut locked = self.shared.lock();
        let Some(spot) = locked.ledger().nearer_spot(self.entry, &from, may_pass) else {
            return false;
        };
        let moving = locked.ledger().begin_move(&from, spot);
        drop(locked);

        let to = moving.to;
        // SAFETY: until `end_move`, the ledger keeps both places, which lie within the memory, for
        // this block alone, and `&mut self` rules out any borrow of its bytes. The lock has ordered
        // the destination's last owner before us. `copy_from` allows the two to overlap.
        self.start = unsafe {
            let start = self.shared.memory.start().add(to.offset);
            start.copy_from(self.start, from.len);
            start
        };
        self.info = to;

        let mut locked = self.shared.lock();
        self.entry = locked.ledger().end_move(self.entry, moving);
        locked.notify(RegionEvent::Moved {
            from: &from,
            to: &to,
        });
        true
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let mut locked = self.shared.lock();
        locked.ledger().release(self.entry, &self.info);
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
