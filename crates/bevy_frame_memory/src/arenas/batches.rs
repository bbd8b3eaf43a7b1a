//! Items that wait in the frame's arenas for their command. An arena runs no destructors, so this
//! keeps a list of them, and drops those that no command took.

use std::{
    any::Any,
    array,
    marker::PhantomData,
    sync::{Mutex, MutexGuard, PoisonError},
};

use frame_memory::{FrameArenas, FrameHandle, FrameHandleMut};

trait Waiting: Any + Send + Sync {
    fn drop_items(&mut self, arenas: &FrameArenas);
}

struct Items<T: 'static>(FrameHandleMut<[Option<T>]>);

impl<T: Send + Sync + 'static> Waiting for Items<T> {
    fn drop_items(&mut self, arenas: &FrameArenas) {
        (arenas.get_mut(&mut self.0).into_iter()).for_each(|items| items.fill_with(|| None));
    }
}

/// The batches of this frame.
#[derive(Debug)]
pub(super) struct Batches(Mutex<Vec<FrameHandleMut<dyn Waiting>>>);

/// A command's claim to a batch: its index in the list, which is readable only until the reset.
pub(super) struct Batch<T>(FrameHandle<usize>, PhantomData<T>);

impl Batches {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Vec::with_capacity(256)))
    }

    fn list(&self) -> MutexGuard<'_, Vec<FrameHandleMut<dyn Waiting>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add<T: Send + Sync + 'static>(
        &self,
        arenas: &FrameArenas,
        items: impl IntoIterator<Item = T>,
    ) -> Batch<T> {
        let items = arenas.share_mut(|arena| {
            let mut batch = arena.vec();
            batch.extend(items.into_iter().map(Some));
            batch.shrink_to_fit();
            batch.leak()
        });
        let mut list = self.list();
        list.push(arenas.share_mut::<dyn Waiting>(|arena| arena.alloc(Items(items))));
        Batch(arenas.share(|it| it.alloc(list.len() - 1)), PhantomData)
    }

    /// Moves out the `LEN` items from `first` on, or as many as there are. It is `None` after the
    /// reset, or if another world made the batch.
    pub(super) fn take<T: Send + Sync + 'static, const LEN: usize>(
        &self,
        arenas: &FrameArenas,
        batch: &Batch<T>,
        first: usize,
    ) -> Option<[Option<T>; LEN]> {
        let mut list = self.list();
        let waiting: &mut dyn Any = arenas.get_mut(list.get_mut(*arenas.get(batch.0)?)?)?;
        let items = arenas.get_mut(&mut waiting.downcast_mut::<Items<T>>()?.0)?;
        Some(array::from_fn(|index| items.get_mut(first + index)?.take()))
    }

    pub(super) fn drop_all(&mut self, arenas: &FrameArenas) {
        let list = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        for mut handle in list.drain(..) {
            if let Some(batch) = arenas.get_mut(&mut handle) {
                batch.drop_items(arenas);
            }
        }
    }
}
