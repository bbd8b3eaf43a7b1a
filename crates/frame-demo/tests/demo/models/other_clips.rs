//! `--animations`: one file's clips on another file's rig.

use std::fs;

use glam::Mat4;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::at_x;
use super::reference::RIGS;
use crate::gltf::Gltf;
use crate::program::{demo, json, refuse, succeed, text};

/// A folder with each rig as a `.glb` file.
fn folder_of(rigs: &[(&str, &Gltf)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, rig) in rigs {
        fs::write(folder.path().join(name), rig.to_glb()).unwrap();
    }
    folder
}

fn without_clips(mut rig: Gltf) -> Gltf {
    rig.json["animations"] = json!([]);
    rig
}

/// A file of unconnected nodes, each of which a clip moves from x = 1 to x = 3.
fn moving(names: &[&str]) -> Gltf {
    let mut rig = Gltf::new(names.iter().map(|name| json!({"name": name})).collect());
    for node in 0..names.len() {
        let values = [1.0, 0.0, 0.0, 3.0, 0.0, 0.0];
        rig.channel(node, "translation", "LINEAR", &[0.0, 1.0], &values);
    }
    rig
}

/// The world matrices of `body`'s nodes half a second into the clip in `clips`, and what was said.
fn pose(body: &Gltf, clips: &Gltf) -> (Vec<Mat4>, String) {
    let folder = folder_of(&[("body.glb", body), ("clips.glb", clips)]);
    let mut command = demo("pose body.glb --animations clips.glb --clip 0 --time 0.5");
    let output = succeed(command.current_dir(&folder));
    let world = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["world"];
    let matrices = (0..world.as_object().unwrap().len())
        .map(|node| serde_json::from_value(world[node.to_string()].clone()).unwrap())
        .map(|matrix| Mat4::from_cols_array(&matrix));
    (matrices.collect(), text(&output.stderr))
}

#[test]
fn clips_find_their_nodes_by_name_with_or_without_a_namespace() {
    let body = without_clips(Gltf::arm());
    for name in ["hand", "mixamorig:hand", "Armature|hand"] {
        let expected = (vec![at_x(0.0), at_x(2.0)], String::new());
        assert_eq!(pose(&body, &moving(&[name])), expected);
    }
    let (world, _) = pose(&body, &moving(&["hand", "shoulder"]));
    assert_eq!(world, [at_x(2.0), at_x(4.0)]);
}

#[test]
fn an_exact_name_and_then_a_joint_is_preferred() {
    let names = ["a:hand", "b:hand", "b:hand"];
    let mut body = without_clips(moving(&names));
    body.json["skins"] = json!([{"joints": [0, 2]}]);
    let (world, _) = pose(&body, &moving(&["b:hand"]));
    assert_eq!(world, [at_x(0.0), at_x(0.0), at_x(2.0)]);
}

#[test]
fn a_name_that_matches_no_node_or_several_is_left_out_with_a_notice() {
    let body = without_clips(moving(&["hips", "twin", "twin", "", "hand"]));
    let clips = moving(&["tail", "twin", "", "hand", "hand", "hips"]);
    let (world, said) = pose(&body, &clips);
    assert_eq!(world, [2.0, 0.0, 0.0, 0.0, 0.0].map(at_x));
    for notice in [
        "from clips.glb, left out 2 channels (the first is clip 0 \"Wave\", node 0 \"tail\"): the model has no node of that name",
        "from clips.glb, left out 3 channels (the first is clip 0 \"Wave\", node 1 \"twin\"): several nodes have that name",
    ] {
        assert!(said.contains(notice), "{said}");
    }
}

#[test]
fn a_body_and_its_clips_run_as_the_whole_file_does() {
    let (whole, body) = (Gltf::arm(), without_clips(Gltf::arm()));
    let folder = folder_of(&[("body.glb", &body), ("clips.glb", &moving(&["hand"]))]);
    let scenario = folder.path().join("split.toml");
    fs::write(&scenario, "models = 'body.glb'\nanimations = ['clips.glb']").unwrap();
    let run = || demo("--frames 3 --characters 20 --json -");
    let flags = ["--model", "body.glb", "--animations", "clips.glb"];
    for split in [
        json(run().args(flags).current_dir(&folder)),
        json(run().arg("--scenario").arg(scenario)),
    ] {
        assert_eq!(split["checksum"], whole.checksum());
    }
    assert_ne!(body.checksum(), whole.checksum());
    assert!(body.said_by("--frames 1 --model").contains("--animations"));
}

#[test]
fn added_clips_are_numbered_after_the_models_own() {
    let pose = |args: &str| json(demo(&format!("pose --time 0.3 {args}")).current_dir(RIGS));
    assert_eq!(
        pose("walker.glb --animations walker-meshopt.glb --clip 4"),
        pose("walker-meshopt.glb --clip 1")
    );
}

#[test]
fn a_clip_alone_in_its_file_also_goes_by_the_files_name() {
    let (body, clip) = (without_clips(Gltf::arm()), moving(&["hand"]));
    let rigs = [
        ("body.glb", &body),
        ("Jump.glb", &clip),
        ("Idle.glb", &clip),
    ];
    let folder = folder_of(&rigs);
    let said = |args: &str| {
        let mut command = demo(&format!(
            "{args} --animations Jump.glb --animations Idle.glb"
        ));
        text(&succeed(command.current_dir(&folder)).stderr)
    };
    let run = said("--frames 1 --model body.glb");
    for choice in [
        "idle = 1 \"Wave\" in Idle.glb",
        "jump = 0 \"Wave\" in Jump.glb",
    ] {
        assert!(run.contains(choice), "{run}");
    }
    assert_eq!(said("pose body.glb --clip jump"), "");
}

#[test]
fn clips_that_cannot_be_played_are_refused() {
    let (body, tail) = (without_clips(Gltf::arm()), moving(&["tail"]));
    let hand = moving(&["hand"]);
    let folder = folder_of(&[
        ("body.glb", &body),
        ("tail.glb", &tail),
        ("hand.glb", &hand),
    ]);
    for (args, cause) in [
        ("--model body.glb --animations tail.glb", "node 0 \"tail\""),
        ("pose body.glb --animations tail.glb", "none of the clips"),
        ("--model body.glb --animations body.glb", "has no clips"),
        ("--model body.glb --animations absent.glb", "absent.glb"),
        ("--animations tail.glb", "there is no model"),
        (
            "--model body.glb --animations hand.glb --json hand.glb",
            "hand.glb",
        ),
    ] {
        refuse(demo(args).current_dir(&folder), &[cause]);
    }
    // Each of two models needs only one of the files to fit.
    let both =
        "--frames 1 --model body.glb --model tail.glb --animations hand.glb --animations tail.glb";
    succeed(demo(both).current_dir(&folder));
}
