//! The error for a refused request, and its message.

use std::{error::Error, fmt};

use super::{BlockInfo, RegionStats, Request, Side};
use crate::text::{Printable, Size};

/// A head refused a request. Neither making this error nor formatting it calls the heap.
///
/// ```text
/// level needs 6.0 MiB for "caves" but 1.5 MiB of 10.0 MiB is free (level holds 5.5 MiB, form
/// 3.0 MiB); level's "forest" (524288 B at offset 5242880) pins 5.0 MiB of dropped bytes; it would
/// fit after compaction
/// ```
///
/// It holds its whole report inline, so a function that returns it may need to allow Clippy's
/// `result_large_err`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutOfBudget {
    /// Why the request was refused.
    pub cause: OutOfBudgetCause,
    /// The head that was asked.
    pub side: Side,
    /// What was asked for.
    pub request: Request,
    /// The region at that moment: the gap, and what each head held.
    pub stats: RegionStats,
    /// Dropped bytes that the bottom head still held.
    pub bottom_pinned: Option<Pinned>,
    /// Dropped bytes that the top head still held.
    pub top_pinned: Option<Pinned>,
    /// Whether the request would fit if every block were lent to
    /// [`Head::compact`](super::Head::compact). The message says so too.
    pub fits_after_compaction: bool,
}

/// The reason for an [`OutOfBudget`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OutOfBudgetCause {
    /// The gap, and each of the head's holes, is smaller than the block and its padding.
    NoRoom,
    /// The block would fit in the gap, but not without some of the other head's minimum.
    Reserved,
    /// The block would fit, but the head already has as many live blocks as
    /// [`RegionBuilder::max_blocks`](super::RegionBuilder::max_blocks) allows.
    SideTableFull,
    /// The alignment is not a power of two.
    InvalidAlignment,
}

/// Bytes that were dropped or shrunk away, but cannot rejoin the gap because live blocks lie
/// between them and it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pinned {
    /// All such bytes in the head.
    pub bytes: usize,
    /// The live block that keeps dropped bytes from rejoining the gap. If there are several holes,
    /// it is the block just past the hole nearest the gap. That hole is freed once this block, and
    /// every block between it and the gap, is dropped or moved.
    pub by: BlockInfo,
}

impl fmt::Display for OutOfBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { request, stats, .. } = self;
        let (own, other) = (stats.head(self.side), stats.head(self.side.other()));
        // Sizes that are close are printed in bytes, or rounding could give "needs 30.0 MiB but
        // 30.0 MiB is free". Sizes 128 KiB apart differ by over 0.1 MiB, so they never round alike.
        let usable = stats.free_bytes.saturating_sub(self.reserved_bytes());
        let exact = [stats.free_bytes, usable]
            .iter()
            .any(|limit| limit.abs_diff(request.len) < 128 << 10);
        let size = |bytes| Size { bytes, exact };
        let (own_name, other_name) = (Printable(own.name), Printable(other.name));

        write!(f, "{own_name} needs {}", size(request.len))?;
        if request.align != Request::MIN_ALIGN {
            write!(f, " aligned to {}", request.align)?;
        }
        if !request.label.is_empty() {
            write!(f, " for \"{}\"", request.label)?;
        }

        let (free, capacity) = (size(stats.free_bytes), size(stats.capacity));
        match self.cause {
            OutOfBudgetCause::InvalidAlignment => {
                return f.write_str(" but that alignment is not a power of two");
            }
            OutOfBudgetCause::SideTableFull => {
                return write!(
                    f,
                    " but its side table is full at {} live blocks, though {free} of {capacity} \
                     is free; raise RegionBuilder::max_blocks",
                    own.blocks
                );
            }
            OutOfBudgetCause::NoRoom | OutOfBudgetCause::Reserved => {
                write!(f, " but {free} of {capacity} is free")?
            }
        }
        if self.reserved_bytes() > 0 {
            let reserved = size(self.reserved_bytes());
            write!(f, ", with {reserved} of that reserved for {other_name}")?;
        }
        if request.len <= usable {
            f.write_str(", which is too little after alignment")?;
        }
        let (own_held, other_held) = (size(own.held_bytes), size(other.held_bytes));
        write!(
            f,
            " ({own_name} holds {own_held}, {other_name} {other_held})"
        )?;

        for Pinned { bytes, by } in self.bottom_pinned.iter().chain(&self.top_pinned) {
            let head = Printable(by.head_name);
            match by.label.as_str() {
                "" => write!(f, "; {head}'s block")?,
                label => write!(f, "; {head}'s \"{}\"", Printable(label))?,
            }
            let (len, bytes) = (size(by.len), size(*bytes));
            write!(
                f,
                " ({len} at offset {}) pins {bytes} of dropped bytes",
                by.offset
            )?;
        }
        if self.fits_after_compaction {
            f.write_str("; it would fit after compaction")?;
        }
        Ok(())
    }
}

impl OutOfBudget {
    /// The part of the gap that the other head's minimum keeps from this one.
    fn reserved_bytes(&self) -> usize {
        let other = self.stats.head(self.side.other());
        other.minimum_bytes.saturating_sub(other.held_bytes)
    }
}

impl Error for OutOfBudget {}
