//! Record tables and their packed form, through the public API.

#[macro_use]
#[path = "../support/variant.rs"]
mod variant;

mod model;
mod packed;
mod parallel;
mod table;

use streaming_budget::{Block, RecordTable, Region};

/// A page-aligned block of dirty bytes.
fn block(len: usize) -> Block {
    let region = Region::builder().max_blocks(1).build(len).unwrap();
    let mut block = region.split().0.try_alloc(len).unwrap();
    block.fill(0xA5);
    block
}

fn pack(table: &RecordTable<impl AsRef<[u8]>>) -> Block {
    let mut packed = block(table.packed_len());
    let mut rest = &mut packed[..];
    table.write_packed(&mut rest).unwrap();
    assert!(rest.is_empty());
    packed
}
