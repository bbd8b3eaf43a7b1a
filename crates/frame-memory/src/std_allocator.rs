//! The standard `Allocator` trait, by way of allocator-api2's, which has the same contract.

#![expect(unsafe_code, reason = "implements an unsafe trait")]
#![allow(
    clippy::incompatible_msrv,
    reason = "the build script includes this module only where the compiler has the trait"
)]

use core::alloc::{AllocError, Allocator, Layout};
use core::ptr::NonNull;

use allocator_api2::alloc::Allocator as Api2;

type Block = Result<NonNull<[u8]>, AllocError>;

macro_rules! forward {
    ($arena:ty) => {
        // SAFETY: each method forwards to the same one of allocator-api2's trait. Blocks last as
        // long as the reference's lifetime. The standard trait also forbids unwinding: these
        // methods run no code of the caller's, and report every failure as an error.
        unsafe impl Allocator for &$arena {
            #[inline(always)]
            fn allocate(&self, layout: Layout) -> Block {
                Api2::allocate(self, layout).map_err(|_| AllocError)
            }

            #[inline]
            unsafe fn deallocate(&self, first: NonNull<u8>, layout: Layout) {
                // SAFETY: the caller's promise.
                unsafe { Api2::deallocate(self, first, layout) }
            }

            #[inline]
            unsafe fn grow(&self, first: NonNull<u8>, old: Layout, new: Layout) -> Block {
                // SAFETY: the caller's promise.
                unsafe { Api2::grow(self, first, old, new) }.map_err(|_| AllocError)
            }

            #[inline]
            unsafe fn shrink(&self, first: NonNull<u8>, old: Layout, new: Layout) -> Block {
                // SAFETY: the caller's promise.
                unsafe { Api2::shrink(self, first, old, new) }.map_err(|_| AllocError)
            }
        }
    };
}

forward!(crate::Arena);
#[cfg(target_has_atomic = "ptr")]
forward!(crate::SharedArena);
