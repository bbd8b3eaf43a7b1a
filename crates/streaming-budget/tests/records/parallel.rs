//! The parallel writer, on real threads.

use std::thread;

use streaming_budget::RecordTable;

use crate::block;

#[test]
fn threads_fill_a_table_and_each_finds_its_records_at_their_indices() {
    let mut table = RecordTable::new(block(if cfg!(miri) { 1 << 10 } else { 1 << 20 }));
    table.push(b"earlier").unwrap();

    let writer = table.parallel_writer();
    let fill = |mark: u8| {
        let attempts = (0..).map(|step| (vec![mark; step % 23], 1 << (step % 5)));
        let push = |(record, align): (Vec<u8>, usize)| {
            Some((writer.push_aligned(&record, align).ok()?, record, align))
        };
        attempts.map_while(push).collect::<Vec<_>>()
    };
    let pushed = thread::scope(|scope| {
        let threads = [1, 2, 3, 4].map(|mark| scope.spawn(move || fill(mark)));
        threads.map(|thread| thread.join().unwrap()).concat()
    });
    drop(writer);

    assert!(table.free_bytes() < 22 + 15 + 8);
    assert_eq!(
        (table.get(0), table.len()),
        (Some(&b"earlier"[..]), pushed.len() + 1)
    );
    for (index, record, align) in pushed {
        let found = table.get(index).unwrap();
        assert_eq!((found, found.as_ptr().addr() % align), (&record[..], 0));
        table.remove(index);
    }
}

#[test]
fn a_leaked_writer_leaves_the_table_as_it_was() {
    let mut table = RecordTable::new(block(64));
    table.push(b"wolf").unwrap();
    let writer = table.parallel_writer();
    writer.push(b"lost").unwrap();
    std::mem::forget(writer);
    assert_eq!((table.len(), table.push(b"bear")), (1, Ok(1)));
}
