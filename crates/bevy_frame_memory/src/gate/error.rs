//! Why a gate did not pass.

use std::{
    error::Error,
    fmt,
    io::{self, Write},
    path::PathBuf,
};

use frame_telemetry::Printable;

use super::overrun::Overrun;

/// Why an [`AllocationGate`](super::AllocationGate) did not pass.
///
/// `Debug` prints the same text as `Display`, so that `unwrap` gives a readable failure.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum GateError {
    /// The game leaks, or exceeds a budget, a ceiling or its baseline. Fix the game.
    #[non_exhaustive]
    OverBudget {
        /// Each leak, and each limit that was exceeded.
        overruns: Vec<Overrun>,
        /// The systems and lines behind them.
        explanation: String,
    },
    /// The gate cannot measure this app or was asked something that makes no sense, as when there is
    /// no counter or a name fits no system. Fix the test.
    Setup(String),
    /// The run gave no evidence either way, as when a system never ran. Change what the test plays.
    Inconclusive(String),
    /// The baseline could not be read, used or written. Restore it, or record it again.
    #[non_exhaustive]
    Baseline {
        /// Its file.
        path: PathBuf,
        /// What is wrong, and what to do about it.
        cause: String,
    },
}

impl GateError {
    pub(super) fn setup(cause: impl fmt::Display) -> Self {
        Self::Setup(Printable(&cause.to_string()).to_string())
    }

    pub(super) fn inconclusive(cause: impl fmt::Display) -> Self {
        Self::Inconclusive(Printable(&cause.to_string()).to_string())
    }
}

impl fmt::Display for GateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OverBudget {
                explanation: text, ..
            }
            | Self::Setup(text)
            | Self::Inconclusive(text) => f.write_str(text),
            Self::Baseline { path, cause } => {
                let path = path.to_string_lossy();
                write!(f, "the baseline {} {}", Printable(&path), Printable(cause))
            }
        }
    }
}

impl fmt::Debug for GateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for GateError {}

/// Writes straight to standard error, since the test harness captures `eprintln!` and hides it when
/// a test passes. The web has only the log.
pub(super) fn say(note: &str) {
    if cfg!(target_family = "wasm") {
        return log::warn!("{note}");
    }
    let _ = writeln!(io::stderr(), "note: {note}");
}
