//! Turns raw bytes into values, slices and strings, once for all three kinds of arena.

#![expect(
    unsafe_code,
    reason = "initialises raw memory and makes references to it"
)]

mod methods;

use core::alloc::Layout;
use core::marker::PhantomData;
use core::mem::{self, MaybeUninit, needs_drop};
use core::ptr::NonNull;
use core::slice;

use allocator_api2::alloc::AllocError;

use crate::gap::is_small;
use crate::{ArenaFull, ArenaFullCause, short};

pub(crate) use methods::allocation_methods;

/// Something that hands out bytes which last for `'a`.
///
/// # Safety
///
/// A pointer from any of the methods is aligned and valid for its layout, and nothing else uses
/// those bytes during `'a`.
pub(crate) unsafe trait Source<'a>: Copy {
    /// The inline path, which may always decline. `SMALL` promises that [`is_small`] holds.
    fn bump<const SMALL: bool>(self, layout: Layout) -> Option<NonNull<u8>>;

    /// A second attempt after `bump`, which runs out of line and makes no calls. It too may always
    /// decline.
    #[inline(always)]
    fn take_quickly(self, _: Layout) -> Option<NonNull<u8>> {
        None
    }

    /// Everything that `bump` declined, zero-sized layouts included.
    fn refill(self, layout: Layout) -> Result<NonNull<u8>, ArenaFullCause>;

    /// Takes back bytes that were never used, if it can.
    ///
    /// # Safety
    ///
    /// This source handed out the `size` bytes at `first`, and nothing refers to them.
    #[inline(always)]
    unsafe fn take_back(self, _first: NonNull<u8>, _size: usize) {}

    /// The free bytes and the capacity, for an error.
    fn room(self) -> (usize, usize);
}

/// What a method does on failure. The panicking methods do not wrap the `try_` ones, so that their
/// inline code has no `Result` to inspect.
pub(crate) trait OnFailure {
    type Error;
    #[track_caller]
    fn fail(error: ArenaFull) -> Self::Error;
}

pub(crate) enum Panic {}
pub(crate) enum Return {}
enum Discard {}

impl OnFailure for Panic {
    type Error = core::convert::Infallible;
    fn fail(error: ArenaFull) -> Self::Error {
        error.panic()
    }
}

impl OnFailure for Return {
    type Error = ArenaFull;
    fn fail(error: ArenaFull) -> ArenaFull {
        error
    }
}

impl OnFailure for Discard {
    type Error = AllocError;
    fn fail(_: ArenaFull) -> AllocError {
        AllocError
    }
}

/// Fails the build for a type with a destructor.
#[track_caller] // Keeps the standard library's frames out of the compiler's message.
pub(crate) const fn assert_no_destructor<T>() {
    assert!(
        !needs_drop::<T>(),
        "an arena never runs destructors, so this type would leak what it owns: \
         put it in `arena.boxed()` or `arena.vec()`, which drop it, or wrap it in `ManuallyDrop`"
    );
}

#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn fail<'a, F: OnFailure>(
    source: impl Source<'a>,
    cause: ArenaFullCause,
    size: usize,
    align: usize,
) -> F::Error {
    let (free_bytes, capacity) = source.room();
    F::fail(ArenaFull::new(cause, size, align).in_arena(free_bytes, capacity))
}

#[cold]
#[inline(never)]
#[track_caller]
fn refill<'a, F: OnFailure>(
    source: impl Source<'a>,
    layout: Layout,
) -> Result<NonNull<u8>, F::Error> {
    match source.take_quickly(layout) {
        Some(bytes) => Ok(bytes),
        None => refill_slowly::<F>(source, layout),
    }
}

/// Separate from [`refill`], so that `refill` need not save registers.
#[cold]
#[inline(never)]
#[track_caller]
fn refill_slowly<'a, F: OnFailure>(
    source: impl Source<'a>,
    layout: Layout,
) -> Result<NonNull<u8>, F::Error> {
    match source.refill(layout) {
        Ok(bytes) => Ok(bytes),
        Err(cause) => Err(fail::<F>(source, cause, layout.size(), layout.align())),
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn bytes<'a, F: OnFailure>(
    source: impl Source<'a>,
    layout: Layout,
) -> Result<NonNull<u8>, F::Error> {
    match source.bump::<false>(layout) {
        Some(bytes) => Ok(bytes),
        None => refill::<F>(source, layout),
    }
}

/// [`bytes`] for a layout that [`is_small`].
#[inline(always)]
#[track_caller]
fn small_bytes<'a, F: OnFailure>(
    source: impl Source<'a>,
    layout: Layout,
) -> Result<NonNull<u8>, F::Error> {
    match source.bump::<true>(layout) {
        Some(bytes) => Ok(bytes),
        None => refill::<F>(source, layout),
    }
}

/// [`bytes`] in the form that `Allocator::allocate` returns.
#[inline(always)]
pub(crate) fn block<'a>(
    source: impl Source<'a>,
    layout: Layout,
) -> Result<NonNull<[u8]>, AllocError> {
    Ok(NonNull::slice_from_raw_parts(
        bytes::<Discard>(source, layout)?,
        layout.size(),
    ))
}

#[inline(always)]
#[track_caller]
pub(crate) fn value<'a, F: OnFailure, T>(
    source: impl Source<'a>,
    value: T,
) -> Result<&'a mut T, F::Error> {
    let layout = Layout::new::<T>();
    let bytes = if const { is_small(Layout::new::<T>()) } {
        small_bytes::<F>(source, layout)?
    } else {
        bytes::<F>(source, layout)?
    };
    // SAFETY: by `Source`, the bytes suit a `T` and are ours alone for `'a`.
    Ok(unsafe { bytes.cast::<MaybeUninit<T>>().as_mut() }.write(value))
}

#[inline(always)]
#[track_caller]
pub(crate) fn copy<'a, F: OnFailure, T: Copy>(
    source: impl Source<'a>,
    items: &[T],
) -> Result<&'a mut [T], F::Error> {
    let layout = Layout::for_value(items);
    let from = items.as_ptr().cast::<u8>();
    // SAFETY: by `Source`, the bytes suit `items`, cannot overlap them, and are ours alone for
    // `'a`.
    unsafe {
        let first = if short::fits::<T>(items.len()) {
            let first = small_bytes::<F>(source, layout)?;
            short::copy(items, first.as_ptr());
            first
        } else {
            let first = bytes::<F>(source, layout)?;
            first.as_ptr().copy_from_nonoverlapping(from, layout.size());
            first
        };
        Ok(slice::from_raw_parts_mut(
            first.cast().as_ptr(),
            items.len(),
        ))
    }
}

#[inline(always)]
#[track_caller]
pub(crate) fn string<'a, F: OnFailure>(
    source: impl Source<'a>,
    text: &str,
) -> Result<&'a mut str, F::Error> {
    let bytes = copy::<F, u8>(source, text.as_bytes())?;
    // SAFETY: a copy of a `str` is UTF-8.
    Ok(unsafe { core::str::from_utf8_unchecked_mut(bytes) })
}

/// Uninitialised room for `len` items.
#[inline(always)]
#[track_caller]
pub(crate) fn array<'a, F: OnFailure, T>(
    source: impl Source<'a>,
    align: usize,
    len: usize,
) -> Result<*mut T, F::Error> {
    let Ok(layout) = Layout::array::<T>(len).and_then(|array| array.align_to(align)) else {
        return Err(fail::<F>(
            source,
            ArenaFullCause::ImpossibleLayout,
            len.saturating_mul(size_of::<T>()),
            align,
        ));
    };
    Ok(bytes::<F>(source, layout)?.cast().as_ptr())
}

#[inline(always)]
#[track_caller]
pub(crate) fn fill<'a, F: OnFailure, T>(
    source: impl Source<'a>,
    align: usize,
    len: usize,
    mut item: impl FnMut(usize) -> T,
) -> Result<&'a mut [T], F::Error> {
    let first = array::<F, T>(source, align, len)?;
    let unfinished = Unfinished {
        source,
        items: core::ptr::slice_from_raw_parts_mut(first, len),
        life: PhantomData,
    };
    for index in 0..len {
        // SAFETY: by `Source`, there is room for `len` items. The bytes are already ours, so `item`
        // may allocate too; if it panics, no reference to them has been made.
        unsafe { first.add(index).write(item(index)) };
    }
    mem::forget(unfinished);
    // SAFETY: every item was written, and the bytes are ours alone for `'a`.
    Ok(unsafe { slice::from_raw_parts_mut(first, len) })
}

/// A slice that [`fill`] is writing. It is dropped only if the initialiser panics.
struct Unfinished<'a, S: Source<'a>, T> {
    source: S,
    items: *mut [T],
    life: PhantomData<&'a ()>,
}

impl<'a, S: Source<'a>, T> Drop for Unfinished<'a, S, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the source handed out these bytes, so their address is not zero. No reference to
        // them has been made, and the items have no destructor.
        unsafe {
            let first = NonNull::new_unchecked(self.items.cast());
            self.source
                .take_back(first, self.items.len() * size_of::<T>());
        }
    }
}
