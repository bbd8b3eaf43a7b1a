//! Moving blocks on request.

use std::thread;

use streaming_budget::{Block, Head};

use crate::heads;

/// Takes blocks of these lengths, and drops every other one, from the first.
fn with_holes<const N: usize>(head: &Head, lens: [usize; N]) -> Vec<Block> {
    let blocks = lens.map(|len| head.try_alloc(len).unwrap());
    blocks.into_iter().skip(1).step_by(2).collect()
}

fn offsets(blocks: &[Block]) -> Vec<usize> {
    blocks.iter().map(Block::offset).collect()
}

#[test]
fn the_error_says_when_compaction_would_help() {
    let (level, form) = heads(160);
    let mut tiles = with_holes(&level, [32, 32]);
    let mut forms = with_holes(&form, [32, 32]);
    assert_eq!(
        level.try_alloc(96).unwrap_err().to_string(),
        "level needs 96 B but 32 B of 160 B is free (level holds 64 B, form 64 B); level's block \
         (32 B at offset 32) pins 32 B of dropped bytes; form's block (32 B at offset 96) pins 32 B \
         of dropped bytes; it would fit after compaction"
    );
    assert!(
        !level
            .try_alloc(97)
            .unwrap_err()
            .to_string()
            .contains("compaction")
    );

    level.compact(forms.iter_mut().chain(&mut tiles), 64);
    assert_eq!(level.try_alloc(96).unwrap().offset(), 32);
}

#[test]
fn each_call_carries_on_within_its_allowance() {
    let (level, _) = heads(1024);
    let mut blocks = with_holes(&level, [16, 64, 16, 64, 16, 64]);
    blocks.reverse();
    for (expected, ran_out) in [
        ([176, 96, 0], true),
        ([176, 64, 0], true),
        ([128, 64, 0], false),
    ] {
        let done = level.compact(&mut blocks, 127);
        assert_eq!(
            (done.moved_bytes, done.moved_blocks, done.ran_out),
            (64, 1, ran_out)
        );
        assert_eq!(offsets(&blocks), expected);
    }
    assert_eq!(level.compact(&mut blocks, 127).moved_blocks, 0);
}

#[test]
fn a_block_passes_one_that_stays_to_reach_a_hole() {
    let (level, _) = heads(1024);
    let mut blocks = with_holes(&level, [32, 256, 16, 32]);
    assert!(level.compact(&mut blocks, 100).ran_out);
    assert_eq!(offsets(&blocks), [32, 0]);
}

#[test]
fn another_regions_block_is_left_alone() {
    let mut blocks = with_holes(&heads(64).0, [16, 16]);
    assert_eq!(heads(64).0.compact(&mut blocks, 64).moved_blocks, 0);
    assert_eq!(offsets(&blocks), [16]);
}

#[test]
fn a_panic_while_blocks_are_lent_leaves_none_in_the_region() {
    let (level, _) = heads(1024);
    let mut blocks = with_holes(&level, [16, 16]);
    let lend = blocks
        .iter_mut()
        .chain(std::iter::from_fn(|| panic!("a faulty iterator")));
    let compact = std::panic::AssertUnwindSafe(|| level.compact(lend, 64));
    assert!(std::panic::catch_unwind(compact).is_err());
    assert_eq!(level.compact([], 64).moved_blocks, 0);
    assert_eq!(offsets(&blocks), [16]);
}

#[test]
fn threads_that_take_drop_and_move_keep_their_contents() {
    let (level, form) = heads(96 << 10);
    thread::scope(|scope| {
        for (mark, head) in [(1, &level), (2, &level), (3, &form)] {
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(mark.into());
                let (mut blocks, pattern) = ([const { None::<Block> }; 8], [mark; 8192]);
                for _ in 0..5000 {
                    let slot = &mut blocks[random.usize(..8)];
                    *slot = head.try_alloc(random.usize(..8192)).ok();
                    if let Some(block) = slot {
                        let len = block.len();
                        block.copy_from_slice(&pattern[..len]);
                    }
                    head.compact(blocks.iter_mut().flatten(), 16 << 10);
                    assert!(
                        blocks
                            .iter()
                            .flatten()
                            .all(|block| pattern.starts_with(block))
                    );
                }
            });
        }
    });
    assert_eq!(level.stats().free_bytes, 96 << 10);
}
