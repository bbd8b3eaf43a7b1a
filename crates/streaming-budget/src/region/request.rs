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
    /// What errors, snapshots and profilers call the block. Empty if it has no fixed label.
    pub label: &'static str,
    /// The label that was made at run time, if it has that kind.
    pub runtime_label: Label,
}

impl Request {
    pub(crate) const MIN_ALIGN: usize = 16;

    /// Asks for `len` bytes, aligned to 16, with no label.
    pub const fn new(len: usize) -> Self {
        Self {
            len,
            align: Self::MIN_ALIGN,
            label: "",
            runtime_label: Label::EMPTY,
        }
    }

    /// Sets the alignment. A head refuses one that is not a power of two.
    pub const fn with_align(self, align: usize) -> Self {
        Self { align, ..self }
    }

    /// Sets a fixed label.
    pub const fn with_label(self, label: &'static str) -> Self {
        Self {
            label,
            runtime_label: Label::EMPTY,
            ..self
        }
    }

    /// Sets a label that is made at run time, such as `path.display()`, with no heap call. A
    /// [`Label`] keeps the end of a long one.
    pub fn with_runtime_label(self, label: impl Display) -> Self {
        Self {
            label: "",
            runtime_label: Label::new(label),
            ..self
        }
    }

    /// The label, of whichever kind, or the empty string.
    #[must_use]
    pub fn label_text(&self) -> &str {
        self.runtime_label.or(self.label)
    }

    /// The alignment that the block will keep.
    pub(crate) fn block_align(&self) -> usize {
        self.align.max(Self::MIN_ALIGN)
    }
}
