use std::fmt::Display;

use crate::Label;

/// What to ask a head for: a length, and optionally an alignment and a label.
///
/// ```
/// use streaming_budget::{Region, Request};
///
/// let (level, _) = Region::with_capacity(1 << 20).split();
/// let block = level.try_alloc_with(Request::new(8192).with_align(4096).with_label("forest"))?;
/// assert_eq!(block.as_ptr().addr() % 4096, 0);
/// # Ok::<(), streaming_budget::OutOfBudget>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[must_use]
pub struct Request {
    /// The block's length in bytes.
    pub len: usize,
    /// The alignment of the block's address. Blocks are never aligned to less than 16.
    pub align: usize,
    /// What errors, snapshots and profilers call the block. Empty if it has no label.
    pub label: Label,
}

impl Request {
    pub(crate) const MIN_ALIGN: usize = 16;

    /// Asks for `len` bytes, aligned to 16, with no label.
    #[inline]
    pub const fn new(len: usize) -> Self {
        Self {
            len,
            align: Self::MIN_ALIGN,
            label: Label::EMPTY,
        }
    }

    /// Sets the alignment. A head refuses one that is not a power of two.
    pub const fn with_align(self, align: usize) -> Self {
        Self { align, ..self }
    }

    /// Sets the label to anything that displays, such as `"forest"`, `path.display()` or
    /// `format_args!("tile {x}")`. The text is copied into a [`Label`], with no heap call.
    pub fn with_label(self, label: impl Display) -> Self {
        Self {
            label: Label::new(label),
            ..self
        }
    }

    /// The alignment that the block will keep.
    #[inline]
    pub(crate) fn block_align(&self) -> usize {
        self.align.max(Self::MIN_ALIGN)
    }
}
