//! Memory for the tracker itself, which the counter does not see.
#![expect(unsafe_code, reason = "calls the system's allocator directly")]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    mem::{self, ManuallyDrop},
    ops::{Deref, DerefMut},
    ptr::NonNull,
    slice,
};

/// Like a `Box<[T]>`, but from the system's allocator, and for types that need no drop.
pub(super) struct Slab<T> {
    start: NonNull<T>,
    len: usize,
}

// SAFETY: a slab owns its values, as a box does.
unsafe impl<T: Send> Send for Slab<T> {}

impl<T> Slab<T> {
    pub(super) const fn empty() -> Self {
        Self {
            start: NonNull::dangling(),
            len: 0,
        }
    }

    /// `len` default values, or `None` if `len` is 0 or the system has no memory for them.
    pub(super) fn try_new(len: usize) -> Option<Self>
    where
        T: Default,
    {
        const { assert!(!mem::needs_drop::<T>()) };
        let layout = Layout::array::<T>(len).ok().filter(|all| all.size() > 0)?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { System.alloc(layout) })?.cast::<T>();
        for index in 0..len {
            // SAFETY: the allocation has room for `len` values.
            unsafe { start.add(index).write(T::default()) };
        }
        Some(Self { start, len })
    }

    pub(super) fn leak(self) -> &'static mut [T] {
        let slab = ManuallyDrop::new(self);
        // SAFETY: the values are initialised, and nothing else will reach or free them.
        unsafe { slice::from_raw_parts_mut(slab.start.as_ptr(), slab.len) }
    }
}

impl<T> Deref for Slab<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: `try_new` initialised `len` values.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Slab<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the slab is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<T> Drop for Slab<T> {
    fn drop(&mut self) {
        if self.len > 0 {
            let layout = Layout::for_value::<[T]>(self);
            // SAFETY: `try_new` allocated `start` with this layout.
            unsafe { System.dealloc(self.start.as_ptr().cast(), layout) };
        }
    }
}
