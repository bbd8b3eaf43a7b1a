//! Frame data that travels between systems.

#![expect(unsafe_code, reason = "checks a reference's lifetime at run time")]

use core::fmt;
use core::hash::{Hash, Hasher};
use core::ptr::{self, NonNull};

use super::FrameArenas;
use super::thread::Epoch;
use crate::Arena;

/// Refers to data in a [`FrameArenas`] without borrowing it, so it can be kept in a resource or
/// component and read on another thread.
///
/// [`FrameArenas::share`] makes one, and [`FrameArenas::get`] reads it until the next reset.
pub struct FrameHandle<T: ?Sized + 'static> {
    pub(super) data: NonNull<T>,
    pub(super) epoch: Epoch,
}

// SAFETY: a handle yields only `&T`, which may cross threads since `T` is `Sync`.
unsafe impl<T: ?Sized + Sync> Send for FrameHandle<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Sync> Sync for FrameHandle<T> {}

impl FrameArenas {
    /// Builds data in this thread's arena, and returns a handle to it.
    ///
    /// ```
    /// use frame_memory::{FrameArenas, FrameHandle};
    ///
    /// let mut arenas = FrameArenas::new(2, 4096);
    /// let visible: FrameHandle<[u32]> = arenas.share(|arena| arena.collect((0..6).step_by(2)));
    ///
    /// std::thread::scope(|threads| {
    ///     threads.spawn(|| assert_eq!(arenas.get(visible), Some(&[0, 2, 4][..])));
    /// });
    ///
    /// arenas.reset();
    /// assert_eq!(arenas.get(visible), None);
    /// ```
    ///
    /// `build` must work for any lifetime of the arena, so it cannot return a scope's data or a
    /// local's. `T` is `'static` so that the data holds no shorter reference either; for a list of
    /// strings or slices, see [`RefSlice`](crate::RefSlice).
    #[inline]
    pub fn share<T: ?Sized + Sync + 'static>(
        &self,
        build: impl for<'a> FnOnce(&'a Arena) -> &'a T,
    ) -> FrameHandle<T> {
        FrameHandle {
            data: build(self.local()).into(),
            epoch: self.epoch,
        }
    }

    /// The handle's data. `None` after a reset, or if another `FrameArenas` made the handle.
    #[inline]
    #[must_use]
    pub fn get<T: ?Sized + Sync + 'static>(&self, handle: FrameHandle<T>) -> Option<&T> {
        if !self.made(handle) {
            return None;
        }
        // SAFETY: epochs are unique, so the data is static or in a root arena of this set, which
        // has not been reset since, and cannot be while `self` is borrowed.
        Some(unsafe { handle.data.as_ref() })
    }

    /// Whether this set made the handle, and has not been reset since.
    #[inline]
    pub(super) fn made<T: ?Sized>(&self, handle: FrameHandle<T>) -> bool {
        handle.epoch == self.epoch
    }
}

impl<T: ?Sized> Clone for FrameHandle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for FrameHandle<T> {}

/// Handles are equal if they refer to the same bytes in the same frame.
impl<T: ?Sized> PartialEq for FrameHandle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.epoch == other.epoch && ptr::eq(self.data.as_ptr(), other.data.as_ptr())
    }
}

impl<T: ?Sized> Eq for FrameHandle<T> {}

impl<T: ?Sized> Hash for FrameHandle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.data.hash(state);
    }
}

impl<T: ?Sized> fmt::Debug for FrameHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FrameHandle")
            .field("epoch", &self.epoch)
            .finish_non_exhaustive()
    }
}
