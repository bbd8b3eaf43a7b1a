//! Shows what each frame asks of the heap, and how large its arenas, region and pools should be.
//!
//! | Type | Use it to |
//! |---|---|
//! | [`CountingAllocator`] | Count heap calls on all threads, without contention |
//! | [`Telemetry`] | Record each frame in fixed memory, and send it to Tracy |
//! | [`Report`] | Read peaks, recommended capacities and the slowest frames |
//! | [`Auditor`] | Charge allocations to the systems that make them |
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
//! - `json`: `to_json` and `from_json` on [`Report`] and [`AuditReport`].
//! - `html`: `HtmlReport`, one offline page of charts.
//! - `tracy`: output to a Tracy client that something else starts, such as Bevy's `trace_tracy`.
//! - `tracy-standalone`: that, and `tracy::Session`, a loopback-only client that starts on request.

mod audit;
mod counter;
mod recorder;
mod report;
mod text;
#[cfg(feature = "tracy")]
pub mod tracy;
#[cfg(not(feature = "tracy"))]
#[path = "tracy/off.rs"]
mod tracy;

pub use audit::{Account, AuditInUse, AuditReport, AuditRow, Auditor, RowKind};
pub use counter::{CountingAllocator, HeapStats, heap_stats, mark_background_thread};
pub use recorder::{FrameRecord, Telemetry};
#[cfg(feature = "html")]
pub use report::HtmlReport;
#[cfg(feature = "json")]
pub use report::JsonError;
pub use report::{ArenaSizing, HeadSizing, PoolSizing, RegionSizing, Report, Summary};
pub use text::Printable;
