//! One fixed memory region for streamed game data, filled from both ends.
//!
//! A [`Region`] splits into two [`Head`]s that grow towards each other, so that level data and
//! character forms share one budget with no fixed wall between them. A head hands out [`Block`]s.
//! A block owns its bytes: fill it on an I/O thread, keep it in a component, and drop it to give
//! them back. A request that does not fit gets an [`OutOfBudget`] that says why.
//!
//! Once the region is made, nothing here calls the heap, errors included.
//!
//! ```
//! use streaming_budget::Region;
//!
//! let (level, form) = Region::with_capacity(100_000).split();
//! let section = level.try_alloc(40_000)?;
//! let wolf = form.try_alloc(60_000)?;
//! assert!(level.try_alloc(30_000).is_err());
//!
//! drop(section);
//! assert!(level.try_alloc(30_000).is_ok());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod align;
mod region;
mod sync;

pub use region::{
    Block, BlockInfo, BuildError, Head, HeadStats, LoadError, OutOfBudget, Pinned, Refusal, Region,
    RegionBuilder, RegionEvent, RegionObserver, RegionStats, Request, Side, ViewError,
};
