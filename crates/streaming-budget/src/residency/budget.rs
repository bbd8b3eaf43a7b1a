//! The two kinds of budget, and what a residency needs to know of its items.

use std::fmt::Display;

use super::Want;
use crate::{
    Block, Compaction, Head, PackedRecords, Request, Side,
    region::{Fate, Forecast, Turn},
};

/// What a [`Residency`](super::Residency) keeps for each loaded item. Every method has a default.
pub trait Payload {
    /// The block that the item lies in. Without it, compaction cannot move the item.
    fn block_mut(&mut self) -> Option<&mut Block> {
        None
    }

    /// The item's true size, if that may differ from the size that was wanted.
    ///
    /// Under a [`ByteBudget`], an item that turns out larger is kept only if room can be made for
    /// it in the same update. Otherwise it is dropped, and waits to be loaded at its true size.
    fn size(&self) -> Option<usize> {
        None
    }

    /// Whether the game uses the item in some way other than through an [`InUse`](super::InUse),
    /// such as a reference count of the item's own.
    fn is_in_use(&self) -> bool {
        false
    }
}

impl Payload for Block {
    fn block_mut(&mut self) -> Option<&mut Block> {
        Some(self)
    }

    fn size(&self) -> Option<usize> {
        Some(self.len())
    }
}

impl Payload for PackedRecords<Block> {
    fn block_mut(&mut self) -> Option<&mut Block> {
        self.movable_block()
    }
}

impl Payload for Vec<u8> {
    fn size(&self) -> Option<usize> {
        Some(self.capacity())
    }
}

/// What limits a [`Residency`](super::Residency): a [`RegionBudget`] or a [`ByteBudget`].
pub trait Budget: Account<Self::Room> {
    /// What a load is given to fill.
    type Room;
}

/// Both heads of a region. Each load is given a [`Block`].
#[derive(Debug)]
pub struct RegionBudget {
    heads: [Head; 2],
    default_side: Side,
}

/// A count of bytes, for items that live elsewhere, such as on the heap. Each load is given `()`.
#[derive(Debug)]
pub struct ByteBudget {
    pub(super) capacity: usize,
    /// It can exceed the capacity after that has shrunk, or an item has grown.
    pub(super) used: usize,
    /// The part of `used` that no item holds.
    pub(super) outside: usize,
}

impl Budget for RegionBudget {
    type Room = Block;
}

impl Budget for ByteBudget {
    type Room = ();
}

/// An item that holds room: the id that [`Account::take`] gave, and its place in the table.
pub type Holder = (u64, usize);

/// The methods of [`Budget`]. Other crates cannot name this trait, so they cannot implement either.
pub trait Account<Room> {
    /// Whether a wanted size is only an estimate, which the loaded item may exceed.
    const IS_ESTIMATED: bool;

    fn capacity(&self) -> usize;

    fn side(&self, want: Want) -> Side;

    /// The largest size that could fit, with `want`'s head and alignment, if nothing else were
    /// loaded.
    fn limit(&self, want: Want) -> usize;

    fn fits(&self, want: Want) -> bool;

    /// Takes the room, and returns it with an id. Ids never decrease. If the room is not there, a
    /// region counts the refusal and tells its observers.
    fn take(&mut self, want: Want, label: &dyn Display) -> Option<(Room, u64)>;

    /// Notes that an item no longer holds `bytes`. A region needs no such call, as dropping the
    /// block returns its bytes.
    fn give_back(&mut self, _bytes: usize) {}

    /// How far what is held exceeds the capacity. A region's never can.
    fn excess(&self) -> usize {
        0
    }

    /// Whether evicting from the head on `side` could help `want`.
    fn gains_from(&self, _want: Want, _side: Side) -> bool {
        true
    }

    /// Whether `want` would fit if each of `holders` were kept, moved or evicted, as `fate` says.
    /// `holders` is sorted. `fate` takes an item's place in the table, and also returns the bytes
    /// that the item holds.
    fn forecast(
        &self,
        want: Want,
        holders: &[Holder],
        fate: impl Fn(usize) -> (Fate, usize),
    ) -> Forecast;

    fn fits_after_compaction(&self, _want: Want) -> bool {
        false
    }

    /// Slides `blocks` until `want` fits or `may_move` returns false. `may_move` is given the work
    /// done so far and the length of the next block.
    fn compact<'a>(
        &self,
        _want: Want,
        _blocks: impl Iterator<Item = &'a mut Block>,
        _may_move: impl Fn(Compaction, usize) -> bool,
    ) -> Compaction {
        Compaction::default()
    }
}

impl RegionBudget {
    pub(super) fn new(head: &Head) -> Self {
        Self {
            heads: head.both_heads(),
            default_side: head.side(),
        }
    }

    fn head(&self, want: Want) -> &Head {
        &self.heads[self.side(want) as usize]
    }
}

impl Account<Block> for RegionBudget {
    const IS_ESTIMATED: bool = false;

    fn capacity(&self) -> usize {
        self.heads[0].stats().capacity
    }

    fn side(&self, want: Want) -> Side {
        want.side.unwrap_or(self.default_side)
    }

    fn limit(&self, want: Want) -> usize {
        self.head(want).limit(want.align.max(Request::MIN_ALIGN))
    }

    fn fits(&self, want: Want) -> bool {
        self.head(want).fits(want.request())
    }

    fn take(&mut self, want: Want, label: &dyn Display) -> Option<(Block, u64)> {
        let request = want.request().with_label(label);
        let block = self.head(want).try_alloc_with(request).ok()?;
        let id = block.info().id;
        Some((block, id))
    }

    fn gains_from(&self, want: Want, side: Side) -> bool {
        self.head(want).gains_from(side)
    }

    fn forecast(
        &self,
        want: Want,
        holders: &[Holder],
        fate: impl Fn(usize) -> (Fate, usize),
    ) -> Forecast {
        self.head(want).forecast(want.request(), |block| {
            let ours = holders.binary_search_by_key(&block.id, |holder| holder.0);
            ours.map_or(Fate::Stays, |at| fate(holders[at].1).0)
        })
    }

    fn fits_after_compaction(&self, want: Want) -> bool {
        self.head(want).fits_after_compaction(want.request())
    }

    fn compact<'a>(
        &self,
        want: Want,
        blocks: impl Iterator<Item = &'a mut Block>,
        may_move: impl Fn(Compaction, usize) -> bool,
    ) -> Compaction {
        // No block passes another, which is what the forecast assumes.
        self.head(want).move_blocks(blocks, false, |done, len| {
            if may_move(done, len) && !self.fits(want) {
                Turn::Move
            } else {
                Turn::Stop
            }
        })
    }
}

impl ByteBudget {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            used: 0,
            outside: 0,
        }
    }
}

impl Account<()> for ByteBudget {
    const IS_ESTIMATED: bool = true;

    fn capacity(&self) -> usize {
        self.capacity
    }

    fn side(&self, _: Want) -> Side {
        Side::Bottom
    }

    fn limit(&self, _: Want) -> usize {
        self.capacity
    }

    fn fits(&self, want: Want) -> bool {
        self.used.saturating_add(want.len) <= self.capacity
    }

    fn take(&mut self, want: Want, _: &dyn Display) -> Option<((), u64)> {
        self.fits(want).then(|| {
            self.used += want.len;
            ((), 0)
        })
    }

    fn give_back(&mut self, bytes: usize) {
        self.used -= bytes;
    }

    fn excess(&self) -> usize {
        self.used.saturating_sub(self.capacity)
    }

    fn forecast(
        &self,
        want: Want,
        holders: &[Holder],
        fate: impl Fn(usize) -> (Fate, usize),
    ) -> Forecast {
        let fates = holders.iter().map(|holder| fate(holder.1));
        let freed: usize = fates
            .filter(|fate| fate.0 == Fate::Goes)
            .map(|fate| fate.1)
            .sum();
        let largest = self.capacity.checked_sub(self.used - freed);
        Forecast {
            fits: Some(want.len) <= largest,
            largest: largest.unwrap_or(0),
        }
    }
}
