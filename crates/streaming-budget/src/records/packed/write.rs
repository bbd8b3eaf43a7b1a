//! Writing the packed form.

use std::io::{self, ErrorKind, Write};

use super::format::{Header, Layout};
use crate::records::{RecordTable, slot::Slot};

impl<B: AsRef<[u8]>> RecordTable<B> {
    /// The number of bytes that [`write_packed`](Self::write_packed) writes.
    #[must_use]
    pub fn packed_len(&self) -> usize {
        usize::try_from(self.packed_layout().total_len()).unwrap_or(usize::MAX)
    }

    /// Writes the table in the form that [`PackedRecords`](super::PackedRecords) opens: with the
    /// same indices and alignments, and without the gap or dead bytes.
    ///
    /// The output depends only on the records, not on the buffer or the table's history. It comes
    /// in many small writes, so wrap a file in a [`BufWriter`](io::BufWriter), and flush that
    /// afterwards. A `&mut [u8]` is a writer that needs no heap.
    ///
    /// # Errors
    ///
    /// The writer's, or [`ErrorKind::FileTooLarge`] if the packed form would be 4 GiB or more.
    pub fn write_packed(&self, writer: impl Write) -> io::Result<()> {
        let whole = self.packed_layout();
        let header = Header {
            total_len: u32::try_from(whole.total_len()).map_err(|_| ErrorKind::FileTooLarge)?,
            // The count is less than the total length, and an alignment is at most 32,768.
            slot_count: self.next_index() as u32,
            align: whole.align as u32,
        };
        let mut out = Checksummed {
            writer,
            crc: crc32fast::Hasher::new(),
        };
        out.write(&header.to_bytes())?;

        let mut layout = Layout::new(self.next_index());
        for mut slot in self.slots() {
            if slot != Slot::REMOVED {
                slot = slot.moved_to(layout.place(slot) as usize);
            }
            out.write(&slot.to_bytes())?;
        }

        let mut layout = Layout::new(self.next_index());
        for (slot, (_, record)) in self.live_slots().zip(self.iter()) {
            let previous_end = layout.end;
            out.pad((layout.place(slot) - previous_end) as usize)?;
            out.write(record)?;
        }
        out.finish()
    }

    fn packed_layout(&self) -> Layout {
        let mut layout = Layout::new(self.next_index());
        for slot in self.live_slots() {
            layout.place(slot);
        }
        layout
    }

    fn live_slots(&self) -> impl Iterator<Item = Slot> {
        self.slots().filter(|slot| *slot != Slot::REMOVED)
    }
}

struct Checksummed<W> {
    writer: W,
    crc: crc32fast::Hasher,
}

impl<W: Write> Checksummed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.crc.update(bytes);
        self.writer.write_all(bytes)
    }

    fn pad(&mut self, mut len: usize) -> io::Result<()> {
        const ZEROS: [u8; 256] = [0; 256];
        while len > 0 {
            let step = len.min(ZEROS.len());
            self.write(&ZEROS[..step])?;
            len -= step;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.writer.write_all(&self.crc.finalize().to_le_bytes())
    }
}
