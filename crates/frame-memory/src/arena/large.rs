//! Values that are initialised in place, since they are too large for the stack.

#![expect(unsafe_code, reason = "makes references to new bytes")]
#![expect(clippy::mut_from_ref, reason = "nothing else refers to the new bytes")]

use core::alloc::Layout;
use core::mem::MaybeUninit;

use super::Arena;
use crate::ArenaFull;
use crate::typed::{self, OnFailure, Panic, Return, assert_no_destructor};

#[inline(always)]
#[track_caller]
fn uninit<F: OnFailure, T>(arena: &Arena) -> Result<&mut MaybeUninit<T>, F::Error> {
    let bytes = typed::bytes::<F>(arena, Layout::new::<T>())?;
    // SAFETY: by `Source`, the bytes suit a `T`, and are ours alone while the arena is borrowed.
    Ok(unsafe { bytes.cast().as_mut() })
}

#[cfg(feature = "bytemuck")]
#[inline(always)]
fn zeroed<T: bytemuck::Zeroable>(place: &mut MaybeUninit<T>) -> &mut T {
    // SAFETY: the place has room for a `T`, and by `Zeroable`, zeroes are one.
    unsafe {
        place.as_mut_ptr().write_bytes(0, 1);
        place.assume_init_mut()
    }
}

impl Arena {
    /// Room for a `T` that is filled in place, so that it never passes through the stack.
    ///
    /// A `T` with a destructor fails to build.
    ///
    /// # Panics
    ///
    /// Where [`try_alloc_uninit`](Self::try_alloc_uninit) gives an error.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn alloc_uninit<T>(&self) -> &mut MaybeUninit<T> {
        const { assert_no_destructor::<T>() };
        let Ok(place) = uninit::<Panic, T>(self);
        place
    }

    /// Room for a `T`, as [`alloc_uninit`](Self::alloc_uninit) gives.
    ///
    /// # Errors
    ///
    /// As for [`try_alloc`](Self::try_alloc).
    #[inline]
    pub fn try_alloc_uninit<T>(&self) -> Result<&mut MaybeUninit<T>, ArenaFull> {
        const { assert_no_destructor::<T>() };
        uninit::<Return, T>(self)
    }

    /// A `T` of all zeroes, which never passes through the stack.
    ///
    /// ```
    /// let arena = frame_memory::Arena::with_capacity(8 << 20);
    /// let heights: &mut [[f32; 1024]; 1024] = arena.alloc_zeroed();
    /// heights[512][512] += 1.0;
    /// ```
    ///
    /// # Panics
    ///
    /// Where [`try_alloc_zeroed`](Self::try_alloc_zeroed) gives an error.
    #[cfg(feature = "bytemuck")]
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn alloc_zeroed<T: bytemuck::Zeroable>(&self) -> &mut T {
        zeroed(self.alloc_uninit())
    }

    /// A `T` of all zeroes, as [`alloc_zeroed`](Self::alloc_zeroed) gives.
    ///
    /// # Errors
    ///
    /// As for [`try_alloc`](Self::try_alloc).
    #[cfg(feature = "bytemuck")]
    #[inline]
    pub fn try_alloc_zeroed<T: bytemuck::Zeroable>(&self) -> Result<&mut T, ArenaFull> {
        self.try_alloc_uninit().map(zeroed)
    }
}
