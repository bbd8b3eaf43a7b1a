//! Places in the code that allocate.

use serde::{Deserialize, Serialize};

use super::samples::runs;

/// A function, and the line in it if the program has debug information.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CodeLocation {
    /// The function's name.
    pub function: String,
    /// Its source file, from the workspace's folder, or from its package's if it is elsewhere.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
}

impl CodeLocation {
    /// A line of `function`, as [`Location`](std::panic::Location) gives it.
    #[must_use]
    pub fn new(function: &str, file: &str, line: u32) -> Self {
        Self {
            function: function.to_owned(),
            file: Some(file.replace('\\', "/")),
            line: Some(line),
        }
    }
}

/// One place where a row allocates: the innermost frame outside the standard library, the usual
/// container crates and these crates.
///
/// A place in a dependency is listed once for each line of the game that leads to it. In a function
/// with no line numbers, each call whose memory has grown is listed apart.
///
/// A path starts from your workspace: the one that `cargo run` was given, or else the one that
/// holds the program or the working folder. Any other starts from its package's folder.
///
/// An audit keeps 250,000 stacks, and says so if it needs more. A recursive function appears once
/// among a site's callers, and stacks with recursion may take only a fifth of that room. On any
/// platform but x86-64 Linux, an allocation on a coroutine's stack, or with under 32 KiB of stack
/// left, is charged to its row but has no site.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallSite {
    /// The function's name, or `unknown`.
    pub function: String,
    /// Its source file, as in [`CodeLocation::file`], if the program has debug information.
    pub file: Option<String>,
    /// The line, from 1, if the program has debug information.
    pub line: Option<u32>,
    /// The game's own line that led there, if the site is in a dependency.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<CodeLocation>,
    /// The functions above it on its busiest stack, nearest first, up to the system. In a report,
    /// a row's minor sites have none. A saved report has whole stacks instead, which its page shows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<CodeLocation>,
    /// The innermost node of that stack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stack: Option<u32>,
    /// Its allocations since the warm-up.
    pub total: u64,
    /// The bytes that they asked for.
    pub total_bytes: u64,
    /// The most bytes that one of its stacks asked for in one frame.
    pub worst_frame_bytes: u64,
    /// The part of `total` that was freed in the frame that allocated it.
    pub temporary: u64,
    /// Bytes allocated here and not yet freed.
    pub live_bytes: u64,
    /// `live_bytes` now, less `live_bytes` when the warm-up ended.
    pub growth_bytes: i64,
    /// `live_bytes` at the end of each stretch of [`frames_per_sample`](crate::Audit::frames_per_sample)
    /// frames. A report leaves it out where it could be part of no finding.
    #[serde(default, with = "runs", skip_serializing_if = "Vec::is_empty")]
    pub live_history: Vec<u64>,
    /// `live_bytes` as each of the census's visits ended, if it has a history.
    #[serde(default, with = "runs", skip_serializing_if = "Vec::is_empty")]
    pub(crate) live_at_visits: Vec<u64>,
    /// Whether the site is in the game's own code, or a line of the game led there.
    #[serde(default)]
    pub is_the_games_own: bool,
}

impl CallSite {
    /// The function of a site that has no name.
    pub(crate) const UNKNOWN: &str = "unknown";

    /// Whether its function is known. None is in a program without symbols, or on the web.
    #[must_use]
    pub fn is_known(&self) -> bool {
        self.function != Self::UNKNOWN
    }

    /// The line to change: the game's own, if one led to the site.
    pub(crate) fn place(&self) -> CodeLocation {
        self.from.clone().unwrap_or_else(|| self.location())
    }

    pub(crate) fn location(&self) -> CodeLocation {
        CodeLocation {
            function: self.function.clone(),
            file: self.file.clone(),
            line: self.line,
        }
    }
}

/// One whole call stack that has allocated, from [`Telemetry::stacks`](crate::Telemetry::stacks). Its
/// figures leave out the warm-up.
#[cfg(feature = "call-sites")]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stack {
    /// The indices of the rows that it counts in: one, and then any [nested](crate::Row::is_nested) ones.
    pub rows: Vec<usize>,
    /// Its site, with the figures of this stack alone, and with all its callers.
    pub site: CallSite,
    /// Its allocations in the last frame.
    pub last_frame: u64,
    /// Whether it has grown at least three times, lately too, and has never shrunk.
    pub is_still_growing: bool,
    /// Whether it allocates hash tables, whose size depends on the processor.
    pub is_a_hash_table: bool,
}
