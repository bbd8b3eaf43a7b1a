//! The running client, whose it is, and its frames.

use std::{
    cell::Cell,
    fmt::{self, Write},
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use tracy_client::Client;

use super::{ffi, names::c_name};
use crate::{
    heap::run,
    show::text::{Printable, Truncated},
};

/// Whether a `Session` started the client, and whether that session has ended.
pub(super) static IS_OURS: AtomicBool = AtomicBool::new(false);
pub(super) static IS_CLOSED: AtomicBool = AtomicBool::new(false);
static FRAME_MARKS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static HAS_LOST_ITS_QUEUE: Cell<bool> = const { Cell::new(false) };
    static QUEUE_WATCH: QueueWatch = const { QueueWatch };
}

/// Tracy gives an exiting thread's queue to another thread, so a later destructor must not write to
/// it. This is first used after that queue, and so is destroyed before it.
struct QueueWatch;

impl Drop for QueueWatch {
    fn drop(&mut self) {
        HAS_LOST_ITS_QUEUE.set(true);
    }
}

/// Calls `send`, unless this thread is too far into its exit to reach the client.
pub(super) fn on_this_threads_queue<R>(send: impl FnOnce() -> R) -> Option<R> {
    let result = (!HAS_LOST_ITS_QUEUE.get()).then(send);
    let _ = QUEUE_WATCH.try_with(|_| ());
    result
}

/// The client, if it keeps what is sent now. An on-demand client does so only for a viewer.
#[inline]
pub(super) fn recording() -> Option<Client> {
    let keeps = |_: &Client| !ffi::IS_ON_DEMAND || Client::is_connected();
    Client::running()
        .filter(|_| !IS_CLOSED.load(Relaxed))
        .filter(keeps)
}

/// Whether a client is running and a viewer is connected to it.
#[must_use]
pub fn is_connected() -> bool {
    let is_connected = !IS_CLOSED.load(Relaxed) && Client::is_connected();
    if is_connected {
        // The caller may have waited for this, and its zones must not wait for the next frame.
        run::set_profiler_may_listen(true);
    }
    is_connected
}

/// Names the calling thread in the viewer, if a client is running. Call it as each worker starts.
pub fn set_thread_name(name: &str) {
    if let Some(client) = Client::running().filter(|_| !IS_CLOSED.load(Relaxed)) {
        client.set_thread_name(&c_name(name).to_string_lossy());
    }
}

/// Ends the frame in the viewer, if the client is ours. Any other client's owner marks the frames.
pub(super) fn mark_frame() {
    let is_open = IS_OURS.load(Relaxed) && !IS_CLOSED.load(Relaxed);
    if let Some(client) = Client::running().filter(|_| is_open) {
        FRAME_MARKS.fetch_add(1, Relaxed);
        client.frame_mark();
    }
}

/// Sends a line about the frame in progress, with no heap call. A long one is cut short.
pub(super) fn message(colour: Option<u32>, text: fmt::Arguments<'_>) {
    let Some(client) = recording() else {
        return;
    };
    let (mut raw, mut line) = (Truncated::<1024>::default(), Truncated::<1024>::default());
    if IS_OURS.load(Relaxed) {
        // The viewer numbers a frame by the mark that ends it.
        let _ = write!(line, "frame {}: ", FRAME_MARKS.load(Relaxed) + 1);
    }
    let _ = raw.write_fmt(text);
    let _ = write!(line, "{}", Printable(&raw.0));
    on_this_threads_queue(|| match colour {
        Some(rgb) => client.color_message(&line.0, rgb << 8 | 0xff, 0),
        None => client.message(&line.0, 0),
    });
}
