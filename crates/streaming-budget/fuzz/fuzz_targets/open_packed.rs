//! Opens arbitrary bytes as a packed table, and checks all that can be read from one that opens.
//!
//! From the crate's folder: `cargo +nightly fuzz run open_packed -- -max_total_time=600`

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use streaming_budget::{Head, PackedRecords, Region, Request};

const MAX_ALIGN: usize = 1 << 15;

static HEAD: LazyLock<Head> = LazyLock::new(|| Region::with_capacity(1 << 20).split().0);

fuzz_target!(|input: &[u8]| {
    // As it comes, in a buffer whose end the sanitizer knows.
    check(input);

    // A fuzzer will not guess a checksum, so also try the input with a true length and checksum.
    let request = Request::new(input.len()).with_align(MAX_ALIGN);
    if let (24.., Ok(mut sealed)) = (input.len(), HEAD.try_alloc_with(request)) {
        sealed.copy_from_slice(input);
        sealed[8..12].copy_from_slice(&(input.len() as u32).to_le_bytes());
        let (body, checksum) = sealed.split_last_chunk_mut().unwrap();
        *checksum = crc32fast::hash(body).to_le_bytes();
        check(&sealed);
    }
});

fn check(bytes: &[u8]) {
    let records = match PackedRecords::open(bytes) {
        Ok(records) => records,
        Err(error) => return assert!(error.to_string().contains("packed")),
    };
    let word = |at: usize| u32::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize;
    let slot_count = word(12);

    let mut end = 20 + 8 * slot_count;
    for (index, record) in records.iter() {
        let offset = record.as_ptr().addr() - bytes.as_ptr().addr();
        let shape = word(24 + 8 * index);
        assert!(offset >= end, "a record overlaps what comes before it");
        assert_eq!(record.len(), shape >> 4);
        assert_eq!(record.as_ptr().addr() % (1 << (shape & 15)), 0);
        assert_eq!(records.get(index), Some(record));
        end = offset + record.len();
    }
    assert_eq!(end + 4, records.packed_len());

    let indices = (0..slot_count + 2).chain([usize::MAX]);
    assert_eq!(
        indices.filter_map(|index| records.get(index)).count(),
        records.len()
    );
    assert_eq!(records.iter().rev().count(), records.len());
}
