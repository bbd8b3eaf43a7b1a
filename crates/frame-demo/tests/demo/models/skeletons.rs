//! Which nodes make the rig, and which of them are the upper body.

use serde_json::{Value, json};

use super::notices;
use crate::gltf::Gltf;

#[track_caller]
fn assert_says(rig: &Gltf, words: &str) {
    let said = rig.said_by("--frames 2 --characters 3 --model");
    assert!(said.contains(words), "no {words:?} in: {said}");
}

/// A body whose shin moves, and a second skeleton of one joint beside it.
fn dressed(skins: Value) -> Gltf {
    let mut rig = Gltf::tree(&[
        ("Hips", None),
        ("Spine", Some(0)),
        ("Arm", Some(1)),
        ("Hand", Some(2)),
        ("Thigh", Some(0)),
        ("Shin", Some(4)),
        ("Pet", None),
    ]);
    rig.json["skins"] = skins;
    let values = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0];
    rig.channel(5, "translation", "LINEAR", &[0.0, 1.0], &values);
    rig
}

#[test]
fn skins_on_one_skeleton_play_as_one_skin() {
    let whole = dressed(json!([{"joints": [0, 1, 2, 3, 4, 5]}]));
    for skins in [
        json!([{"joints": [0, 1, 2, 3]}, {"joints": [0, 4, 5]}]),
        json!([{"joints": [4]}, {"joints": [0, 1, 2, 3]}, {"joints": [5, 4]}]),
    ] {
        let parts = dressed(skins);
        assert_says(&parts, "6 skinned joints");
        assert_eq!(notices(&parts), [""; 0]);
        assert_eq!(parts.checksum(), whole.checksum());
    }
    // These share no joint, but hang from the same node.
    let siblings = dressed(json!([{"joints": [1, 2, 3]}, {"joints": [4, 5]}]));
    assert_says(&siblings, "5 skinned joints");
}

#[test]
fn each_merged_skin_brings_its_own_inverse_bind_matrices() {
    let with_matrices = |skins: Value, skin: usize, shifts: &[f32]| {
        let mut rig = dressed(skins);
        let matrices: Vec<_> = shifts.iter().map(|&x| super::at_x(x)).collect();
        let view = rig.view(&matrices);
        let accessor = json!({"bufferView": view, "componentType": 5126, "type": "MAT4", "count": shifts.len()});
        rig.json["skins"][skin]["inverseBindMatrices"] = rig.push("/accessors", accessor).into();
        rig.checksum()
    };
    let parts = json!([{"joints": [0, 1, 2, 3]}, {"joints": [0, 4, 5]}]);
    let whole = json!([{"joints": [0, 1, 2, 3, 4, 5]}]);
    let merged = with_matrices(parts.clone(), 1, &[9.0, 4.0, 5.0]);
    let shifts = [0.0, 0.0, 0.0, 0.0, 4.0, 5.0];
    assert_eq!(merged, with_matrices(whole, 0, &shifts));
    assert_ne!(merged, dressed(parts).checksum());
}

#[test]
fn a_skin_on_another_skeleton_is_left_out_with_a_notice() {
    let rig = dressed(json!([{"joints": [6]}, {"joints": [0, 1, 2, 3, 4, 5]}]));
    assert_says(&rig, "6 skinned joints");
    assert_says(&rig, "left out 1 of 2 skins (the first is skin 0)");
}

/// Hips, a node above them, and two hands of ten joints on that node. `legs` hang from the hips.
fn two_hands(hips: &str, above: &str, legs: &[&str]) -> Gltf {
    let mut nodes = vec![(hips, None), (above, Some(0))];
    for hand in ["LeftHand", "RightHand"] {
        let wrist = nodes.len();
        nodes.push((hand, Some(1)));
        nodes.extend([("Finger", Some(wrist)); 9]);
    }
    nodes.extend(legs.iter().map(|&leg| (leg, Some(0))));
    Gltf::tree(&nodes)
}

#[test]
fn the_upper_body_starts_above_the_hips_however_little_is_below_them() {
    for (hips, above, legs) in [
        ("Hips", "Chest", &[][..]),
        ("Hips", "Body", &[]),
        ("Hips", "Spine", &["LeftLeg", "RightLeg"]),
        ("spine", "spine.001", &["thigh.L", "thigh.R"]),
    ] {
        let expected = format!("upper body 21 from node 1 \"{above}\", of which arms 20");
        assert_says(&two_hands(hips, above, legs), &expected);
    }
    let bust = two_hands("Torso", "Collar", &[]);
    assert_says(&bust, "lower body 0 nodes, upper body 22 from node 0");
}

#[test]
fn arms_and_a_head_that_are_siblings_of_the_hips_are_all_upper_body() {
    let mut nodes = vec![("Root", None)];
    nodes.extend(["Hips", "Arm.L", "Head", "Arm.R"].map(|name| (name, Some(0))));
    nodes.extend([("Leg.L", Some(1)), ("Leg.R", Some(1)), ("Hand.L", Some(2))]);
    let expected = "upper body 4 from node 2 \"Arm.L\" and 2 more, of which arms 3";
    assert_says(&Gltf::tree(&nodes), expected);
    nodes.push(("Torso", Some(0)));
    let expected = "upper body 5 from node 2 \"Arm.L\" and 3 more, of which arms 3";
    assert_says(&Gltf::tree(&nodes), expected);
}
