//! Record tables. `slot` and `gap` do the arithmetic, which `table` and `parallel` share.

mod compact;
mod error;
mod gap;
mod packed;
mod parallel;
mod slot;
mod table;

pub use error::RecordError;
pub use packed::{OpenError, PackedRecords};
pub use parallel::ParallelWriter;
pub use table::RecordTable;
