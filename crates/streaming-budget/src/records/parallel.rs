//! Pushing to one table from many threads.

#![expect(
    unsafe_code,
    reason = "threads write to separate parts of one buffer through a shared reference"
)]

use std::{fmt, marker::PhantomData, ptr::NonNull, sync::atomic::Ordering::Relaxed};

use super::{RecordError, gap::Gap, slot::SLOT_SIZE};
use crate::sync::AtomicU64;

/// Adds records to a [`RecordTable`](super::RecordTable) from many threads at once, with no lock.
///
/// The writer borrows the table, so nothing can be read until every push is over. Dropping it adds
/// the records to the table; leaking it leaves the table as it was.
///
/// ```
/// let mut table = streaming_budget::RecordTable::new(vec![0; 1024]);
/// let writer = table.parallel_writer();
/// std::thread::scope(|scope| {
///     scope.spawn(|| writer.push(b"wolf").unwrap());
///     scope.spawn(|| writer.push(b"bear").unwrap());
/// });
/// drop(writer);
/// assert_eq!(table.len(), 2);
/// ```
pub struct ParallelWriter<'a> {
    bytes: NonNull<[u8]>,
    /// Both ends of the gap in one word, so that a record's bytes and slot are claimed together.
    /// It starts within `bytes` and only narrows, so no byte is claimed twice.
    ///
    /// Relaxed ordering is enough: writers share no bytes, and whatever ends their borrows of the
    /// writer, such as a join, orders their writes before the drop.
    gap: AtomicU64,
    table_gap: &'a mut Gap,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: the writer stands for a `&mut [u8]` and a `&mut Gap`, which are `Send`.
unsafe impl Send for ParallelWriter<'_> {}
// SAFETY: through `&self`, a thread writes only to bytes that it has claimed, and reads none.
unsafe impl Sync for ParallelWriter<'_> {}

impl<'a> ParallelWriter<'a> {
    pub(super) fn new(bytes: &'a mut [u8], gap: &'a mut Gap) -> Self {
        assert!(gap.start <= gap.end && gap.end <= bytes.len() && u32::try_from(gap.end).is_ok());
        Self {
            bytes: NonNull::from(bytes),
            gap: AtomicU64::new(to_word(*gap)),
            table_gap: gap,
            borrow: PhantomData,
        }
    }

    /// Adds a copy of `record`, and returns its index. Indices follow the order in which the
    /// threads happen to arrive.
    ///
    /// # Errors
    ///
    /// As for [`RecordTable::push`](super::RecordTable::push). A refusal takes nothing, so a
    /// smaller record may still fit.
    #[inline]
    pub fn push(&self, record: &[u8]) -> Result<usize, RecordError> {
        self.push_aligned(record, 1)
    }

    /// Like [`push`](Self::push), at an address that is a multiple of `align`.
    ///
    /// # Errors
    ///
    /// As for [`RecordTable::push_aligned`](super::RecordTable::push_aligned).
    #[inline]
    pub fn push_aligned(&self, record: &[u8], align: usize) -> Result<usize, RecordError> {
        let base = self.bytes.cast::<u8>();
        let mut seen = self.gap.load(Relaxed);
        let (slot, rest) = loop {
            let (slot, rest) = from_word(seen).push(base.addr().get(), record.len(), align)?;
            match self
                .gap
                .compare_exchange_weak(seen, to_word(rest), Relaxed, Relaxed)
            {
                Ok(_) => break (slot, rest),
                Err(now) => seen = now,
            }
        };

        // SAFETY: the exchange took both ranges out of the gap, so they lie within `bytes` and are
        // this call's alone. `record` cannot overlap them, as the writer borrows `bytes` mutably.
        unsafe {
            let data = base.add(slot.offset()).as_ptr();
            data.copy_from_nonoverlapping(record.as_ptr(), record.len());
            let place = base.add(rest.end).cast::<[u8; SLOT_SIZE]>();
            place.write(slot.to_bytes());
        }
        Ok((self.bytes.len() - rest.end) / SLOT_SIZE - 1)
    }
}

impl Drop for ParallelWriter<'_> {
    fn drop(&mut self) {
        *self.table_gap = from_word(self.gap.load(Relaxed));
    }
}

impl fmt::Debug for ParallelWriter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ParallelWriter")
            .field("free_bytes", &from_word(self.gap.load(Relaxed)).len())
            .finish_non_exhaustive()
    }
}

#[inline]
fn to_word(gap: Gap) -> u64 {
    (gap.end as u64) << 32 | gap.start as u64
}

#[inline]
fn from_word(word: u64) -> Gap {
    Gap {
        start: word as u32 as usize,
        end: (word >> 32) as usize,
    }
}
