//! Typed records, going into a packed table and coming out of one.

use std::io::{self, Write};

use bytemuck::Pod;
use streaming_budget::{PackedRecords, RecordTable};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The alignment of every record, and of every block: enough for SIMD vectors.
pub const ALIGN: usize = 16;

/// The records of a table that is yet to be written.
#[derive(Default)]
pub struct Records(Vec<Vec<u8>>);

impl Records {
    /// What a record adds to a file at most, beyond its own bytes.
    pub const OVERHEAD: usize = ALIGN + 8;

    pub fn push<T: Pod>(&mut self, items: &[T]) {
        self.0.push(bytemuck::cast_slice(items).to_vec());
    }

    pub fn hash(&self) -> u64 {
        self.0
            .iter()
            .fold(0, |hash, record| xxh3_64_with_seed(record, hash))
    }

    /// Writes the packed form.
    pub fn write(&self, writer: impl Write) -> io::Result<()> {
        let room: usize = self
            .0
            .iter()
            .map(|record| record.len() + Self::OVERHEAD)
            .sum();
        let mut table = RecordTable::new(vec![0; room + ALIGN]);
        for record in &self.0 {
            table
                .push_aligned(record, ALIGN)
                .map_err(io::Error::other)?;
        }
        table.write_packed(writer)
    }
}

/// A packed table, whichever kind of memory it was loaded into.
pub trait Table {
    fn bytes_of(&self, index: usize) -> Option<&[u8]>;
}

impl<B: AsRef<[u8]>> Table for PackedRecords<B> {
    fn bytes_of(&self, index: usize) -> Option<&[u8]> {
        self.get(index)
    }
}

/// Views a record as the slice that was pushed. It panics on any other table, but only the demo's
/// own files get here, and those are checked when they are opened.
#[inline]
pub fn record<T: Pod>(records: &dyn Table, index: usize) -> &[T] {
    let bytes = records.bytes_of(index);
    bytemuck::cast_slice(bytes.expect("the table has each record that was pushed"))
}
