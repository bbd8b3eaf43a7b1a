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
    pub label: &'static str,
}

impl Request {
    pub(super) const MIN_ALIGN: usize = 16;

    /// Asks for `len` bytes, aligned to 16, with no label.
    pub const fn new(len: usize) -> Self {
        Self {
            len,
            align: Self::MIN_ALIGN,
            label: "",
        }
    }

    /// Sets the alignment. A head refuses one that is not a power of two.
    pub const fn with_align(self, align: usize) -> Self {
        Self { align, ..self }
    }

    /// Sets the label. For names read at run time, leak each once with [`String::leak`].
    pub const fn with_label(self, label: &'static str) -> Self {
        Self { label, ..self }
    }
}
