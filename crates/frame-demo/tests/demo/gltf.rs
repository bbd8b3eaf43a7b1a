//! Builds small glTF files, and runs the program on them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::program::{demo, json, succeed, text};

pub struct Gltf {
    pub json: Value,
    pub bytes: Vec<u8>,
}

impl Gltf {
    pub fn new(nodes: Value) -> Self {
        let animations = json!([{"name": "Wave", "channels": [], "samplers": []}]);
        Self {
            json: json!({"asset": {"version": "2.0"}, "nodes": nodes, "accessors": [], "bufferViews": [], "animations": animations}),
            bytes: Vec::new(),
        }
    }

    /// Nodes with these names and parents.
    pub fn tree(nodes: &[(&str, Option<usize>)]) -> Self {
        let node = |(index, (name, _)): (usize, &(&str, _))| {
            let children = (0..nodes.len()).filter(|&child| nodes[child].1 == Some(index));
            json!({"name": name, "children": children.collect::<Vec<_>>()})
        };
        Self::new(nodes.iter().enumerate().map(node).collect())
    }

    /// A shoulder, and a hand that moves from x = 1 to x = 3. Accessor 0 is the times, and 1 the values.
    pub fn arm() -> Self {
        let mut arm = Self::new(json!([{"name": "shoulder", "children": [1]}, {"name": "hand"}]));
        arm.json["skins"] = json!([{"joints": [1, 0]}]);
        arm.channel(
            1,
            "translation",
            "LINEAR",
            &[0.0, 1.0],
            &[1.0, 0.0, 0.0, 3.0, 0.0, 0.0],
        );
        arm
    }

    pub fn push(&mut self, pointer: &str, item: Value) -> usize {
        let items = self
            .json
            .pointer_mut(pointer)
            .unwrap()
            .as_array_mut()
            .unwrap();
        items.push(item);
        items.len() - 1
    }

    pub fn view<T: bytemuck::Pod>(&mut self, items: &[T]) -> usize {
        let view =
            json!({"buffer": 0, "byteOffset": self.bytes.len(), "byteLength": size_of_val(items)});
        self.bytes.extend(bytemuck::cast_slice::<T, u8>(items));
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.push("/bufferViews", view)
    }

    pub fn channel(
        &mut self,
        node: usize,
        path: &str,
        interpolation: &str,
        times: &[f32],
        values: &[f32],
    ) {
        let mut accessor = |floats: &[f32], shape: &str, width: usize| {
            let view = self.view(floats);
            self.push("/accessors", json!({"bufferView": view, "componentType": 5126, "type": shape, "count": floats.len() / width}))
        };
        let input = accessor(times, "SCALAR", 1);
        let output = if path == "rotation" {
            accessor(values, "VEC4", 4)
        } else {
            accessor(values, "VEC3", 3)
        };
        let sampler = self.push(
            "/animations/0/samplers",
            json!({"input": input, "output": output, "interpolation": interpolation}),
        );
        self.push(
            "/animations/0/channels",
            json!({"sampler": sampler, "target": {"node": node, "path": path}}),
        );
    }

    /// Replaces a view with meshopt data, whose `layout` has at least a count and a stride. The
    /// view's plain bytes move to buffer 1, which has no data, as in a compressor's output.
    pub fn compress(&mut self, view: usize, extension: &str, packed: &[u8], mut layout: Value) {
        let len = layout["count"].as_u64().unwrap() * layout["byteStride"].as_u64().unwrap();
        layout["buffer"] = 0.into();
        layout["byteOffset"] = self.bytes.len().into();
        layout["byteLength"] = packed.len().into();
        if layout["mode"].is_null() {
            layout["mode"] = "ATTRIBUTES".into();
        }
        self.bytes.extend(packed);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.json["bufferViews"][view] =
            json!({"buffer": 1, "byteLength": len, "extensions": {extension: layout}});
        self.json["buffers"] = self.buffers();
        self.push("/buffers", json!({"byteLength": 1u64 << 40}));
        self.json["extensionsRequired"] = json!([extension]);
    }

    /// One buffer, in a file whose name needs percent-encoding.
    pub fn buffers(&self) -> Value {
        json!([{"uri": "key%20d%C3%A4ta.bin", "byteLength": self.bytes.len()}])
    }

    /// Saves the JSON as `name`, and the buffer beside it.
    pub fn save(&self, folder: &Path, name: &str) -> PathBuf {
        let mut json = self.json.clone();
        if json.get("buffers").is_none() {
            json["buffers"] = self.buffers();
        }
        fs::write(folder.join("key däta.bin"), &self.bytes).unwrap();
        fs::write(folder.join(name), json.to_string()).unwrap();
        folder.join(name)
    }

    /// What the program writes to standard error when this file follows `args`.
    #[track_caller]
    pub fn said_by(&self, args: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        text(&succeed(demo(args).arg(self.save(folder.path(), "rig.gltf"))).stderr)
    }

    /// The checksum of a short run with this model.
    pub fn checksum(&self) -> Value {
        let folder = tempfile::tempdir().unwrap();
        let file = self.save(folder.path(), "rig.gltf");
        json(demo("--frames 3 --characters 20 --json - --model").arg(file))["checksum"].clone()
    }

    pub fn to_glb(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        json["buffers"] = json!([{"byteLength": self.bytes.len()}]);
        let mut text = json.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |len: usize| (len as u32).to_le_bytes();
        let total = 28 + text.len() + self.bytes.len();
        [
            b"glTF",
            &word(2)[..],
            &word(total),
            &word(text.len()),
            b"JSON",
            &text,
            &word(self.bytes.len()),
            b"BIN\0",
            &self.bytes,
        ]
        .concat()
    }
}
