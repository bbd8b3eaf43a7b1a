//! Where a frame's short-lived data comes from: arenas, the heap or reused buffers. The simulation
//! is generic over the three.

mod arena;
mod heap;
mod reuse;

use std::fmt;
use std::ops::{Deref, DerefMut};

use bevy_ecs::resource::Resource;
use clap::ValueEnum;
use serde::Serialize;

pub use heap::Heap;
pub use reuse::{Item, Reuse};

/// Which source of memory a run uses. As a resource, it picks the systems that run.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Resource,
)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Per-worker arenas, reset each frame
    #[default]
    Arena,
    /// New vectors and strings, but still the region and the pool
    Heap,
    /// Vectors and strings that are kept and reused by hand
    Reuse,
    /// New vectors for everything: no arena, region or pool
    Plain,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Arena, Self::Heap, Self::Reuse, Self::Plain];

    pub fn name(self) -> &'static str {
        match self {
            Self::Arena => "arena",
            Self::Heap => "heap",
            Self::Reuse => "reuse",
            Self::Plain => "plain",
        }
    }
}

/// One thread's source of temporary buffers.
///
/// A buffer is filled first and computed on in place afterwards. The arithmetic is thus not generic,
/// so every mode runs the same machine code for it and none gains from lucky inlining.
pub trait Scratch: 'static {
    type Slice<'a, T: Item>: DerefMut<Target = [T]>;

    type Text<'a>: Deref<Target = str>;

    /// Runs `body`, whose buffers are all released by the time it returns.
    fn scope<R>(&self, body: impl FnOnce(&Self) -> R) -> R;

    fn copy<T: Item>(&self, items: &[T]) -> Self::Slice<'_, T>;

    fn repeat<T: Item>(&self, len: usize, item: T) -> Self::Slice<'_, T>;

    fn text(&self, text: fmt::Arguments<'_>) -> Self::Text<'_>;
}

/// A list under construction.
pub trait List<T>: DerefMut<Target = [T]> {
    fn push(&mut self, item: T);
}

impl<T> List<T> for Vec<T> {
    #[inline(always)]
    fn push(&mut self, item: T) {
        self.push(item);
    }
}

/// A resource that gives each thread its [`Scratch`], and carries lists from system to system.
pub trait Memory: Resource {
    type Scratch: Scratch;
    type List<'a, T: Copy + 'a>: List<T>;
    /// What a resource keeps of a list, so that later systems can read it in this frame.
    type Shared<T: Copy + Send + Sync + 'static>: Default + Send + Sync + 'static;

    /// Runs `work` in a scope of this thread's scratch. `work` must not wait on other tasks.
    fn with_scratch<R>(&self, work: impl FnOnce(&Self::Scratch) -> R) -> R;

    /// Builds a list, with room for `capacity` items at first, and puts it in `shared`.
    fn share<T: Copy + Send + Sync + 'static>(
        &self,
        shared: &mut Self::Shared<T>,
        capacity: usize,
        build: impl FnOnce(&mut Self::List<'_, T>),
    );

    /// The list that was put in `shared` in this frame.
    fn read<'a, T: Copy + Send + Sync + 'static>(&'a self, shared: &'a Self::Shared<T>) -> &'a [T];
}
