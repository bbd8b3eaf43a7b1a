//! What is loaded and evicted, and when.

use streaming_budget::{
    PackedRecords, RecordTable, Region, Residency, Side, Status, WaitReason, Want,
};

use crate::{Game, impatient, want};

const NO_ROOM: Status = Status::Waiting(WaitReason::NoRoom);

#[test]
fn the_most_important_load_first_and_the_least_important_go_first() {
    let mut game = Game::new(192, impatient());
    let mut wants = vec![
        (1, want(64, 1)),
        (2, want(64, 5)),
        (3, want(64, 3)),
        (4, want(64, 1)),
    ];
    assert_eq!(game.settle(&wants), [2, 3, 1]);
    assert_eq!(game.status(4), NO_ROOM);

    wants.push((5, want(64, 9)));
    assert_eq!(game.settle(&wants), [5]);
    assert_eq!((game.resident(), game.status(1)), (vec![2, 3, 5], NO_ROOM));
    // Each wait is one refusal in the region, however long it lasts.
    assert_eq!(
        (game.tiles.stats().waits, game.level.stats().bottom.refused),
        (2, 2)
    );
}

#[test]
fn what_is_no_longer_wanted_stays_until_its_room_is_needed_and_the_oldest_goes() {
    let mut game = Game::new(192, impatient());
    for tile in [1, 2, 3, 1] {
        game.settle(&[(tile, want(64, 10 - i32::from(tile)))]);
    }
    let stats = game.tiles.stats();
    assert_eq!((stats.loads, stats.hits, stats.evictions), (3, 1, 0));
    assert_eq!((stats.resident_bytes, stats.cached_bytes), (192, 128));

    game.settle(&[(4, want(64, -100))]);
    assert_eq!(game.resident(), [1, 3, 4]);
}

#[test]
fn what_is_pinned_or_in_use_is_never_evicted() {
    let mut game = Game::new(128, impatient());
    let pinned = (1, want(64, 0).pinned());
    game.settle(&[pinned, (2, want(64, 0))]);
    let in_use = game.tiles.share(&2).unwrap();

    assert_eq!(game.settle(&[pinned, (3, want(64, 9))]), []);
    assert_eq!((game.status(3), in_use[0]), (NO_ROOM, 2));
    assert!(!game.tiles.forget(&2));
    drop(in_use);
    assert_eq!(game.settle(&[pinned, (3, want(64, 9))]), [3]);
    assert_eq!(game.resident(), [1, 3]);
}

#[test]
fn an_item_that_cannot_fit_evicts_nothing_and_holds_up_nothing() {
    let mut game = Game::new(192, impatient());
    game.settle(&[1, 2, 3].map(|tile| (tile, want(64, 0))));
    // 128 bytes could be freed, but the tile in the middle cannot move.
    let _middle = game.tiles.share(&2);
    let large = (4, want(128, 9));
    game.settle(&[large]);
    assert_eq!((game.status(4), game.resident()), (NO_ROOM, vec![1, 2, 3]));
    assert_eq!(game.settle(&[large, (5, want(64, 0))]), [5]);
}

#[test]
fn blocks_move_within_the_allowance_before_a_wanted_item_is_evicted() {
    let mut game = Game::new(320, impatient().compaction_allowance(100));
    game.settle(&[1, 2, 3, 4, 5].map(|tile| (tile, want(64, 0))));
    let wants = [
        (2, want(64, 0)),
        (4, want(64, 0)),
        (6, want(192, 9)),
        (7, want(16, -1)),
    ];
    assert_eq!(game.update(&wants), []);
    let reasons = [WaitReason::Compaction, WaitReason::Queued].map(Status::Waiting);
    assert_eq!([game.status(6), game.status(7)], reasons);
    assert_eq!(game.tiles.stats().moved_bytes, 64);

    assert_eq!(game.settle(&wants), [6]);
    assert_eq!(game.resident(), [2, 4, 6]);
    assert_eq!(game.tiles.get(&4).unwrap()[..], [4; 64]);
}

#[test]
fn an_update_moves_a_bounded_number_of_small_blocks() {
    let (level, _) = Region::with_capacity(16 * 1502).split();
    let mut items: Residency<u32> = impatient()
        .max_in_flight(1 << 20, 2000)
        .build_in(&level)
        .unwrap();
    let mut first = level.try_alloc(16).ok();
    let moved_blocks = [1500, 1501, 1501].map(|count| {
        for item in 0..count {
            items
                .want(&item, Want::new(if item < 1500 { 16 } else { 32 }))
                .unwrap();
        }
        items.update(|_, load, block| load.finish(Ok(block)));
        first.take();
        items.stats().moved_bytes / 16
    });
    assert_eq!(
        (moved_blocks, items.status(&1500)),
        ([0, 1024, 1500], Status::Loading)
    );
}

#[test]
fn one_head_takes_the_room_that_the_other_has_cached() {
    let mut game = Game::new(256, impatient());
    game.settle(&[1, 2, 3, 4].map(|tile| (tile, want(64, 0))));
    game.settle(&[(4, want(64, 0)), (5, want(192, 0).with_side(Side::Top))]);
    assert_eq!(game.resident(), [4, 5]);
    assert_eq!(game.tiles.get(&5).unwrap().info().side, Side::Top);
}

#[test]
fn the_cache_is_not_flushed_where_only_moving_can_help() {
    let mut game = Game::new(256, impatient());
    for tile in 1..=4 {
        game.settle(&[(tile, want(64, 0))]);
    }
    game.settle(&[(4, want(64, 0)), (5, want(64, 0).with_side(Side::Top))]);
    assert_eq!(game.resident(), [2, 3, 4, 5]);
}

#[test]
fn the_bytes_and_loads_in_flight_are_capped_and_a_large_item_loads_alone() {
    let mut game = Game::new(1024, impatient().max_in_flight(100, 3));
    let wants = [(1, 48), (2, 48), (3, 200), (4, 1), (5, 1), (6, 1), (7, 1)]
        .map(|(tile, len)| (tile, Want::new(len)));
    for expected in [&[1, 2][..], &[3], &[4, 5, 6]] {
        assert_eq!(game.update(&wants), expected);
        assert_eq!(game.update(&wants), []);
        assert_eq!(game.status(7), Status::Waiting(WaitReason::InFlightLimit));
        game.finish_loads();
    }
}

#[test]
fn a_load_that_is_no_longer_wanted_is_cancelled_and_its_room_comes_back() {
    let mut game = Game::new(64, impatient());
    game.update(&[(1, want(64, 0))]);
    assert!(!game.loading[0].1.is_cancelled());
    game.update(&[(2, want(64, 0))]);
    assert!(game.loading[0].1.is_cancelled());
    let waiting = Status::Waiting(WaitReason::RoomInFlight);
    assert_eq!(
        [game.status(1), game.status(2)],
        [Status::Cancelling, waiting]
    );

    game.loading.clear();
    assert_eq!(game.update(&[(2, want(64, 0))]), [2]);
    assert_eq!(
        (game.status(1), game.tiles.stats().failures),
        (Status::Absent, 0)
    );
}

#[test]
fn a_less_important_load_is_cancelled_for_its_room() {
    let mut game = Game::new(64, impatient());
    game.update(&[(1, want(64, 0))]);
    game.update(&[(1, want(64, 0)), (2, want(64, 1))]);
    assert_eq!(game.status(1), Status::Cancelling);
}

/// The loads in 1,000 updates of crossing a border every 10, with the tiles of each side.
fn loads_while_pacing(capacity: usize, patience: u32, sides: [&[(u8, Want)]; 2]) -> u64 {
    let mut game = Game::new(capacity, Residency::builder().patience(patience));
    for update in 0..1000 {
        game.update(sides[update / 10 % 2]);
        game.finish_loads();
    }
    let loads = game.tiles.stats().loads;
    // A player who stays is served in the end.
    for _ in 0..=patience {
        game.settle(sides[0]);
    }
    assert_eq!(game.status(sides[0][0].0), Status::Resident);
    loads
}

#[test]
fn pacing_over_a_border_does_not_thrash() {
    let window = [1, 2, 3, 4].map(|tile| (tile, want(64, 0)));
    let sliding = [&window[..3], &window[1..]];
    assert_eq!(loads_while_pacing(256, 60, sliding), 4);
    assert_eq!(loads_while_pacing(192, 60, sliding), 6);
    assert_eq!(loads_while_pacing(192, 0, sliding), 102);

    let swapping = [
        &[(1, want(64, 1)), (2, want(64, 0))][..],
        &[(1, want(64, 0)), (2, want(64, 1))],
    ];
    assert_eq!(loads_while_pacing(64, 60, swapping), 4);
    assert_eq!(loads_while_pacing(64, 0, swapping), 100);
}

#[test]
fn a_player_who_turns_back_once_is_served_at_once() {
    let mut game = Game::new(128, Residency::builder());
    let path = [1, 2, 3, 4, 5, 4, 3, 2, 1];
    let loaded = path.map(|tile| game.settle(&[(tile, want(64, 0))]));
    assert_eq!(loaded.concat(), [1, 2, 3, 4, 5, 3, 2, 1]);
}

#[test]
fn a_load_that_is_wanted_on_and_off_is_cancelled_only_once() {
    let mut game = Game::new(64, Residency::builder());
    for update in 0..20 {
        game.update(&[(1, want(64, 0))][..update % 2]);
        game.loading.retain(|load| !load.1.is_cancelled());
    }
    assert_eq!(
        (game.status(1), game.tiles.stats().cancellations),
        (Status::Loading, 1)
    );
}

#[test]
fn a_full_table_forgets_the_oldest_and_refuses_only_when_all_are_wanted() {
    let mut game = Game::new(1024, impatient().max_items(3));
    for tile in 1..=5 {
        game.settle(&[(tile, want(16, 0))]);
    }
    assert_eq!(game.resident(), [3, 4, 5]);
    game.update(&[3, 4, 5].map(|tile| (tile, want(16, 0))));
    assert_eq!(
        game.tiles.want(&6, want(16, 0)).unwrap_err().to_string(),
        "more than 3 items are wanted; raise ResidencyBuilder::max_items"
    );
    let error = impatient()
        .max_items(usize::MAX)
        .build_counting::<u8, Vec<u8>>(1);
    assert!(
        error
            .unwrap_err()
            .to_string()
            .starts_with("cannot allocate a table")
    );
}

#[test]
fn an_item_of_unknown_size_is_measured_once() {
    let mut game = Game::new(64, impatient());
    game.update(&[(1, want(0, 0))]);
    game.loading.pop().unwrap().1.retry_with_len(48);
    for tile in [(1, want(0, 0)), (2, want(64, 0)), (1, want(0, 0))] {
        assert_eq!(game.settle(&[tile]), [tile.0]);
    }
    assert_eq!(game.tiles.get(&1).unwrap().len(), 48);
}

#[test]
fn an_item_that_outgrows_its_estimate_is_kept_only_if_room_can_be_made() {
    let mut items = impatient().build_counting::<usize, Vec<u8>>(100).unwrap();
    let mut loads = Vec::new();
    for _ in 0..5 {
        for (size, priority) in [(30, 1), (60, 3), (50, 2), (101, 0)] {
            items.want(&size, want(10, priority)).unwrap();
        }
        items.update(|&size, load, ()| {
            loads.push(size);
            load.finish(Ok(vec![0; size]));
        });
        assert!(items.stats().resident_bytes <= 100);
    }
    assert_eq!(loads, [60, 50, 30, 101]);
    let statuses = [30, 60, 50, 101].map(|size| items.status(&size));
    assert_eq!(
        statuses,
        [Status::Resident, Status::Resident, NO_ROOM, Status::Failed]
    );
}

#[test]
fn packed_records_move_unless_they_are_aligned_by_luck() {
    for (block_align, moves) in [(64, true), (16, false)] {
        let mut table = RecordTable::new(vec![0; 1024]);
        table.push_aligned(b"wolf", 64).unwrap();
        let mut file = Vec::new();
        table.write_packed(&mut file).unwrap();

        let (level, _) = Region::with_capacity(512).split();
        let mut forms = impatient()
            .build_in::<u8, PackedRecords<_>>(&level)
            .unwrap();
        let mut before = level.try_alloc(192).ok();
        for keys in [&[1][..], &[1], &[1, 2], &[1, 2]] {
            for key in keys {
                let len = [file.len(), 320][usize::from(key - 1)];
                forms
                    .want(key, Want::new(len).with_align(block_align))
                    .unwrap();
            }
            forms.update(|_, load, block| {
                load.finish(Ok(PackedRecords::open(
                    block.load_at_most(&file[..]).unwrap(),
                )
                .unwrap()));
            });
            before.take();
        }
        assert_eq!(forms.status(&2) == Status::Resident, moves);
        assert_eq!(forms.get(&1).unwrap().get(0), Some(&b"wolf"[..]));
    }
}

#[test]
fn more_items_load_than_the_region_had_blocks_for() {
    let (level, _) = streaming_budget::Region::with_capacity(1 << 20).split();
    let mut tiles: Residency<u32> = Residency::builder()
        .max_items(10_000)
        .max_in_flight(usize::MAX, 500)
        .build_in(&level)
        .unwrap();
    for _ in 0..12 {
        (0..5000).for_each(|tile| tiles.want(&tile, Want::new(16)).unwrap());
        tiles.update(|_, load, block| load.finish(Ok(block)));
    }
    assert_eq!((tiles.stats().loads, tiles.stats().waiting), (5000, 0));
}
