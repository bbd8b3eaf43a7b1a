//! Our arena and its peers.

use std::alloc::Layout;
use std::ptr::NonNull;

use allocator_api2::alloc::Allocator;
use blink_alloc::{Blink, BlinkAlloc};
use bump_scope::Bump;
use bump_scope::alloc::Global;
use bump_scope::settings::{BumpAllocatorSettings, BumpSettings, True};
use bump_scope::traits::BumpAllocatorTyped;
use frame_memory::Arena;
use multitude::Alloc;

use super::{CAPACITY, Contender};

pub type BumpScope<const UP: bool, const MIN_ALIGN: usize = 1> =
    Bump<Global, BumpSettings<MIN_ALIGN, UP>>;
pub const UP: bool = true;
pub const DOWN: bool = false;

/// Implements [`Contender`] for an arena, given its own name for each job.
macro_rules! arena {
    (
        impl[$($generics:tt)*] $arena:ty: $new:expr,
        |$this:ident, $input:ident| { value: $value:expr, slice: $slice:expr, bytes: $bytes:expr }
    ) => {
        impl<$($generics)*> Contender for $arena {
            type Held<T: ?Sized> = NonNull<T>;
            type HeldBytes = NonNull<u8>;

            fn prepared() -> Self {
                $new
            }

            #[inline(always)]
            fn value<T: Copy>(&self, $input: T) -> NonNull<T> {
                let $this = self;
                NonNull::from($value)
            }

            #[inline(always)]
            fn slice<T: Copy>(&self, $input: &[T]) -> NonNull<[T]> {
                let $this = self;
                NonNull::from($slice)
            }

            #[inline(always)]
            fn bytes(&self, &$input: &'static Layout) -> NonNull<u8> {
                let $this = self;
                $bytes
            }

            #[inline(always)]
            fn reset(&mut self) {
                <$arena>::reset(self);
            }
        }
    };
}

arena! {
    impl[] Arena: Self::with_capacity(CAPACITY),
    |arena, input| {
        value: arena.alloc(input),
        slice: arena.alloc_slice_copy(input),
        bytes: arena.try_alloc_layout(input).expect("the arena has room")
    }
}

arena! {
    impl[const MIN_ALIGN: usize] bumpalo::Bump<MIN_ALIGN>: Self::with_min_align_and_capacity(CAPACITY),
    |bump, input| {
        value: bump.alloc(input),
        slice: bump.alloc_slice_copy(input),
        bytes: bump.alloc_layout(input)
    }
}

arena! {
    impl[S: BumpAllocatorSettings<GuaranteedAllocated = True>] Bump<Global, S>: Self::with_size(CAPACITY),
    |bump, input| {
        value: bump.alloc(input).into_raw(),
        slice: bump.alloc_slice_copy(input).into_raw(),
        bytes: bump.allocate_layout(input)
    }
}

arena! {
    impl[] Blink: Self::new_in(BlinkAlloc::with_chunk_size(CAPACITY)),
    |blink, input| {
        value: blink.put_no_drop(input),
        slice: blink.copy_slice(input),
        bytes: blink.allocator().allocate(input).expect("the arena has room").cast()
    }
}

arena! {
    impl[] multitude::Arena: Self::builder().with_capacity(CAPACITY).build(),
    |arena, input| {
        value: Alloc::leak(arena.alloc(input)),
        slice: Alloc::leak(arena.alloc_slice_copy(input)),
        bytes: arena.allocate(input).expect("the arena has room").cast()
    }
}
