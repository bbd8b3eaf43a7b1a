//! A block: the one place where an entry in the ledger becomes a slice.

#![expect(
    unsafe_code,
    reason = "each block lends out its own part of a buffer that other blocks share"
)]

use std::{
    fmt,
    hint::cold_path,
    ops::{Deref, DerefMut},
    ptr::NonNull,
    sync::Arc,
};

use super::{
    BlockInfo, Head, OutOfBudget, RegionEvent, Request, Side,
    ledger::Taken,
    shared::{Locked, Shared},
    stack::{EntryId, Tag},
};
use crate::Label;

/// Bytes taken from a [`Head`], and given back on drop. It derefs to `[u8]`.
///
/// A block keeps its region alive, and can move to any thread. Its bytes are always initialised,
/// but are not cleared: they may be those of an earlier block.
pub struct Block {
    /// The first of the `len` bytes that this block's ledger entry covers. No other entry
    /// overlaps them, and the region's lock orders their last owner's accesses before ours.
    start: NonNull<u8>,
    len: usize,
    entry: EntryId,
    side: Side,
    tag: Tag,
    shared: Arc<Shared>,
}

// SAFETY: a block owns its bytes as a `Box<[u8]>` does, and `Shared` is `Send + Sync`.
unsafe impl Send for Block {}
// SAFETY: `&Block` gives only `&[u8]`.
unsafe impl Sync for Block {}

// A block is large, so it is built inline, where its caller keeps it. Only the ledger's small answer
// is returned through memory.
#[expect(
    clippy::result_large_err,
    reason = "boxing the error would call the heap"
)]
impl Block {
    #[inline]
    pub(super) fn take(head: &Head, request: Request) -> Result<Self, OutOfBudget> {
        #[inline(never)]
        fn enter(head: &Head, request: &Request) -> Result<Taken, OutOfBudget> {
            Block::enter(
                &head.shared,
                head.side,
                request.len,
                request.align,
                &request.label,
            )
        }
        enter(head, &request).map(|taken| Self::new(head, request, taken))
    }

    /// [`take`](Self::take) with the default alignment and no label, which takes fewer steps.
    #[inline]
    pub(super) fn take_plain(head: &Head, len: usize) -> Result<Self, OutOfBudget> {
        #[inline(never)]
        fn enter(head: &Head, len: usize) -> Result<Taken, OutOfBudget> {
            // A copy for each side, in which the ledger's fields are at fixed places.
            let (shared, align, label) = (&head.shared, Request::MIN_ALIGN, &Label::EMPTY);
            match head.side {
                Side::Bottom => Block::enter(shared, Side::Bottom, len, align, label),
                Side::Top => Block::enter(shared, Side::Top, len, align, label),
            }
        }
        enter(head, len).map(|taken| Self::new(head, Request::new(len), taken))
    }

    #[inline(always)]
    fn enter(
        shared: &Shared,
        side: Side,
        len: usize,
        align: usize,
        label: &Label,
    ) -> Result<Taken, OutOfBudget> {
        let mut locked = shared.lock();
        let Some(taken) = locked.ledger().take(side, len, align, label) else {
            cold_path();
            let label = *label;
            return Err(locked.refuse(side, Request { len, align, label }));
        };
        if locked.is_observed() {
            locked.announce(side, taken.entry);
        }
        Ok(taken)
    }

    /// `taken` must be what the head's ledger has just answered to `request`.
    #[inline(always)]
    fn new(head: &Head, request: Request, taken: Taken) -> Self {
        Self {
            // SAFETY: the ledger's entries lie within its capacity, the memory's length.
            start: unsafe { head.shared.memory.start().add(taken.offset) },
            len: request.len,
            entry: taken.entry,
            side: head.side,
            shared: Arc::clone(&head.shared),
            tag: Tag {
                id: taken.id,
                align: request.block_align(),
                label: request.label,
            },
        }
    }
}

impl Block {
    /// The block's distance in bytes from the start of the region.
    #[inline]
    #[must_use]
    pub fn offset(&self) -> usize {
        self.start.addr().get() - self.shared.memory.start().addr().get()
    }

    /// The block's label, head and place.
    #[inline]
    #[must_use]
    pub fn info(&self) -> BlockInfo {
        BlockInfo {
            id: self.tag.id,
            side: self.side,
            head_name: self.shared.names[self.side as usize],
            label: self.tag.label,
            offset: self.offset(),
            address: self.start.addr().get(),
            len: self.len,
            align: self.tag.align,
        }
    }

    /// Replaces the block's [`Label`] by anything that displays, with no heap call.
    pub fn relabel(&mut self, label: impl fmt::Display) {
        self.tag.label = Label::new(label);
        let info = self.info();
        let mut locked = self.shared.lock();
        locked.ledger().narrow(self.entry, &info, &info);
        locked.notify(RegionEvent::Relabelled(&info));
    }

    /// Keeps the first `len` bytes and gives back the rest. Does nothing if the block is no longer
    /// than that.
    ///
    /// The bytes join the gap at once if this block is next to it, and otherwise they are a hole.
    /// The gap is *below* the top head, so a top block's contents are moved up to free
    /// its low end: its offset changes, and its alignment is kept.
    pub fn shrink_to(&mut self, len: usize) {
        let from = self.info();
        if len >= from.len {
            return;
        }
        let shift = match from.side {
            Side::Bottom => 0,
            Side::Top => (from.len - len) / from.align * from.align,
        };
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
        // SAFETY: `shift` is at most the block's old length less `len`.
        self.start = unsafe { self.start.add(shift) };
        self.len = len;
        locked.ledger().narrow(self.entry, &from, &to);
        locked.notify(RegionEvent::Shrunk {
            from: &from,
            to: &to,
        });
    }

    #[cold]
    #[inline(never)]
    fn announce_release(&self, mut locked: Locked<'_>) {
        locked.notify(RegionEvent::Released(&self.info()));
    }

    pub(super) fn entry(&self) -> EntryId {
        self.entry
    }

    pub(super) fn shared(&self) -> &Arc<Shared> {
        &self.shared
    }

    pub(super) fn can_move(&self, may_pass: bool) -> bool {
        let mut locked = self.shared.lock();
        (locked
            .ledger()
            .nearer_spot(self.entry, &self.info(), may_pass))
        .is_some()
    }

    /// Moves the block towards its head's end, and says whether it could. The region is unlocked
    /// for the copy.
    pub(super) fn move_nearer(&mut self, may_pass: bool) -> bool {
        let from = self.info();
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
        locked
            .ledger()
            .release(self.side, self.entry, self.len, self.tag.align);
        if locked.is_observed() {
            self.announce_release(locked);
        }
    }
}

impl Deref for Block {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes are initialised, kept alive by `shared`, and this block's alone.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl DerefMut for Block {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and `&mut self` rules out any other borrow of them.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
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
            .field("head_name", &self.info().head_name)
            .field("label", &self.tag.label)
            .field("offset", &self.offset())
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
