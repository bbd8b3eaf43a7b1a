//! Shows what each frame asks of the heap, and how large its arenas, region and pools should be.
//!
//! | Type | Use it to |
//! |---|---|
//! | [`CountingAllocator`] | Count heap calls and live bytes on all threads, without contention |
//! | [`Telemetry`] | Record each frame in fixed memory, and send it to Tracy |
//! | [`Report`] | Read peaks, recommended capacities and the slowest frames |
//! | [`Auditor`] | Charge allocations and live bytes to the systems that make them |
//!
//! It needs no engine; Bevy apps get all of it through `bevy_frame_memory`. Nothing here calls the
//! heap in a steady frame.
//!
//! ```
//! use frame_memory::FrameArenas;
//! use frame_telemetry::{CountingAllocator, Telemetry};
//!
//! #[global_allocator]
//! static HEAP: CountingAllocator = CountingAllocator::system();
//!
//! fn main() {
//!     let mut arenas = FrameArenas::new(1, 1 << 20);
//!     let mut telemetry = Telemetry::default();
//!     for _ in 0..60 {
//!         telemetry.begin_frame();
//!         arenas.local().alloc_slice_copy(&[0.0_f32; 256]);
//!         telemetry.end_frame(arenas.stats());
//!         arenas.reset();
//!     }
//!     assert_eq!(telemetry.last_frame().unwrap().heap_allocations, Some(0));
//!
//!     let report = telemetry.report();
//!     assert_eq!(report.recommended_arena_capacity(), Some(2048));
//!     println!("{report}");
//! }
//! ```
//!
//! # Features
//!
//! None is on by default.
//!
//! - `call-sites`: the function, file and line of an audit's allocations.
//! - `json`: `to_json` and `from_json` on [`Report`] and [`AuditReport`].
//! - `html`: `HtmlReport`, one offline page of charts.
//! - `tracy`: output to a Tracy client that something else starts, such as Bevy's `trace_tracy`.
//! - `tracy-standalone`: that, and `tracy::Session`, a loopback-only client that starts on request.

// Data flows one way. `counter`, `tracker`, `recorder` and `audit` gather; `report` is what they
// make; `show` and `tracy` read it. `telemetry` and `auditor` are the public types that join them.
mod audit;
mod auditor;
mod counter;
mod recorder;
mod report;
mod show;
mod telemetry;
mod tracker;
#[cfg_attr(not(feature = "tracy"), path = "tracy/off.rs")]
pub mod tracy;

pub use audit::{Account, AuditInUse, Charging, Trigger};
pub use auditor::Auditor;
pub use counter::{
    CountingAllocator, HeapStats, counter_misses_calls, heap_stats, is_background_thread,
    mark_background_thread,
};
pub use report::{
    ArenaCandidate, ArenaSetSizing, ArenaSizing, AuditReport, AuditRow, CallSite, CodeLocation,
    Coverage, Findings, FrameRecord, Growing, Growth, HeadSizing, Metric, MetricSummary,
    PoolSizing, RegionSizing, Report, ResidencySummary, RowGrowth, RowKind, SharedArenaSizing,
    SlowFrame, Spike, Summary, Unit,
};
#[cfg(feature = "html")]
pub use show::HtmlReport;
pub use show::text::Printable;
#[cfg(feature = "json")]
pub use show::{JsonError, Versioned};
pub use telemetry::Telemetry;
pub use tracker::threads::ThreadRole;
