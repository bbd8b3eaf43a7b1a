//! Scratch as most Rust code first gets it: a new vector each time, sized up front where it can be.

use std::fmt;

use bevy_ecs::resource::Resource;

use super::{Item, Memory, Scratch};

#[derive(Resource)]
pub struct Heap;

impl Scratch for Heap {
    type Slice<'a, T: Item> = Vec<T>;
    type Text<'a> = String;

    #[inline(always)]
    fn scope<R>(&self, body: impl FnOnce(&Self) -> R) -> R {
        body(self)
    }

    #[inline(always)]
    fn copy<T: Item>(&self, items: &[T]) -> Self::Slice<'_, T> {
        items.to_vec()
    }

    #[inline]
    fn repeat<T: Item>(&self, len: usize, item: T) -> Self::Slice<'_, T> {
        vec![item; len]
    }

    fn text(&self, text: fmt::Arguments<'_>) -> Self::Text<'_> {
        fmt::format(text)
    }
}

impl Memory for Heap {
    type Scratch = Self;
    type List<'a, T: Copy + 'a> = Vec<T>;
    type Shared<T: Copy + Send + Sync + 'static> = Vec<T>;

    #[inline]
    fn with_scratch<R>(&self, work: impl FnOnce(&Self) -> R) -> R {
        work(self)
    }

    #[inline]
    fn share<T: Copy + Send + Sync + 'static>(
        &self,
        shared: &mut Vec<T>,
        capacity: usize,
        build: impl FnOnce(&mut Vec<T>),
    ) {
        *shared = Vec::with_capacity(capacity);
        build(shared);
    }

    fn read<'a, T: Copy + Send + Sync + 'static>(&'a self, shared: &'a Vec<T>) -> &'a [T] {
        shared
    }
}
