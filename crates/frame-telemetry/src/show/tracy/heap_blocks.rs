//! The heap's blocks in Tracy's Memory window, with their call stacks. This runs inside the
//! allocator.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracy_client::Client;

use super::{
    client::{IS_OURS, recording},
    ffi::Pool,
};
use crate::heap::mirror::Blocks;

/// How much of each stack is sent. About ten of these frames are the allocator's and `Vec`'s.
const FRAMES: u8 = 48;

static WERE_SENT: AtomicBool = AtomicBool::new(false);

/// Another's client may have `ProfiledAllocator` filling the default pool with the same blocks.
fn pool() -> Pool {
    Pool((!IS_OURS.load(Relaxed)).then_some(c"heap"))
}

/// What an audit is to tell of its blocks. An earlier audit did not see all of its own freed.
pub(super) fn start(client: &Client) -> Blocks {
    if WERE_SENT.swap(true, Relaxed) {
        pool().clear(client);
    }
    Blocks { allocated, freed }
}

#[cfg(feature = "tracy-standalone")]
pub(super) fn were_sent() -> bool {
    WERE_SENT.load(Relaxed)
}

fn allocated(address: usize, size: usize) {
    if let Some(client) = recording() {
        pool().alloc(&client, address, size, FRAMES);
    }
}

/// A block from an earlier connection is unknown to this viewer. That can happen only with an
/// on-demand client, whose viewer ignores such a free.
fn freed(address: usize) {
    if let Some(client) = recording() {
        pool().free(&client, address);
    }
}
