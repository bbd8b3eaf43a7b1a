//! The packed form: the file that must always open, and bytes that must not.

use std::io::ErrorKind;

use streaming_budget::{Block, OpenError, PackedRecords, RecordTable};

use crate::{block, pack};

/// Never regenerate this file: it stands for the files that users already have.
const VERSION_1: &[u8] = include_bytes!("version-1.rtab");

const FLOATS: [u8; 8] = [0, 0, 0x80, 0x3F, 0, 0, 0, 0x40];

fn aligned(bytes: &[u8]) -> Block {
    block(bytes.len()).load(bytes).unwrap()
}

fn open_error(bytes: &[u8]) -> OpenError {
    PackedRecords::open(aligned(bytes)).unwrap_err()
}

/// The version 1 file with one word changed, and a checksum to match.
fn forge(at: usize, word: u32) -> Vec<u8> {
    let mut bytes = VERSION_1.to_vec();
    bytes[at..at + 4].copy_from_slice(&word.to_le_bytes());
    let (body, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(body).to_le_bytes();
    bytes
}

#[test]
fn the_version_1_file_opens_in_place() {
    let buffer = aligned(VERSION_1);
    let start = buffer.as_ptr();
    let records = PackedRecords::open(buffer).unwrap();
    let expected: [(usize, &[u8]); 3] = [(0, b"wolf!"), (2, b""), (3, &FLOATS)];
    assert!(records.iter().eq(expected));
    assert_eq!(
        (records.len(), records.get(1), records.get(4)),
        (3, None, None)
    );
    assert_eq!(records.get(3).unwrap().as_ptr(), start.wrapping_add(64));
    assert_eq!(records.into_inner().as_ptr(), start);
}

#[test]
fn the_writer_makes_the_version_1_file_whatever_the_tables_history() {
    let mut buffer = block(256);
    let mut table = RecordTable::new(&mut buffer[3..]);
    for record in [&b"cub"[..], b"removed", b""] {
        table.push(record).unwrap();
    }
    table.push_aligned(&FLOATS, 16).unwrap();
    table.replace(0, b"wolf!").unwrap();
    table.remove(1);
    assert_eq!(&pack(&table)[..], VERSION_1);
}

#[test]
fn every_truncation_says_so() {
    for len in 0..VERSION_1.len() {
        let error = open_error(&VERSION_1[..len]);
        let needed_bytes = if len < 20 { 24 } else { VERSION_1.len() };
        assert_variant!(
            error,
            OpenError::Truncated {
                needed_bytes: needed_bytes,
                len: len
            }
        );
        assert!(error.to_string().contains("truncated"));
    }
}

#[test]
fn every_flipped_bit_is_caught() {
    for bit in 0..VERSION_1.len() * 8 {
        let mut bytes = VERSION_1.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        let error = open_error(&bytes);
        match bit / 8 {
            0..4 => assert_eq!(error, OpenError::NotPacked),
            4..16 => {}
            _ => assert!(error.to_string().contains("corrupt: its checksum")),
        }
    }
}

#[test]
fn a_newer_version_says_so_even_with_a_shorter_header() {
    assert_eq!(
        open_error(&forge(4, 2)[..8]).to_string(),
        "the packed table is version 2, which is newer than the version 1 that this release reads"
    );
}

#[test]
fn a_correct_checksum_does_not_excuse_a_wrong_layout() {
    for (at, word) in [
        (4, 0),
        (8, 0),
        (8, 23),
        (12, u32::MAX),
        (16, 0),
        (16, 3),
        (16, 32),
    ] {
        assert_variant!(open_error(&forge(at, word)), OpenError::CorruptHeader {});
    }
    let slots = [
        (0, 0, 0),
        (0, 0, u32::MAX),
        (0, 4, 999 << 4),
        (1, 0, 57),
        (3, 0, 57),
        (3, 4, 8 << 4 | 15),
    ];
    for (index, field, word) in slots {
        let error = open_error(&forge(20 + index * 8 + field, word));
        assert_variant!(error, OpenError::CorruptSlot { index: index });
    }
}

#[test]
fn bytes_after_the_table_are_ignored() {
    let records = PackedRecords::open(aligned(&[VERSION_1, b"next packet"].concat())).unwrap();
    assert_eq!(&records.get_ref()[records.packed_len()..], b"next packet");
}

#[test]
fn a_buffer_must_be_as_aligned_as_its_records_and_no_more() {
    let shifted = aligned(&[&[0; 4], VERSION_1].concat());
    assert_variant!(
        PackedRecords::open(&shifted[4..]).unwrap_err(),
        OpenError::Misaligned {
            needed_align: 16,
            buffer_align: 4
        }
    );

    let mut table = RecordTable::new(block(64));
    table.push(b"owl").unwrap();
    let shifted = aligned(&[&[0], &pack(&table)[..]].concat());
    assert_eq!(
        PackedRecords::open(&shifted[1..]).unwrap().get(0).unwrap(),
        b"owl"
    );
}

#[test]
fn a_writers_error_is_passed_on() {
    let error = RecordTable::new(block(64)).write_packed(&mut [0; 23][..]);
    assert_eq!(error.unwrap_err().kind(), ErrorKind::WriteZero);
}
