//! What the region costs beside a rival and as it fills with blocks, and what compacting a record
//! table costs.

use std::hint::black_box;
use std::sync::Mutex;

use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use fastrand::Rng;
use offset_allocator::{Allocation, Allocator};
use streaming_budget::{Block, Head, RecordTable, Region};

use crate::contenders::OURS;

const LIVE: usize = 2000;
const CAPACITY: usize = 64 << 20;
const RIVAL: &str = "`offset-allocator` behind a mutex";

/// Something that any thread can take blocks from.
trait Blocks {
    type Block;
    fn empty() -> Self;
    fn take(&self, len: u32) -> Self::Block;
    fn release(&self, block: &mut Option<Self::Block>);
}

impl Blocks for Head {
    type Block = Block;

    fn empty() -> Self {
        Region::with_capacity(CAPACITY).split().0
    }

    #[inline(always)]
    fn take(&self, len: u32) -> Block {
        self.try_alloc(len as usize).expect("the region has room")
    }

    #[inline(always)]
    fn release(&self, block: &mut Option<Block>) {
        *block = None;
    }
}

/// It hands out offsets alone, which do not keep it alive or free themselves.
impl Blocks for Mutex<Allocator> {
    type Block = Allocation;

    fn empty() -> Self {
        Self::new(Allocator::with_max_allocs(CAPACITY as u32, 8192))
    }

    #[inline(always)]
    fn take(&self, len: u32) -> Allocation {
        let mut locked = self.lock().expect("no thread panicked");
        locked.allocate(len).expect("the allocator has room")
    }

    #[inline(always)]
    fn release(&self, block: &mut Option<Allocation>) {
        if let Some(block) = block.take() {
            self.lock().expect("no thread panicked").free(block);
        }
    }
}

/// Up to 16 KiB, in steps of the region's alignment, so that the rival's blocks are aligned too.
fn random_len(rng: &mut Rng) -> u32 {
    16 * rng.u32(1..=1024)
}

/// Measures [`LIVE`] calls of `step` beside as many live blocks, once its holes have settled.
fn churn<B: Blocks>(meter: Meter, step: impl Fn(&B, &mut [Option<B::Block>], usize, u32)) {
    const ROUNDS: usize = 16;
    let (source, mut rng) = (B::empty(), Rng::with_seed(1));
    let mut live: Vec<_> = (0..LIVE)
        .map(|_| Some(source.take(random_len(&mut rng))))
        .collect();
    let mut round = || [(); LIVE].map(|()| (rng.usize(..LIVE), random_len(&mut rng)));
    let rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    for (pick, len) in (0..ROUNDS).flat_map(|_| round()) {
        step(&source, &mut live, pick, len);
    }
    let mut rounds = rounds.iter().cycle();
    meter.measure((source, live), |(source, live)| {
        for &(pick, len) in rounds.next().expect("it cycles") {
            step(source, live, pick, len);
        }
    });
}

fn newest<B: Blocks>(meter: Meter) {
    churn(meter, |source: &B, _, _, len| {
        source.release(black_box(&mut Some(source.take(len))));
    });
}

fn at_random<B: Blocks>(meter: Meter) {
    churn(meter, |source: &B, live, pick, len| {
        source.release(&mut live[pick]);
        live[pick] = Some(source.take(len));
    });
}

pub fn rival_table() -> Table {
    Table {
        title: "Region: take and drop",
        operation: "block",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            Row::new("take and drop the newest", LIVE)
                .with(OURS, newest::<Head>)
                .with(RIVAL, newest::<Mutex<Allocator>>),
            Row::new("drop one at random and take another", LIVE)
                .with(OURS, at_random::<Head>)
                .with(RIVAL, at_random::<Mutex<Allocator>>),
        ],
        comparisons: vec![
            Comparison::ratio(Instructions, "`offset-allocator`", &[RIVAL]).gated(),
            Comparison::ratio(Nanoseconds, "`offset-allocator`", &[RIVAL]),
        ],
    }
}

const MANY: &str = "409,600 blocks";
const FEW: &str = "4,096 blocks";
const OPERATIONS: usize = 256;

pub fn scaling_table() -> Table {
    let row_of = |calls, name: &str, work: fn(&mut Filled)| {
        let measure = move |blocks| move |meter: Meter| meter.count_once(Filled::new(blocks), work);
        Row::new(name, calls)
            .with(MANY, measure(409_600))
            .with(FEW, measure(4096))
    };
    let row = |name, work| row_of(OPERATIONS, name, work);
    Table {
        title: "Region: many blocks",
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
            row_of(1, "be refused, in the worst case", |filled| {
                // Only the exact padding decides whether this would fit after compaction. Taking a
                // block makes the region forget the answer.
                let stats = filled.head.stats();
                let len = stats.capacity - stats.bottom.live_bytes;
                drop(filled.head.try_alloc(16));
                assert!(
                    filled
                        .head
                        .try_alloc(len)
                        .is_err_and(|error| error.fits_after_compaction)
                );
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
    Rng::with_seed(1).shuffle(&mut indices);
    table.replace(0, &[2; 17]).expect("the table has room");
    table.compact();
    for &index in &indices[..replaced] {
        table.replace(index, &[3; 24]).expect("the table has room");
    }
    table
}
