//! Why an arena could not allocate.

use core::fmt;

/// An arena could not provide the memory asked for. The request took nothing, and the arena is
/// still usable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArenaFull {
    /// What went wrong.
    pub cause: ArenaFullCause,
    /// The size of the request, or `usize::MAX` if it is larger than that.
    pub requested_bytes: usize,
    /// The alignment of the request.
    pub align: usize,
    /// The bytes that were free in the arena; 0 if it could not be made.
    pub free_bytes: usize,
    /// The arena's capacity; 0 if it could not be made.
    pub capacity: usize,
}

/// What caused an [`ArenaFull`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ArenaFullCause {
    /// The request does not fit, and the arena may not spill.
    NoRoom,
    /// The request went to the heap, which refused it.
    HeapRefused,
    /// No allocation can have this size or alignment.
    ImpossibleLayout,
}

impl ArenaFull {
    pub(crate) fn new(cause: ArenaFullCause, requested_bytes: usize, align: usize) -> Self {
        Self {
            cause,
            requested_bytes,
            align,
            free_bytes: 0,
            capacity: 0,
        }
    }

    pub(crate) fn in_arena(self, free_bytes: usize, capacity: usize) -> Self {
        Self {
            free_bytes,
            capacity,
            ..self
        }
    }

    #[cold]
    #[track_caller]
    pub(crate) fn panic(self) -> ! {
        panic!("{self}")
    }
}

impl fmt::Display for ArenaFull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            cause,
            requested_bytes,
            align,
            free_bytes,
            capacity,
        } = *self;
        write!(
            f,
            "arena needs {requested_bytes} bytes aligned to {align}, but "
        )?;
        match cause {
            ArenaFullCause::NoRoom => {
                write!(
                    f,
                    "it is full: {free_bytes} of its {capacity} bytes are free and it may not spill"
                )
            }
            ArenaFullCause::HeapRefused => f.write_str("the heap refused them"),
            ArenaFullCause::ImpossibleLayout if !align.is_power_of_two() => {
                f.write_str("an alignment must be a power of two")
            }
            ArenaFullCause::ImpossibleLayout => f.write_str("no allocation can be that large"),
        }
    }
}

impl core::error::Error for ArenaFull {}
