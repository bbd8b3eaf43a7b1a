use crate::{Request, Side};

/// What a game says about an item that it wants: its size, and how much it matters.
///
/// ```
/// use streaming_budget::{Side, Want};
///
/// let distance = 3;
/// let tile = Want::new(1 << 20).with_priority(-distance);
/// let player = Want::new(8 << 20).with_side(Side::Top).with_priority(100).pinned();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[must_use]
pub struct Want {
    /// The item's size in bytes.
    pub len: usize,
    /// A greater number matters more. An item can displace only those with a smaller one.
    pub priority: i32,
    /// Whether the item is never evicted while it is wanted, whatever else is.
    pub pinned: bool,
    /// The head that its block comes from, if not the one that the residency was built in.
    pub side: Option<Side>,
    /// The alignment of its block.
    pub align: usize,
}

impl Want {
    /// Wants `len` bytes at priority 0, not pinned, aligned to 16.
    pub const fn new(len: usize) -> Self {
        Self {
            len,
            priority: 0,
            pinned: false,
            side: None,
            align: Request::MIN_ALIGN,
        }
    }

    /// Sets the priority. A greater number matters more.
    pub const fn with_priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Keeps the item from being evicted while it is wanted. Its priority still decides when it
    /// loads, and compaction may still move it.
    pub const fn pinned(self) -> Self {
        Self {
            pinned: true,
            ..self
        }
    }

    /// Sets the head that the item's block comes from.
    pub const fn with_side(self, side: Side) -> Self {
        Self {
            side: Some(side),
            ..self
        }
    }

    /// Sets the alignment of the item's block. One that is not a power of two fails the item.
    pub const fn with_align(self, align: usize) -> Self {
        Self { align, ..self }
    }

    pub(super) fn request(self) -> Request {
        Request::new(self.len).with_align(self.align)
    }
}
