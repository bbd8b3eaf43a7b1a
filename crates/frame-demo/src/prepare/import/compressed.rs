//! Decodes a buffer view that `EXT_meshopt_compression` or `KHR_meshopt_compression` packed.

use anyhow::{Context, Result, bail, ensure};
use bytemuck::{cast_slice, cast_slice_mut};

use super::schema::Meshopt;

/// The format's best case is one byte for 256 elements of four bytes.
const BEST_RATIO: u64 = 1024;

const DAMAGED: &str = "its meshopt data is damaged";

/// The view's `len` bytes, from its compressed `source`. The caller keeps `len` within limits.
pub fn decode(packed: &Meshopt, source: &[u8], len: u64) -> Result<Vec<u8>> {
    let (count, stride) = (packed.count.0, packed.byte_stride.0);
    ensure!(
        count.checked_mul(stride) == Some(len),
        "its length is {len} bytes, but its meshopt data has {count} elements of {stride}"
    );
    ensure!(
        len <= source.len() as u64 * BEST_RATIO,
        "{DAMAGED}: {} bytes cannot decode to {len}",
        source.len()
    );
    let count = packed.count.index();
    let filter = packed.filter.as_deref().unwrap_or("NONE");
    match (&*packed.mode, filter, stride) {
        ("ATTRIBUTES", ..) => {
            let mut words = attributes(source, count, stride)?;
            match (filter, stride) {
                ("NONE", _) => {}
                ("EXPONENTIAL", _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(&mut words)),
                ("QUATERNION", 8) => meshopt::decode_filter_quat(cast_slice_mut(&mut words)),
                _ => bail!(
                    "the meshopt filter {filter}, with a stride of {stride}, cannot hold keys or matrices"
                ),
            }
            Ok(cast_slice(&words).to_vec())
        }
        // A sparse accessor's indices.
        ("INDICES", "NONE", 2) => {
            let indices = meshopt::decode_index_sequence::<u16>(source, count);
            Ok(cast_slice(&indices.ok().context(DAMAGED)?).to_vec())
        }
        ("INDICES", "NONE", 4) => {
            let indices = meshopt::decode_index_sequence::<u32>(source, count);
            Ok(cast_slice(&indices.ok().context(DAMAGED)?).to_vec())
        }
        (mode, ..) => bail!(
            "the meshopt mode {mode}, with the filter {filter} and a stride of {stride}, cannot hold keys or matrices"
        ),
    }
}

/// Decodes `count` elements of `stride` bytes, as 32-bit words.
fn attributes(source: &[u8], count: usize, stride: u64) -> Result<Vec<u32>> {
    // The decoder takes the stride from its element type, so each stride needs a call of its own.
    // The widest element that a rig has is a matrix, of 16 words.
    macro_rules! decode_by_width {
        ($($words:literal)*) => {
            match (stride / 4, stride % 4) {
                $(($words, 0) => meshopt::decode_vertex_buffer::<[u32; $words]>(source, count)
                    .map(Vec::into_flattened),)*
                _ => bail!("its meshopt stride is {stride}, not a multiple of 4 from 4 to 64"),
            }
        };
    }
    let words = decode_by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
    words.ok().context(DAMAGED)
}
