//! The parts of glTF's JSON that a skeleton and its clips need. Every other key is ignored.
//!
//! The `gltf` crate is not used because its types refuse valid files: `1.0` as an index, a string
//! as `extras`, or a channel with no node.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Number;

/// An index, count, offset or code. glTF lets it be written as `3`, `3.0` or `3e0`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Number")]
pub struct Whole(pub u64);

impl Whole {
    pub fn index(self) -> usize {
        self.0.try_into().unwrap_or(usize::MAX)
    }
}

impl TryFrom<Number> for Whole {
    type Error = String;

    fn try_from(number: Number) -> Result<Self, String> {
        let is_whole = |float: &f64| float.fract() == 0.0 && (0.0..u64::MAX as f64).contains(float);
        let from_float = || number.as_f64().filter(is_whole).map(|float| float as u64);
        (number.as_u64().or_else(from_float).map(Self))
            .ok_or_else(|| format!("found {number} where an index, count or offset must be"))
    }
}

/// The item that a glTF index names.
pub fn item<'a, T>(items: &'a [T], index: Whole, what: &str) -> Result<&'a T> {
    items.get(index.index()).with_context(|| {
        let len = items.len();
        format!("{what} {} does not exist: the file has {len}", index.0)
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a glTF document")]
pub struct Document {
    #[serde(default)]
    pub nodes: Vec<Node>,
    #[serde(default)]
    pub skins: Vec<Skin>,
    #[serde(default)]
    pub animations: Vec<Animation>,
    #[serde(default)]
    pub accessors: Vec<Accessor>,
    #[serde(default)]
    pub buffer_views: Vec<View>,
    #[serde(default)]
    pub buffers: Vec<Buffer>,
}

/// What a file demands of its reader. It is read before the [`Document`], whose layout another
/// version or an extension may change.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a glTF document")]
pub struct Requirements {
    pub asset: Asset,
    #[serde(default)]
    pub extensions_required: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Asset {
    pub version: String,
    pub min_version: Option<String>,
}

#[derive(Deserialize)]
pub struct Node {
    pub name: Option<String>,
    pub children: Option<Vec<Whole>>,
    pub matrix: Option<[f32; 16]>,
    pub translation: Option<[f32; 3]>,
    pub rotation: Option<[f32; 4]>,
    pub scale: Option<[f32; 3]>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Skin {
    pub joints: Vec<Whole>,
    pub inverse_bind_matrices: Option<Whole>,
}

#[derive(Deserialize)]
pub struct Animation {
    pub name: Option<String>,
    pub channels: Vec<Channel>,
    pub samplers: Vec<Sampler>,
}

#[derive(Deserialize)]
pub struct Channel {
    pub sampler: Whole,
    pub target: Target,
}

#[derive(Deserialize)]
pub struct Target {
    pub node: Option<Whole>,
    pub path: String,
    pub extensions: Option<TargetExtensions>,
}

#[derive(Deserialize)]
pub struct TargetExtensions {
    #[serde(rename = "KHR_animation_pointer")]
    pub animation_pointer: Option<AnimationPointer>,
}

#[derive(Deserialize)]
pub struct AnimationPointer {
    /// A JSON pointer to the animated property, such as `/nodes/3/rotation`.
    pub pointer: String,
}

#[derive(Deserialize)]
pub struct Sampler {
    /// The accessor of the key times.
    pub input: Whole,
    /// The accessor of the key values.
    pub output: Whole,
    pub interpolation: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Accessor {
    pub buffer_view: Option<Whole>,
    pub byte_offset: Option<Whole>,
    pub component_type: Whole,
    #[serde(default)]
    pub normalized: bool,
    pub count: Whole,
    #[serde(rename = "type")]
    pub shape: String,
    pub sparse: Option<Sparse>,
}

#[derive(Deserialize)]
pub struct Sparse {
    pub count: Whole,
    pub indices: SparseIndices,
    pub values: SparseValues,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SparseIndices {
    pub buffer_view: Whole,
    #[serde(default)]
    pub byte_offset: Whole,
    pub component_type: Whole,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SparseValues {
    pub buffer_view: Whole,
    #[serde(default)]
    pub byte_offset: Whole,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    buffer: Whole,
    byte_offset: Option<Whole>,
    pub byte_length: Whole,
    pub byte_stride: Option<Whole>,
    extensions: Option<ViewExtensions>,
}

#[derive(Deserialize)]
struct ViewExtensions {
    #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")]
    meshopt: Option<Meshopt>,
}

/// Where a view's compressed bytes are, and how to decode them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meshopt {
    buffer: Whole,
    byte_offset: Option<Whole>,
    byte_length: Whole,
    pub byte_stride: Whole,
    pub count: Whole,
    pub mode: String,
    pub filter: Option<String>,
}

/// A range of one buffer.
pub struct Span {
    pub buffer: Whole,
    pub offset: u64,
    pub len: u64,
}

impl View {
    pub fn meshopt(&self) -> Option<&Meshopt> {
        self.extensions.as_ref()?.meshopt.as_ref()
    }

    /// Where the file stores this view: its compressed bytes if it has any, or else its plain ones.
    pub fn stored(&self) -> Span {
        let (buffer, offset, len) = match self.meshopt() {
            Some(packed) => (packed.buffer, packed.byte_offset, packed.byte_length),
            None => (self.buffer, self.byte_offset, self.byte_length),
        };
        Span {
            buffer,
            offset: offset.unwrap_or_default().0,
            len: len.0,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Buffer {
    pub uri: Option<String>,
    pub byte_length: Whole,
}
