//! Exposes use after release: a fill pattern in debug builds, a report under AddressSanitizer.

#![expect(
    unsafe_code,
    reason = "writes to raw bytes and calls the sanitizer's runtime"
)]

/// What debug builds fill released bytes with.
pub(crate) const PATTERN: u8 = 0xDD;

#[cfg(asan)]
unsafe extern "C" {
    // These change only the sanitizer's shadow of the bytes.
    safe fn __asan_poison_memory_region(first: *const u8, len: usize);
    safe fn __asan_unpoison_memory_region(first: *const u8, len: usize);
}

/// Marks bytes as in use.
#[inline(always)]
pub(crate) fn allow(_first: *const u8, _len: usize) {
    #[cfg(asan)]
    __asan_unpoison_memory_region(_first, _len);
}

/// [`allow`], while other threads do the same to neighbouring bytes.
///
/// The sanitizer keeps one shadow byte for each 8 bytes, and updates it non-atomically. Rounding
/// out to whole groups of 8 makes every thread write the same value, so none can undo another's
/// update.
#[inline(always)]
pub(crate) fn allow_concurrently(first: *const u8, len: usize) {
    if cfg!(asan) {
        let before = first.addr() % 8;
        allow(
            first.wrapping_sub(before),
            (before + len).next_multiple_of(8),
        );
    }
}

/// Marks bytes as not in use.
#[inline(always)]
pub(crate) fn forbid(_first: *const u8, _len: usize) {
    #[cfg(asan)]
    __asan_poison_memory_region(_first, _len);
}

/// Marks bytes that were in use as released.
///
/// # Safety
///
/// The bytes are valid for writes, and nothing refers to them any more.
#[inline(always)]
pub(crate) unsafe fn release(first: *mut u8, len: usize) {
    if cfg!(debug_assertions) {
        // Alignment padding in the range is still poisoned, so unpoison it before the fill.
        allow(first, len);
        // SAFETY: the caller's promise.
        unsafe { first.write_bytes(PATTERN, len) };
    }
    forbid(first, len);
}
