//! What the region costs as it fills with blocks, and what compacting a record table costs.

use std::hint::black_box;

use benches::Metric::Instructions;
use benches::{Comparison, Meter, Row, Table};
use streaming_budget::{Block, Head, RecordTable, Region};

const MANY: &str = "409,600 blocks";
const FEW: &str = "4,096 blocks";
const OPERATIONS: usize = 256;

pub fn scaling_table() -> Table {
    let row = |name: &str, work: fn(&mut Filled)| {
        let measure = move |blocks| move |meter: Meter| meter.count_once(Filled::new(blocks), work);
        Row::new(name, OPERATIONS)
            .with(MANY, measure(409_600))
            .with(FEW, measure(4096))
    };
    Table {
        title: "Region",
        operation: "call",
        metrics: &[Instructions],
        rows: vec![
            row("drop a middle block", |filled| {
                filled.middle().for_each(|block| *block = None);
            }),
            row("take a hole", |filled| {
                let Filled { head, taken, .. } = filled;
                taken.extend((0..OPERATIONS).map(|_| head.try_alloc(48).expect("a hole fits")));
            }),
            row("be refused", |filled| {
                for _ in 0..OPERATIONS {
                    assert!(black_box(filled.head.try_alloc(4096)).is_err());
                }
            }),
            row("move a block", |filled| {
                let head = filled.head.clone();
                let done = head.compact(filled.middle().flatten(), usize::MAX);
                assert_eq!(done.moved_blocks, OPERATIONS);
            }),
        ],
        comparisons: vec![Comparison::ratio(Instructions, FEW, &[FEW])],
    }
}

/// A full region in which every other block has been dropped.
struct Filled {
    head: Head,
    blocks: Vec<Option<Block>>,
    taken: Vec<Block>,
}

impl Filled {
    fn new(live_blocks: usize) -> Self {
        let len = |at: usize| 16 + 16 * (at / 2 % 4);
        let builder = Region::builder().max_blocks(2 * live_blocks);
        let region = builder.build((0..2 * live_blocks).map(len).sum());
        let (head, _) = region.expect("the system has the memory").split();
        let all: Vec<_> = (0..2 * live_blocks)
            .map(|at| head.try_alloc(len(at)).ok())
            .collect();
        Self {
            blocks: all.into_iter().skip(1).step_by(2).collect(),
            head,
            taken: Vec::with_capacity(OPERATIONS),
        }
    }

    /// Blocks spread evenly over the middle half of the head.
    fn middle(&mut self) -> impl Iterator<Item = &mut Option<Block>> {
        let len = self.blocks.len();
        self.blocks[len / 4..][..len / 2]
            .iter_mut()
            .step_by(len / 2 / OPERATIONS)
    }
}

pub fn compact_table() -> Table {
    const LARGE: &str = "1,000,000 records";
    const SMALL: &str = "10,000 records";
    let row = |name: &str, replaced: fn(usize) -> usize| {
        let measure = move |records: usize| {
            move |meter: Meter| {
                // The small case is many tables, so that both move the same number of records.
                let tables: Vec<_> = (0..1_000_000 / records)
                    .map(|_| table(records, replaced(records)))
                    .collect();
                meter.count_once(tables, |tables| {
                    tables.iter_mut().for_each(RecordTable::compact)
                });
            }
        };
        Row::new(name, 1_000_000)
            .with(LARGE, measure(1_000_000))
            .with(SMALL, measure(10_000))
    };
    Table {
        title: "Record table: compact",
        operation: "record",
        metrics: &[Instructions],
        rows: vec![
            row("after one `replace`", |_| 1),
            row("after replacing all, at random", |records| records),
            row("with nothing dead", |_| 0),
        ],
        comparisons: vec![Comparison::ratio(Instructions, SMALL, &[SMALL])],
    }
}

/// A table that has been out of order and compacted, and has since had `replaced` records grow.
fn table(records: usize, replaced: usize) -> RecordTable<Vec<u8>> {
    let mut table = RecordTable::new(vec![0; 64 * records]);
    let mut indices: Vec<_> = (0..records).flat_map(|_| table.push(&[1; 16])).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut indices);
    table.replace(0, &[2; 17]).expect("the table has room");
    table.compact();
    for &index in &indices[..replaced] {
        table.replace(index, &[3; 24]).expect("the table has room");
    }
    table
}
