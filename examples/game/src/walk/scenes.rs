//! An asset source that makes each glTF scene, and each texture, from its name.
//!
//! A scene is a square of ground with a texture of its own, and a strip of path whose texture it shares.

use std::path::Path;

use bevy::asset::io::{AssetReader, AssetReaderError, PathStream, VecReader};

use super::Square;

const COARSE_SIDE: u32 = 16;
const FULL_SIDE: u32 = 512;
const LANDMARK_SIDE: u32 = 8192;

fn side(square: Square) -> u32 {
    match square {
        Square {
            is_coarse: true, ..
        } => COARSE_SIDE,
        Square { at, .. } if at.y == 0 && at.x % 5 == 2 => LANDMARK_SIDE,
        _ => FULL_SIDE,
    }
}

/// The size of a scene that is larger than the whole budget.
pub(super) fn landmark_bytes(square: Square) -> Option<usize> {
    (side(square) == LANDMARK_SIDE).then_some(4 * LANDMARK_SIDE.pow(2) as usize)
}

pub(super) fn name(square: Square) -> String {
    format!("{}_{}_{}.glb", side(square), square.at.x, square.at.y)
}

/// A chequered picture, whose squares are 64 texels wide or else half its side.
fn texture(side: u32, [red, green, blue]: [u8; 3]) -> Vec<u8> {
    let (mut file, width) = (Vec::new(), 64.min(side / 2));
    let mut encoder = png::Encoder::new(&mut file, side, side);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::One);
    encoder.set_palette(vec![red, green, blue, red / 2, green / 2, blue / 2]);
    let row = |y: u32| {
        (0..side)
            .step_by(8)
            .map(move |x| 255 * ((x / width + y / width) % 2) as u8)
    };
    let texels: Vec<_> = (0..side).flat_map(row).collect();
    let written = encoder
        .write_header()
        .and_then(|mut it| it.write_image_data(&texels));
    written.expect("the texels match the header");
    file
}

fn scene(side: u32, row: i32, column: i32) -> Vec<u8> {
    let corners = [
        [-0.5, 0.0, -0.5],
        [-0.5, 0.0, 0.5],
        [0.5, 0.0, -0.5],
        [0.5, 0.0, 0.5],
    ];
    let corners = [0, 1, 2, 2, 1, 3].map(|corner| corners[corner]);
    let uvs = corners.map(|[x, _, z]: [f32; 3]| [x + 0.5, z + 0.5]);
    let numbers = corners.as_flattened().iter().chain(uvs.as_flattened());
    let mut data: Vec<_> = numbers.flat_map(|number| number.to_le_bytes()).collect();
    let ground = texture(side, [(row * 37) as u8 / 2, 200, (column * 59) as u8 / 2]);
    data.extend(&ground);
    data.resize(data.len().next_multiple_of(4), 0);

    let mesh = |index| {
        format!(
            r#"{{"primitives":[{{"attributes":{{"POSITION":0,"TEXCOORD_0":1}},"material":{index}}}]}}"#
        )
    };
    let material = |index| {
        format!(
            r#"{{"pbrMetallicRoughness":{{"baseColorTexture":{{"index":{index}}}}},"extensions":{{"KHR_materials_unlit":{{}}}}}}"#
        )
    };
    let mut json = format!(
        r#"{{"asset":{{"version":"2.0"}},"scenes":[{{"nodes":[0,1]}}],
        "nodes":[{{"mesh":0}},{{"mesh":1,"translation":[0,0.01,0],"scale":[1,1,0.15]}}],
        "meshes":[{},{}],"materials":[{},{}],"textures":[{{"source":0}},{{"source":1}}],
        "images":[{{"bufferView":2,"mimeType":"image/png"}},{{"uri":"path_{}.png"}}],
        "accessors":[{{"bufferView":0,"componentType":5126,"count":6,"type":"VEC3","min":[-0.5,0,-0.5],"max":[0.5,0,0.5]}},
        {{"bufferView":1,"componentType":5126,"count":6,"type":"VEC2"}}],
        "bufferViews":[{{"buffer":0,"byteLength":72}},{{"buffer":0,"byteOffset":72,"byteLength":48}},
        {{"buffer":0,"byteOffset":120,"byteLength":{}}}],"buffers":[{{"byteLength":{}}}]}}"#,
        mesh(0), mesh(1), material(0), material(1), row.div_euclid(4), ground.len(), data.len(),
    ).into_bytes();
    json.resize(json.len().next_multiple_of(4), b' ');
    let number = |number: usize| (number as u32).to_le_bytes();
    let header = [
        *b"glTF",
        number(2),
        number(28 + json.len() + data.len()),
        number(json.len()),
        *b"JSON",
    ];
    [
        header.as_flattened(),
        &json,
        &number(data.len()),
        b"BIN\0",
        &data,
    ]
    .concat()
}

fn make(name: &str) -> Option<Vec<u8>> {
    match name.split('_').collect::<Vec<_>>()[..] {
        ["path", _] => Some(texture(FULL_SIDE, [230, 200, 150])),
        [side, row, column] => Some(scene(
            side.parse().ok()?,
            row.parse().ok()?,
            column.parse().ok()?,
        )),
        _ => None,
    }
}

pub(super) struct Maker;

impl AssetReader for Maker {
    async fn read<'a>(&'a self, path: &'a Path) -> Result<VecReader, AssetReaderError> {
        let file = path.file_stem().and_then(|name| make(name.to_str()?));
        file.map(VecReader::new)
            .ok_or_else(|| AssetReaderError::NotFound(path.into()))
    }

    async fn read_meta<'a>(&'a self, path: &'a Path) -> Result<VecReader, AssetReaderError> {
        Err(AssetReaderError::NotFound(path.into()))
    }

    async fn read_directory<'a>(
        &'a self,
        path: &'a Path,
    ) -> Result<Box<PathStream>, AssetReaderError> {
        Err(AssetReaderError::NotFound(path.into()))
    }

    async fn is_directory<'a>(&'a self, _: &'a Path) -> Result<bool, AssetReaderError> {
        Ok(false)
    }
}
