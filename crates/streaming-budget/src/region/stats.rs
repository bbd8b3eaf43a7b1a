//! What a region reports about itself, as plain data.

use super::Side;
use crate::Label;

/// A region's figures at one instant, from [`Head::stats`](super::Head::stats).
///
/// `free_bytes` and both heads' `held_bytes` always sum to `capacity`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegionStats {
    /// The region's size in bytes.
    pub capacity: usize,
    /// The gap between the heads.
    pub free_bytes: usize,
    /// The most that both heads have held at one time: the figure to size the region by.
    pub peak_held_bytes: usize,
    /// The head that grows up from offset 0.
    pub bottom: HeadStats,
    /// The head that grows down from the end.
    pub top: HeadStats,
}

impl RegionStats {
    /// The figures of the head on `side`.
    #[must_use]
    pub fn head(&self, side: Side) -> &HeadStats {
        match side {
            Side::Bottom => &self.bottom,
            Side::Top => &self.top,
        }
    }
}

/// One head's part of [`RegionStats`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeadStats {
    /// The head's name.
    pub name: &'static str,
    /// The bytes from the head's end of the region to the far side of its furthest live block.
    pub held_bytes: usize,
    /// The lengths of its live blocks, summed: `held_bytes` less padding and dropped bytes.
    pub live_bytes: usize,
    /// The most it has held.
    pub peak_held_bytes: usize,
    /// The bytes guaranteed to it, which the other head cannot take.
    pub minimum_bytes: usize,
    /// The number of its live blocks.
    pub blocks: usize,
    /// The number of requests it has refused.
    pub refused: u64,
}

/// A description of a block, as in a [snapshot](super::Head::snapshot).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockInfo {
    /// A number that no other block of this region ever has. Newer blocks have greater ones.
    pub id: u64,
    /// The side of the head that it came from.
    pub side: Side,
    /// The name of that head.
    pub head_name: &'static str,
    /// Its label, which is empty if it was given none.
    pub label: Label,
    /// Its distance in bytes from the start of the region.
    pub offset: usize,
    /// Its address, for profilers. An empty block may share one with another block.
    pub address: usize,
    /// Its length in bytes.
    pub len: usize,
    /// The alignment that it keeps, at least 16.
    pub align: usize,
}
