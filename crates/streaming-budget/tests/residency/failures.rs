//! An item that cannot be had fails alone, by name, and once.

use std::io::{Error, ErrorKind};

use streaming_budget::{Status, Want};

use crate::{Game, impatient};

#[test]
fn each_kind_of_failure_is_named_gives_its_bytes_back_and_is_not_retried() {
    let mut game = Game::new(256, impatient());
    let mut wants = [1, 2, 3, 4, 5, 6].map(|tile| (tile, Want::new(64)));
    wants[4].1 = Want::new(257);
    wants[5].1 = Want::new(16).with_align(48);
    assert_eq!(game.update(&wants), [1, 2, 3, 4]);
    for (tile, load, block) in game.loading.drain(..) {
        match tile {
            1 => load.finish(Ok(block)),
            2 => load.finish(Err(Error::new(ErrorKind::NotFound, "no such\nfile"))),
            3 => load.finish(block.load(&[0; 10][..]).map_err(Into::into)),
            _ => drop(load),
        }
    }
    for wants in [&wants[..], &[], &wants] {
        assert_eq!(game.settle(wants), []);
    }

    assert_eq!(
        [2, 3, 4, 5, 6].map(|tile| game.tiles.failure(&tile).unwrap().to_string()),
        [
            r#"cannot load "2": no such\nfile"#,
            r#"cannot load "3": the read stopped after 10 of 64 bytes: unexpected end of file"#,
            r#"cannot load "4": its load was dropped before it was finished"#,
            r#"cannot load "5": it needs 257 B, and its budget can never hold more than 256 B"#,
            r#"cannot load "6": its alignment is not a power of two"#,
        ]
    );
    assert_eq!((game.resident(), game.tiles.stats().failures), (vec![1], 5));
    assert_eq!(game.level.stats().bottom.live_bytes, 64);

    assert!(game.tiles.forget(&2));
    assert_eq!(game.settle(&wants), [2]);
    assert!(game.tiles.failure(&2).is_none());
}

#[test]
fn a_forgotten_load_is_not_kept_even_if_it_finishes() {
    let mut game = Game::new(256, impatient());
    game.update(&[(1, Want::new(64))]);
    game.tiles.forget(&1);
    game.finish_loads();
    assert_eq!(game.settle(&[(1, Want::new(32))]), [1]);
    assert_eq!(
        (game.status(1), game.level.stats().bottom.live_bytes),
        (Status::Resident, 32)
    );
}

#[test]
fn dropping_a_residency_cancels_its_loads() {
    let mut game = Game::new(256, impatient());
    game.update(&[(1, Want::new(64))]);
    drop(game.tiles);
    assert!(game.loading[0].1.is_cancelled());
}
