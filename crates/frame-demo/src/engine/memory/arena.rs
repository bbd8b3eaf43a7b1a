//! Scratch from the frame's arenas.

use std::fmt;

use bevy_frame_memory::FrameMemory;
use frame_memory::{Arena, ArenaVec, FrameArenas, FrameHandle};

use super::{Item, List, Memory, Scratch};

impl Scratch for Arena {
    type Slice<'a, T: Item> = &'a mut [T];
    type Text<'a> = &'a str;

    #[inline(always)]
    fn scope<R>(&self, body: impl FnOnce(&Self) -> R) -> R {
        self.scope(body)
    }

    #[inline(always)]
    fn copy<T: Item>(&self, items: &[T]) -> Self::Slice<'_, T> {
        self.alloc_slice_copy(items)
    }

    #[inline]
    fn repeat<T: Item>(&self, len: usize, item: T) -> Self::Slice<'_, T> {
        self.alloc_slice_fill_with(len, |_| item)
    }

    fn text(&self, text: fmt::Arguments<'_>) -> Self::Text<'_> {
        self.format(text)
    }
}

impl<T> List<T> for ArenaVec<'_, T> {
    #[inline(always)]
    fn push(&mut self, item: T) {
        self.push(item);
    }
}

impl Memory for FrameMemory {
    type Scratch = Arena;
    type List<'a, T: Copy + 'a> = ArenaVec<'a, T>;
    type Shared<T: Copy + Send + Sync + 'static> = Option<FrameHandle<[T]>>;

    #[inline]
    fn with_scratch<R>(&self, work: impl FnOnce(&Arena) -> R) -> R {
        self.local().scope(work)
    }

    #[inline]
    fn share<T: Copy + Send + Sync + 'static>(
        &self,
        shared: &mut Self::Shared<T>,
        capacity: usize,
        build: impl FnOnce(&mut ArenaVec<'_, T>),
    ) {
        *shared = Some(FrameArenas::share(self, |arena| {
            let mut list = arena.vec_with_capacity(capacity);
            build(&mut list);
            list.shrink_to_fit();
            list.leak()
        }));
    }

    fn read<'a, T: Copy + Send + Sync + 'static>(&'a self, shared: &'a Self::Shared<T>) -> &'a [T] {
        shared
            .and_then(|handle| self.get(handle))
            .expect("the list was shared earlier in this frame")
    }
}
