use std::{
    error::Error,
    fmt, thread,
    time::{Duration, Instant},
};

use super::{
    calls::is_connected,
    client::lifetime,
    port::{self, PortError},
};

/// A Tracy client of our own, for a program that has no other.
///
/// It listens on loopback only, on [one port](Self::port), and records only while a viewer is
/// connected. Viewers may come and go. Once the session is dropped nothing more is sent, except the
/// ends of zones that were open.
///
/// The client itself lasts until the process exits. The exit waits until a connected viewer has the
/// last frame, but for 3 seconds at most. It takes all of that if the viewer has stopped reading,
/// or if a zone stays open, since a viewer waits for every zone to end.
///
/// The client is private to this crate: `tracy_client::Client::running()` does not see it. Tracy
/// supports one client in the life of a process, and aborts if a second starts beside the first.
/// So in a program that calls `tracy_client::Client::start`, as some engines do, use the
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
/// # Ok::<(), frame_telemetry::tracy::StartError>(())
/// ```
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
        if lifetime::has_started() {
            return Err(ALREADY_STARTED);
        }
        let port = port::find().map_err(|error| StartError {
            cause: Cause::Port(error),
        })?;
        if lifetime::start() {
            Ok(Self { port })
        } else {
            Err(ALREADY_STARTED)
        }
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
        lifetime::close();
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
