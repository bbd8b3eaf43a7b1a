//! The most that the demo accepts of anything, each well above real use.

use std::fmt::Display;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};

pub const FRAMES: usize = 10_000_000;
pub const CHARACTERS: usize = 250_000;
pub const WORKERS: usize = 256;
const FPS: f64 = 100_000.0;
pub const ROUNDS: usize = 100;
pub const POOL_SLOTS: usize = 1 << 24;
/// Sections, forms, models or files of clips in one scenario.
pub const STREAMED_ITEMS: usize = 64;
/// In an open world, how many tiles are loaded in each direction from the player.
pub const VIEW_DISTANCE: usize = 8;

pub const SCENARIO_FILE_BYTES: usize = 1 << 20;
/// One section or form, generated or imported.
pub const ITEM_BYTES: usize = 256 << 20;
/// The smallest generated section and form. The stand-ins that stay loaded are these sizes.
pub const SMALLEST_SECTION: usize = 64 << 10;
pub const SMALLEST_FORM: usize = 128 << 10;
/// Each of: the region, all arenas, all generated content and the skinning matrices.
pub const TOTAL_BYTES: u64 = 4 << 30;

/// Each of: a model file, all of its buffers, and all that is decompressed from them.
pub const MODEL_BYTES: usize = 512 << 20;
/// Counted as opening braces and commas, before the JSON is parsed.
pub const JSON_OBJECTS: usize = 1_000_000;
pub const JSON_VALUES: usize = 8_000_000;
pub const NODES: usize = 50_000;
/// A rig's joints, with the nodes above and between them.
pub const JOINTS: usize = 4096;
/// In all channels of all clips of a model, including clips from other files.
pub const KEYS: usize = 16_000_000;

/// Fails, naming `what`, if `value` is over `limit`.
pub fn at_most<T: PartialOrd + Display>(what: &str, value: T, limit: T) -> Result<()> {
    ensure!(
        value <= limit,
        "too many {what}: {value} is over the limit of {limit}"
    );
    Ok(())
}

/// Parses a flag's or a key's whole number.
pub fn whole(text: &str, range: RangeInclusive<u64>) -> Result<u64> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.with_context(|| {
        format!(
            "`{text}` is not a whole number within the limits of {} to {}",
            range.start(),
            range.end()
        )
    })
}

/// Parses a frame rate.
pub fn fps(text: &str) -> Result<f64> {
    let fps = text
        .parse()
        .ok()
        .filter(|&fps| fps == 0.0 || (1.0..=FPS).contains(&fps));
    fps.with_context(|| {
        format!("`{text}` is not a rate within the limits of 1 to {FPS}, or 0 for no pacing")
    })
}
