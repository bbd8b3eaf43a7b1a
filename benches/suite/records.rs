//! Records of 8 to 64 bytes, in a record table and in a vector of vectors.

use std::alloc::{GlobalAlloc, System};
use std::hint::black_box;

use benches::Metric::{Instructions, Nanoseconds};
use benches::{Comparison, Meter, Row, Table};
use fastrand::Rng;
use mimalloc::MiMalloc;
use streaming_budget::RecordTable;

use crate::contenders::{Contender, Heap, HeapVec, OURS, barrier};

const FEW: usize = 2000;
/// Too many for a core's own caches.
const MANY: usize = 200_000;

static LONGEST: [u8; 64] = [7; 64];

const NESTED: &str = "`Vec<Vec<u8>>`";
const NESTED_MIMALLOC: &str = "`Vec<Vec<u8>>` on mimalloc";
const FLAT: &str = "`Vec<u8>` and ranges";

trait Records {
    fn with_room(records: usize) -> Self;
    fn add(&mut self, record: &[u8]);
    fn empty(&mut self);
    fn find(&self, index: usize) -> Option<&[u8]>;
    fn all(&self) -> impl Iterator<Item = &[u8]>;
}

type Ours = RecordTable<Vec<u8>>;

impl Records for Ours {
    fn with_room(records: usize) -> Self {
        Self::new(vec![0; records * (LONGEST.len() + 8)])
    }

    #[inline(always)]
    fn add(&mut self, record: &[u8]) {
        self.push(record).expect("the table has room");
    }

    fn empty(&mut self) {
        self.clear();
    }

    #[inline(always)]
    fn find(&self, index: usize) -> Option<&[u8]> {
        self.get(index)
    }

    #[inline(always)]
    fn all(&self) -> impl Iterator<Item = &[u8]> {
        self.iter().map(|(_, record)| record)
    }
}

type Nested<G> = Vec<HeapVec<u8, G>>;

impl<G: GlobalAlloc + Default> Records for Nested<G> {
    fn with_room(records: usize) -> Self {
        Self::with_capacity(records)
    }

    #[inline(always)]
    fn add(&mut self, record: &[u8]) {
        self.push(Heap::<G>::prepared().slice(record).into_vec());
    }

    fn empty(&mut self) {
        self.clear();
    }

    #[inline(always)]
    fn find(&self, index: usize) -> Option<&[u8]> {
        self.get(index).map(|record| &record[..])
    }

    #[inline(always)]
    fn all(&self) -> impl Iterator<Item = &[u8]> {
        self.iter().map(|record| &record[..])
    }
}

/// What one would write by hand: no removal, alignment or fixed budget.
struct Flat {
    bytes: Vec<u8>,
    ranges: Vec<[u32; 2]>,
}

impl Records for Flat {
    fn with_room(records: usize) -> Self {
        Self {
            bytes: Vec::with_capacity(records * LONGEST.len()),
            ranges: Vec::with_capacity(records),
        }
    }

    #[inline(always)]
    fn add(&mut self, record: &[u8]) {
        self.ranges
            .push([self.bytes.len() as u32, record.len() as u32]);
        self.bytes.extend_from_slice(record);
    }

    fn empty(&mut self) {
        self.bytes.clear();
        self.ranges.clear();
    }

    #[inline(always)]
    fn find(&self, index: usize) -> Option<&[u8]> {
        self.ranges.get(index).map(|range| self.record(range))
    }

    #[inline(always)]
    fn all(&self) -> impl Iterator<Item = &[u8]> {
        self.ranges.iter().map(|range| self.record(range))
    }
}

impl Flat {
    #[inline(always)]
    fn record(&self, &[start, len]: &[u32; 2]) -> &[u8] {
        &self.bytes[start as usize..start as usize + len as usize]
    }
}

/// A row in which every kind of store does the generic function `$work` on `$count` records.
macro_rules! row {
    ($name:literal, $work:ident, $count:expr) => {
        Row::new(format!($name, $count), $count)
            .with(OURS, |meter| $work::<Ours>(meter, $count))
            .with(NESTED, |meter| $work::<Nested<System>>(meter, $count))
            .with(NESTED_MIMALLOC, |meter| {
                $work::<Nested<MiMalloc>>(meter, $count)
            })
            .with(FLAT, |meter| $work::<Flat>(meter, $count))
    };
}

pub fn build_table() -> Table {
    Table {
        title: "Record table: build",
        operation: "record",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![row!("push {} and clear", build, FEW)],
        comparisons: vec![
            Comparison::speedup(NESTED, &[NESTED]),
            Comparison::speedup(NESTED_MIMALLOC, &[NESTED_MIMALLOC]),
            Comparison::ratio(Instructions, FLAT, &[FLAT]).gated(),
        ],
    }
}

pub fn read_table() -> Table {
    Table {
        title: "Record table: read",
        operation: "record",
        metrics: &[Instructions, Nanoseconds],
        rows: vec![
            row!("{} in order", read_in_order, FEW),
            row!("{} at random", read_at_random, FEW),
            row!("{} in order", read_in_order, MANY),
            row!("{} at random", read_at_random, MANY),
        ],
        comparisons: vec![
            Comparison::ratio(Nanoseconds, NESTED, &[NESTED]),
            Comparison::ratio(Instructions, NESTED, &[NESTED]).gated(),
        ],
    }
}

fn sources(count: usize) -> Vec<&'static [u8]> {
    let mut rng = Rng::with_seed(1);
    (0..count)
        .map(|_| &LONGEST[..rng.usize(8..=LONGEST.len())])
        .collect()
}

fn build<R: Records>(meter: Meter, count: usize) {
    meter.measure(
        (R::with_room(count), sources(count)),
        |(records, sources)| {
            for source in &*sources {
                barrier();
                records.add(source);
            }
            black_box(records).empty();
        },
    );
}

/// On a new heap, which lays the vectors out in order: their best case.
fn built<R: Records>(count: usize) -> R {
    let mut records = R::with_room(count);
    sources(count)
        .into_iter()
        .for_each(|source| records.add(source));
    records
}

/// The least that touches the whole record, so that the cost of finding it is not hidden.
#[inline(always)]
fn read(sum: u64, record: &[u8]) -> u64 {
    barrier();
    let (Some(first), Some(last)) = (record.first_chunk(), record.last_chunk()) else {
        panic!("a record has at least 8 bytes");
    };
    sum.wrapping_add(u64::from_le_bytes(*first) ^ u64::from_le_bytes(*last))
}

fn read_in_order<R: Records>(meter: Meter, count: usize) {
    meter.measure(built::<R>(count), |records| {
        black_box(records.all().fold(0, read));
    });
}

fn read_at_random<R: Records>(meter: Meter, count: usize) {
    let mut order: Vec<usize> = (0..count).collect();
    Rng::with_seed(2).shuffle(&mut order);
    meter.measure((built::<R>(count), order), |(records, order)| {
        let found = order
            .iter()
            .map(|&index| records.find(index).expect("it was pushed"));
        black_box(found.fold(0, read));
    });
}
