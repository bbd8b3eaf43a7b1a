//! The region, through its public API.

#[macro_use]
#[path = "../support/variant.rs"]
mod variant;

mod budget;
mod compaction;
mod holes;
mod labels;
mod loads;
mod memory;
mod model;
mod observer;
mod race;

use streaming_budget::{Head, Region};

fn heads(capacity: usize) -> (Head, Head) {
    let builder = Region::builder().names("level", "form");
    builder.build(capacity).unwrap().split()
}
