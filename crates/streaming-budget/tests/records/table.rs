//! A table's limits and errors.

use streaming_budget::{RecordError, RecordTable};

use crate::block;

#[test]
fn any_buffer_of_any_length_makes_an_empty_table() {
    for len in 0..20 {
        let mut table = RecordTable::new(vec![0xFF; len]);
        assert!(table.is_empty() && table.get(0).is_none());
        table.compact();
        assert_eq!(table.push(&[]).is_ok(), len >= 8);
        assert_eq!(table.into_inner().len(), len);
    }
}

#[test]
fn a_record_costs_8_bytes_and_the_buffer_can_be_filled_exactly() {
    let mut table = RecordTable::new(block(10 * (8 + 5)));
    for index in 0..10 {
        assert_eq!(table.push(b"otter"), Ok(index));
    }
    assert_eq!(
        table.push(b"owl").unwrap_err().to_string(),
        "the record needs 11 bytes, but the table has 0 free"
    );
}

#[test]
fn indices_past_the_end_find_nothing() {
    let mut table = RecordTable::new(block(64));
    table.push(b"wolf").unwrap();
    for index in [1, 2, 8, usize::MAX / 8 + 1, usize::MAX - 1, usize::MAX] {
        assert_eq!(table.get(index), None);
        assert_eq!(table.get_mut(index), None);
        assert!(!table.remove(index));
        assert_variant!(
            table.replace(index, b"").unwrap_err(),
            RecordError::NoSuchRecord { index: index }
        );
    }
}

#[test]
fn bad_alignments_and_overlong_records_are_errors() {
    let mut table = RecordTable::new(block(1 << 16));
    for align in [0, 3, 1 << 16, usize::MAX] {
        assert_variant!(
            table.push_aligned(b"x", align).unwrap_err(),
            RecordError::InvalidAlignment { align: align }
        );
    }
    let index = table.push_aligned(b"x", 1 << 15).unwrap();
    assert_eq!(table.get(index).unwrap().as_ptr().addr() % (1 << 15), 0);

    let len = 1 << 28;
    let overlong = vec![0; len];
    assert_variant!(
        table.push(&overlong).unwrap_err(),
        RecordError::TooLong { len: len }
    );
    assert_variant!(
        table.replace(index, &overlong).unwrap_err(),
        RecordError::TooLong { len: len }
    );
}

#[test]
fn the_record_next_to_the_gap_grows_in_place() {
    let mut table = RecordTable::new(block(16));
    table.push(b"polar").unwrap();
    table.replace(0, b"polarfox").unwrap();
    assert_eq!(
        (table.get(0), table.dead_bytes()),
        (Some(&b"polarfox"[..]), 0)
    );
}

#[test]
fn thousands_of_records_replaced_out_of_order_compact_with_no_waste() {
    const COUNT: usize = 5003;
    let record = |index: usize| index.to_le_bytes().repeat(2)[..2 + index % 7].to_vec();
    for stride in [1, COUNT - 1, 1237] {
        let capacity = COUNT * 20;
        let mut table = RecordTable::new(block(capacity));
        for _ in 0..COUNT {
            table.push(b"x").unwrap();
        }
        for index in (1..=COUNT).map(|step| step * stride % COUNT) {
            table.replace(index, &record(index)).unwrap();
        }
        table.compact();

        let used: usize = (0..COUNT).map(|index| record(index).len() + 8).sum();
        assert_eq!(table.free_bytes(), capacity - used);
        assert!((0..COUNT).all(|index| table.get(index).unwrap() == record(index)));
    }
}

#[test]
fn a_large_table_in_any_order_compacts_whole() {
    const RECORDS: usize = 50_000;
    let record = |index: usize, len| index.to_le_bytes().repeat(len);
    let mut table = RecordTable::new(vec![0; 64 * RECORDS]);
    let mut order: Vec<_> = (0..RECORDS)
        .map(|index| table.push(&record(index, 1)).unwrap())
        .collect();
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    for &index in &order {
        table.replace(index, &record(index, 2 + index % 3)).unwrap();
    }
    let free_bytes = table.free_bytes() + table.dead_bytes();
    table.compact();
    assert_eq!(table.free_bytes(), free_bytes);
    assert!((0..RECORDS).all(|index| table.get(index).unwrap() == record(index, 2 + index % 3)));
}
