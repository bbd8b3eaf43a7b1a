//! Users' characters. The tests in this file check poses against the glTF specification.

mod other_clips;
mod reference;
mod shipped;
mod skeletons;

use std::f32::consts::FRAC_1_SQRT_2;
use std::fs;
use std::path::Path;

use glam::{Mat4, Quat, Vec3};
use serde_json::{Value, json};

use crate::gltf::Gltf;
use crate::program::{demo, json, refuse, succeed, text};

fn pose_of(file: &Path, clip: &Value, time: f64) -> impl Fn(&Value) -> Mat4 + use<> {
    let pose = json(demo(&format!("pose --clip {clip} --time {time}")).arg(file));
    move |node| {
        Mat4::from_cols_array(
            &serde_json::from_value(pose["world"][node.to_string()].clone()).unwrap(),
        )
    }
}

#[track_caller]
fn assert_pose(gltf: &Gltf, time: f64, node: usize, expected: Mat4) {
    let folder = tempfile::tempdir().unwrap();
    let actual = pose_of(&gltf.save(folder.path(), "rig.gltf"), &0.into(), time)(&node.into());
    assert!(
        actual.abs_diff_eq(expected, 1e-3),
        "at {time}: {actual} is not {expected}"
    );
}

fn at_x(x: f32) -> Mat4 {
    Mat4::from_translation(Vec3::X * x)
}

/// What a run with this model says that it left out.
fn notices(gltf: &Gltf) -> Vec<String> {
    let said = gltf.said_by("--frames 1 --characters 1 --model");
    (said.lines())
        .filter_map(|line| Some(line[line.find("left out")?..].into()))
        .collect()
}

#[test]
fn the_rig_in_assets_gives_each_state_the_clip_of_its_name() {
    let rig = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../assets/strider.gltf");
    let said = text(&succeed(demo("--frames 2 --model").arg(rig)).stderr);
    for words in [
        "upper body 6 from node 5 \"Spine\", of which arms 4",
        "run = 1 \"Walk\"",
        "attack = 2 \"Attack\"",
    ] {
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn steps_and_lines_hold_their_ends_and_keep_their_own_times() {
    let mut rig = Gltf::arm();
    rig.channel(
        0,
        "translation",
        "STEP",
        &[0.25, 0.5],
        &[10.0, 0.0, 0.0, 20.0, 0.0, 0.0],
    );
    for (time, x) in [
        (-1.0, 11.0),
        (0.125, 11.25),
        (0.499, 11.998),
        (0.5, 22.0),
        (0.75, 22.5),
        (9.0, 23.0),
    ] {
        assert_pose(&rig, time, 1, at_x(x));
    }
}

#[test]
fn a_wide_rotation_turns_at_an_even_rate_the_short_way() {
    let mut rig = Gltf::new(json!([{}]));
    let turned = -Quat::from_rotation_z(3.0);
    rig.channel(
        0,
        "rotation",
        "LINEAR",
        &[0.0, 1.0],
        [Quat::IDENTITY, turned]
            .map(|key| key.to_array())
            .as_flattened(),
    );
    for time in [0.1, 0.23, 0.8] {
        assert_pose(&rig, time, 0, Mat4::from_rotation_z(3.0 * time as f32));
    }
}

#[test]
fn a_cubic_spline_follows_its_tangents() {
    let mut rig = Gltf::new(json!([{}]));
    // The curve x = t^3 - t over two seconds: its slope is -1 at the start and 11 at the end.
    rig.channel(
        0,
        "translation",
        "CUBICSPLINE",
        &[0.0, 2.0],
        [99.0, 0.0, -1.0, 11.0, 6.0, 99.0]
            .map(|x| [x, 0.0, 0.0])
            .as_flattened(),
    );
    for time in [0.3f32, 1.0, 1.77] {
        assert_pose(&rig, time.into(), 0, at_x(time.powi(3) - time));
    }
}

#[test]
fn rotations_may_be_any_normalised_integer() {
    let unsigned = Quat::from_xyzw(0.0, 0.0, FRAC_1_SQRT_2, FRAC_1_SQRT_2);
    for (component, bytes, expected) in [
        (5120, vec![0, 0, 0x80, 127], unsigned.inverse()),
        (5121, vec![0, 0, 180, 180], unsigned),
        (
            5122,
            vec![0, 0, 0, 0, 0, 0x80, 0xFF, 0x7F],
            unsigned.inverse(),
        ),
        (5123, vec![0, 0, 0, 0, 4, 181, 4, 181], unsigned),
    ] {
        let mut rig = Gltf::new(json!([{}]));
        rig.channel(0, "rotation", "LINEAR", &[0.0], &[0.0; 4]);
        let view = rig.view::<u8>(&bytes);
        rig.json["accessors"][1] = json!({"bufferView": view, "componentType": component, "normalized": true, "type": "VEC4", "count": 1});
        assert_pose(&rig, 0.0, 0, Mat4::from_quat(expected));
    }
}

#[test]
fn accessors_may_be_strided_or_sparse() {
    let mut rig = Gltf::arm();
    let strided = rig.view(&[9.0f32, 4.0, 0.0, 0.0, 9.0, 6.0, 0.0, 0.0]);
    rig.json["bufferViews"][strided]["byteStride"] = 16.into();
    rig.json["accessors"][1] = json!({"bufferView": strided, "byteOffset": 4, "componentType": 5126, "type": "VEC3", "count": 2});
    assert_pose(&rig, 0.5, 1, at_x(5.0));

    let (indices, values) = (rig.view(&[1u16]), rig.view(&[8.0f32, 0.0, 0.0]));
    rig.json["accessors"][1]["sparse"] = json!({"count": 1, "indices": {"bufferView": indices, "componentType": 5123}, "values": {"bufferView": values}});
    assert_pose(&rig, 0.5, 1, at_x(6.0));
    rig.json["accessors"][1]
        .as_object_mut()
        .unwrap()
        .remove("bufferView");
    assert_pose(&rig, 0.5, 1, at_x(4.0));
}

#[test]
fn a_joint_in_no_scene_is_posed_under_ancestors_that_come_later() {
    let mirrored = Mat4::from_scale_rotation_translation(
        Vec3::new(-1.0, 2.0, 1.0),
        Quat::from_rotation_y(0.5),
        Vec3::Y,
    );
    let mut rig = Gltf::new(
        json!([{}, {"translation": [1, 0, 0]}, {"children": [1]}, {"children": [2], "matrix": mirrored.to_cols_array()}]),
    );
    rig.json["scenes"] = json!([{"nodes": [0]}]);
    rig.json["skins"] = json!([{"joints": [1, 3]}]);
    rig.channel(
        2,
        "translation",
        "LINEAR",
        &[0.0, 0.0],
        &[5.0, 0.0, 0.0, 5.0, 0.0, 0.0],
    );
    assert_pose(&rig, 1.0, 1, mirrored * at_x(6.0));
}

#[test]
fn a_joint_that_a_skin_lists_twice_counts_once() {
    let checksum = |joints: Value| {
        let mut arm = Gltf::arm();
        arm.json["skins"][0]["joints"] = joints;
        arm.checksum()
    };
    assert_eq!(checksum(json!([1, 0, 1])), checksum(json!([1, 0])));
    assert_ne!(checksum(json!([0, 1])), checksum(json!([1, 0])));
}

#[test]
fn a_matrix_survives_scaling_any_axis_to_nothing() {
    for scale in [
        [2.0, 3.0, 0.0],
        [0.0, -3.0, 4.0],
        [2.0, 0.0, 4.0],
        [0.0, 0.0, -4.0],
        [0.0; 3],
    ] {
        let matrix = Mat4::from_scale_rotation_translation(
            scale.into(),
            Quat::from_scaled_axis(Vec3::new(1.0, 0.5, 2.0)),
            Vec3::Y,
        );
        assert_pose(
            &Gltf::new(json!([{"matrix": matrix.to_cols_array()}])),
            0.0,
            0,
            matrix,
        );
    }
}

#[test]
fn a_long_clip_in_a_large_scene_is_posed_but_too_large_for_a_form() {
    let mut rig = Gltf::new(vec![json!({}); 4000].into());
    let times: Vec<_> = (0..2000u16).map(f32::from).collect();
    let values: Vec<_> = times.iter().flat_map(|&time| [time, 0.0, 0.0]).collect();
    rig.channel(3000, "translation", "LINEAR", &times, &values);
    assert_pose(&rig, 7.5, 3000, at_x(7.5));
    let folder = tempfile::tempdir().unwrap();
    refuse(
        demo("--model").arg(rig.save(folder.path(), "long.gltf")),
        &["long.gltf", "too many keys"],
    );
}

#[test]
fn a_binary_file_with_one_clip_or_none_runs_and_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let mut rig = Gltf::arm();
    rig.json["extensionsRequired"] = json!(["KHR_texture_basisu"]);
    rig.json["images"] = json!([{"uri": "absent.png"}]);
    rig.json["animations"][0]["name"] = "\u{1b}[2J".into();
    let name = if cfg!(windows) {
        "&lt.glb"
    } else {
        "<script>.glb"
    };
    let said = |rig: &Gltf| {
        fs::write(folder.path().join(name), rig.to_glb()).unwrap();
        text(
            &succeed(
                demo("--frames 20 --characters 9 --report page.html --model")
                    .arg(name)
                    .current_dir(&folder),
            )
            .stderr,
        )
    };
    let one_clip = said(&rig);
    assert!(
        one_clip.contains(r#"attack = 0 "\u{1b}[2J""#)
            && one_clip.contains("upper body 1 from node 1 \"hand\""),
        "{one_clip}"
    );
    assert!(
        !fs::read_to_string(folder.path().join("page.html"))
            .unwrap()
            .contains(name)
    );
    rig.json["animations"] = json!([]);
    assert!(said(&rig).contains("idle = the rest pose"));
}
