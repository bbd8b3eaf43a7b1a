//! An audit's slowest frames, and who was slow in each.

use serde::{Deserialize, Serialize};

use super::sites::CallSite;

/// One of the slowest frames, and the row whose time was furthest over its usual.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SlowFrame {
    /// The frame's number.
    pub frame: u64,
    /// How long the whole frame took.
    pub ms: f64,
    /// The index of that row. It is `None` if the time went outside every system and zone.
    pub row: Option<usize>,
    /// What the row did in this frame.
    pub cost: Cost,
    /// What it did in a typical frame before this one.
    pub usual: Cost,
    /// Where it asked for the most bytes in this frame, if sites were recorded.
    pub site: Option<CallSite>,
}

/// What one row did in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cost {
    /// The time that it ran, less that of the systems that ran within it. It is 0 in a file of
    /// format 1, which knew only who asked for the most bytes.
    pub ms: f64,
    /// Its calls to `alloc` and `realloc`.
    pub allocations: f64,
    /// The bytes that those asked for.
    pub bytes: f64,
    /// The blocks that its own thread freed, whoever had allocated them.
    pub frees: f64,
}
