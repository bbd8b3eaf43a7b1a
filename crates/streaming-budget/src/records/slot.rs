//! A record's 8 bytes of bookkeeping, the same in a table and in the packed form.

use std::ops::Range;

pub(super) const SLOT_SIZE: usize = 8;

const ALIGN_BITS: u32 = 4;
const ALIGN_MASK: u32 = (1 << ALIGN_BITS) - 1;

pub(super) const MAX_LEN: usize = (u32::MAX >> ALIGN_BITS) as usize;
pub(super) const MAX_ALIGN: usize = 1 << ALIGN_MASK;

pub(super) fn is_valid_align(align: usize) -> bool {
    align.is_power_of_two() && align <= MAX_ALIGN
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot {
    offset: u32,
    /// The length in the high 28 bits, and the base 2 logarithm of the alignment in the low 4.
    shape: u32,
}

impl Slot {
    /// The slot of a removed record. Its range ends past the end of any table, so the bounds check
    /// of a read rejects it, with no separate test.
    pub(super) const REMOVED: Self = Self {
        offset: u32::MAX,
        shape: u32::MAX,
    };

    /// Each argument must be within its limit above.
    #[inline]
    pub(super) fn new(offset: usize, len: usize, align: usize) -> Self {
        debug_assert!(u32::try_from(offset).is_ok() && len <= MAX_LEN && is_valid_align(align));
        Self {
            offset: offset as u32,
            shape: (len as u32) << ALIGN_BITS | align.trailing_zeros(),
        }
    }

    #[inline]
    pub(super) fn from_bytes(bytes: [u8; SLOT_SIZE]) -> Self {
        let word = u64::from_le_bytes(bytes);
        Self {
            offset: word as u32,
            shape: (word >> 32) as u32,
        }
    }

    #[inline]
    pub(super) fn to_bytes(self) -> [u8; SLOT_SIZE] {
        (u64::from(self.shape) << 32 | u64::from(self.offset)).to_le_bytes()
    }

    #[inline]
    pub(super) fn offset(self) -> usize {
        self.offset as usize
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        (self.shape >> ALIGN_BITS) as usize
    }

    #[inline]
    pub(super) fn align(self) -> usize {
        1 << (self.shape & ALIGN_MASK)
    }

    /// With 32-bit pointers the end may wrap, which makes a range that no slice accepts.
    #[inline]
    pub(super) fn range(self) -> Range<usize> {
        self.offset()..self.offset().wrapping_add(self.len())
    }

    pub(super) fn moved_to(self, offset: usize) -> Self {
        Self::new(offset, self.len(), self.align())
    }
}
