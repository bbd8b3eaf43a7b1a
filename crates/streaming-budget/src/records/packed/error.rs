use std::{error::Error, fmt};

/// Why [`PackedRecords::open`](super::PackedRecords::open) refused a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OpenError {
    /// The bytes do not start with the packed form's magic.
    NotPacked,
    /// The table was written in a later version of the format.
    #[non_exhaustive]
    NewerVersion {
        /// The table's version.
        version: u32,
        /// The latest version that this release reads.
        supported: u32,
    },
    /// The buffer ends before the table does.
    #[non_exhaustive]
    Truncated {
        /// The length in the header, or the least possible length if the header is cut short.
        needed_bytes: usize,
        /// The buffer's length.
        len: usize,
    },
    /// The bytes have changed since they were written.
    #[non_exhaustive]
    ChecksumMismatch {
        /// The checksum at the end of the table.
        stored: u32,
        /// The checksum of the bytes before it.
        computed: u32,
    },
    /// The header contradicts itself or the slots.
    #[non_exhaustive]
    CorruptHeader {},
    /// A slot does not give the place where its record must be.
    #[non_exhaustive]
    CorruptSlot {
        /// The record's index.
        index: usize,
    },
    /// The table is intact, but its records would not be aligned in this buffer.
    #[non_exhaustive]
    Misaligned {
        /// The largest alignment of any record.
        needed_align: usize,
        /// The alignment of the buffer's address.
        buffer_align: usize,
    },
}

impl fmt::Display for OpenError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotPacked => f.write_str(
                "not a packed record table, or a corrupt one: it does not start with \"RTAB\"",
            ),
            Self::NewerVersion { version, supported } => write!(
                f,
                "the packed table is version {version}, which is newer than the version \
                 {supported} that this release reads"
            ),
            Self::Truncated { needed_bytes, len } => write!(
                f,
                "the packed table is truncated: it has {len} bytes, and needs {needed_bytes}"
            ),
            Self::ChecksumMismatch { stored, computed } => write!(
                f,
                "the packed table is corrupt: its checksum is {computed:#010x}, not the stored \
                 {stored:#010x}"
            ),
            Self::CorruptHeader {} => {
                f.write_str("the packed table is corrupt: its header does not match its contents")
            }
            Self::CorruptSlot { index } => {
                write!(
                    f,
                    "the packed table is corrupt: record {index} is out of place"
                )
            }
            Self::Misaligned {
                needed_align,
                buffer_align,
            } => write!(
                f,
                "the packed table needs a buffer aligned to {needed_align} bytes, but this one is \
                 aligned to {buffer_align}"
            ),
        }
    }
}

impl Error for OpenError {}
