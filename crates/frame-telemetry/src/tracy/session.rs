use std::{
    error::Error,
    fmt, thread,
    time::{Duration, Instant},
};

use super::{client, is_connected};

/// A Tracy client of our own, for a program that has no other.
///
/// It listens on loopback only, on port 8086 or `TRACY_PORT`, and records only while a viewer is
/// connected. Viewers may come and go. Once the session is dropped, whatever any thread emits is
/// ignored. The client itself lasts until the process exits, which waits until a connected viewer
/// has the last frame; other threads may still be in zones.
///
/// The client is private to this crate: `tracy_client::Client::running()` does not see it. Tracy
/// supports one client in the life of a process, and aborts if a second starts beside the first.
/// So in a program that calls `tracy_client::Client::start`, as Bevy's `trace_tracy` does, use the
/// `tracy` feature and no session.
///
/// ```no_run
/// use std::time::Duration;
/// use frame_telemetry::tracy::Session;
///
/// let session = Session::start()?;
/// while !session.wait_for_viewer(Duration::from_millis(100)) {
///     // Check for Ctrl-C here.
/// }
/// // Run the game.
/// drop(session);
/// # Ok::<(), frame_telemetry::tracy::AlreadyStarted>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is sent once the session is dropped"]
pub struct Session {
    _private: (),
}

impl Session {
    /// Starts the client.
    ///
    /// # Errors
    ///
    /// If this process has already started one, even if its session has ended.
    pub fn start() -> Result<Self, AlreadyStarted> {
        if client::start() {
            Ok(Self { _private: () })
        } else {
            Err(AlreadyStarted)
        }
    }

    /// Waits for at most `timeout`, and says whether a viewer is connected.
    #[must_use]
    pub fn wait_for_viewer(&self, timeout: Duration) -> bool {
        let start = Instant::now();
        while !is_connected() {
            let Some(left) = timeout.checked_sub(start.elapsed()) else {
                return false;
            };
            thread::sleep(left.min(Duration::from_millis(5)));
        }
        true
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        client::close();
    }
}

/// The error of [`Session::start`]: a process can start only one Tracy client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AlreadyStarted;

impl fmt::Display for AlreadyStarted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("this process has already started a Tracy client, and can start only one")
    }
}

impl Error for AlreadyStarted {}
