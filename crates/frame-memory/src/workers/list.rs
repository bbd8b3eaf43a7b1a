//! A list that many threads push to.
//!
//! Each thread that pushes gets a *lane*: a chain of chunks in its own arena, which no other thread
//! touches until the list is consumed. A thread finds its lane in a small table of buckets, by its
//! arena's address.

#![expect(unsafe_code, reason = "keeps items in several threads' arenas")]

use core::alloc::Layout;
use core::cell::Cell;
use core::fmt;
use core::iter::successors;
use core::marker::PhantomData;
use core::mem::{self, needs_drop};
use core::ptr::{self, NonNull};

use super::FrameArenas;
use super::slot::Slot;
use crate::sync::atomic::AtomicPtr;
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use crate::typed::{self, OnFailure, Panic, Return};
use crate::{Arena, ArenaFull, ArenaVec};

/// A lane's chunks double from the first size to the last, so that a lane leaves little unused.
const FIRST_CHUNK: usize = 256;
const LARGEST_CHUNK: usize = 16 << 10;

/// A list that any thread can push to, made by [`FrameArenas::par_list`]. It drops its items.
///
/// A push writes to the calling thread's arena, with no lock and no heap call. It works inside a
/// scope too, and the item outlives the scope. After the parallel work,
/// [`into_vec`](Self::into_vec) gathers the items into one slice.
///
/// Each thread's items keep their order, but which thread ran which task differs from run to run.
/// Sort the result if the order matters.
///
/// The arenas need room for twice the items' size, and up to 16 KiB for each thread that pushes.
///
/// ```
/// use frame_memory::FrameArenas;
/// use rayon::prelude::*;
///
/// let arenas = FrameArenas::new(rayon::current_num_threads() + 1, 1 << 20);
/// let hits = arenas.par_list();
/// (0..1000u32).into_par_iter().for_each(|id| {
///     if id % 250 == 0 {
///         hits.push(id);
///     }
/// });
///
/// let mut hits = hits.into_vec(arenas.local());
/// hits.sort_unstable();
/// assert_eq!(hits, [0, 250, 500, 750]);
/// ```
pub struct ParList<'a, T> {
    arenas: &'a FrameArenas,
    /// The newest lane of each bucket. The length is a power of two.
    buckets: &'a [AtomicPtr<Lane<T>>],
    /// Owns `T`s, and is invariant in `T`, since `&self` can add one.
    items: PhantomData<Cell<T>>,
}

// SAFETY: the list owns its items, and does not use an arena when it reads or drops them.
unsafe impl<T: Send> Send for ParList<'_, T> {}
// SAFETY: `&self` only moves items in, each to the calling thread's own lane.
unsafe impl<T: Send> Sync for ParList<'_, T> {}

struct Lane<T> {
    /// Other threads read `owner` and `older`, which do not change once the lane is in a bucket.
    owner: *const Arena,
    older: AtomicPtr<Self>,
    /// Where the next item goes, and how many more fit in the last chunk.
    next_item: Cell<*mut T>,
    room: Cell<usize>,
    first_chunk: Cell<Option<NonNull<Chunk<T>>>>,
    last_chunk: Cell<Option<NonNull<Chunk<T>>>>,
}

/// Every chunk but a lane's last is full.
struct Chunk<T> {
    items: *mut T,
    capacity: usize,
    next: Cell<Option<NonNull<Self>>>,
}

impl FrameArenas {
    /// An empty list that any thread can push to. Its bytes stay in use until the reset.
    ///
    /// # Panics
    ///
    /// If this thread's arena cannot provide a pointer for each worker.
    #[must_use]
    #[track_caller]
    pub fn par_list<T>(&self) -> ParList<'_, T> {
        let buckets = self.workers().next_power_of_two();
        ParList {
            arenas: self,
            buckets: (self.local())
                .alloc_slice_fill_with(buckets, |_| AtomicPtr::new(ptr::null_mut())),
            items: PhantomData,
        }
    }
}

impl<T> ParList<'_, T> {
    /// Adds an item.
    ///
    /// # Panics
    ///
    /// Where [`try_push`](Self::try_push) gives an error.
    #[inline]
    #[track_caller]
    pub fn push(&self, item: T) {
        let Ok(()) = self.add::<Panic>(item);
    }

    /// Adds an item.
    ///
    /// # Errors
    ///
    /// If this thread's arena cannot provide the room. The list keeps its earlier items.
    #[inline]
    pub fn try_push(&self, item: T) -> Result<(), ArenaFull> {
        self.add::<Return>(item)
    }

    #[inline(always)]
    #[track_caller]
    fn add<F: OnFailure>(&self, item: T) -> Result<(), F::Error> {
        let arena = self.arenas.local();
        // The arenas that were made up front are in adjacent slots, so each has its own bucket.
        let index = ptr::from_ref(arena).addr() / size_of::<Slot>();
        let bucket = &self.buckets[index & (self.buckets.len() - 1)];
        let lane = match lanes(bucket).find(|lane| ptr::eq(lane.owner, arena)) {
            Some(lane) => lane,
            None => Lane::join::<F>(bucket, arena)?,
        };
        if lane.room.get() == 0 {
            lane.add_chunk::<F>(arena)?;
        }
        let place = lane.next_item.get();
        // SAFETY: the chunk has room here. The arena is this thread's for as long as the set is
        // borrowed, so the lane is too.
        unsafe { place.write(item) };
        lane.next_item.set(place.wrapping_add(1));
        lane.room.set(lane.room.get() - 1);
        Ok(())
    }

    /// Moves the items into one vector in `arena`, which may be a scope or belong to another set.
    ///
    /// # Panics
    ///
    /// If `arena` cannot hold the items.
    #[must_use]
    #[track_caller]
    pub fn into_vec(mut self, arena: &Arena) -> ArenaVec<'_, T> {
        let len = self.runs().map(|run| run.len()).sum();
        let mut vec = arena.vec_with_capacity(len);
        for run in self.runs() {
            // SAFETY: the vector has room, and the list is forgotten before anything can panic.
            unsafe { vec.move_in(run) };
        }
        mem::forget(self);
        vec
    }

    /// Every item, a chunk at a time. `&mut self` shows that no thread is pushing.
    fn runs(&mut self) -> impl Iterator<Item = *mut [T]> {
        self.buckets.iter().flat_map(lanes).flat_map(|lane| {
            lane.chunks().map(|chunk| {
                let unused = chunk.next.get().map_or(lane.room.get(), |_| 0);
                ptr::slice_from_raw_parts_mut(chunk.items, chunk.capacity - unused)
            })
        })
    }
}

#[inline(always)]
fn lanes<T>(bucket: &AtomicPtr<Lane<T>>) -> impl Iterator<Item = &Lane<T>> {
    // SAFETY: a lane lasts until the reset, as the bucket does. Acquire pairs with `Lane::join`,
    // so the newest lane and all that are older have been written.
    let lane = |pointer: *mut Lane<T>| unsafe { pointer.as_ref() };
    successors(lane(bucket.load(Acquire)), move |newer| {
        lane(newer.older.load(Relaxed))
    })
}

impl<T> Lane<T> {
    /// Makes an empty lane for this thread, and puts it in `bucket`.
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn join<'l, F: OnFailure>(
        bucket: &AtomicPtr<Self>,
        arena: &'l Arena,
    ) -> Result<&'l Self, F::Error> {
        let lane = Self {
            owner: arena,
            older: AtomicPtr::new(ptr::null_mut()),
            next_item: Cell::new(ptr::null_mut()),
            room: Cell::new(0),
            first_chunk: Cell::new(None),
            last_chunk: Cell::new(None),
        };
        let lane = &*typed::value::<F, _>(arena, lane)?;
        let (mut older, own) = (ptr::null_mut(), ptr::from_ref(lane).cast_mut());
        while let Err(newest) = bucket.compare_exchange(older, own, AcqRel, Acquire) {
            older = newest;
            lane.older.store(older, Relaxed);
        }
        Ok(lane)
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn add_chunk<F: OnFailure>(&self, arena: &Arena) -> Result<(), F::Error> {
        // SAFETY: as in `chunks`.
        let last = self.last_chunk.get().map(|chunk| unsafe { chunk.as_ref() });
        let size = size_of::<T>().max(1);
        let wanted = last.map_or(FIRST_CHUNK / size, |chunk| 2 * chunk.capacity);
        let capacity = wanted.min(LARGEST_CHUNK / size).max(1);
        let (layout, offset) = Layout::array::<T>(capacity)
            .and_then(|items| Layout::new::<Chunk<T>>().extend(items))
            .expect("a chunk holds one item, or at most 16 KiB");
        let chunk = typed::bytes::<F>(arena, layout)?.cast::<Chunk<T>>();
        let items = chunk.as_ptr().wrapping_byte_add(offset).cast();
        // SAFETY: the new bytes start with a chunk's layout.
        unsafe {
            chunk.write(Chunk {
                items,
                capacity,
                next: Cell::new(None),
            });
        }
        last.map_or(&self.first_chunk, |last| &last.next)
            .set(Some(chunk));
        self.last_chunk.set(Some(chunk));
        self.next_item.set(items);
        self.room.set(capacity);
        Ok(())
    }

    fn chunks(&self) -> impl Iterator<Item = &Chunk<T>> {
        // SAFETY: a chunk is written before it is linked, and lasts as long as its lane.
        let chunk = |link: &Cell<Option<NonNull<_>>>| Some(unsafe { link.get()?.as_ref() });
        successors(chunk(&self.first_chunk), move |older: &&Chunk<T>| {
            chunk(&older.next)
        })
    }
}

impl<T> Drop for ParList<'_, T> {
    fn drop(&mut self) {
        if needs_drop::<T>() {
            // SAFETY: the items were written, and are not used again.
            self.runs().for_each(|run| unsafe { run.drop_in_place() });
        }
    }
}

impl<T> fmt::Debug for ParList<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParList").finish_non_exhaustive()
    }
}
