//! A list of strings or slices that a handle can refer to.

#![expect(unsafe_code, reason = "hides the lifetime of a slice's references")]

use core::ops::Index;
use core::ptr::{self, NonNull};
use core::{fmt, iter, slice};

/// A `[&T]` whose type has no lifetime, so that it can be [shared](crate::FrameArenas::share).
///
/// It exists only behind a reference, and its items last as long as that reference does.
///
/// ```
/// use frame_memory::{FrameArenas, FrameHandle, RefSlice};
///
/// let arenas = FrameArenas::new(1, 4096);
/// let labels: FrameHandle<RefSlice<str>> = arenas.share(|arena| {
///     RefSlice::new(arena.alloc_slice_fill_with(2, |id| &*arena.format(format_args!("unit {id}"))))
/// });
/// assert_eq!(arenas.get(labels).unwrap().as_slice(), ["unit 0", "unit 1"]);
/// ```
#[repr(transparent)]
pub struct RefSlice<T: ?Sized>([NonNull<T>]);

// SAFETY: it yields only `&T`, as the slice of references did.
unsafe impl<T: ?Sized + Sync> Sync for RefSlice<T> {}

impl<T: ?Sized> RefSlice<T> {
    /// Wraps `items`, with no copy.
    #[inline]
    #[must_use]
    pub fn new<'a>(items: &'a [&'a T]) -> &'a Self {
        // SAFETY: `NonNull<T>` has the layout of `&T`, and this type is a transparent wrapper.
        unsafe { &*(ptr::from_ref(items) as *const Self) }
    }

    /// The items.
    #[inline]
    #[must_use]
    pub fn as_slice(&self) -> &[&T] {
        // SAFETY: `self` came from `new`, so the items are references that last at least as long.
        unsafe { &*(ptr::from_ref(self) as *const [&T]) }
    }

    /// How many items it has.
    #[must_use]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no item.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each item, in order.
    pub fn iter(&self) -> iter::Copied<slice::Iter<'_, &T>> {
        self.as_slice().iter().copied()
    }
}

impl<T: ?Sized> Index<usize> for RefSlice<T> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: usize) -> &T {
        self.as_slice()[index]
    }
}

impl<'a, T: ?Sized> IntoIterator for &'a RefSlice<T> {
    type Item = &'a T;
    type IntoIter = iter::Copied<slice::Iter<'a, &'a T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for RefSlice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}
