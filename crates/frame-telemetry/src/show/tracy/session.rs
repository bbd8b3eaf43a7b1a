//! A client for a program that has no other.

use std::{
    error::Error,
    fmt,
    sync::atomic::Ordering::Relaxed,
    thread,
    time::{Duration, Instant},
};

use tracy_client::Client;

use super::{
    client::{IS_CLOSED, IS_OURS, is_connected, mark_frame},
    exit, plots,
    port::{self, PortError},
};

/// A Tracy client of our own, for a program that has no other.
///
/// It listens on loopback only, on [one port](Self::port), and records only while a viewer is
/// connected. Viewers may come and go. Once the session is dropped this crate sends nothing more,
/// except the ends of zones that were open.
///
/// The client itself lasts until the process exits, and is the one that
/// [`Client::running`](tracy_client::Client::running) returns. If a viewer is connected then, the
/// exit gives it a second to take the last frames, or 3 seconds if there are call stacks to resolve.
/// On Windows, `process::exit` does not wait.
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
/// # Ok::<(), frame_telemetry::tracy::StartError>(())
/// ```
///
/// With Tracy's `TRACY_NO_EXIT=1`, the exit instead stops the client, and waits until the viewer
/// says that it has everything, for 3 seconds at most. Set it only if no thread uses Tracy by then,
/// as that thread could crash.
#[derive(Debug)]
#[must_use = "nothing is sent once the session is dropped"]
pub struct Session {
    port: u16,
}

impl Session {
    /// Starts the client.
    ///
    /// # Errors
    ///
    /// If this process has already started one, even if its session has ended; if `TRACY_PORT` is
    /// not a port number; or if no port can be listened on. After an error about the port, a later
    /// call may succeed.
    pub fn start() -> Result<Self, StartError> {
        const ALREADY_STARTED: StartError = StartError {
            cause: Cause::AlreadyStarted,
        };
        // A running client holds its port, which would be the wrong cause to report.
        if Client::is_running() {
            return Err(ALREADY_STARTED);
        }
        let port = port::find().map_err(|error| StartError {
            cause: Cause::Port(error),
        })?;
        if IS_OURS.swap(true, Relaxed) {
            return Err(ALREADY_STARTED);
        }
        plots::announce_the_counts(&Client::start());
        // The viewer numbers frames one higher if it connects before the first mark.
        mark_frame();
        exit::deliver_at_exit();
        Ok(Self { port })
    }

    /// The port to connect to on `127.0.0.1`: `TRACY_PORT`, or else the first free one from 8086.
    ///
    /// The client needs about 0.2 seconds to start, and another program that takes the port in that
    /// time goes unnoticed. Give programs that start together a `TRACY_PORT` each.
    #[must_use]
    pub fn port(&self) -> u16 {
        self.port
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
        IS_CLOSED.store(true, Relaxed);
    }
}

/// The error of [`Session::start`]. Its message names the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StartError {
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    AlreadyStarted,
    Port(PortError),
}

impl fmt::Display for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Cause::AlreadyStarted => f.write_str(
                "this process has already started a Tracy client, and can start only one",
            ),
            Cause::Port(error) => error.fmt(f),
        }
    }
}

impl Error for StartError {}
