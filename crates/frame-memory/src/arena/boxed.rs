//! One value in an arena that is dropped as usual.

#![expect(unsafe_code, reason = "owns a value through a raw pointer")]

use core::borrow::Borrow;
use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::marker::PhantomData;
use core::mem::ManuallyDrop;
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;

use super::Arena;
use crate::ArenaFull;
use crate::typed::{self, Panic, Return};

/// A value in an arena, made by [`Arena::boxed`]. It drops the value, so `T` may have a destructor.
///
/// The bytes stay in use until the scope ends or the arena is reset. For a trait object or a slice,
/// see [`unsize_box!`](crate::unsize_box).
pub struct ArenaBox<'a, T: ?Sized + 'a> {
    value: NonNull<T>,
    owns: PhantomData<(&'a (), T)>,
}

// SAFETY: the box owns its value, and never uses the arena.
unsafe impl<T: ?Sized + Send> Send for ArenaBox<'_, T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Sync> Sync for ArenaBox<'_, T> {}

impl Arena {
    /// Moves `value` into the arena, in a box that drops it.
    ///
    /// ```
    /// use std::rc::Rc;
    ///
    /// let (arena, mesh) = (frame_memory::Arena::with_capacity(4096), Rc::new("cube"));
    /// let draw = arena.boxed((mesh.clone(), 12));
    /// assert_eq!((draw.1, Rc::strong_count(&mesh)), (12, 2));
    /// drop(draw);
    /// assert_eq!(Rc::strong_count(&mesh), 1);
    /// ```
    ///
    /// # Panics
    ///
    /// Where [`try_boxed`](Self::try_boxed) gives an error.
    #[inline(always)]
    #[track_caller]
    pub fn boxed<T>(&self, value: T) -> ArenaBox<'_, T> {
        let Ok(value) = typed::value::<Panic, T>(self, value);
        ArenaBox::owning(value)
    }

    /// Moves `value` into the arena, as [`boxed`](Self::boxed) does.
    ///
    /// # Errors
    ///
    /// As for [`try_alloc`](Self::try_alloc).
    #[inline(always)]
    pub fn try_boxed<T>(&self, value: T) -> Result<ArenaBox<'_, T>, ArenaFull> {
        typed::value::<Return, T>(self, value).map(ArenaBox::owning)
    }
}

impl<'a, T> ArenaBox<'a, T> {
    /// `value` is a new allocation, which nothing else will drop.
    #[inline(always)]
    fn owning(value: &'a mut T) -> Self {
        Self {
            value: value.into(),
            owns: PhantomData,
        }
    }

    /// Moves the value out.
    #[inline]
    #[must_use]
    pub fn into_inner(this: Self) -> T {
        // SAFETY: the box owns the value, and no longer drops it.
        unsafe { ManuallyDrop::new(this).value.read() }
    }
}

impl<'a, T: ?Sized> ArenaBox<'a, T> {
    /// Turns it into a reference that lasts as long as the arena's other allocations. The value is
    /// then never dropped.
    #[inline]
    #[must_use]
    pub fn leak(this: Self) -> &'a mut T {
        // SAFETY: the box owns the value, whose bytes last for `'a`, and no longer drops it.
        unsafe { &mut *ManuallyDrop::new(this).value.as_ptr() }
    }

    /// For [`unsize_box!`](crate::unsize_box).
    ///
    /// # Safety
    ///
    /// `coerce` returns its argument, changed by nothing but a coercion.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn unsize<U: ?Sized>(
        this: Self,
        coerce: impl FnOnce(NonNull<T>) -> NonNull<U>,
    ) -> ArenaBox<'a, U> {
        ArenaBox {
            value: coerce(ManuallyDrop::new(this).value),
            owns: PhantomData,
        }
    }
}

/// Turns an [`ArenaBox`] into one of a trait object or a slice, as the standard box does by itself.
///
/// ```
/// use frame_memory::{Arena, unsize_box};
///
/// let arena = Arena::with_capacity(4096);
/// let name = String::from("orc");
/// let mut steps = arena.vec();
/// steps.push(unsize_box!(arena.boxed(move || name.len()), dyn Fn() -> usize));
/// steps.push(unsize_box!(arena.boxed(|| 4), dyn Fn() -> usize));
/// assert_eq!(steps.iter().map(|step| step()).sum::<usize>(), 7);
/// ```
#[macro_export]
macro_rules! unsize_box {
    ($boxed:expr, $unsized:ty $(,)?) => {
        match $boxed {
            // SAFETY: the closure can only coerce its argument.
            boxed => unsafe {
                $crate::ArenaBox::unsize(boxed, |value| -> ::core::ptr::NonNull<$unsized> { value })
            },
        }
    };
}

impl<T: ?Sized> Drop for ArenaBox<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the box owns the value.
        unsafe { self.value.drop_in_place() };
    }
}

impl<T: ?Sized> Deref for ArenaBox<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the box owns the value, whose bytes outlast it.
        unsafe { self.value.as_ref() }
    }
}

impl<T: ?Sized> DerefMut for ArenaBox<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`.
        unsafe { self.value.as_mut() }
    }
}

impl<T: ?Sized> AsRef<T> for ArenaBox<'_, T> {
    fn as_ref(&self) -> &T {
        self
    }
}

impl<T: ?Sized> AsMut<T> for ArenaBox<'_, T> {
    fn as_mut(&mut self) -> &mut T {
        self
    }
}

impl<T: ?Sized> Borrow<T> for ArenaBox<'_, T> {
    fn borrow(&self) -> &T {
        self
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for ArenaBox<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: ?Sized + fmt::Display> fmt::Display for ArenaBox<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: ?Sized + PartialEq> PartialEq for ArenaBox<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        T::eq(self, other)
    }
}

impl<T: ?Sized + Eq> Eq for ArenaBox<'_, T> {}

impl<T: ?Sized + PartialOrd> PartialOrd for ArenaBox<'_, T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        T::partial_cmp(self, other)
    }
}

impl<T: ?Sized + Ord> Ord for ArenaBox<'_, T> {
    fn cmp(&self, other: &Self) -> Ordering {
        T::cmp(self, other)
    }
}

impl<T: ?Sized + Hash> Hash for ArenaBox<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        T::hash(self, state);
    }
}
