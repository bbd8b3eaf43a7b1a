//! What a residency reports, as plain data.

use std::{error::Error, fmt, io};

use crate::{
    Label, LoadError,
    text::{Printable, Size},
};

/// Where an item stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It is neither wanted nor in memory.
    #[default]
    Absent,
    /// It is wanted, and its load has not begun.
    Waiting(WaitReason),
    /// Its [`Load`](super::Load) is in flight.
    Loading,
    /// Its load was cancelled, and holds its room until it is finished or dropped.
    Cancelling,
    /// It is in memory, whether it is wanted or only cached.
    Resident,
    /// It is in memory, and its room is needed, but the game still uses it. An engine's integration
    /// gives this in place of `Resident`, for the items that are [in the way](super::Residency::in_the_way).
    Recalled,
    /// It has a [`Failure`], and is not tried again until it is
    /// [forgotten](super::Residency::forget).
    Failed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Absent => "absent",
            Self::Waiting(reason) => return write!(f, "waiting: {reason}"),
            Self::Loading => "loading",
            Self::Cancelling => "cancelling",
            Self::Resident => "resident",
            Self::Recalled => "recalled: its room is needed, and the game still uses it",
            Self::Failed => "failed",
        })
    }
}

/// One item that a residency tracks, from [`Residency::items`](super::Residency::items).
#[derive(Debug)]
#[non_exhaustive]
pub struct ItemInfo<'a, K> {
    /// Its key.
    pub key: &'a K,
    /// Where it stands.
    pub status: Status,
    /// The room that it holds, or else that it needs.
    pub bytes: usize,
    /// Whether it was wanted in the last update, or has been since.
    pub is_wanted: bool,
}

/// Why a wanted item's load has not begun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitReason {
    /// No update has considered it yet.
    NextUpdate,
    /// Starting it would exceed the limit on bytes or loads in flight.
    InFlightLimit,
    /// The budget is taken by items that are pinned, in use or at least as important. Unlike the
    /// other reasons, this one lasts until the game changes what it wants or uses.
    NoRoom,
    /// Its room is held by loads that must end first.
    RoomInFlight,
    /// Blocks are being moved, a few in each update, to make its room.
    Compaction,
    /// Room is being made for an item that comes before it.
    Queued,
    /// It has lost its room twice in quick succession, and would now evict an item that was wanted
    /// recently. See [`ResidencyBuilder::patience`](super::ResidencyBuilder::patience).
    Settling,
    /// The residency [tracks as many items](TooManyItems) as it can.
    TooManyItems,
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NextUpdate => "no update has considered it yet",
            Self::InFlightLimit => "as many bytes or loads are in flight as may be",
            Self::NoRoom => "the budget is held by what is pinned, in use or at least as important",
            Self::RoomInFlight => "its room is held by loads that must end first",
            Self::Compaction => "blocks are being moved to make its room",
            Self::Queued => "room is being made for an item that comes before it",
            Self::Settling => "it has just lost its room twice, and would displace a recent item",
            Self::TooManyItems => "more items are wanted than max_items allows",
        })
    }
}

/// Why an item could not be loaded. A failed item holds no part of the budget.
#[derive(Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The item's key, as it displays.
    pub label: Label,
    /// What went wrong. It is part of this error's message.
    pub cause: FailureCause,
}

/// The reason for a [`Failure`].
#[derive(Debug)]
#[non_exhaustive]
pub enum FailureCause {
    /// The item would not fit even if nothing else were loaded.
    #[non_exhaustive]
    NeverFits {
        /// Its size in bytes.
        len: usize,
        /// The largest size that could fit.
        limit: usize,
    },
    /// Its alignment is not a power of two.
    InvalidAlignment,
    /// Its load was finished with this error.
    Load(io::Error),
    /// Its load was dropped without being finished or cancelled.
    Abandoned,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot load \"{}\": ", self.label)?;
        match &self.cause {
            &FailureCause::NeverFits { len, limit } => {
                let exact = len - limit < 128 << 10;
                let [len, limit] = [len, limit].map(|bytes| Size { bytes, exact });
                write!(
                    f,
                    "it needs {len}, and its budget can never hold more than {limit}"
                )
            }
            FailureCause::InvalidAlignment => f.write_str("its alignment is not a power of two"),
            FailureCause::Load(error) => {
                // A block's own error would name the item a second time.
                match (error.get_ref()).and_then(|inner| inner.downcast_ref::<LoadError>()) {
                    Some(error) => write!(f, "the read {}", error.ending()),
                    None => Printable(error).fmt(f),
                }
            }
            FailureCause::Abandoned => f.write_str("its load was dropped before it was finished"),
        }
    }
}

impl Error for Failure {}

/// A residency was asked for a new item, while every one that it tracks is in use, in flight or was
/// wanted in this update or the last. The want had no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TooManyItems {
    /// How many it tracks.
    pub max_items: usize,
}

impl fmt::Display for TooManyItems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let max_items = self.max_items;
        write!(
            f,
            "more than {max_items} items are wanted; raise ResidencyBuilder::max_items"
        )
    }
}

impl Error for TooManyItems {}

/// A residency's figures after its latest update. The counts of events run from its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResidencyStats {
    /// The region's capacity, or the byte budget.
    pub budget_bytes: usize,
    /// Whether the budget is a region's.
    pub is_in_a_region: bool,
    /// The sizes of the wanted items, summed, whether they fit or not. Failed ones are left out.
    pub wanted_bytes: usize,
    /// The sizes of the resident items, summed.
    pub resident_bytes: usize,
    /// The part of `resident_bytes` that is no longer wanted.
    pub cached_bytes: usize,
    /// The room that loads hold, cancelled ones included.
    pub in_flight_bytes: usize,
    /// The wanted items whose loads have not begun.
    pub waiting: usize,
    /// How many loads have begun and not ended.
    pub in_flight: usize,
    /// Loads that ended with their item resident.
    pub loads: u64,
    /// Resident items that were dropped to make room.
    pub evictions: u64,
    /// Times that an item became wanted, and was still resident.
    pub hits: u64,
    /// Times that an item became wanted, or was displaced, and its load could not begin at once.
    pub waits: u64,
    /// Loads that were cancelled.
    pub cancellations: u64,
    /// Items that failed.
    pub failures: u64,
    /// Bytes that compaction has copied.
    pub moved_bytes: u64,
}
