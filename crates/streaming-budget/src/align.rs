//! Alignment arithmetic, shared by regions and record tables.

/// The bytes to skip after `base + offset` to reach a multiple of `align`, a power of two.
#[inline]
pub(crate) fn padding_after(base: usize, offset: usize, align: usize) -> usize {
    // Wrapping keeps the low bits, which are all that matter.
    base.wrapping_add(offset).wrapping_neg() & (align - 1)
}

/// The bytes by which `base + offset` is past a multiple of `align`, a power of two.
#[inline]
pub(crate) fn padding_before(base: usize, offset: usize, align: usize) -> usize {
    base.wrapping_add(offset) & (align - 1)
}
