//! One interface over every allocator, so that each piece of work is written once.

mod arenas;
mod heaps;

use std::alloc::Layout;

pub use arenas::{BumpScope, DOWN, UP};
pub use heaps::{Heap, HeapBox, HeapVec};

/// Every arena starts with one chunk of this size, which no frame here outgrows.
pub const CAPACITY: usize = 1 << 20;

/// The name of the first contender in a row.
pub const OURS: &str = "ours";
pub const BUMPALO: &str = "bumpalo";
pub const SCOPE_UP: &str = "bump-scope up";
pub const SCOPE_DOWN: &str = "bump-scope down";
pub const BLINK: &str = "blink-alloc";
pub const MULTITUDE: &str = "multitude";
pub const MIMALLOC: &str = "mimalloc";
pub const SYSTEM: &str = "system heap";

/// An allocator, used through the fastest safe call that it has for each job.
pub trait Contender {
    /// What a program holds for an allocation: a pointer into an arena, or a box that frees it.
    type Held<T: ?Sized>;
    /// The same, for bytes with no type.
    type HeldBytes;

    fn prepared() -> Self;
    fn value<T: Copy>(&self, value: T) -> Self::Held<T>;
    fn slice<T: Copy>(&self, items: &[T]) -> Self::Held<[T]>;
    fn bytes(&self, layout: &'static Layout) -> Self::HeldBytes;

    /// Ends a frame, once all that was held has been dropped.
    fn reset(&mut self);
}

/// Makes the optimiser assume that all memory was read and changed here, at no cost in
/// instructions. So it cannot merge two allocations, or keep an arena's state in registers.
#[inline(always)]
pub fn barrier() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
}
