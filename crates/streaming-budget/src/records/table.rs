use std::{fmt, hint::cold_path, mem};

use super::{
    ParallelWriter, RecordError,
    compact::compact,
    gap::Gap,
    slot::{SLOT_SIZE, Slot},
};

/// Records of any size in a fixed buffer, found by index.
///
/// Records grow from the start of the buffer and their 8-byte slots from the end. An index counts
/// from 0, survives [`remove`](Self::remove) and [`compact`](Self::compact), and is not reused
/// before [`clear`](Self::clear). No method calls the heap.
///
/// ```
/// use streaming_budget::RecordTable;
///
/// let mut buffer = [0; 64];
/// let mut table = RecordTable::new(&mut buffer[..]);
/// let wolf = table.push(b"wolf")?;
/// let bear = table.push(b"bear")?;
/// table.remove(wolf);
/// table.replace(bear, b"polar bear")?;
/// table.compact();
/// assert!(table.iter().eq([(bear, &b"polar bear"[..])]));
/// # Ok::<(), streaming_budget::RecordError>(())
/// ```
pub struct RecordTable<B> {
    buffer: B,
    /// The part of the buffer in use. Index 0's slot ends here.
    capacity: usize,
    gap: Gap,
    removed: usize,
    dead_bytes: usize,
    /// Whether compaction could free anything: dead bytes, or the padding of an empty record.
    has_slack: bool,
}

impl<B> RecordTable<B> {
    /// The number of records, not counting removed ones.
    #[must_use]
    pub fn len(&self) -> usize {
        self.next_index() - self.removed
    }

    /// Whether [`len`](Self::len) is 0.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The index that the next record will get. All others are below it.
    #[inline]
    #[must_use]
    pub fn next_index(&self) -> usize {
        (self.capacity - self.gap.end) / SLOT_SIZE
    }

    /// The size of the gap. A new record takes its length, its padding and 8 bytes from it.
    #[must_use]
    pub fn free_bytes(&self) -> usize {
        self.gap.len()
    }

    /// The bytes left behind by removed and replaced records: what [`compact`](Self::compact)
    /// would free, give or take padding.
    #[must_use]
    pub fn dead_bytes(&self) -> usize {
        self.dead_bytes
    }

    /// Forgets every record, and starts again from index 0. The bytes are not erased.
    pub fn clear(&mut self) {
        self.gap = Gap {
            start: 0,
            end: self.capacity,
        };
        self.removed = 0;
        self.dead_bytes = 0;
        self.has_slack = false;
    }

    /// Gives the buffer back.
    pub fn into_inner(self) -> B {
        self.buffer
    }
}

impl<B: AsRef<[u8]>> RecordTable<B> {
    /// The record at `index`, unless it was removed or never pushed.
    #[inline]
    #[must_use]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let (data, slots) = self.parts();
        data.get(slot_at(slots, index)?.range())
    }

    /// The records and their indices, in index order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, &[u8])> + Clone {
        let (data, _) = self.parts();
        self.slots().enumerate().filter_map(|(index, slot)| {
            let Some(record) = data.get(slot.range()) else {
                cold_path();
                return None;
            };
            Some((index, record))
        })
    }

    /// Every index's slot in order, removed ones included.
    pub(super) fn slots(
        &self,
    ) -> impl DoubleEndedIterator<Item = Slot> + ExactSizeIterator + Clone {
        let (_, slots) = self.parts();
        slots.iter().rev().copied().map(Slot::from_bytes)
    }

    #[inline]
    fn parts(&self) -> (&[u8], &[[u8; SLOT_SIZE]]) {
        let (data, slots) = self.buffer.as_ref()[..self.capacity].split_at(self.gap.end);
        (data, slots.as_chunks().0)
    }

    fn live_slot(&self, index: usize) -> Option<Slot> {
        slot_at(self.parts().1, index).filter(|slot| *slot != Slot::REMOVED)
    }
}

impl<B: AsRef<[u8]> + AsMut<[u8]>> RecordTable<B> {
    /// Makes an empty table over `buffer`, whatever it holds: a [`Block`](crate::Block), a
    /// `&mut [u8]`, a `Vec<u8>` (its length, not its capacity) or the like. At most 4 GiB is used.
    ///
    /// Records are aligned by address. Pass an array by reference, since one held by value would
    /// move with the table and take its records out of alignment.
    pub fn new(buffer: B) -> Self {
        // A slot's offset is a `u32`.
        let capacity = u32::try_from(buffer.as_ref().len()).unwrap_or(u32::MAX) as usize;
        Self {
            buffer,
            capacity,
            gap: Gap {
                start: 0,
                end: capacity,
            },
            removed: 0,
            dead_bytes: 0,
            has_slack: false,
        }
    }

    /// Adds a copy of `record`, which may be empty, and returns its index.
    ///
    /// # Errors
    ///
    /// If the gap is too small for the record and its slot, or the record is 256 MiB or longer.
    #[inline]
    pub fn push(&mut self, record: &[u8]) -> Result<usize, RecordError> {
        self.push_aligned(record, 1)
    }

    /// Like [`push`](Self::push), at an address that is a multiple of `align`. The record keeps
    /// that alignment when it is replaced, compacted or packed.
    ///
    /// # Errors
    ///
    /// As for `push`, or if `align` is not a power of two from 1 to 32,768.
    #[inline]
    pub fn push_aligned(&mut self, record: &[u8], align: usize) -> Result<usize, RecordError> {
        let index = self.next_index();
        let bytes = self.buffer.as_mut();
        let (slot, gap) = self.gap.push(bytes.as_ptr().addr(), record.len(), align)?;
        // Both writes go through one slice of the old gap, so they share its bounds check.
        let Gap { start, end } = mem::replace(&mut self.gap, gap);
        let (room, place) = bytes[start..end]
            .split_last_chunk_mut()
            .expect("the slot fits");
        *place = slot.to_bytes();
        let padding = gap.start - record.len() - start;
        room[padding..][..record.len()].copy_from_slice(record);
        Ok(index)
    }

    /// The record at `index`, to change in place.
    #[inline]
    #[must_use]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut [u8]> {
        let slot = self.live_slot(index)?;
        self.buffer.as_mut().get_mut(slot.range())
    }

    /// Replaces the record at `index` by one of any length, with the same index and alignment.
    ///
    /// A record that is no longer than before stays where it is, as does the one next to the gap.
    /// Any other moves into the gap, and leaves its old bytes dead.
    ///
    /// # Errors
    ///
    /// If there is no such record, or the new one does not fit. The old one is kept.
    pub fn replace(&mut self, index: usize, record: &[u8]) -> Result<(), RecordError> {
        let old = self
            .live_slot(index)
            .ok_or(RecordError::NoSuchRecord { index })?;
        let base = self.buffer.as_ref().as_ptr().addr();
        let (len, align) = (record.len(), old.align());

        let new;
        if len <= old.len() {
            new = Slot::new(old.offset(), len, align);
            self.dead_bytes += old.len() - len;
            self.has_slack |= len < old.len();
        } else if old.range().end == self.gap.start {
            (new, self.gap) = self.gap.extend(old, len)?;
        } else {
            (new, self.gap) = self.gap.relocate(base, len, align)?;
            self.dead_bytes += old.len();
            self.has_slack = true;
        }
        self.buffer.as_mut()[new.range()].copy_from_slice(record);
        self.set_slot(index, new);
        Ok(())
    }

    /// Removes the record at `index`, and says whether there was one. Its bytes are dead until
    /// [`compact`](Self::compact), and its slot stays until [`clear`](Self::clear).
    pub fn remove(&mut self, index: usize) -> bool {
        let Some(slot) = self.live_slot(index) else {
            return false;
        };
        self.set_slot(index, Slot::REMOVED);
        self.removed += 1;
        self.dead_bytes += slot.len();
        self.has_slack = true;
        true
    }

    /// Slides the records down over the dead bytes, in place. Indices and alignments are kept.
    ///
    /// This returns at once if nothing is dead, and takes linear time while the records lie in
    /// index order. Once [`replace`](Self::replace) has moved one, it also sorts the slots, in
    /// place.
    pub fn compact(&mut self) {
        if !mem::take(&mut self.has_slack) {
            return;
        }
        let (data, slots) = self.buffer.as_mut()[..self.capacity].split_at_mut(self.gap.end);
        self.gap.start = compact(data, slots.as_chunks_mut().0);
        self.dead_bytes = 0;
    }

    /// Lends the table to a writer that many threads can push to at once. Their records can be
    /// read when it is dropped.
    pub fn parallel_writer(&mut self) -> ParallelWriter<'_> {
        ParallelWriter::new(&mut self.buffer.as_mut()[..self.capacity], &mut self.gap)
    }

    fn set_slot(&mut self, index: usize, slot: Slot) {
        let end = self.capacity - index * SLOT_SIZE;
        self.buffer.as_mut()[end - SLOT_SIZE..end].copy_from_slice(&slot.to_bytes());
    }
}

/// Slots run backwards. An index past the first one wraps to a position past the last.
#[inline]
fn slot_at(slots: &[[u8; SLOT_SIZE]], index: usize) -> Option<Slot> {
    let position = slots.len().wrapping_sub(1).wrapping_sub(index);
    slots.get(position).copied().map(Slot::from_bytes)
}

impl<B> fmt::Debug for RecordTable<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordTable")
            .field("len", &self.len())
            .field("capacity", &self.capacity)
            .field("free_bytes", &self.free_bytes())
            .field("dead_bytes", &self.dead_bytes)
            .finish_non_exhaustive()
    }
}
