//! What the game holds, over time: the process, the heap, the GPU, entities and assets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{samples::runs, sites::CodeLocation};

/// A view of the game's memory. Entities and assets are a second view of bytes that are on the heap
/// or the GPU.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Memory {
    /// What Rust's global allocator has handed out.
    #[default]
    Heap,
    /// Entities, observers among them.
    Entities,
    /// Assets, on the heap and on the GPU.
    Assets,
    /// Buffers and textures.
    Gpu,
    /// What the process holds beyond the others, such as C libraries' and drivers' memory.
    Process,
}

/// A count of what the game holds: the part of a [`Report`](crate::Report) that needs no audit.
///
/// Its figures are at most 32 frames old. Its histories start when the warm-up ends, and have at
/// most 128 *samples*, each a stretch of [`frames_per_sample`](Self::frames_per_sample) frames.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Census {
    /// The process's resident memory, on Linux, Windows and macOS.
    pub process_bytes: Option<u64>,
    /// The part of that which is the program's code and other mapped files, on Linux.
    pub file_bytes: u64,
    /// The bytes of all buffers and textures, if an engine has given them.
    pub gpu_bytes: Option<u64>,
    /// Whether `gpu_bytes` is only the sum of the assets', since the GPU gives no report.
    pub gpu_is_estimated: bool,
    /// Whether the GPU's memory is the machine's own, and so may be part of the process's.
    pub gpu_is_in_the_process: bool,
    /// What the census, the audit's tables, the symbols and the saving of the report hold. None of it
    /// is in the heap's figures.
    pub own_bytes: u64,
    /// Entities, assets and GPU allocations, by kind and by who made them. The list only grows.
    pub groups: Vec<Group>,
    /// Each asset that has a path, under a number of the engine's choosing. It counts in its group too.
    pub assets: BTreeMap<u64, Asset>,
    /// What each residency holds and waits for, by its gauge's name.
    pub streamed: BTreeMap<String, Vec<Streamed>>,
    /// The crates in which the engine keeps each kind of thing. What they allocate for leaked things
    /// is part of that leak. A name stands for every crate that starts with it.
    pub storage: Vec<(Memory, String)>,
    /// The most that the engine's list of entity ids can take, if it has stopped reusing them, or 0.
    /// That list grows in whichever system next spawns, which is not to blame.
    pub lost_id_bytes: u64,
    /// What the engine could not measure, and how to get it.
    pub notes: Vec<String>,
    /// The names of the [states](crate::Telemetry::enter_state) that the game has been in.
    pub states: Vec<String>,
    /// The first frame that the histories cover.
    pub first_frame: u64,
    /// How many frames they cover.
    pub frames: u64,
    /// How long those frames took in all.
    pub seconds: f64,
    /// How many frames each sample stands for.
    pub frames_per_sample: u64,
    pub(crate) timeline: Timeline,
    /// At most `VISITS`, in no order. Each history has a value for each, at the same index.
    pub(crate) visits: Vec<Visit>,
    pub(crate) heap: History,
    /// What the process holds beyond the most that the heap, the GPU and we have ever held.
    pub(crate) unexplained: History,
}

/// The totals and the state as each sample ended. A list is empty if it was not measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Timeline {
    pub(crate) process_bytes: Vec<u64>,
    pub(crate) heap_bytes: Vec<u64>,
    pub(crate) gpu_bytes: Vec<u64>,
    pub(crate) own_bytes: Vec<u64>,
    /// One more than an index of the states, or 0 for none.
    pub(crate) state: Vec<u64>,
}

/// The most visits that are kept.
pub(crate) const VISITS: usize = 64;

/// The time from entering a state until entering any other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Visit {
    pub(crate) state: usize,
    pub(crate) first_frame: u64,
    /// The frame after its last, or `None` while it lasts.
    pub(crate) end: Option<u64>,
}

/// One figure over a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    pub(crate) now: u64,
    /// Its lowest value in each sample, or none if all would be 0.
    #[serde(with = "runs", skip_serializing_if = "Vec::is_empty")]
    pub(crate) samples: Vec<u64>,
    /// Its value as each visit ended. One that is missing is 0.
    #[serde(with = "runs", skip_serializing_if = "Vec::is_empty")]
    pub(crate) visits: Vec<u64>,
}

/// Things of one kind that were made in one place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Group {
    /// Whether they are entities, assets or GPU allocations.
    pub memory: Memory,
    /// The entities' components, the assets' type, or the allocations' label.
    pub name: String,
    /// The name of the row that made them, if an audit saw it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// The game's line that made them, if the engine knows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<CodeLocation>,
    /// Whether `name` is the game's own, and not the engine's.
    pub is_the_games_own: bool,
    /// For GPU allocations, whether assets may be among them. For assets, whether they were loaded.
    pub is_from_assets: bool,
    /// How many there are.
    pub count: u64,
    /// Under an audit, how many entities were ever first seen in it, whether or not they remain.
    pub spawned: u64,
    /// Their bytes on the heap. An entity's are those of its components, less what those point to.
    pub heap_bytes: u64,
    /// Their bytes on the GPU.
    pub gpu_bytes: u64,
    pub(crate) counts: History,
    pub(crate) bytes: History,
}

impl Group {
    /// A group with nothing in it yet.
    #[must_use]
    pub fn new(memory: Memory, name: String) -> Self {
        Self {
            memory,
            name,
            ..Self::default()
        }
    }
}

/// One asset that has a path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Asset {
    /// Its path, with any label.
    pub path: String,
    /// The index of its [group](Census::groups).
    pub group: usize,
    /// Its bytes on the heap.
    pub heap_bytes: u64,
    /// Its bytes on the GPU.
    pub gpu_bytes: u64,
}

impl Census {
    /// The name of the finding about [`lost_id_bytes`](Self::lost_id_bytes).
    pub const LOST_IDS: &str = "the ids of despawned entities";
}

/// One item of a residency.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Streamed {
    /// Its path.
    pub name: String,
    /// The room that it holds, or else that it needs.
    pub bytes: u64,
    /// Whether it holds that room.
    pub is_resident: bool,
    /// Where it stands, with the reason if it waits.
    pub status: String,
}
