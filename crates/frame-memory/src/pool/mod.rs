//! Values that outlive a frame, in fixed memory.

mod handle;
mod report;
mod slots;

use alloc::vec::Vec;
use core::fmt;
use core::iter::zip;
use core::num::NonZeroU64;

pub use handle::PoolHandle;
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
/// A handle has 64 bits: as few as can number the slots, and the rest for the slot's generation,
/// which never wraps. A slot that runs out is retired, and the pool holds one value fewer. With
/// 4,096 slots that takes 2<sup>52</sup> uses of one slot, and retiring every slot of any pool
/// takes about 2<sup>63</sup> insertions: three centuries at one a nanosecond.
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
    #[inline]
    pub fn try_insert(&mut self, value: T) -> Result<PoolHandle<T>, PoolFull<T>> {
        match self.slots.occupy(self.len()) {
            Some(key) => Ok(self.push(key, value, ())),
            None => Err(self.refuse(value)),
        }
    }

    /// Inserts `value`. If the pool is full, evicts and returns the value that was inserted first.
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
    #[inline]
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

    #[inline]
    fn push(&mut self, key: NonZeroU64, value: T, cold: C) -> PoolHandle<T> {
        self.values.push(value);
        self.cold.push(cold);
        PoolHandle::new(key)
    }

    /// Inline, this makes the compiler copy even an accepted value in pieces that suit the `Result`,
    /// and the next read of it stalls.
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
    /// was inserted first.
    #[inline]
    pub fn insert_recycling_with_cold(
        &mut self,
        value: T,
        cold: C,
    ) -> (PoolHandle<T>, Option<(T, C)>) {
        let mut evicted = None;
        // This repeats only if the evicted value's slot retires; the next oldest is then dropped.
        while !self.slots.has_free() {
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
    #[inline]
    pub fn remove(&mut self, handle: PoolHandle<T>) -> Option<T> {
        self.remove_with_cold(handle).map(|(value, _)| value)
    }

    /// Takes the handle's value and cold data out.
    #[inline]
    pub fn remove_with_cold(&mut self, handle: PoolHandle<T>) -> Option<(T, C)> {
        let index = self.slots.index_of(handle.key);
        (index < self.len()).then(|| self.remove_at(index))
    }

    /// The pool is whole again before the caller can drop the pair, so a panic there is harmless.
    #[inline(always)]
    fn remove_at(&mut self, index: usize) -> (T, C) {
        self.peak_len = self.peak_len.max(self.len());
        self.slots.vacate(index, self.len() - 1);
        (self.values.swap_remove(index), self.cold.swap_remove(index))
    }

    /// Visits each value once, and removes those for which `keep` returns `false`.
    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(&mut T) -> bool) {
        self.retain_with_cold(|value, _| keep(value));
    }

    /// As [`retain`](Self::retain), with each value's cold data.
    #[inline]
    pub fn retain_with_cold(&mut self, mut keep: impl FnMut(&mut T, &mut C) -> bool) {
        let mut index = 0;
        // Between removals this is a plain loop over two slices, with no bounds checks.
        while let Some(kept) = zip(&mut self.values[index..], &mut self.cold[index..])
            .position(|(value, cold)| !keep(value, cold))
        {
            index += kept;
            self.remove_at(index);
        }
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

    /// Every value. A handle follows a position, so reordering the slice changes what it finds.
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

    /// Every value with its handle, in the order of [`values`](Self::values).
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (PoolHandle<T>, &T)> {
        self.values
            .iter()
            .enumerate()
            .map(|(index, value)| (PoolHandle::new(self.slots.key_at(index)), value))
    }

    /// [`iter`](Self::iter), with each value mutable.
    #[inline]
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (PoolHandle<T>, &mut T)> {
        let slots = &self.slots;
        self.values
            .iter_mut()
            .enumerate()
            .map(|(index, value)| (PoolHandle::new(slots.key_at(index)), value))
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

impl<T, C> fmt::Debug for Pool<T, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pool").field(&self.stats()).finish()
    }
}
