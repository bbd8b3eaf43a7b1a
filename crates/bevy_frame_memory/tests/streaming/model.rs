//! Random wants, failures and budgets over tiles that share textures. `SEEDS` sets how many worlds.

use std::collections::{BTreeMap, BTreeSet};

use bevy_asset::{AssetServer, Assets};
use bevy_frame_memory::prelude::*;
use fastrand::Rng;
use streaming_budget::Status;

use crate::tiles::*;

const TEXTURES: usize = 8;
const FILES: usize = 32;

/// The first files are textures, which may be wanted too. A broken one does not parse.
struct File {
    bytes: usize,
    needs: Vec<usize>,
    is_broken: bool,
}

fn play(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let files = Vec::from_iter((0..FILES).map(|file| File {
        bytes: rng.usize(1..200),
        needs: Vec::from_iter(
            (0..if file < TEXTURES { 0 } else { rng.usize(..4) }).map(|_| rng.usize(..TEXTURES)),
        ),
        is_broken: rng.u8(..12) == 0,
    }));
    let parts = |file: usize| files[file].needs.iter().copied().chain([file]);
    let bytes = |wanted: &mut dyn Iterator<Item = usize>| -> usize {
        BTreeSet::from_iter(wanted.flat_map(parts))
            .into_iter()
            .map(|part| files[part].bytes)
            .sum()
    };
    let largest = (0..FILES)
        .map(|file| bytes(&mut [file].into_iter()))
        .max()
        .unwrap();
    let texts = files.iter().enumerate().map(|(name, file)| {
        let size = if file.is_broken {
            "?".to_owned()
        } else {
            file.bytes.to_string()
        };
        (
            format!("{name}.tile"),
            file.needs
                .iter()
                .fold(size, |text, it| format!("{text} {it}.tile")),
        )
    });
    let mut budget = 1000;
    let ((mut app, _folder), mut wants) = (app(budget, texts), BTreeMap::new());

    for round in 0..12 {
        let before = budget;
        if rng.u8(..4) == 0 {
            budget = rng.usize(100..2000);
            app.world_mut()
                .resource_mut::<AssetBudget>()
                .set_capacity(budget);
        }
        for change in 0..rng.i32(1..12) {
            let (file, priority) = (
                rng.usize(..FILES),
                rng.i32(..100) % 100 * 200 + round * 12 + change,
            );
            match wants.remove(&file) {
                Some((_, entity)) => _ = app.world_mut().despawn(entity),
                None => {
                    _ = wants.insert(
                        file,
                        (priority, want(&mut app, format!("{file}.tile"), priority)),
                    )
                }
            }
            (0..rng.u8(..3)).for_each(|_| app.update());
        }
        let (most, world, at) = (
            settle(&mut app),
            app.world(),
            format!("seed {seed}, round {round}"),
        );
        assert!(
            most <= budget.max(before) + largest,
            "{at}: {most} in {budget}"
        );
        assert!(held(world) <= budget, "{at}: {} in {budget}", held(world));
        assert_eq!(
            world.resource::<AssetBudget>().stats().resident_bytes,
            held(world),
            "{at}"
        );

        let mut in_order = Vec::from_iter(
            wants
                .iter()
                .map(|(&file, &(priority, entity))| (-priority, file, entity)),
        );
        in_order.sort_unstable();
        let mut shown = Vec::new();
        for (_, file, entity) in in_order {
            let (status, is_broken) = (
                status(world, entity),
                parts(file).any(|part| files[part].is_broken),
            );
            let is_there = |part| {
                let handle = world
                    .resource::<AssetServer>()
                    .get_handle::<Tile>(format!("{part}.tile"));
                handle.is_some_and(|it| world.resource::<Assets<Tile>>().contains(&it))
            };
            assert_eq!(
                world.get::<Shown>(entity).is_some(),
                status == Status::Resident,
                "{at}"
            );
            if status == Status::Resident {
                assert!(parts(file).all(is_there), "{at}: {file} lacks a part");
                shown.push(file);
            } else if !is_broken {
                let needed = bytes(&mut shown.iter().copied().chain([file]));
                assert!(
                    needed > budget,
                    "{at}: {file} is {status}, though {needed} fit in {budget}"
                );
            }
        }
    }
}

#[test]
fn bevy_holds_what_matters_most_and_no_more_than_the_budget() {
    (0..std::env::var("SEEDS").map_or(6, |seeds| seeds.parse().unwrap())).for_each(play);
}
