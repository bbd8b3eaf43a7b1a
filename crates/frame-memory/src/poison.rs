//! Makes the use of released bytes show: a pattern in debug builds, a report under AddressSanitizer.

#![expect(
    unsafe_code,
    reason = "writes to raw bytes and calls the sanitizer's runtime"
)]

/// What debug builds fill released bytes with.
const PATTERN: u8 = 0xDD;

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
/// The sanitizer describes each 8 bytes with one value, which it updates without an atomic. With
/// whole groups, every thread writes the same value, so none can undo another's update.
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
        // Padding within the range was never allowed.
        allow(first, len);
        // SAFETY: the caller's promise.
        unsafe { first.write_bytes(PATTERN, len) };
    }
    forbid(first, len);
}
