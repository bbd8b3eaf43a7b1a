//! Whether a record fits, and where: pure arithmetic.

use std::hint::cold_path;

use super::{
    RecordError,
    slot::{MAX_LEN, SLOT_SIZE, Slot, is_valid_align},
};
use crate::align::padding_after;

/// A table's free bytes. Records lie below `start` and slots from `end` on; `start <= end`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gap {
    pub(super) start: usize,
    pub(super) end: usize,
}

impl Gap {
    #[inline]
    pub(super) fn len(self) -> usize {
        self.end - self.start
    }

    /// Places a new record at the gap's start, and its slot at the end. Returns the slot and the
    /// gap that is left, whose `end` is where the slot goes. `base` is the buffer's address.
    #[inline]
    pub(super) fn push(
        self,
        base: usize,
        len: usize,
        align: usize,
    ) -> Result<(Slot, Self), RecordError> {
        self.take(base, len, align, SLOT_SIZE)
    }

    /// Places new bytes for a record that already has a slot.
    pub(super) fn relocate(
        self,
        base: usize,
        len: usize,
        align: usize,
    ) -> Result<(Slot, Self), RecordError> {
        self.take(base, len, align, 0)
    }

    /// Grows the record that ends at the gap's start to `len` bytes.
    pub(super) fn extend(self, last: Slot, len: usize) -> Result<(Slot, Self), RecordError> {
        check_len(len)?;
        let (_, rest) = self.take(0, len - last.len(), 1, 0)?;
        Ok((Slot::new(last.offset(), len, last.align()), rest))
    }

    #[inline]
    fn take(
        self,
        base: usize,
        len: usize,
        align: usize,
        slot_bytes: usize,
    ) -> Result<(Slot, Self), RecordError> {
        if !is_valid_align(align) {
            return Err(RecordError::InvalidAlignment { align });
        }
        check_len(len)?;
        // The two limits above keep this sum far from overflow.
        let padding = padding_after(base, self.start, align);
        let needed_bytes = padding + len + slot_bytes;
        if needed_bytes > self.len() {
            cold_path();
            return Err(RecordError::Full {
                needed_bytes,
                free_bytes: self.len(),
            });
        }
        let offset = self.start + padding;
        let rest = Self {
            start: offset + len,
            end: self.end - slot_bytes,
        };
        Ok((Slot::new(offset, len, align), rest))
    }
}

#[inline]
fn check_len(len: usize) -> Result<(), RecordError> {
    if len > MAX_LEN {
        cold_path();
        return Err(RecordError::TooLong { len });
    }
    Ok(())
}
