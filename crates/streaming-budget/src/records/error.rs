use std::{error::Error, fmt};

use super::slot::{MAX_ALIGN, MAX_LEN};

/// Why a record could not be pushed or replaced. The table is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecordError {
    /// The gap is too small. If the table has [dead bytes](super::RecordTable::dead_bytes),
    /// compacting it may help.
    #[non_exhaustive]
    Full {
        /// What the record would take from the gap, with its padding and any new slot.
        needed_bytes: usize,
        /// The size of the gap.
        free_bytes: usize,
    },
    /// The record is 256 MiB or longer.
    #[non_exhaustive]
    TooLong {
        /// The record's length in bytes.
        len: usize,
    },
    /// The alignment is not a power of two from 1 to 32,768.
    #[non_exhaustive]
    InvalidAlignment {
        /// The alignment asked for.
        align: usize,
    },
    /// The record to replace was removed, or never pushed.
    #[non_exhaustive]
    NoSuchRecord {
        /// The index asked for.
        index: usize,
    },
}

impl fmt::Display for RecordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full {
                needed_bytes,
                free_bytes,
            } => write!(
                f,
                "the record needs {needed_bytes} bytes, but the table has {free_bytes} free"
            ),
            Self::TooLong { len } => {
                write!(f, "a record of {len} bytes is over the limit of {MAX_LEN}")
            }
            Self::InvalidAlignment { align } => write!(
                f,
                "a record's alignment must be a power of two up to {MAX_ALIGN}, not {align}"
            ),
            Self::NoSuchRecord { index } => write!(f, "the table has no record at index {index}"),
        }
    }
}

impl Error for RecordError {}
