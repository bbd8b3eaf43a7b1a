//! Checking the packed form, and reading it in place.

use std::fmt;

use super::{
    OpenError,
    format::{CHECKSUM_SIZE, HEADER_SIZE, Header, Layout, MAGIC, VERSION},
};
use crate::{
    Block,
    align::padding_before,
    records::slot::{SLOT_SIZE, Slot},
};

/// A saved [`RecordTable`](crate::RecordTable), checked once and then read in place.
///
/// ```
/// use streaming_budget::{PackedRecords, RecordTable};
///
/// let mut table = RecordTable::new(vec![0; 1024]);
/// let index = table.push(b"wolf")?;
/// let mut packet = [0; 64];
/// table.write_packed(&mut packet[..])?;
///
/// let records = PackedRecords::open(&packet[..table.packed_len()])?;
/// assert_eq!(records.get(index), Some(&b"wolf"[..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct PackedRecords<B> {
    buffer: B,
    packed_len: usize,
    slot_count: usize,
    len: usize,
}

impl<B: AsRef<[u8]>> PackedRecords<B> {
    /// Opens what [`write_packed`](crate::RecordTable::write_packed) wrote at the start of
    /// `buffer`, such as a [`Block`] or a `&[u8]`. Any bytes after it are ignored.
    ///
    /// This reads every byte once, for the checksum, and makes no heap call.
    ///
    /// # Errors
    ///
    /// If the bytes are not a packed table, are of a newer version, or are truncated or corrupt;
    /// or if `buffer` is less aligned than one of the records. The buffer is dropped; open a
    /// reference to it if you need it after an error.
    pub fn open(buffer: B) -> Result<Self, OpenError> {
        let bytes = buffer.as_ref();
        let header = read_header(bytes)?;
        let bytes = checked_bytes(bytes, header)?;
        let len = count_records(bytes, header)?;

        let align = header.align as usize;
        let excess = padding_before(bytes.as_ptr().addr(), 0, align);
        if excess > 0 {
            return Err(OpenError::Misaligned {
                needed_align: align,
                buffer_align: 1 << excess.trailing_zeros(),
            });
        }
        Ok(Self {
            packed_len: bytes.len(),
            slot_count: header.slot_count as usize,
            len,
            buffer,
        })
    }

    /// The record at `index`, unless it was removed or never pushed.
    #[inline]
    #[must_use]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let (bytes, slots) = self.parts();
        bytes.get(Slot::from_bytes(*slots.get(index)?).range())
    }

    /// The records and their indices, in index order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, &[u8])> + Clone {
        let (bytes, slots) = self.parts();
        let ranges = slots.iter().map(|slot| Slot::from_bytes(*slot).range());
        ranges
            .enumerate()
            .filter_map(|(index, range)| Some((index, bytes.get(range)?)))
    }

    #[inline]
    fn parts(&self) -> (&[u8], &[[u8; SLOT_SIZE]]) {
        let bytes = &self.buffer.as_ref()[..self.packed_len];
        (bytes, &slot_area(bytes)[..self.slot_count])
    }
}

impl PackedRecords<Block> {
    /// The block, if moving it would keep the records aligned. It would not if the block was
    /// requested with less alignment than they need, and only happens to have enough.
    pub(crate) fn movable_block(&mut self) -> Option<&mut Block> {
        let align = read_header(&self.buffer).ok()?.align as usize;
        (align <= self.buffer.info().align).then_some(&mut self.buffer)
    }
}

impl<B> PackedRecords<B> {
    /// The number of records, not counting removed ones.
    #[must_use]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether [`len`](Self::len) is 0.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many of the buffer's bytes the packed table takes.
    #[must_use]
    pub fn packed_len(&self) -> usize {
        self.packed_len
    }

    /// The buffer.
    pub fn get_ref(&self) -> &B {
        &self.buffer
    }

    /// Gives the buffer back.
    pub fn into_inner(self) -> B {
        self.buffer
    }
}

impl<B> fmt::Debug for PackedRecords<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PackedRecords")
            .field("len", &self.len)
            .field("packed_len", &self.packed_len)
            .finish_non_exhaustive()
    }
}

/// The magic and version are judged first, since a later version may change all that follows.
fn read_header(bytes: &[u8]) -> Result<Header, OpenError> {
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(OpenError::NotPacked);
    }
    let version = bytes.get(MAGIC.len()..).and_then(<[u8]>::first_chunk);
    match version.copied().map(u32::from_le_bytes) {
        Some(VERSION) | None => {}
        Some(0) => return Err(OpenError::CorruptHeader {}),
        Some(version) => {
            return Err(OpenError::NewerVersion {
                version,
                supported: VERSION,
            });
        }
    }
    let header = bytes.first_chunk().ok_or(OpenError::Truncated {
        needed_bytes: HEADER_SIZE + CHECKSUM_SIZE,
        len: bytes.len(),
    })?;
    Ok(Header::from_bytes(*header))
}

/// The packed table's own bytes, once they have matched their checksum.
fn checked_bytes(bytes: &[u8], header: Header) -> Result<&[u8], OpenError> {
    if u64::from(header.total_len) < Layout::new(header.slot_count as usize).total_len() {
        return Err(OpenError::CorruptHeader {});
    }
    let needed_bytes = header.total_len as usize;
    let bytes = bytes.get(..needed_bytes).ok_or(OpenError::Truncated {
        needed_bytes,
        len: bytes.len(),
    })?;
    let (body, stored) = bytes
        .split_last_chunk()
        .ok_or(OpenError::CorruptHeader {})?;
    let (stored, computed) = (u32::from_le_bytes(*stored), crc32fast::hash(body));
    if stored != computed {
        return Err(OpenError::ChecksumMismatch { stored, computed });
    }
    Ok(bytes)
}

/// A checksum stops accidents, not forgeries. Requiring the one layout that the writer makes
/// proves that the records are in bounds, aligned and apart.
fn count_records(bytes: &[u8], header: Header) -> Result<usize, OpenError> {
    let slots = &slot_area(bytes)[..header.slot_count as usize];
    let mut layout = Layout::new(slots.len());
    let mut count = 0;
    for (index, slot) in slots.iter().copied().map(Slot::from_bytes).enumerate() {
        if slot == Slot::REMOVED {
            continue;
        }
        if layout.place(slot) != slot.offset() as u64 || layout.total_len() > bytes.len() as u64 {
            return Err(OpenError::CorruptSlot { index });
        }
        count += 1;
    }
    if layout.total_len() != bytes.len() as u64 || layout.align != header.align as usize {
        return Err(OpenError::CorruptHeader {});
    }
    Ok(count)
}

#[inline]
fn slot_area(bytes: &[u8]) -> &[[u8; SLOT_SIZE]] {
    bytes[HEADER_SIZE..].as_chunks().0
}
