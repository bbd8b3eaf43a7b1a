//! Values that outlive a frame, in fixed memory.

mod handle;
mod iter;
mod report;
mod retain;
#[cfg(feature = "serde")]
mod saved;
mod slots;
mod traits;

use alloc::vec::Vec;
use core::num::NonZeroU64;

pub use handle::PoolHandle;
pub use iter::{PoolIntoIter, PoolIter, PoolIterMut};
pub use report::{PoolFull, PoolStats};

use slots::{MAX_CAPACITY, Slots};

/// A fixed number of values, each named by a [`PoolHandle`]. It never calls the heap once made.
///
/// The values are dense, so a loop over them is a loop over a [slice](Self::values_mut), and rayon
/// works on it. Removing a value moves the last one into its place.
///
/// ```
/// use frame_memory::Pool;
///
/// let mut sparks = Pool::with_capacity(2);
/// let first = sparks.try_insert(1.0f32)?;
/// sparks.try_insert(0.4)?;
///
/// let (_, evicted) = sparks.insert_recycling(0.9);
/// assert_eq!((evicted, sparks.get(first)), (Some(1.0), None));
///
/// sparks.retain(|life| {
///     *life -= 0.5;
///     *life > 0.0
/// });
/// assert_eq!(sparks.len(), 1);
/// # Ok::<(), frame_memory::PoolFull<f32>>(())
/// ```
///
/// # Cold data
///
/// A pool made by [`with_cold`](Self::with_cold) keeps a `C` for each value in a second slice, so
/// that fields which a loop rarely reads stay out of its cache lines.
///
/// # Generations
///
/// A handle has 64 bits. The slot's index takes as few as it needs, and the rest hold the slot's
/// generation, which never wraps. A slot that runs out of generations is retired, and the pool
/// holds one value fewer. With 4,096 slots that takes 2<sup>52</sup> uses of one slot, and retiring
/// every slot of any pool takes about 2<sup>63</sup> insertions: three centuries at one a
/// nanosecond.
pub struct Pool<T, C = ()> {
    values: Vec<T>,
    cold: Vec<C>,
    slots: Slots,
    /// Sampled before each removal, so inserting never has to.
    peak_len: usize,
    recycled: u64,
    refused: u64,
}

impl<T> Pool<T> {
    /// A pool with room for `capacity` values.
    ///
    /// # Panics
    ///
    /// If `capacity` is 0 or above 2<sup>31</sup>.
    #[must_use]
    #[track_caller]
    pub fn with_capacity(capacity: usize) -> Self {
        Self::with_cold(capacity)
    }

    /// Inserts `value` if there is room.
    ///
    /// # Errors
    ///
    /// If the pool is full. The error gives the value back.
    #[inline(always)]
    pub fn try_insert(&mut self, value: T) -> Result<PoolHandle<T>, PoolFull<T>> {
        match self.slots.occupy(self.len()) {
            Some(key) => Ok(self.push(key, value, ())),
            None => Err(self.refuse(value)),
        }
    }

    /// Inserts a value that is made from its own handle, if there is room.
    ///
    /// ```
    /// use frame_memory::{Pool, PoolHandle};
    ///
    /// struct Node(PoolHandle<Node>);
    ///
    /// let mut nodes = Pool::with_capacity(8);
    /// let handle = nodes.try_insert_with(Node).unwrap();
    /// assert_eq!(nodes[handle].0, handle);
    /// ```
    ///
    /// # Errors
    ///
    /// If the pool is full. `make` is not called.
    #[doc(alias = "insert_with_key")]
    #[inline]
    pub fn try_insert_with(
        &mut self,
        make: impl FnOnce(PoolHandle<T>) -> T,
    ) -> Result<PoolHandle<T>, PoolFull<()>> {
        let handle = self.next_handle().ok_or_else(|| self.refuse(()))?;
        let inserted = self.try_insert(make(handle));
        Ok(inserted.expect("a slot is free"))
    }

    /// Inserts `value`. If the pool is full, evicts and returns the value that was inserted first.
    ///
    /// A pool keeps its values in order of age from the first such call on, which makes each later
    /// removal somewhat slower. That call sorts the values that are already there, with no heap
    /// call. Every later one takes constant time.
    #[inline]
    pub fn insert_recycling(&mut self, value: T) -> (PoolHandle<T>, Option<T>) {
        let (handle, evicted) = self.insert_recycling_with_cold(value, ());
        (handle, evicted.map(|(value, ())| value))
    }
}

impl<T, C> Pool<T, C> {
    /// A pool with room for `capacity` values, each with its cold data.
    ///
    /// ```
    /// use frame_memory::Pool;
    ///
    /// let mut arrows = Pool::with_cold(64);
    /// let arrow = arrows.try_insert_with_cold([0.0f32; 3], "fired by the archer").unwrap();
    /// arrows.values_mut()[0][1] += 9.8;
    /// assert_eq!(arrows.cold(arrow), Some(&"fired by the archer"));
    /// ```
    ///
    /// # Panics
    ///
    /// If `capacity` is 0 or above 2<sup>31</sup>.
    #[must_use]
    #[track_caller]
    pub fn with_cold(capacity: usize) -> Self {
        assert!(
            (1..=MAX_CAPACITY).contains(&capacity),
            "a pool's capacity must be from 1 to {MAX_CAPACITY}, not {capacity}"
        );
        Self {
            values: Vec::with_capacity(capacity),
            cold: Vec::with_capacity(capacity),
            slots: Slots::new(capacity),
            peak_len: 0,
            recycled: 0,
            refused: 0,
        }
    }

    /// Inserts `value` and its cold data if there is room.
    ///
    /// # Errors
    ///
    /// If the pool is full. The error gives both back.
    #[inline(always)]
    pub fn try_insert_with_cold(
        &mut self,
        value: T,
        cold: C,
    ) -> Result<PoolHandle<T>, PoolFull<(T, C)>> {
        match self.slots.occupy(self.len()) {
            Some(key) => Ok(self.push(key, value, cold)),
            None => Err(self.refuse((value, cold))),
        }
    }

    /// The handle that the next insertion gets, if nothing is removed first. `None` if the pool is
    /// full. With it, a value that has cold data can hold its own handle.
    #[inline]
    #[must_use]
    pub fn next_handle(&self) -> Option<PoolHandle<T>> {
        self.slots.next_key(self.len()).map(PoolHandle::new)
    }

    #[inline(always)]
    fn push(&mut self, key: NonZeroU64, value: T, cold: C) -> PoolHandle<T> {
        self.values.push(value);
        self.cold.push(cold);
        PoolHandle::new(key)
    }

    /// Kept out of line. If it is inlined, the compiler copies even an accepted value in pieces
    /// that match the `Result`'s layout, and the next read of that value stalls.
    #[cold]
    #[inline(never)]
    fn refuse<V>(&mut self, value: V) -> PoolFull<V> {
        self.refused += 1;
        PoolFull {
            value,
            capacity: self.len(),
        }
    }

    /// Inserts `value` and its cold data. If the pool is full, evicts and returns the pair that
    /// was inserted first. It costs what [`insert_recycling`](Pool::insert_recycling) does.
    #[inline]
    pub fn insert_recycling_with_cold(
        &mut self,
        value: T,
        cold: C,
    ) -> (PoolHandle<T>, Option<(T, C)>) {
        self.slots.list_ages(self.len());
        let mut evicted = None;
        // This repeats only if the evicted value's slot retires; the next oldest is then dropped.
        while self.next_handle().is_none() {
            let oldest = self
                .slots
                .oldest_index()
                .expect("no run is long enough to retire every slot");
            self.recycled += 1;
            evicted.get_or_insert(self.remove_at(oldest));
        }
        let key = self.slots.occupy(self.len()).expect("a slot is free");
        (self.push(key, value, cold), evicted)
    }

    /// The handle's value, if it is still in the pool.
    #[inline]
    #[must_use]
    pub fn get(&self, handle: PoolHandle<T>) -> Option<&T> {
        self.values.get(self.slots.index_of(handle.key))
    }

    /// The handle's value, if it is still in the pool.
    #[inline]
    #[must_use]
    pub fn get_mut(&mut self, handle: PoolHandle<T>) -> Option<&mut T> {
        self.values.get_mut(self.slots.index_of(handle.key))
    }

    /// Whether the handle's value is still in the pool.
    #[doc(alias = "contains_key")]
    #[inline]
    #[must_use]
    pub fn contains(&self, handle: PoolHandle<T>) -> bool {
        self.get(handle).is_some()
    }

    /// Several values at once. `None` if a handle finds nothing, or is given twice.
    ///
    /// ```
    /// let mut health = frame_memory::Pool::with_capacity(8);
    /// let [orc, elf] = [30, 20].map(|points| health.try_insert(points).unwrap());
    ///
    /// let [attacker, victim] = health.get_disjoint_mut([orc, elf]).unwrap();
    /// *victim -= *attacker / 10;
    /// assert_eq!(health[elf], 17);
    /// assert_eq!(health.get_disjoint_mut([orc, orc]), None);
    /// ```
    #[inline]
    #[must_use]
    pub fn get_disjoint_mut<const N: usize>(
        &mut self,
        handles: [PoolHandle<T>; N],
    ) -> Option<[&mut T; N]> {
        let indices = handles.map(|handle| self.slots.index_of(handle.key));
        self.values.get_disjoint_mut(indices).ok()
    }

    /// The handle's cold data, if it is still in the pool.
    #[inline]
    #[must_use]
    pub fn cold(&self, handle: PoolHandle<T>) -> Option<&C> {
        self.cold.get(self.slots.index_of(handle.key))
    }

    /// The handle's cold data, if it is still in the pool.
    #[inline]
    #[must_use]
    pub fn cold_mut(&mut self, handle: PoolHandle<T>) -> Option<&mut C> {
        self.cold.get_mut(self.slots.index_of(handle.key))
    }

    /// Takes the handle's value out, and drops its cold data.
    #[inline(always)]
    pub fn remove(&mut self, handle: PoolHandle<T>) -> Option<T> {
        Some(self.remove_with_cold(handle)?.0)
    }

    /// Takes the handle's value and cold data out.
    #[inline(always)]
    pub fn remove_with_cold(&mut self, handle: PoolHandle<T>) -> Option<(T, C)> {
        let len = self.len();
        if len > self.peak_len {
            core::hint::cold_path();
            self.peak_len = len;
        }
        let index = self.slots.vacate(handle.key, len)?;
        // The pool is consistent again before the caller can drop the pair, so a panic in a
        // destructor is harmless.
        Some((self.values.swap_remove(index), self.cold.swap_remove(index)))
    }

    #[inline]
    fn remove_at(&mut self, index: usize) -> (T, C) {
        let handle = PoolHandle::new(self.slots.key_at(index));
        self.remove_with_cold(handle)
            .expect("each value's key is live")
    }

    /// Removes every value. No earlier handle finds anything afterwards.
    pub fn clear(&mut self) {
        while let Some(last) = self.len().checked_sub(1) {
            self.remove_at(last);
        }
    }

    /// Every value, in an order that only a removal changes.
    #[inline]
    #[must_use]
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Every value. Handles refer to positions in this slice, so reordering it changes which value
    /// each handle finds.
    #[inline]
    #[must_use]
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// Every value and its cold data, at the same indices.
    #[inline]
    #[must_use]
    pub fn values_with_cold(&self) -> (&[T], &[C]) {
        (&self.values, &self.cold)
    }

    /// Every value and its cold data, at the same indices.
    #[inline]
    #[must_use]
    pub fn values_with_cold_mut(&mut self) -> (&mut [T], &mut [C]) {
        (&mut self.values, &mut self.cold)
    }

    /// The handle of the value at `index` in [`values`](Self::values).
    #[inline]
    #[must_use]
    pub fn handle_at(&self, index: usize) -> Option<PoolHandle<T>> {
        (index < self.len()).then(|| PoolHandle::new(self.slots.key_at(index)))
    }

    /// How many values the pool holds.
    #[inline]
    #[must_use]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether the pool holds no value.
    #[inline]
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// How many values the pool was made to hold.
    #[must_use]
    pub fn capacity(&self) -> usize {
        self.slots.capacity()
    }

    /// The pool's figures.
    #[must_use]
    pub fn stats(&self) -> PoolStats {
        PoolStats {
            capacity: self.capacity(),
            len: self.len(),
            peak_len: self.peak_len.max(self.len()),
            recycled: self.recycled,
            refused: self.refused,
        }
    }
}
