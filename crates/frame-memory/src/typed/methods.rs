//! The `alloc` methods that an arena, a shared arena and a lease have in common.

/// The public methods of a type whose `&self` is a [`Source`](super::Source); results last for `$life`.
macro_rules! allocation_methods {
    ($life:lifetime) => {
        /// Moves `value` into the arena.
        ///
        /// An arena never runs destructors, so a `T` that has one fails to build.
        ///
        /// # Panics
        ///
        /// Where [`try_alloc`](Self::try_alloc) gives an error.
        #[inline(always)]
        #[track_caller]
        pub fn alloc<T>(&self, value: T) -> &$life mut T {
            const { $crate::typed::assert_no_destructor::<T>() };
            let Ok(value) = $crate::typed::value::<$crate::typed::Panic, T>(self, value);
            value
        }

        /// Moves `value` into the arena, as [`alloc`](Self::alloc) does.
        ///
        /// # Errors
        ///
        /// If it does not fit, and the arena may not spill or the heap refuses.
        #[inline(always)]
        pub fn try_alloc<T>(&self, value: T) -> Result<&$life mut T, $crate::ArenaFull> {
            const { $crate::typed::assert_no_destructor::<T>() };
            $crate::typed::value::<$crate::typed::Return, T>(self, value)
        }

        /// Copies `items` into the arena.
        ///
        /// # Panics
        ///
        /// Where [`try_alloc_slice_copy`](Self::try_alloc_slice_copy) gives an error.
        #[inline(always)]
        #[track_caller]
        pub fn alloc_slice_copy<T: Copy>(&self, items: &[T]) -> &$life mut [T] {
            let Ok(items) = $crate::typed::copy::<$crate::typed::Panic, T>(self, items);
            items
        }

        /// Copies `items` into the arena.
        ///
        /// # Errors
        ///
        /// As for [`try_alloc`](Self::try_alloc).
        #[inline(always)]
        pub fn try_alloc_slice_copy<T: Copy>(&self, items: &[T]) -> Result<&$life mut [T], $crate::ArenaFull> {
            $crate::typed::copy::<$crate::typed::Return, T>(self, items)
        }

        /// Makes a slice of `len` items, calling `item` with each index in order.
        ///
        /// A `T` with a destructor fails to build. If `item` panics, an [`Arena`](crate::Arena)
        /// takes the slice's bytes back, provided that they are still its newest.
        ///
        /// # Panics
        ///
        /// Where [`try_alloc_slice_fill_with`](Self::try_alloc_slice_fill_with) gives an error.
        #[inline(always)]
        #[track_caller]
        pub fn alloc_slice_fill_with<T>(&self, len: usize, item: impl FnMut(usize) -> T) -> &$life mut [T] {
            const { $crate::typed::assert_no_destructor::<T>() };
            let Ok(items) = $crate::typed::fill::<$crate::typed::Panic, T>(self, align_of::<T>(), len, item);
            items
        }

        /// Makes a slice of `len` items, calling `item` with each index in order.
        ///
        /// # Errors
        ///
        /// As for [`try_alloc`](Self::try_alloc), and if no slice can be that long.
        #[inline(always)]
        pub fn try_alloc_slice_fill_with<T>(&self, len: usize, item: impl FnMut(usize) -> T) -> Result<&$life mut [T], $crate::ArenaFull> {
            const { $crate::typed::assert_no_destructor::<T>() };
            $crate::typed::fill::<$crate::typed::Return, T>(self, align_of::<T>(), len, item)
        }

        /// Makes a slice of `len` copies of `item`, with
        /// [`alloc_slice_fill_with`](Self::alloc_slice_fill_with).
        #[inline(always)]
        #[track_caller]
        pub fn alloc_slice_fill_copy<T: Copy>(&self, len: usize, item: T) -> &$life mut [T] {
            self.alloc_slice_fill_with(len, |_| item)
        }

        /// Makes a slice of `len` default items, with
        /// [`alloc_slice_fill_with`](Self::alloc_slice_fill_with).
        #[inline(always)]
        #[track_caller]
        pub fn alloc_slice_fill_default<T: Default>(&self, len: usize) -> &$life mut [T] {
            self.alloc_slice_fill_with(len, |_| T::default())
        }

        /// Clones `items` into the arena, with
        /// [`alloc_slice_fill_with`](Self::alloc_slice_fill_with).
        #[inline(always)]
        #[track_caller]
        pub fn alloc_slice_clone<T: Clone>(&self, items: &[T]) -> &$life mut [T] {
            self.alloc_slice_fill_with(items.len(), |index| items[index].clone())
        }

        /// As [`alloc_slice_fill_with`](Self::alloc_slice_fill_with), with the first item aligned
        /// to at least `align` bytes: 16, 32 or 64 for SIMD.
        ///
        /// # Panics
        ///
        /// Where [`try_alloc_slice_aligned`](Self::try_alloc_slice_aligned) gives an error.
        #[inline(always)]
        #[track_caller]
        pub fn alloc_slice_aligned<T>(&self, align: usize, len: usize, item: impl FnMut(usize) -> T) -> &$life mut [T] {
            const { $crate::typed::assert_no_destructor::<T>() };
            let Ok(items) = $crate::typed::fill::<$crate::typed::Panic, T>(self, align, len, item);
            items
        }

        /// Makes an aligned slice, as [`alloc_slice_aligned`](Self::alloc_slice_aligned) does.
        ///
        /// # Errors
        ///
        /// As for [`try_alloc_slice_fill_with`](Self::try_alloc_slice_fill_with), and if `align`
        /// is not a power of two.
        #[inline(always)]
        pub fn try_alloc_slice_aligned<T>(&self, align: usize, len: usize, item: impl FnMut(usize) -> T) -> Result<&$life mut [T], $crate::ArenaFull> {
            const { $crate::typed::assert_no_destructor::<T>() };
            $crate::typed::fill::<$crate::typed::Return, T>(self, align, len, item)
        }

        /// Copies `text` into the arena.
        ///
        /// # Panics
        ///
        /// Where [`try_alloc_str`](Self::try_alloc_str) gives an error.
        #[inline(always)]
        #[track_caller]
        pub fn alloc_str(&self, text: &str) -> &$life mut str {
            let Ok(text) = $crate::typed::string::<$crate::typed::Panic>(self, text);
            text
        }

        /// Copies `text` into the arena.
        ///
        /// # Errors
        ///
        /// As for [`try_alloc`](Self::try_alloc).
        #[inline(always)]
        pub fn try_alloc_str(&self, text: &str) -> Result<&$life mut str, $crate::ArenaFull> {
            $crate::typed::string::<$crate::typed::Return>(self, text)
        }

        /// Takes uninitialised bytes, valid for as long as a reference from [`alloc`](Self::alloc)
        /// would be. A zero-sized layout gets a dangling pointer, and takes no room.
        ///
        /// # Errors
        ///
        /// As for [`try_alloc`](Self::try_alloc).
        #[inline(always)]
        pub fn try_alloc_layout(&self, layout: core::alloc::Layout) -> Result<core::ptr::NonNull<u8>, $crate::ArenaFull> {
            $crate::typed::bytes::<$crate::typed::Return>(self, layout)
        }
    };
}
pub(crate) use allocation_methods;
