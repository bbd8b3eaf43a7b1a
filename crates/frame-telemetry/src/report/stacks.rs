//! Whole call stacks, stored as a tree in which each name stands once.

use serde::{Deserialize, Serialize};

/// Every index in here is into one of its own lists, except a row's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stacks {
    /// Functions and files.
    pub(crate) names: Vec<String>,
    pub(crate) code: Vec<Code>,
    /// A node's caller, which is an earlier node, and its code. Plumbing is left out.
    pub(crate) nodes: Vec<(Option<u32>, u32)>,
    /// The stacks that allocate or hold the most.
    pub(crate) weights: Vec<Weight>,
}

/// A function, its file and line, and whether it is the game's own.
pub(crate) type Code = (u32, Option<u32>, Option<u32>, bool);

/// A row and its stack's innermost node; then the allocations, live bytes and growth there.
pub(crate) type Weight = (usize, u32, u64, u64, i64);
