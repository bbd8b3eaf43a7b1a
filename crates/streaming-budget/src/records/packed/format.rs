//! Version 1 of the packed form. Every number is a little-endian `u32`.
//!
//! ```text
//! magic | version | total length | slot count | alignment | slots | records | CRC-32
//! ```
//!
//! Slots and records are both in index order, and each record starts at the first multiple of its
//! alignment after the one before. Every later release must open what this one writes.

use crate::records::slot::{SLOT_SIZE, Slot};

pub(super) const MAGIC: [u8; 4] = *b"RTAB";
pub(super) const VERSION: u32 = 1;
pub(super) const HEADER_SIZE: usize = 20;
pub(super) const CHECKSUM_SIZE: usize = 4;

/// The header's fields after the magic and the version.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub(super) total_len: u32,
    pub(super) slot_count: u32,
    /// The largest alignment of any record, or 1.
    pub(super) align: u32,
}

impl Header {
    pub(super) fn to_bytes(self) -> [u8; HEADER_SIZE] {
        bytemuck::cast([
            MAGIC,
            VERSION.to_le_bytes(),
            self.total_len.to_le_bytes(),
            self.slot_count.to_le_bytes(),
            self.align.to_le_bytes(),
        ])
    }

    pub(super) fn from_bytes(bytes: [u8; HEADER_SIZE]) -> Self {
        let words: [[u8; 4]; 5] = bytemuck::cast(bytes);
        let [_magic, _version, total_len, slot_count, align] = words.map(u32::from_le_bytes);
        Self {
            total_len,
            slot_count,
            align,
        }
    }
}

/// Lays records out one after another. The writer follows it and the reader checks against it.
/// It counts in `u64`, which no table or header can overflow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    /// The end of what has been placed so far.
    pub(super) end: u64,
    /// The largest alignment so far.
    pub(super) align: usize,
}

impl Layout {
    pub(super) fn new(slot_count: usize) -> Self {
        Self {
            end: HEADER_SIZE as u64 + slot_count as u64 * SLOT_SIZE as u64,
            align: 1,
        }
    }

    /// Places a record that has not been removed, and returns its offset.
    pub(super) fn place(&mut self, slot: Slot) -> u64 {
        let offset = self.end.next_multiple_of(slot.align() as u64);
        self.end = offset + slot.len() as u64;
        self.align = self.align.max(slot.align());
        offset
    }

    pub(super) fn total_len(self) -> u64 {
        self.end + CHECKSUM_SIZE as u64
    }
}
