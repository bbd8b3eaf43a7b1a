//! Files as exporters and optimisers write them: extensions, compression and unusual valid JSON.

use std::fs;

use serde_json::{Value, json};

use super::{assert_pose, at_x, notices, pose_of};
use crate::gltf::Gltf;

#[test]
fn a_required_extension_that_leaves_poses_alone_is_no_obstacle() {
    for name in [
        "KHR_draco_mesh_compression",
        "KHR_node_visibility",
        "EXT_mesh_gpu_instancing",
        "KHR_materials_unlit",
    ] {
        let mut rig = Gltf::arm();
        rig.json["extensionsRequired"] = json!([name]);
        rig.json["nodes"][1]["extensions"] = json!({name: {}});
        assert_pose(&rig, 0.5, 1, at_x(2.0));
    }

    let mut rig = Gltf::arm();
    rig.json["extensionsUsed"] = json!(["ACME_fur"]);
    rig.json["extensionsRequired"] = json!(["ACME_fur"]);
    rig.json["meshes"] = json!([{"primitives": [{"extensions": {"ACME_fur": {}}}]}]);
    assert_pose(&rig, 0.5, 1, at_x(2.0));
}

#[test]
fn compressed_keys_are_decoded_and_compressed_meshes_are_not() {
    for extension in ["EXT_meshopt_compression", "KHR_meshopt_compression"] {
        let mut rig = Gltf::arm();
        let times = meshopt::encode_vertex_buffer(&[0.0f32, 4.0]).unwrap();
        rig.compress(0, extension, &times, json!({"byteStride": 4, "count": 2}));
        // With the exponential filter, 0x01000003 is 3 times 2 to the power of 1.
        let values = meshopt::encode_vertex_buffer(&[[2u32, 0, 0], [0x0100_0003, 0, 0]]).unwrap();
        let layout = json!({"byteStride": 12, "count": 2, "filter": "EXPONENTIAL"});
        rig.compress(1, extension, &values, layout);
        // No accessor reads this view, so neither its size nor its damage matters.
        let mesh = rig.view(&[0u8]);
        let layout = json!({"byteStride": 4, "count": 1u64 << 30});
        rig.compress(mesh, extension, b"damaged", layout);
        assert_pose(&rig, 1.0, 1, at_x(3.0));
    }
}

#[test]
fn sparse_indices_may_be_compressed() {
    for (component, size) in [(5123, 2), (5125, 4)] {
        let mut rig = Gltf::arm();
        let (indices, values) = (rig.view(&[0u8]), rig.view(&[9.0f32, 0.0, 0.0]));
        rig.json["accessors"][1]["sparse"] = json!({"count": 1, "indices": {"bufferView": indices, "componentType": component}, "values": {"bufferView": values}});
        let packed = meshopt::encode_index_sequence(&[1], 2).unwrap();
        let layout = json!({"mode": "INDICES", "byteStride": size, "count": 1});
        rig.compress(indices, "EXT_meshopt_compression", &packed, layout);
        assert_pose(&rig, 0.5, 1, at_x(5.0));
    }
}

fn pointer(to: &str) -> Value {
    json!({"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": to}}})
}

#[test]
fn a_pointer_to_a_node_moves_it_as_a_plain_channel_does() {
    let mut rig = Gltf::arm();
    rig.channel(0, "scale", "STEP", &[0.0], &[2.0; 3]);
    rig.channel(0, "rotation", "STEP", &[0.0], &[0.0, 0.0, 1.0, 0.0]);
    rig.json["extensionsRequired"] = json!(["KHR_animation_pointer"]);
    let pointers = [
        "/nodes/1/translation",
        "/nodes/0/scale",
        "/nodes/0/rotation",
    ];
    for (channel, to) in pointers.into_iter().enumerate() {
        rig.json["animations"][0]["channels"][channel]["target"] = pointer(to);
    }
    let parent = glam::Mat4::from_scale([-2.0, -2.0, 2.0].into());
    assert_pose(&rig, 0.5, 1, parent * at_x(2.0));
    assert_eq!(notices(&rig), [""; 0]);
}

#[test]
fn each_channel_that_is_left_out_gets_a_notice() {
    for (target, expected) in [
        (
            json!({"node": 0, "path": "weights"}),
            "channel 1, \"weights\"): morph target weights move no joint",
        ),
        (
            pointer("/nodes/0/weights"),
            "channel 1, \"/nodes/0/weights\"): morph target weights move no joint",
        ),
        (
            json!({"node": 0, "path": "Translation"}),
            "channel 1, \"Translation\"): the path is not translation, rotation or scale",
        ),
        (
            pointer("/materials/0/alphaCutoff"),
            "channel 1, \"/materials/0/alphaCutoff\"): the pointer is not to a node's translation, rotation or scale",
        ),
        (
            json!({"path": "scale"}),
            "channel 1, \"scale\"): no node is named as the target",
        ),
        (
            json!({"node": 1, "path": "translation"}),
            "channel 0, \"translation\"): a later channel of the clip has the same target",
        ),
        (
            json!({"node": 2, "path": "translation"}),
            "node 2 \"prop\"): the node is neither a joint of the rig nor above one",
        ),
    ] {
        let mut rig = Gltf::arm();
        rig.push("/nodes", json!({"name": "prop"}));
        let channel = json!({"sampler": 0, "target": target});
        rig.push("/animations/0/channels", channel);
        let expected = format!("left out 1 channel (clip 0 \"Wave\", {expected}");
        assert_eq!(notices(&rig), [expected]);
        assert_pose(&rig, 0.5, 1, at_x(2.0));
    }

    let mut rig = Gltf::arm();
    rig.channel(0, "scale", "LINEAR", &[-1.0, 1.0], &[1.0; 6]);
    assert!(notices(&rig)[0].starts_with("left out the start of 1 channel"));
}

#[test]
fn a_model_with_morph_targets_only_gets_one_notice_from_a_run_and_from_pose() {
    let mut rig = Gltf::new(json!([{"name": "face"}]));
    for _ in 0..500 {
        rig.channel(0, "weights", "LINEAR", &[0.0, 1.0], &[0.0; 6]);
    }
    let expected = "left out 500 channels (the first is clip 0 \"Wave\", channel 0, \"weights\"): morph target weights move no joint";
    assert_eq!(notices(&rig), [expected]);
    assert!(rig.said_by("pose --clip 0").contains(expected));
}

#[test]
fn valid_json_in_unusual_forms_loads() {
    fn add_points(value: &mut Value) {
        match value {
            Value::Number(number) => *value = number.as_f64().into(),
            Value::Array(items) => items.iter_mut().for_each(add_points),
            Value::Object(fields) => fields.values_mut().for_each(add_points),
            _ => {}
        }
    }
    fn add_extras(value: &mut Value, extras: &Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| add_extras(item, extras)),
            Value::Object(fields) => {
                (fields.values_mut()).for_each(|field| add_extras(field, extras));
                fields.insert("extras".into(), extras.clone());
            }
            _ => {}
        }
    }
    for extras in [json!("tag"), json!(7), json!([1, {}]), json!(null)] {
        let mut rig = Gltf::arm();
        let (indices, values) = (rig.view(&[1u16]), rig.view(&[9.0f32, 0.0, 0.0]));
        rig.json["accessors"][1]["sparse"] = json!({"count": 1, "indices": {"bufferView": indices, "componentType": 5123}, "values": {"bufferView": values}});
        rig.json["buffers"] = rig.buffers();
        add_points(&mut rig.json);
        add_extras(&mut rig.json, &extras);
        assert!(rig.json.to_string().contains("\"children\":[1.0]"));
        assert_pose(&rig, 0.5, 1, at_x(5.0));
    }
}

#[test]
fn a_later_minor_version_loads_unless_it_demands_a_later_reader() {
    for asset in [
        json!({"version": "2.9"}),
        json!({"version": "2.0", "minVersion": "1.0"}),
        json!({"version": "2.9", "minVersion": "2.0"}),
    ] {
        let mut rig = Gltf::arm();
        rig.json["asset"] = asset;
        assert_pose(&rig, 0.5, 1, at_x(2.0));
    }
}

#[test]
fn chunks_of_unknown_types_are_skipped() {
    let folder = tempfile::tempdir().unwrap();
    let (file, rig) = (folder.path().join("rig.glb"), Gltf::arm());
    let glb = rig.to_glb();
    let binary_chunk = glb.len() - rig.bytes.len() - 8;
    for at in [binary_chunk, glb.len()] {
        let mut bytes = [&glb[..at], b"\x04\0\0\0XTRAdata", &glb[at..]].concat();
        let len = bytes.len() as u32;
        bytes[8..12].copy_from_slice(&len.to_le_bytes());
        fs::write(&file, bytes).unwrap();
        assert_eq!(pose_of(&file, &0.into(), 0.5)(&1.into()), at_x(2.0));
    }
}
