//! From a file's bytes to the parts of its JSON that a skeleton needs.
//!
//! This uses the `gltf` crate's container and schema, but not its whole-document validation, which
//! refuses files over meshes and textures that do not matter here.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};
use gltf::json;
use serde::Deserialize;

use crate::prepare::input;
use crate::prepare::limits::{self, at_most};

/// A required extension whose name starts with one of these changes only how meshes look.
const COSMETIC_EXTENSIONS: [&str; 5] = [
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_lights_",
    "KHR_mesh_quantization",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a glTF document")]
pub struct Document {
    asset: json::Asset,
    #[serde(default)]
    pub nodes: Vec<json::Node>,
    #[serde(default)]
    pub skins: Vec<json::Skin>,
    #[serde(default)]
    pub animations: Vec<Animation>,
    #[serde(default)]
    pub accessors: Vec<json::Accessor>,
    #[serde(default)]
    pub buffer_views: Vec<json::buffer::View>,
    #[serde(default)]
    pub buffers: Vec<json::Buffer>,
    #[serde(default)]
    extensions_required: Vec<String>,
}

#[derive(Deserialize)]
pub struct Animation {
    pub name: Option<String>,
    pub channels: Vec<Channel>,
    pub samplers: Vec<json::animation::Sampler>,
}

#[derive(Deserialize)]
pub struct Channel {
    pub sampler: usize,
    pub target: Target,
}

/// Unlike the `gltf` crate's, this may have no node, as the specification allows.
#[derive(Deserialize)]
pub struct Target {
    pub node: Option<usize>,
    pub path: String,
}

/// The document, and a `.glb` file's binary chunk.
pub fn parse(bytes: &[u8]) -> Result<(Document, Option<Cow<'_, [u8]>>)> {
    ensure!(!bytes.trim_ascii().is_empty(), "the file is empty");
    input::refuse_placeholder(bytes)?;
    let (text, binary) = if bytes.starts_with(b"glTF") {
        let glb = split_glb(bytes)?;
        (glb.json, glb.bin)
    } else {
        (Cow::Borrowed(bytes), None)
    };
    let document = parse_json(&text)?;

    let version = &document.asset.version;
    ensure!(
        version.starts_with("2."),
        "it is glTF {version}, and only version 2 can be read"
    );
    for name in &document.extensions_required {
        ensure!(
            COSMETIC_EXTENSIONS
                .iter()
                .any(|prefix| name.starts_with(prefix)),
            "it requires the extension {name}, which is not supported; export it without"
        );
    }
    Ok((document, binary))
}

fn split_glb(bytes: &[u8]) -> Result<gltf::Glb<'_>> {
    const HEADERS: usize = 20;
    ensure!(
        bytes.len() >= HEADERS,
        "the file is truncated: it ends inside its header"
    );
    // `Glb::from_slice` subtracts from the stated length without checking it.
    let stated = u32::from_le_bytes(bytes[8..12].try_into()?) as usize;
    ensure!(
        stated <= bytes.len(),
        "the file is truncated: it has {} of its {stated} bytes",
        bytes.len()
    );
    ensure!(
        stated >= HEADERS,
        "its header gives an impossible length of {stated} bytes"
    );
    gltf::Glb::from_slice(&bytes[..stated])
        .map_err(|error| anyhow!("its binary container is damaged: {error}"))
}

fn parse_json(text: &[u8]) -> Result<Document> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    // Some exporters pad a `.glb` file's JSON with zeros instead of spaces.
    let text = &text[..text
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |last| last + 1)];
    ensure!(
        text.trim_ascii_start().starts_with(b"{"),
        "it is not a glTF file: neither JSON in UTF-8 nor binary glTF"
    );
    let count = |wanted: u8| text.iter().filter(|&&byte| byte == wanted).count();
    at_most("JSON objects", count(b'{'), limits::JSON_OBJECTS)?;
    at_most("JSON values", count(b','), limits::JSON_VALUES)?;
    match serde_json::from_slice(text) {
        Err(error) if error.is_eof() => bail!("the file is truncated: {error}"),
        document => document.context("it is not valid glTF"),
    }
}
