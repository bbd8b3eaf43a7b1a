//! One fixed memory region for streamed game data, filled from both ends.
//!
//! A [`Region`] splits into two [`Head`]s that grow towards each other, so that level data and
//! character forms share one budget with no fixed wall between them. A head hands out [`Block`]s.
//! A block owns its bytes: fill it on an I/O thread, keep it in a component, and drop it to give
//! them back. A request that does not fit gets an [`OutOfBudget`] that says why.
//!
//! Blocks can be dropped in any order: a head reuses the holes that they leave, and can
//! [compact](Head::compact) the blocks that remain. A [`Residency`] decides what to load and what
//! to evict.
//!
//! A [`RecordTable`] keeps records of any size in a block or other buffer, and finds them by index.
//! Its packed form goes in files and packets, and [`PackedRecords`] reads that in place.
//!
//! Once a region or a residency is built, it makes no heap call, errors included. The `async`
//! feature adds `Block::load_async`.
//!
//! ```
//! use streaming_budget::{PackedRecords, RecordTable, Region};
//!
//! // In the asset pipeline: save a level section.
//! let mut table = RecordTable::new(vec![0; 1024]);
//! let heights = table.push_aligned(bytemuck::cast_slice(&[0.5_f32, 2.0]), 16)?;
//! let mut file = Vec::new();
//! table.write_packed(&mut file)?;
//!
//! // In the game: load it beside a character, and use it where it lands.
//! let (level, form) = Region::with_capacity(100_000).split();
//! let wolf = form.try_alloc(60_000)?;
//! let section = PackedRecords::open(level.try_alloc(file.len())?.load(&file[..])?)?;
//! assert_eq!(bytemuck::cast_slice::<u8, f32>(section.get(heights).unwrap()), [0.5, 2.0]);
//!
//! // What one head gives back, the other can take.
//! assert!(level.try_alloc(50_000).is_err());
//! drop(wolf);
//! assert!(level.try_alloc(50_000).is_ok());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod align;
#[cfg(all(test, loom))]
mod loom_tests;
mod records;
mod region;
mod residency;
mod sync;
mod text;

pub use records::{OpenError, PackedRecords, ParallelWriter, RecordError, RecordTable};
pub use region::{
    Block, BlockInfo, BuildError, Compaction, Head, HeadStats, LoadError, ObserverGuard,
    OutOfBudget, OutOfBudgetCause, Pinned, Region, RegionBuilder, RegionEvent, RegionObserver,
    RegionStats, Request, Side, ViewError,
};
pub use residency::{
    Budget, ByteBudget, Failure, FailureCause, Importance, InUse, ItemInfo, Load, Payload,
    RegionBudget, Residency, ResidencyBuilder, ResidencyStats, Status, TooManyItems, WaitReason,
    Want,
};
pub use text::Label;
