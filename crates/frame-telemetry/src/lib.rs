//! Shows where each frame of a game calls the heap, what leaks, and how large its allocators should
//! be. It needs no engine; Bevy apps get all of it through `bevy_frame_memory`.
//!
//! ```
//! use frame_telemetry::{CountingAllocator, FindingKind, Telemetry, zone};
//!
//! #[global_allocator]
//! static HEAP: CountingAllocator = CountingAllocator::system();
//!
//! fn main() {
//!     let mut telemetry = Telemetry::default().with_audit();
//!     for frame in 0..60 {
//!         telemetry.begin_frame();
//!         {
//!             let _zone = zone!("labels");
//!             std::hint::black_box(format!("frame {frame}"));
//!         }
//!         telemetry.end_frame([]);
//!     }
//!
//!     let report = telemetry.report();
//!     println!("{report}");
//!     let churn = report.findings().pop().unwrap();
//!     assert_eq!((churn.kind, &*churn.name), (FindingKind::Churn, "labels"));
//! }
//! ```
//!
//! | Item | Use it to |
//! |---|---|
//! | [`CountingAllocator`] | Count heap calls and live bytes on all threads, without contention |
//! | [`Telemetry`] | Record each frame in fixed memory, audit it, and send it to Tracy |
//! | [`zone!`] | Give a span of one thread's time a name, in the audit and in Tracy |
//! | [`Gauge`] | Follow how full an allocator is |
//! | [`Census`] | Follow the process's memory, and an engine's entities, assets and GPU |
//! | [`Report`] | Read the findings, the holders, the sizes to set and the slowest frames, now or from a file |
//!
//! Nothing here calls the heap in a steady frame.
//!
//! # Features
//!
//! - `call-sites` (default): the function, file and line of an audit's allocations.
//! - `json` (default): `to_json` and `from_json` on [`Report`].
//! - `html` (default): that, `HtmlReport`, and `Telemetry::with_report`.
//! - `gpu`: the statistics of `frame-gpu`'s arena convert into a [`Gauge`].
//! - `tracy`: output to a Tracy client that something else starts.
//! - `tracy-standalone`: that, and `tracy::Session`, a loopback-only client that starts on request.

// An allocation goes through these in order. Each imports only those above it, and `report`.
mod heap;
mod record;
mod report;

mod analyse;
mod show;

#[cfg(unix)]
mod fork;
mod lent;
#[cfg(feature = "html")]
mod saver;
mod telemetry;
mod zone;

pub use analyse::{Cycle, Finding, FindingKind, Growth, Holder, RowGrowth, Summary};
pub use heap::{
    CountingAllocator, HeapStats, Uncounted,
    charge::{as_the_audit, mark_background_thread},
    counter_misses_calls, heap_stats, thread_heap_stats,
    threads::is_background_thread,
    uncounted,
};
pub use record::AuditInUse;
#[cfg(feature = "call-sites")]
pub use report::Stack;
pub use report::{
    Asset, Audit, CallSite, Census, CodeLocation, Cost, FrameRecord, Gauge, Group, Memory, Metric,
    Report, Row, RowKind, SlowFrame, Streamed, Unit,
};
#[cfg(feature = "html")]
pub use show::HtmlReport;
pub use show::{Printable, tracy};
pub use telemetry::Telemetry;
pub use zone::{Account, Zone};
