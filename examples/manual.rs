//! Compiles and runs the Rust blocks of the README and the manual, as doctests.
#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../crates/bevy_frame_memory/README.md")]
mod bevy_frame_memory_readme {}

#[doc = include_str!("../crates/frame-memory/README.md")]
mod frame_memory_readme {}

#[doc = include_str!("../crates/frame-telemetry/README.md")]
mod frame_telemetry_readme {}

#[doc = include_str!("../crates/streaming-budget/README.md")]
mod streaming_budget_readme {}

#[doc = include_str!("../docs/arenas.md")]
mod arenas {}

#[doc = include_str!("../docs/gate.md")]
mod gate {}

#[doc = include_str!("../docs/other-engines.md")]
mod other_engines {}

#[doc = include_str!("../docs/pools.md")]
mod pools {}

#[doc = include_str!("../docs/profiling.md")]
mod profiling {}

#[doc = include_str!("../docs/streaming.md")]
mod streaming {}

#[doc = include_str!("../docs/tracy.md")]
mod tracy {}

#[doc = include_str!("../docs/formats/record-table.md")]
mod record_table {}

#[doc = include_str!("../docs/formats/report.md")]
mod report {}
