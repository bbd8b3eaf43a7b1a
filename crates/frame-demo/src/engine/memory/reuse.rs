//! Scratch as a careful Bevy developer gets it today: buffers that are kept, cleared and refilled.

use std::cell::RefCell;
use std::fmt::{self, Write};
use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bevy_ecs::prelude::{Entity, Resource};
use crossbeam_utils::CachePadded;
use glam::Vec2;

use super::{Memory, Scratch};
use crate::engine::animation::{Affine8, Joints8};

#[derive(Resource)]
pub struct Reuse {
    /// Indexed by rayon's thread index, so no lock is ever contended.
    workers: Vec<CachePadded<Mutex<Spares>>>,
    /// The bytes of capacity in the lists that pass between systems.
    list_bytes: AtomicUsize,
}

/// One worker's buffers that are not in use.
#[derive(Default)]
pub struct Spares {
    poses: Stack<Vec<Joints8>>,
    matrices: Stack<Vec<Affine8>>,
    indices: Stack<Vec<u32>>,
    places: Stack<Vec<(Entity, Vec2)>>,
    texts: Stack<String>,
}

type Stack<B> = RefCell<Vec<B>>;

/// A type that [`Spares`] has buffers for.
pub trait Item: Copy + 'static {
    fn spares(spares: &Spares) -> &Stack<Vec<Self>>;
}

impl Item for Joints8 {
    fn spares(spares: &Spares) -> &Stack<Vec<Self>> {
        &spares.poses
    }
}

impl Item for Affine8 {
    fn spares(spares: &Spares) -> &Stack<Vec<Self>> {
        &spares.matrices
    }
}

impl Item for u32 {
    fn spares(spares: &Spares) -> &Stack<Vec<Self>> {
        &spares.indices
    }
}

impl Item for (Entity, Vec2) {
    fn spares(spares: &Spares) -> &Stack<Vec<Self>> {
        &spares.places
    }
}

/// A buffer that goes back on its stack when dropped.
pub struct Borrowed<'a, B: Default> {
    buffer: B,
    home: &'a Stack<B>,
}

impl<'a, B: Default> Borrowed<'a, B> {
    #[inline(always)]
    fn from(home: &'a Stack<B>) -> Self {
        Self {
            buffer: home.borrow_mut().pop().unwrap_or_default(),
            home,
        }
    }
}

impl<B: Default> Drop for Borrowed<'_, B> {
    #[inline(always)]
    fn drop(&mut self) {
        self.home.borrow_mut().push(mem::take(&mut self.buffer));
    }
}

impl<B: Default + Deref> Deref for Borrowed<'_, B> {
    type Target = B::Target;

    fn deref(&self) -> &B::Target {
        &self.buffer
    }
}

impl<B: Default + DerefMut> DerefMut for Borrowed<'_, B> {
    fn deref_mut(&mut self) -> &mut B::Target {
        &mut self.buffer
    }
}

impl Scratch for Spares {
    type Slice<'a, T: Item> = Borrowed<'a, Vec<T>>;
    type Text<'a> = Borrowed<'a, String>;

    #[inline(always)]
    fn scope<R>(&self, body: impl FnOnce(&Self) -> R) -> R {
        body(self)
    }

    #[inline(always)]
    fn copy<T: Item>(&self, items: &[T]) -> Self::Slice<'_, T> {
        let mut slice = Borrowed::from(T::spares(self));
        slice.buffer.clear();
        slice.buffer.extend_from_slice(items);
        slice
    }

    #[inline]
    fn repeat<T: Item>(&self, len: usize, item: T) -> Self::Slice<'_, T> {
        let mut slice = Borrowed::from(T::spares(self));
        slice.buffer.clear();
        slice.buffer.resize(len, item);
        slice
    }

    fn text(&self, text: fmt::Arguments<'_>) -> Self::Text<'_> {
        let mut string = Borrowed::from(&self.texts);
        string.buffer.clear();
        string
            .buffer
            .write_fmt(text)
            .expect("a string takes any text");
        string
    }
}

impl Spares {
    fn bytes(&self) -> usize {
        fn of<T>(stack: &Stack<Vec<T>>) -> usize {
            stack
                .borrow()
                .iter()
                .map(|vec| vec.capacity() * size_of::<T>())
                .sum()
        }
        let texts: usize = self.texts.borrow().iter().map(String::capacity).sum();
        of(&self.poses) + of(&self.matrices) + of(&self.indices) + of(&self.places) + texts
    }
}

impl Reuse {
    pub fn new(workers: usize) -> Self {
        Self {
            workers: (0..workers).map(|_| CachePadded::default()).collect(),
            list_bytes: AtomicUsize::new(0),
        }
    }

    /// The heap bytes that are kept from frame to frame.
    pub fn kept_bytes(&self) -> usize {
        let spares = self
            .workers
            .iter()
            .map(|worker| worker.lock().expect("no worker has panicked").bytes());
        self.list_bytes.load(Relaxed) + spares.sum::<usize>()
    }
}

impl Memory for Reuse {
    type Scratch = Spares;
    type List<'a, T: Copy + 'a> = Vec<T>;
    type Shared<T: Copy + Send + Sync + 'static> = Vec<T>;

    #[inline]
    fn with_scratch<R>(&self, work: impl FnOnce(&Spares) -> R) -> R {
        let worker = rayon::current_thread_index().expect("the frame runs on the workers");
        work(&self.workers[worker].lock().expect("no worker has panicked"))
    }

    #[inline]
    fn share<T: Copy + Send + Sync + 'static>(
        &self,
        shared: &mut Vec<T>,
        capacity: usize,
        build: impl FnOnce(&mut Vec<T>),
    ) {
        let kept = shared.capacity();
        shared.clear();
        shared.reserve(capacity);
        build(shared);
        if shared.capacity() > kept {
            self.list_bytes
                .fetch_add((shared.capacity() - kept) * size_of::<T>(), Relaxed);
        }
    }

    fn read<'a, T: Copy + Send + Sync + 'static>(&'a self, shared: &'a Vec<T>) -> &'a [T] {
        shared
    }
}
