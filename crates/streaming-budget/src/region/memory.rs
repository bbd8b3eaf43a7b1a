//! The bytes behind a region, and whatever keeps them alive.

#![expect(
    unsafe_code,
    reason = "blocks on many threads point into one buffer, so no reference to all of it may exist"
)]

use std::{
    panic::{RefUnwindSafe, UnwindSafe},
    ptr::NonNull,
};

use crate::align::padding_after;

/// The smallest page size of any supported platform.
const PAGE: usize = 4096;

/// Initialised bytes that stay at one address, untouched by anything but blocks, until this drops.
pub(super) struct Memory {
    bytes: NonNull<[u8]>,
    /// A leaked `Box`. A real `Box` claims unique access whenever it is moved, which would
    /// invalidate the pointers into its contents.
    owner: NonNull<dyn AsMut<[u8]> + Send>,
}

// SAFETY: the owner is `Send`, and `bytes` stands for a `&mut [u8]` borrowed from it.
unsafe impl Send for Memory {}
// SAFETY: `&Memory` gives out only an address and a length; it never reaches the owner.
unsafe impl Sync for Memory {}

impl UnwindSafe for Memory {}
impl RefUnwindSafe for Memory {}

impl Memory {
    /// Zeroed memory that starts on a page, so that offsets are the same from run to run.
    pub(super) fn allocate(len: usize) -> Option<Self> {
        let buffer = bytemuck::try_zeroed_vec::<u8>(len.checked_add(PAGE - 1)?).ok()?;
        Some(Self::new(buffer, |bytes| {
            let start = padding_after(bytes.as_ptr().addr(), 0, PAGE);
            let bytes = &mut bytes[start..start + len];
            pre_fault(bytes);
            bytes
        }))
    }

    /// All of the caller's memory, as it is.
    pub(super) fn adopt(owner: impl AsMut<[u8]> + Send + 'static) -> Self {
        Self::new(owner, |bytes| bytes)
    }

    fn new(
        owner: impl AsMut<[u8]> + Send + 'static,
        select: impl FnOnce(&mut [u8]) -> &mut [u8],
    ) -> Self {
        let owner: Box<dyn AsMut<[u8]> + Send> = Box::new(owner);
        // Built before `as_mut` runs, so that a panic there still drops the owner.
        let mut memory = Self {
            bytes: NonNull::slice_from_raw_parts(NonNull::dangling(), 0),
            owner: NonNull::from(Box::leak(owner)),
        };
        // SAFETY: the box was just leaked. This is the only borrow of it before `drop`, so the
        // slice stays valid and exclusive until then, whatever the owner's `as_mut` does.
        let owner = unsafe { memory.owner.as_mut() };
        memory.bytes = NonNull::from(select(owner.as_mut()));
        memory
    }

    #[inline]
    pub(super) fn start(&self) -> NonNull<u8> {
        self.bytes.cast()
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: `owner` came from `Box::leak`. Each block keeps this `Memory` alive, so none is
        // left to use the bytes.
        drop(unsafe { Box::from_raw(self.owner.as_ptr()) });
    }
}

/// Writes to every page. The system maps zeroed pages lazily, and the compiler would drop a
/// plain write of zero.
fn pre_fault(zeroed: &mut [u8]) {
    for byte in zeroed.iter_mut().step_by(PAGE) {
        // SAFETY: the pointer comes from a live `&mut u8`.
        unsafe { std::ptr::write_volatile(byte, 0) };
    }
}
