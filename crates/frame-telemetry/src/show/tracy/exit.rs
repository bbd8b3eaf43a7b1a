//! Gives a session's client time to deliver its last frames as the process exits.
//!
//! Tracy confirms delivery only by destroying the client, which any thread may still be using
//! through `tracy-client`. So by default the client lives on, and the exit waits for a fixed time.
#![expect(unsafe_code, reason = "calls `atexit` and Tracy's C API")]

use std::{
    env,
    ffi::c_int,
    sync::atomic::Ordering::Relaxed,
    thread,
    time::{Duration, Instant},
};

use tracy_client::{Client, sys};

use super::{client::IS_CLOSED, heap_blocks};

/// The client sends what it holds within 10 ms, unless the viewer has fallen behind.
const USUAL_WAIT: Duration = Duration::from_secs(1);
/// The client reads the program's symbols when the viewer asks for a stack's, which is slower.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

pub(super) fn deliver_at_exit() {
    // If this fails, the viewer may only miss the last frames.
    atexit(deliver);
}

extern "C" fn deliver() {
    IS_CLOSED.store(true, Relaxed);
    if !Client::is_connected() {
        return;
    }
    if env::var_os("TRACY_NO_EXIT").is_none_or(|setting| setting != "1") {
        let has_stacks = heap_blocks::were_sent();
        let limit = if has_stacks { LONGEST_WAIT } else { USUAL_WAIT };
        return wait(limit, || !Client::is_connected());
    }
    // SAFETY: this runs once, and `IS_CLOSED` has stopped this crate's calls. Whoever sets Tracy's
    // variable asks for Tracy's own exit, and answers for any thread that still uses the client.
    let stop = || unsafe { sys::___tracy_shutdown_profiler() };
    // Stopping returns only when the viewer agrees, which may be never. So another thread does it,
    // and the process ends without that thread if the time runs out.
    if let Ok(stopping) = thread::Builder::new().spawn(stop) {
        wait(LONGEST_WAIT, || stopping.is_finished());
    }
}

fn wait(limit: Duration, is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < limit {
        thread::sleep(Duration::from_millis(1));
    }
}
