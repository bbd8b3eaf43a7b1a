//! Decides whether a file's required extensions stop us from reading its skeleton and clips.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use serde_json::value::RawValue;

const IMPLEMENTED: [&str; 3] = [
    "EXT_meshopt_compression",
    "KHR_animation_pointer",
    "KHR_meshopt_compression",
];

/// An extension whose name starts with one of these does not change how nodes, skins and keys
/// are read.
const HARMLESS: [&str; 25] = [
    "EXT_lights_",
    "EXT_mesh_",
    "EXT_instance_features",
    "EXT_structural_metadata",
    "EXT_texture_",
    "KHR_audio",
    "KHR_draco_mesh_compression",
    "KHR_gaussian_splatting",
    "KHR_implicit_shapes",
    "KHR_interactivity",
    "KHR_lights_",
    "KHR_materials_",
    "KHR_mesh_",
    "KHR_node_hoverability",
    "KHR_node_selectability",
    "KHR_node_visibility",
    "KHR_physics_",
    "KHR_techniques_",
    "KHR_texture_",
    "KHR_xmp",
    "MSFT_lod",
    "MSFT_packing_",
    "MSFT_texture_",
    "VRMC_materials_",
    "VRMC_vrm",
];

/// The top-level keys that say only how a model looks. The importer reads none of them.
const APPEARANCE: [&str; 6] = [
    "cameras",
    "images",
    "materials",
    "meshes",
    "samplers",
    "textures",
];

/// Fails if a `required` extension might change the poses. One that we have not heard of passes
/// only if the file's JSON, `text`, shows that it is used for appearance and for nothing else.
pub fn check(required: &[String], text: &[u8]) -> Result<()> {
    let is_known = |name: &str| {
        IMPLEMENTED.contains(&name) || HARMLESS.iter().any(|start| name.starts_with(start))
    };
    let unknown: BTreeSet<_> = (required.iter().map(String::as_str))
        .filter(|name| !is_known(name))
        .collect();
    if unknown.is_empty() {
        return Ok(());
    }

    let sections: BTreeMap<String, &RawValue> =
        serde_json::from_slice(text).context("it is not valid glTF")?;
    let mut for_appearance = BTreeSet::new();
    for (key, section) in &sections {
        if key == "extensionsUsed" || key == "extensionsRequired" {
            continue;
        }
        // Wherever an extension is used, at any depth, its name stands between quotes.
        for name in (section.get().split('"')).filter(|word| unknown.contains(word)) {
            if !APPEARANCE.contains(&key.as_str()) {
                bail!(
                    "it requires the extension {name} in its `{key}`, and that is not supported; export it without"
                );
            }
            for_appearance.insert(name);
        }
    }
    match unknown.difference(&for_appearance).next() {
        Some(name) => {
            bail!("it requires the extension {name}, which is not supported; export it without")
        }
        None => Ok(()),
    }
}
