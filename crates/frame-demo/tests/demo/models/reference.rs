//! Whole rigs, against the poses that three.js gives. See `tests/rigs/README.md`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;

use super::pose_of;
use crate::program::{demo, json, steady_heap_calls};

pub const RIGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rigs");

/// The largest error in a rotation or scale term, and in a translation as a share of the rig's size.
const TOLERANCE: f32 = 0.002;

#[derive(Deserialize)]
struct Answers {
    nodes: Vec<usize>,
    samples: Vec<Sample>,
}

#[derive(Deserialize)]
struct Sample {
    clip: usize,
    time: f64,
    world: Vec<[f32; 16]>,
}

/// The rigs in our own folder, and those in the folder that `FRAME_DEMO_RIGS` names.
fn rigs_by_folder() -> impl Iterator<Item = Vec<PathBuf>> {
    let extra = env::var_os("FRAME_DEMO_RIGS").map(PathBuf::from);
    [RIGS.into()].into_iter().chain(extra).map(|folder| {
        let entries = fs::read_dir(&folder).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
        let rigs: Vec<_> = (entries.map(|entry| entry.unwrap().path()))
            .filter(|path| (path.extension()).is_some_and(|end| end == "glb" || end == "gltf"))
            .collect();
        assert!(!rigs.is_empty(), "{folder:?} has no rigs");
        rigs
    })
}

fn assert_matches_answers(rig: &Path) {
    let answers = fs::read(rig.with_extension("poses.json")).unwrap();
    let Answers { nodes, samples } = serde_json::from_slice(&answers).unwrap();
    assert!(!nodes.is_empty() && !samples.is_empty());
    let matrices = || samples.iter().flat_map(|sample| &sample.world);
    let largest = |largest: f32, term: &f32| largest.max(term.abs());
    let size = (matrices().flat_map(|matrix| &matrix[12..15])).fold(0.0, largest);
    // A rig in centimetres has a scale of 0.01, beside which the tolerance would be too lax.
    let scale = (matrices()
        .flat_map(|matrix| &matrix[..12])
        .fold(0.0, largest))
    .min(1.0);
    for Sample { clip, time, world } in &samples {
        let pose = pose_of(rig, &(*clip).into(), *time);
        for (&node, expected) in nodes.iter().zip(world) {
            let actual = pose(&node.into()).to_cols_array();
            let is_close = |term: usize| {
                let unit = if term < 12 { scale } else { size };
                (actual[term] - expected[term]).abs() <= TOLERANCE * unit
            };
            assert!(
                (0..16).all(is_close),
                "{rig:?}, clip {clip}, time {time}, node {node}: {actual:?} is not {expected:?}"
            );
        }
    }
}

#[test]
fn rigs_match_the_poses_of_three_js() {
    for mut rigs in rigs_by_folder() {
        rigs.retain(|rig| rig.starts_with(RIGS) || rig.with_extension("poses.json").exists());
        assert!(!rigs.is_empty(), "no rig in FRAME_DEMO_RIGS has answers");
        rigs.iter().for_each(|rig| assert_matches_answers(rig));
    }
}

#[test]
fn every_rig_drives_the_crowd_with_no_heap_call() {
    for rig in rigs_by_folder().flatten() {
        let run = json(demo("--json - --frames 100 --characters 20 --model").arg(&rig));
        assert_eq!(steady_heap_calls(&run), 0.0, "{rig:?}");
    }
}

#[test]
fn two_models_give_one_checksum_of_their_own_in_every_memory_mode() {
    let run = |flags: &str| {
        json(demo(&format!("--json - --frames 200 --characters 100 {flags}")).current_dir(RIGS))
    };
    let [arena, heap, reuse] = ["arena", "heap", "reuse"].map(|mode| {
        run(&format!(
            "--model walker.glb --model curves.gltf --memory {mode}"
        ))
    });
    assert_eq!(
        (steady_heap_calls(&arena), &arena["form_loads"]),
        (0.0, &3.into())
    );
    assert_eq!(
        (&heap["checksum"], &reuse["checksum"]),
        (&arena["checksum"], &arena["checksum"])
    );
    assert_ne!(run("")["checksum"], arena["checksum"]);
    assert_ne!(run("--model walker.glb")["checksum"], arena["checksum"]);
}
