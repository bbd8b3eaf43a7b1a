//! The packed form of a record table, for files and packets.

mod error;
mod format;
mod open;
mod write;

pub use error::OpenError;
pub use open::PackedRecords;
