//! Per-frame arenas for Bevy systems, and the tools to find the heap calls that they can replace.
//!
//! | Add | To get |
//! |---|---|
//! | [`FrameMemoryPlugin`] | [`FrameMemory`], an arena for each thread that is reset every tick; and [`FrameTelemetry`] |
//! | [`FrameTelemetryPlugin`] | [`FrameTelemetry`] and the heap's diagnostics, with no arenas |
//! | [`StreamingRegionPlugin`] | [`StreamingRegion`], one fixed budget for streamed data |
//! | `FileStreamingPlugin` | Files that entities want, loaded into the region and evicted by priority |
//! | `AssetBudgetPlugin` | Ordinary assets that entities want, held and released under a byte budget |
//! | [`SerialExecutorPlugin`] | Schedules that run with no heap call, and rayon for the parallel work |
//! | `AllocationAuditPlugin` | `AllocationAudit`, heap allocations by system |
//! | `AllocationGate`, in a test | A failure when a frame or a system exceeds its allocation budget |
//!
//! ```
//! use bevy_app::prelude::*;
//! use bevy_ecs::prelude::*;
//! use bevy_frame_memory::prelude::*;
//!
//! #[derive(Component)]
//! struct Depth(u32);
//!
//! fn sort_sprites(frame: Res<FrameMemory>, sprites: Query<&Depth>) {
//!     let depths = frame.local().collect(sprites.iter().map(|depth| depth.0));
//!     depths.sort_unstable();
//!     assert_eq!(depths, [1, 2, 3]);
//! }
//!
//! let mut app = App::new();
//! app.add_plugins(FrameMemoryPlugin::default())
//!     .add_systems(Update, sort_sprites);
//! app.world_mut().spawn_batch([Depth(3), Depth(1), Depth(2)]);
//! app.update();
//! ```
//!
//! Systems borrow the arenas through `Res`, and the reset needs `ResMut`. So a reference into an
//! arena cannot outlive its system: keeping one in a `Local`, a command or a task does not compile.
//!
//! # Features
//!
//! - `audit` (default): the audit, the census and the gate. It keeps systems' and components' names
//!   in the binary.
//! - `render`: the sizes of images, meshes, fonts and scenes, and the GPU in the census. It depends
//!   on `bevy_render`, which needs `--ignore-rust-version` before Rust 1.97.1.
//! - `audio`: the sizes of sounds. It depends on `bevy_audio`.
//! - `assets`: the census of other assets, and `MeasureAssets`. Those two and `streaming` include it.
//! - `json` (default): `to_json` and `from_json` on reports.
//! - `html` (default): that, `HtmlReport`, and `with_report` on the plugins, which keeps a page and its
//!   JSON up to date.
//! - `streaming`: `FileStreamingPlugin` and `AssetBudgetPlugin`. It depends on `bevy_asset`.
//! - `tracy`: plots, zones, messages and memory, beside Bevy's `trace_tracy`.
//! - `tracy-standalone`: the same without `trace_tracy`, through `TracyPlugin`.
//! - `hashbrown`: `Arena::hash_map` and `Arena::hash_set`.
//! - `bytemuck`, `serde`, `std-allocator`: `frame-memory`'s features of those names.
//! - `rayon`: `ParQuery`, a parallel loop over a query that makes no heap call.
//! - `gpu`: `frame-gpu`'s arena as a gauge.
//! - `hotpatching`: needed only if `bevy_ecs` has that feature and `bevy_app` does not. Bevy's own
//!   `hotpatching` turns on both.

// Each module imports only those in the groups above it.
#[cfg(feature = "audit")]
mod bevy_crates;
mod hooks;

#[cfg(feature = "audit")]
mod census;
mod parallel;

#[cfg(feature = "assets")]
mod measures;

mod telemetry;

mod arenas;
#[cfg(feature = "audit")]
mod audit;
mod streaming;

#[cfg(feature = "audit")]
mod gate;

pub use frame_memory;
pub use frame_telemetry;
pub use streaming_budget;

pub use arenas::{
    FixedTickMemory, FrameCommands, FrameMemory, FrameMemoryPlugin, ResetFixedTickMemory,
    ResetFrameMemory, TwoFrameMemory,
};
#[cfg(feature = "audit")]
pub use audit::{AllocationAudit, AllocationAuditPlugin};
#[cfg(feature = "audit")]
pub use gate::{AllocationGate, BudgetKind, GateError, Overrun};
#[cfg(feature = "assets")]
pub use measures::MeasureAssets;
#[cfg(feature = "rayon")]
pub use parallel::ParQuery;
pub use parallel::SerialExecutorPlugin;
#[cfg(feature = "streaming")]
pub use streaming::{
    AssetBudget, AssetBudgetPlugin, FileStreaming, FileStreamingPlugin, StreamedAsset,
    StreamedFile, StreamingSystems, WantedAsset, WantedFile,
};
pub use streaming::{StreamingRegion, StreamingRegionPlugin};
#[cfg(feature = "tracy-standalone")]
pub use telemetry::TracyPlugin;
pub use telemetry::{FrameTelemetry, FrameTelemetryPlugin, WatchGauges};

/// What a game needs, from this crate and the three beneath it.
pub mod prelude {
    pub use frame_memory::{
        Arena, ArenaBox, ArenaConfig, ArenaString, ArenaVec, FrameHandle, FrameHandleMut, ParList,
        Pool, PoolHandle, RefSlice, SharedArena,
    };
    #[cfg(feature = "html")]
    pub use frame_telemetry::HtmlReport;
    pub use frame_telemetry::{CountingAllocator, mark_background_thread, zone};
    pub use streaming_budget::{Block, Head, OutOfBudget, Region};

    #[cfg(feature = "assets")]
    pub use crate::MeasureAssets;
    #[cfg(feature = "rayon")]
    pub use crate::ParQuery;
    #[cfg(feature = "tracy-standalone")]
    pub use crate::TracyPlugin;
    #[cfg(feature = "audit")]
    pub use crate::{AllocationAudit, AllocationAuditPlugin, AllocationGate};
    #[cfg(feature = "streaming")]
    pub use crate::{
        AssetBudget, AssetBudgetPlugin, FileStreaming, FileStreamingPlugin, StreamedAsset,
        StreamedFile, WantedAsset, WantedFile,
    };
    pub use crate::{
        FixedTickMemory, FrameCommands, FrameMemory, FrameMemoryPlugin, FrameTelemetry,
        FrameTelemetryPlugin, SerialExecutorPlugin, StreamingRegion, StreamingRegionPlugin,
        TwoFrameMemory, WatchGauges,
    };
}
