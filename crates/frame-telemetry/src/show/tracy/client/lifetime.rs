//! Starts a session's client, and stops it as the process exits.

use std::{
    ffi::c_int,
    sync::atomic::Ordering,
    thread,
    time::{Duration, Instant},
};

use tracy_client::sys;

use super::{ALIVE, Client, EXIT_GUARD, OPEN_ZONES, OURS, STARTED, STOPPED};

/// The longest that the exit waits, in all.
const EXIT_WAIT: Duration = Duration::from_secs(3);
/// The part of that in which other threads may still end their zones.
const ZONE_WAIT: Duration = Duration::from_secs(1);

unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> c_int;
}

/// Whether this process has had a client, ours or another's.
pub(in crate::show::tracy) fn has_started() -> bool {
    tracy_client::Client::is_running() || STARTED.load(Ordering::Relaxed)
}

/// Starts our client, unless this process has had one.
pub(in crate::show::tracy) fn start() -> bool {
    if tracy_client::Client::is_running() || STARTED.swap(true, Ordering::Relaxed) {
        return false;
    }
    let _ = EXIT_GUARD.try_with(|_| ());
    // SAFETY: no client has been started, by us or through `tracy-client`.
    unsafe { sys::___tracy_startup_profiler() };
    OURS.store(true, Ordering::Release);
    // Starting created this thread's Tracy queue. `Client::running` sets up the thread-locals that
    // hold `ALIVE` while that queue is destroyed.
    drop(Client::running());
    // If this fails, the viewer may only miss the last frames.
    atexit(deliver_at_exit);
    true
}

/// Makes every later call do nothing, except the end of an open zone.
pub(in crate::show::tracy) fn close() {
    OURS.store(false, Ordering::SeqCst);
}

/// Stops our client, which is the only way to have Tracy deliver all that it holds.
extern "C" fn deliver_at_exit() {
    close();
    // SAFETY: our client is alive, since only the call to `stop` below ends it.
    if unsafe { sys::___tracy_connected() } == 0 {
        // There is nobody to deliver to, and `TRACY_NO_EXIT` would have Tracy wait for a viewer.
        return;
    }
    let start = Instant::now();
    wait_until(start + ZONE_WAIT, || OPEN_ZONES.load(Ordering::SeqCst) == 0);
    // Stopping returns only when the viewer agrees, which may be never. So another thread does it,
    // and the process ends without that thread if the time runs out.
    if let Ok(stopping) = thread::Builder::new().spawn(stop) {
        wait_until(start + EXIT_WAIT, || stopping.is_finished());
    }
}

fn stop() {
    let _no_calls = ALIVE.write();
    STOPPED.store(true, Ordering::Relaxed);
    // SAFETY: the client is ours, and this runs once. The lock has waited for every call in
    // progress, and later ones find `OURS` false or `STOPPED` true.
    unsafe { sys::___tracy_shutdown_profiler() }
}

fn wait_until(deadline: Instant, is_done: impl Fn() -> bool) {
    while !is_done() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
}
