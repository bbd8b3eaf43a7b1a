//! Random operations against a vector of vectors.

use proptest::{prelude::*, test_runner::RngSeed};
use streaming_budget::{PackedRecords, RecordError, RecordTable};

use crate::{block, pack};

#[derive(Clone, Debug)]
enum Op {
    Push {
        record: Vec<u8>,
        align: usize,
        parallel: bool,
    },
    Replace(usize, Vec<u8>),
    Reverse(usize),
    Remove(usize),
    Compact,
    Clear,
}

fn op() -> impl Strategy<Value = Op> {
    let record =
        || prop_oneof![1 => Just(Vec::new()), 4 => prop::collection::vec(any::<u8>(), 0..40)];
    let align = prop_oneof![Just(1), (0..7).prop_map(|power| 1_usize << power)];
    let index = || 0..14_usize;
    prop_oneof![
        12 => (record(), align, any::<bool>())
            .prop_map(|(record, align, parallel)| Op::Push { record, align, parallel }),
        10 => (index(), record()).prop_map(|(index, record)| Op::Replace(index, record)),
        2 => index().prop_map(Op::Reverse),
        4 => index().prop_map(Op::Remove),
        4 => Just(Op::Compact),
        1 => Just(Op::Clear),
    ]
}

/// Each index's record and alignment.
type Model = Vec<Option<(Vec<u8>, usize)>>;

fn apply(table: &mut RecordTable<&mut [u8]>, model: &mut Model, capacity: usize, op: Op) {
    let free = table.free_bytes();
    // A refusal must be for want of room, and must take none.
    let check_refusal = |error, most_needed, now_free| match error {
        RecordError::Full {
            needed_bytes,
            free_bytes,
            ..
        } => {
            assert!(free < needed_bytes && needed_bytes <= most_needed);
            assert_eq!((free_bytes, now_free), (free, free));
        }
        _ => panic!("{error}"),
    };

    match op {
        Op::Push {
            record,
            align,
            parallel,
        } => {
            let result = if parallel {
                table.parallel_writer().push_aligned(&record, align)
            } else {
                table.push_aligned(&record, align)
            };
            match result {
                Ok(index) => {
                    assert_eq!(index, model.len());
                    model.push(Some((record, align)));
                }
                Err(error) => check_refusal(error, record.len() + align + 7, table.free_bytes()),
            }
        }
        Op::Replace(index, record) => match (table.replace(index, &record), model.get_mut(index)) {
            (Ok(()), Some(Some((old, _)))) => *old = record,
            (Err(error), Some(Some((old, align)))) => {
                assert!(record.len() > old.len());
                check_refusal(error, record.len() + *align - 1, table.free_bytes());
            }
            (result, _) => assert_variant!(
                result.unwrap_err(),
                RecordError::NoSuchRecord { index: index }
            ),
        },
        Op::Reverse(index) => {
            if let Some(record) = table.get_mut(index) {
                record.reverse();
            }
            if let Some(Some((record, _))) = model.get_mut(index) {
                record.reverse();
            }
        }
        Op::Remove(index) => {
            let removed = model.get_mut(index).and_then(Option::take);
            assert_eq!(table.remove(index), removed.is_some());
        }
        Op::Compact => {
            table.compact();
            let least: usize = model.iter().flatten().map(|(record, _)| record.len()).sum();
            let padding: usize = model.iter().flatten().map(|(_, align)| align - 1).sum();
            let used = capacity - table.free_bytes() - 8 * model.len();
            assert!((least..=least + padding).contains(&used));
            assert!(table.free_bytes() >= free && table.dead_bytes() == 0);
        }
        Op::Clear => {
            table.clear();
            model.clear();
            assert_eq!(table.free_bytes(), capacity);
        }
    }
}

fn check<'a>(
    model: &Model,
    len: usize,
    get: impl Fn(usize) -> Option<&'a [u8]>,
    iter: impl Iterator<Item = (usize, &'a [u8])>,
) {
    let mut expected = Vec::new();
    for index in 0..model.len() + 2 {
        let Some(Some((record, align))) = model.get(index) else {
            assert_eq!(get(index), None);
            continue;
        };
        let found = get(index).unwrap();
        assert_eq!((found, found.as_ptr().addr() % align), (&record[..], 0));
        expected.push((index, found));
    }
    assert_eq!(len, expected.len());
    assert!(iter.eq(expected));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_table_and_its_packed_form_agree_with_the_model(
        skew in 0..64_usize,
        capacity in 0..700_usize,
        ops in prop::collection::vec(op(), 0..80),
    ) {
        let mut buffer = block(skew + capacity);
        let mut table = RecordTable::new(&mut buffer[skew..]);
        let mut model = Model::new();
        for op in ops {
            apply(&mut table, &mut model, capacity, op);
            check(&model, table.len(), |index| table.get(index), table.iter());
            let live: usize = table.iter().map(|(_, record)| record.len()).sum();
            assert!(live + table.dead_bytes() + table.free_bytes() + 8 * model.len() <= capacity);
        }
        let packed = PackedRecords::open(pack(&table)).unwrap();
        check(&model, packed.len(), |index| packed.get(index), packed.iter());
    }
}
