//! What can go wrong on the CPU's side. A shader's request that does not fit is not an error.

use std::{error::Error, fmt};

/// Why a [`GpuArena`](crate::GpuArena) could not be made, grown or read back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GpuArenaError {
    /// The capacity is more than the device can bind as one storage buffer.
    #[non_exhaustive]
    TooLarge {
        /// The bytes asked for.
        capacity: u64,
        /// The most that an arena can have on this device.
        limit: u64,
    },
    /// The device refused a buffer. If the arena was growing, it keeps the buffer that it had.
    #[non_exhaustive]
    BufferRefused {
        /// The buffer's size.
        bytes: u64,
        /// What wgpu said.
        reason: String,
    },
    /// The device is lost or destroyed. It is found within a few frames, and every later call
    /// returns it. Make a new arena on a new device.
    DeviceLost,
    /// A frame's figures will never arrive, as its commands were dropped or did not run.
    #[non_exhaustive]
    ReadbackFailed {
        /// The frame's number, from 0.
        frame: u64,
    },
    /// So many frames are still unread that this one's figures are left out. Its passes still run.
    #[non_exhaustive]
    Backlog {
        /// How many frames are unread.
        frames: usize,
    },
}

impl fmt::Display for GpuArenaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLarge { capacity, limit } => write!(
                f,
                "a GPU arena of {capacity} bytes is over this device's limit of {limit}"
            ),
            Self::BufferRefused { bytes, reason } => write!(
                f,
                "the device refused the GPU arena a buffer of {bytes} bytes: {reason}"
            ),
            Self::DeviceLost => f.write_str("the GPU arena's device is lost"),
            Self::ReadbackFailed { frame } => write!(
                f,
                "the GPU arena cannot read back frame {frame}: its commands were dropped, or did not run"
            ),
            Self::Backlog { frames } => write!(
                f,
                "the GPU arena's last {frames} frames are still unread: their commands were not \
                 submitted, or the GPU is that far behind"
            ),
        }
    }
}

impl Error for GpuArenaError {}
