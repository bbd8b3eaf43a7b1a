//! What fits, and what the error says when it does not.

use streaming_budget::{BuildError, OutOfBudgetCause, Region, Request, Side};

use crate::heads;

const MIB: usize = 1 << 20;

#[test]
fn interleaved_loads_fill_the_region_exactly_and_one_head_resets_alone() {
    const MB: usize = 1_000_000;
    let (level, form) = Region::with_capacity(100 * MB).split();
    let blocks = [(&level, 20), (&form, 30), (&level, 20), (&form, 30)]
        .map(|(head, size)| head.try_alloc(size * MB).unwrap());
    assert_eq!(
        blocks.each_ref().map(|block| block.offset() / MB),
        [0, 70, 20, 40]
    );
    assert_eq!(level.stats().free_bytes, 0);

    let [first, _wolf, second, _bear] = blocks;
    drop(first);
    let bottom = level.stats().bottom;
    assert_eq!((bottom.held_bytes, bottom.live_bytes), (40 * MB, 20 * MB));
    drop(second);
    assert_eq!(level.try_alloc(30 * MB).unwrap().offset(), 0);
    assert_eq!(level.stats().peak_held_bytes, 100 * MB);
}

#[test]
fn oversized_requests_are_refused_and_the_next_one_fits() {
    let (level, form) = heads(1024);
    for head in [&level, &form] {
        for len in [1025, usize::MAX, usize::MAX - 15, isize::MAX as usize + 1] {
            let error = head.try_alloc(len).unwrap_err();
            assert_eq!(
                (error.cause, error.request.len),
                (OutOfBudgetCause::NoRoom, len)
            );
            assert!(error.to_string().contains(" is free "));
            assert_eq!(head.try_alloc(1024).unwrap().offset(), 0);
        }
        assert_eq!(head.stats().head(head.side()).refused, 4);
    }
}

#[test]
fn a_region_of_no_bytes_holds_only_empty_blocks() {
    let (level, form) = heads(0);
    assert!(level.try_alloc(0).unwrap().is_empty());
    assert!(form.try_alloc(0).unwrap().is_empty());
    assert_eq!(
        form.try_alloc(1).unwrap_err().cause,
        OutOfBudgetCause::NoRoom
    );
}

#[test]
fn the_error_names_the_block_that_pins_dropped_bytes() {
    let (level, form) = heads(10 * MIB);
    let plains = level.try_alloc(5 * MIB).unwrap();
    let forest = level.try_alloc_with(Request::new(MIB / 2).with_label("forest"));
    let _wolf = form.try_alloc(3 * MIB).unwrap();
    drop(plains);

    let caves = Request::new(6 * MIB).with_label("caves");
    let error = level.try_alloc_with(caves).unwrap_err();
    assert_eq!(error.bottom_pinned.unwrap().by, forest.unwrap().info());
    assert_eq!(
        error.to_string(),
        "level needs 6.0 MiB for \"caves\" but 1.5 MiB of 10.0 MiB is free (level holds 5.5 MiB, \
         form 3.0 MiB); level's \"forest\" (524288 B at offset 5242880) pins 5.0 MiB of dropped \
         bytes; it would fit after compaction"
    );
}

#[test]
fn a_near_miss_is_reported_in_exact_bytes() {
    let (level, _) = heads(2 * MIB);
    assert_eq!(
        level.try_alloc(2 * MIB + 1).unwrap_err().to_string(),
        "level needs 2097153 B but 2097152 B of 2097152 B is free (level holds 0 B, form 0 B)"
    );
}

#[test]
fn a_miss_that_padding_causes_says_so() {
    let (level, _) = heads(64);
    let _odd = level.try_alloc(1).unwrap();
    assert_eq!(
        level.try_alloc(60).unwrap_err().to_string(),
        "level needs 60 B but 63 B of 64 B is free, which is too little after alignment \
         (level holds 1 B, form 0 B)"
    );
}

#[test]
fn a_large_level_cannot_take_the_forms_minimum() {
    let builder = Region::builder().names("level", "form").minimums(0, 320);
    let (level, form) = builder.build(1024).unwrap().split();
    let _wolf = form.try_alloc(64).unwrap();

    let error = level.try_alloc(705).unwrap_err();
    assert_eq!(error.cause, OutOfBudgetCause::Reserved);
    assert_eq!(
        error.to_string(),
        "level needs 705 B but 960 B of 1024 B is free, with 256 B of that reserved for form \
         (level holds 0 B, form 64 B)"
    );
    let _section = level.try_alloc(704).unwrap();
    assert!(form.try_alloc(256).is_ok());
}

#[test]
fn a_full_side_table_is_its_own_error_and_spares_the_other_head() {
    let (bottom, top) = Region::builder().max_blocks(2).build(1024).unwrap().split();
    let [older, _newer] = [16, 16].map(|len| bottom.try_alloc(len).unwrap());

    let error = bottom.try_alloc(16).unwrap_err();
    assert_eq!(error.cause, OutOfBudgetCause::SideTableFull);
    assert!(
        error
            .to_string()
            .contains("side table is full at 2 live blocks")
    );
    assert!(top.try_alloc(16).is_ok());
    drop(older);
    assert_eq!(bottom.try_alloc(16).unwrap().offset(), 0);
}

#[test]
fn an_alignment_that_is_not_a_power_of_two_is_refused() {
    let (level, _) = heads(1024);
    for align in [0, 3, 48, usize::MAX] {
        let error = level
            .try_alloc_with(Request::new(16).with_align(align))
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("level needs 16 B aligned to {align} but that alignment is not a power of two")
        );
    }
}

#[test]
fn heads_know_their_names_and_sides() {
    let (level, form) = heads(16);
    assert_eq!((level.name(), level.side()), ("level", Side::Bottom));
    assert_eq!((form.name(), form.side()), ("form", Side::Top));
}

#[test]
fn impossible_settings_are_errors() {
    for (bottom, top) in [(60, 41), (usize::MAX, 2)] {
        let builder = Region::builder().minimums(bottom, top);
        for result in [builder.clone().build(100), builder.build_over(vec![0; 100])] {
            assert_variant!(
                result.unwrap_err(),
                BuildError::MinimumsExceedCapacity {
                    bottom_bytes: bottom,
                    top_bytes: top,
                    capacity: 100
                }
            );
        }
    }
    for capacity in [usize::MAX, isize::MAX as usize] {
        let error = Region::builder().build(capacity).unwrap_err();
        assert_variant!(error, BuildError::OutOfMemory { capacity: capacity });
    }
    let max_blocks = usize::MAX;
    let error = Region::builder()
        .max_blocks(max_blocks)
        .build(16)
        .unwrap_err();
    assert_variant!(
        error,
        BuildError::SideTableTooLarge {
            max_blocks: max_blocks
        }
    );
}
