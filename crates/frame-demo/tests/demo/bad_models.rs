//! Each bad model is refused by name and cause, and leaves no output.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::gltf::Gltf;
use crate::program::{demo, refuse};

#[track_caller]
fn assert_refused(file: &Path, cause: &str) {
    let output = file.with_file_name("run.json");
    let words = [file.file_name().unwrap().to_str().unwrap(), cause];
    refuse(
        demo("--frames 1 --model")
            .arg(file)
            .arg("--json")
            .arg(&output),
        &words,
    );
    refuse(demo("pose --clip 0 --time 0").arg(file), &words);
    assert!(!output.exists());
}

#[test]
fn a_file_that_is_not_whole_gltf_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (file, glb) = (folder.path().join("bad.glb"), Gltf::arm().to_glb());
    let many_values = format!("{{\"extras\":[{}0]}}", "0,".repeat(8_000_001));
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (&glb[..7], "truncated"),
        (&glb[..glb.len() - 1], "truncated"),
        (
            &[&glb[..8], &[0; 4], &glb[12..]].concat(),
            "impossible length",
        ),
        (&[&glb[..12], &[255; 4], &glb[16..]].concat(), "damaged"),
        (&[&glb[..4], &[1, 0, 0, 0], &glb[8..]].concat(), "glTF 1"),
        (br#"{"asset": {"version": "1.0"}, "nodes": {}}"#, "glTF 1.0"),
        (b"{\"asset\": {\"vers", "truncated"),
        (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:0",
            "Git LFS",
        ),
        (b"\x89PNG", "not a glTF file"),
        (many_values.as_bytes(), "too many JSON values"),
    ] {
        fs::write(&file, bytes).unwrap();
        assert_refused(&file, cause);
    }
    fs::File::create(&file)
        .unwrap()
        .set_len((512 << 20) + 1)
        .unwrap();
    assert_refused(&file, "over the limit");
    fs::remove_file(&file).unwrap();
    fs::create_dir(&file).unwrap();
    assert_refused(&file, "not a regular file");
}

#[test]
fn a_document_that_breaks_the_specification_is_refused() {
    let buffer = |uri: &str, len: u64| json!([{"uri": uri, "byteLength": len}]);
    let sparse = json!({"count": 1, "indices": {"bufferView": 1, "componentType": 5125}, "values": {"bufferView": 1}});
    let pointer = json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": "/nodes/2/scale"}}});
    let cases: [(&str, &str, Value, &str); _] = [
        ("", "buffers", buffer("absent.bin", 32), "absent.bin"),
        ("", "buffers", buffer("key däta.bin", 33), "truncated"),
        (
            "",
            "buffers",
            buffer("key däta.bin", 1 << 40),
            "over the limit",
        ),
        ("", "buffers", buffer(".", 32), "not a regular file"),
        (
            "",
            "buffers",
            buffer("http://localhost/keys.bin", 32),
            "URL",
        ),
        (
            "",
            "buffers",
            buffer("data:application/octet-stream;base64,*", 32),
            "damaged",
        ),
        (
            "",
            "buffers",
            json!([{"byteLength": 32}]),
            "no binary chunk",
        ),
        (
            "",
            "extensionsRequired",
            json!(["ACME_packed_keys"]),
            "ACME_packed_keys",
        ),
        ("/asset", "version", json!("1.0"), "glTF 1.0"),
        ("/asset", "minVersion", json!("2.1"), "glTF 2.1"),
        ("/nodes/0", "children", json!([1.5]), "found 1.5"),
        ("/nodes/0", "children", json!([-1]), "found -1"),
        (
            "/animations/0/samplers/0",
            "interpolation",
            json!("EASE"),
            "EASE",
        ),
        ("/accessors/1", "componentType", json!(5130), "5130"),
        (
            "/animations/0/channels/0",
            "target",
            pointer,
            "node 2 does not exist",
        ),
        ("/nodes/1", "children", json!([0]), "cycle"),
        ("/nodes/1", "children", json!([1]), "cycle"),
        ("/nodes/1", "children", json!([7]), "node 7 does not exist"),
        ("/nodes/0", "scale", json!([1e39, 1, 1]), "out of range"),
        (
            "/nodes/0",
            "rotation",
            json!([0, 0, 0, 0]),
            "unit quaternion",
        ),
        ("/skins/0", "joints", json!([0, 9]), "joint 1: node 9"),
        (
            "/skins/0",
            "joints",
            json!(vec![0; 4097]),
            "too many joints",
        ),
        ("/skins/0", "inverseBindMatrices", json!(1), "MAT4"),
        (
            "/animations/0/channels/0",
            "sampler",
            json!(4),
            "sampler 4 does not exist",
        ),
        (
            "/animations/0/channels/0/target",
            "node",
            json!(2),
            "node 2 does not exist",
        ),
        (
            "/accessors/0",
            "count",
            json!(1u64 << 60),
            "too many animation keys",
        ),
        ("/accessors/0", "bufferView", Value::Null, "no buffer view"),
        ("/accessors/1", "count", json!(3), "output count is 3"),
        ("/accessors/1", "byteOffset", json!(u64::MAX), "cannot hold"),
        ("/accessors/1", "sparse", sparse, "sparse index"),
        ("/bufferViews/1", "byteLength", json!(4000), "buffer view 1"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (object, key, value, cause) in cases {
        let mut rig = Gltf::arm();
        rig.json.pointer_mut(object).unwrap()[key] = value;
        assert_refused(&rig.save(folder.path(), "bad.gltf"), cause);
    }
}

#[test]
fn an_unknown_required_extension_that_might_change_poses_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for object in [
        "",
        "/nodes/0",
        "/skins/0",
        "/animations/0/samplers/0",
        "/accessors/0",
        "/bufferViews/0",
    ] {
        let mut rig = Gltf::arm();
        rig.json["extensionsRequired"] = json!(["ACME_fur"]);
        rig.json["materials"] = json!([{"extensions": {"ACME_fur": {}}}]);
        rig.json.pointer_mut(object).unwrap()["extensions"] = json!({"ACME_fur": {}});
        assert_refused(&rig.save(folder.path(), "bad.gltf"), "ACME_fur in its");
    }
}

#[test]
fn bad_compressed_data_is_refused() {
    const MESHOPT: &str = "EXT_meshopt_compression";
    let folder = tempfile::tempdir().unwrap();
    let good = meshopt::encode_vertex_buffer(&[[1.0f32; 3]; 2]).unwrap();
    let layout = |stride: u64, count: u64| json!({"byteStride": stride, "count": count});
    for (packed, layout, cause) in [
        (&good[1..], layout(12, 2), "damaged"),
        (&good[..good.len() - 1], layout(12, 2), "damaged"),
        (&good, layout(12, 1 << 40), "too many decompressed bytes"),
        (&good, layout(12, 1 << 25), "cannot decode to 402653184"),
        (&good, layout(6, 4), "stride is 6"),
        (&good, layout(0, 4), "stride is 0"),
        (&good, layout(260, 1), "stride is 260"),
        (
            &good,
            json!({"byteStride": 12, "count": 2, "filter": "QUATERNION"}),
            "filter QUATERNION",
        ),
        (
            &good,
            json!({"byteStride": 4, "count": 6, "mode": "TRIANGLES"}),
            "mode TRIANGLES",
        ),
    ] {
        let mut rig = Gltf::arm();
        rig.compress(1, MESHOPT, packed, layout);
        assert_refused(&rig.save(folder.path(), "bad.gltf"), cause);
    }
    for (key, cause) in [
        ("count", "elements of 12"),
        ("byteLength", "reaches byte"),
        ("buffer", "does not exist"),
    ] {
        let mut rig = Gltf::arm();
        rig.compress(1, MESHOPT, &good, layout(12, 2));
        rig.json["bufferViews"][1]["extensions"][MESHOPT][key] = (1u64 << 62).into();
        assert_refused(&rig.save(folder.path(), "bad.gltf"), cause);
    }
}

#[test]
fn bad_keys_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (times, value, cause) in [
        ([0.0, f32::INFINITY], 1.0, "not finite"),
        ([0.0, 1.0], f32::NAN, "not finite"),
        ([1.0, 0.5], 1.0, "backwards"),
        ([0.0, 1.0], 0.0, "unit quaternion"),
    ] {
        let mut rig = Gltf::arm();
        rig.channel(0, "rotation", "LINEAR", &times, &[value; 8]);
        assert_refused(&rig.save(folder.path(), "bad.gltf"), cause);
    }
}

#[test]
fn a_clip_that_is_not_there_is_refused_with_those_that_are() {
    let folder = tempfile::tempdir().unwrap();
    refuse(
        demo("pose --clip 1").arg(Gltf::arm().save(folder.path(), "arm.gltf")),
        &["arm.gltf", "no clip 1", "0 \"Wave\""],
    );
}
