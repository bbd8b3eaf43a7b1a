//! Frame data that later systems change.

#![expect(unsafe_code, reason = "checks a reference's lifetime at run time")]

use core::fmt;
use core::marker::PhantomData;

use super::{FrameArenas, FrameHandle};
use crate::Arena;

/// The only handle to some data in a [`FrameArenas`], so whoever has `&mut` of it may change the
/// data. It is to [`FrameHandle`] what `&mut T` is to `&T`, and cannot be copied.
///
/// [`FrameArenas::share_mut`] makes one, and [`FrameArenas::get_mut`] uses it until the next reset.
pub struct FrameHandleMut<T: ?Sized + 'static> {
    /// Its pointer came from a `&mut T`. It is copied only under a borrow of this handle.
    pub(super) handle: FrameHandle<T>,
    /// Makes it invariant in `T`, and `Send` only if `T` is.
    unique: PhantomData<&'static mut T>,
}

impl FrameArenas {
    /// As [`share`](Self::share), for data that will be changed later.
    ///
    /// ```
    /// use frame_memory::FrameArenas;
    ///
    /// let mut arenas = FrameArenas::new(2, 4096);
    /// let mut depths = arenas.share_mut(|arena| arena.alloc_slice_copy(&[3, 1, 2]));
    ///
    /// std::thread::scope(|threads| {
    ///     threads.spawn(|| arenas.get_mut(&mut depths).unwrap().sort_unstable());
    /// });
    /// assert_eq!(arenas.get_ref(&depths), Some(&[1, 2, 3][..]));
    ///
    /// arenas.reset();
    /// assert_eq!(arenas.get_mut(&mut depths), None);
    /// ```
    #[inline]
    pub fn share_mut<T: ?Sized + Send + Sync + 'static>(
        &self,
        build: impl for<'a> FnOnce(&'a Arena) -> &'a mut T,
    ) -> FrameHandleMut<T> {
        FrameHandleMut {
            handle: FrameHandle {
                data: build(self.local()).into(),
                epoch: self.epoch,
            },
            unique: PhantomData,
        }
    }

    /// The handle's data, to change. `None` after a reset, or if another set made the handle.
    #[inline]
    #[must_use]
    pub fn get_mut<'a, T: ?Sized + Send + Sync + 'static>(
        &'a self,
        handle: &'a mut FrameHandleMut<T>,
    ) -> Option<&'a mut T> {
        if !self.made(handle.handle) {
            return None;
        }
        // SAFETY: the data is live, as in `get`. Only this handle leads to it, and it stays
        // borrowed.
        Some(unsafe { handle.handle.data.as_mut() })
    }

    /// The handle's data, to read. `None` after a reset, or if another set made the handle.
    #[inline]
    #[must_use]
    pub fn get_ref<'a, T: ?Sized + Send + Sync + 'static>(
        &'a self,
        handle: &'a FrameHandleMut<T>,
    ) -> Option<&'a T> {
        self.get(handle.handle)
    }
}

/// Gives up changing the data, for a handle that can be copied.
impl<T: ?Sized> From<FrameHandleMut<T>> for FrameHandle<T> {
    fn from(unique: FrameHandleMut<T>) -> Self {
        unique.handle
    }
}

impl<T: ?Sized> fmt::Debug for FrameHandleMut<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FrameHandleMut")
            .field("epoch", &self.handle.epoch)
            .finish_non_exhaustive()
    }
}
