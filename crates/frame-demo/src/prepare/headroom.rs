//! Finds out whether the system will provide some memory, before the work that needs it.
//!
//! Rust aborts when an ordinary allocation fails. So each large job first maps as much as it will
//! need. Those pages are never touched, so this costs next to nothing. A mapping is used because the
//! allocator may keep a freed allocation, where other threads and new stacks cannot have it.

use std::fmt::Display;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use memmap2::MmapMut;

/// Room for the small allocations that go with any job.
const MARGIN: u64 = 4 << 20;

/// Memory that nothing else can take until this is dropped.
pub struct Headroom {
    _pages: MmapMut,
}

impl Headroom {
    /// Fails, naming the job, unless `bytes` and a margin can be allocated now.
    pub fn check(bytes: u64, job: impl Display) -> Result<()> {
        Self::reserve(bytes + MARGIN, job).map(drop)
    }

    pub fn reserve(bytes: u64, job: impl Display) -> Result<Self> {
        let pages = usize::try_from(bytes)
            .ok()
            .and_then(|bytes| MmapMut::map_anon(bytes).ok());
        let needed = ByteSize(bytes);
        let _pages = pages.with_context(|| {
            format!("not enough memory: the system will not provide the {needed} needed for {job}")
        })?;
        Ok(Self { _pages })
    }
}
