//! What Ctrl-C and `SIGTERM` do. Before the run they end the program. From then on they end the run,
//! and its results are still written, unless that means waiting on a stream that nobody reads.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// What a shell reports for a program that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

/// After a signal, a stream is given up on once it has taken nothing for this many polls.
const PATIENCE: u32 = 10;
const POLL: Duration = Duration::from_millis(100);

static HAS_SIGNAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub struct Signals {
    exits_at_once: Arc<AtomicBool>,
}

impl Signals {
    pub fn watch() -> io::Result<Self> {
        let exits_at_once = Arc::new(AtomicBool::new(true));
        // A second Ctrl-C always exits. A second `SIGTERM` does not, as `timeout` sends two.
        flag::register_conditional_shutdown(SIGINT, INTERRUPTED.into(), HAS_SIGNAL.clone())?;
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(signal, INTERRUPTED.into(), exits_at_once.clone())?;
            flag::register(signal, HAS_SIGNAL.clone())?;
        }
        Ok(Self { exits_at_once })
    }

    /// From now on, a signal only sets the flag that this returns.
    pub fn defer(self) -> &'static AtomicBool {
        self.exits_at_once.store(false, Relaxed);
        &HAS_SIGNAL
    }
}

/// Opens a stream and writes `body` to it. Either step may block for ever, so meanwhile another
/// thread ends the program if there has been a signal and the stream is stuck.
pub fn write_stream<W: Write>(
    open: impl FnOnce() -> io::Result<W>,
    body: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let calls = &AtomicU64::new(0);
    thread::scope(|threads| {
        let (_running, finished) = mpsc::channel::<()>();
        let watch = move || {
            let (mut seen, mut stuck_polls) = (0, 0);
            while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                let now = calls.load(Relaxed);
                let is_stuck = now == seen && now.is_multiple_of(2) && HAS_SIGNAL.load(Relaxed);
                (seen, stuck_polls) = (now, if is_stuck { stuck_polls + 1 } else { 0 });
                if stuck_polls == PATIENCE {
                    low_level::exit(INTERRUPTED.into());
                }
            }
        };
        // If the thread cannot start, writing without it is better than losing the results.
        let _ = thread::Builder::new()
            .stack_size(64 << 10)
            .spawn_scoped(threads, watch);
        let stream = open()?;
        calls.fetch_add(1, Relaxed);
        body(&mut Watched { stream, calls })
    })
}

struct Watched<'a, W> {
    stream: W,
    /// Counts each start and end of a call on the stream. It starts at 0 in the call that opens the
    /// stream, so it is even during a call and odd between calls.
    calls: &'a AtomicU64,
}

impl<W> Watched<'_, W> {
    fn call<R>(&mut self, call: impl FnOnce(&mut W) -> R) -> R {
        self.calls.fetch_add(1, Relaxed);
        let result = call(&mut self.stream);
        self.calls.fetch_add(1, Relaxed);
        result
    }
}

impl<W: Write> Write for Watched<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // In small pieces, so that a slow reader is seen to make progress.
        self.call(|stream| stream.write(&bytes[..bytes.len().min(8 << 10)]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.call(W::flush)
    }
}
