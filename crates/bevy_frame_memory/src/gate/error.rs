use std::{
    error::Error,
    fmt,
    io::{self, Write},
    path::PathBuf,
};

use frame_telemetry::{Audit, AuditInUse, Printable};

use super::overrun::{Overrun, write_overruns};

/// Why an [`AllocationGate`](super::AllocationGate) did not pass.
///
/// `Debug` prints the same text as `Display`, so that `unwrap` gives a readable failure.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum GateError {
    /// At least one budget was exceeded.
    #[non_exhaustive]
    OverBudget {
        /// Each budget that was exceeded.
        overruns: Vec<Overrun>,
        /// What every system allocated in the measured frames, and where.
        audit: Box<Audit>,
    },
    /// The global allocator is not a `CountingAllocator`.
    NoCounter,
    /// The gate was asked to measure 0 frames.
    NoFrames,
    /// The gate was given no budget.
    NoBudget,
    /// Another app in the process has an audit.
    AuditInUse(AuditInUse),
    /// The audit did not advance by one frame at each step.
    #[non_exhaustive]
    FramesMissed {
        /// How many measured steps had been taken.
        expected: u64,
        /// How many frames the audit had seen.
        audited: u64,
    },
    /// No audited system or run condition has this name.
    #[non_exhaustive]
    UnknownSystem {
        /// The name as it was given.
        name: String,
    },
    /// Several systems have this name.
    #[non_exhaustive]
    AmbiguousSystem {
        /// The name as it was given.
        name: String,
        /// Their full paths.
        paths: Vec<String>,
    },
    /// The system did not run in any measured frame.
    #[non_exhaustive]
    SystemNeverRan {
        /// The name as it was given.
        name: String,
    },
    /// No system, run condition or observer is under this path.
    #[non_exhaustive]
    UnknownModule {
        /// The path as it was given.
        name: String,
    },
    /// None of the module's systems ran in any measured frame.
    #[non_exhaustive]
    ModuleNeverRan {
        /// The path as it was given.
        name: String,
        /// The systems' full paths.
        systems: Vec<String>,
    },
    /// A system allocated, and its name is not a path. The gate cannot tell whether it is in a
    /// module that has a budget.
    #[non_exhaustive]
    SystemWithNoPath {
        /// Its name.
        name: String,
    },
    /// The condition that ends the warm-up was not met in time.
    #[non_exhaustive]
    NeverReady {
        /// How many frames the gate waited.
        frames: u64,
    },
    /// Some heap calls bypass the counter, as they do under Bevy's `dynamic_linking`.
    CounterMissesCalls,
    /// A thread that runs systems or their tasks was marked as a background thread.
    WorkerMarkedAsBackground,
    /// The render thread was already running, so its tasks cannot be told from a system's.
    PipelinedRendering,
    /// The gate has a shipped frame budget, but an audit has already replaced the app's executors.
    AlreadyAudited,
    /// Threads that the gate does not know allocated while a system with a budget ran.
    #[non_exhaustive]
    UnknownThreads {
        /// The system's full path.
        system: String,
        /// The threads' names.
        threads: Vec<String>,
    },
    /// A budget was exceeded while a detached task kept a worker thread allocating, so the system
    /// may not be to blame.
    #[non_exhaustive]
    DetachedTask {
        /// Each budget that was exceeded.
        overruns: Vec<Overrun>,
        /// What every system was charged with in the measured frames, and where.
        audit: Box<Audit>,
    },
    /// The audit ran out of memory for its table of blocks, so growth is not known.
    GrowthUnknown,
    /// The baseline could not be read, used or written.
    #[non_exhaustive]
    Baseline {
        /// Its file.
        path: PathBuf,
        /// What is wrong, and what to do about it.
        cause: String,
    },
}

impl fmt::Display for GateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OverBudget { overruns, audit } => write_overruns(f, overruns, audit),
            Self::NoCounter => f.write_str(
                "no heap counter is installed: add `#[global_allocator] static HEAP: \
                 CountingAllocator = CountingAllocator::system();` to the test",
            ),
            Self::NoFrames => f.write_str("the gate was asked to measure 0 frames"),
            Self::NoBudget => f.write_str(
                "the gate has no budget to check: call `with_frame_budget`, `with_baseline` or the like",
            ),
            Self::AuditInUse(error) => fmt::Display::fmt(error, f),
            Self::FramesMissed { expected, audited } => write!(
                f,
                "the telemetry saw {audited} frames in {expected} steps: each step must update the app \
                 once, and nothing may clear or remove the audit meanwhile"
            ),
            Self::UnknownSystem { name } => write!(
                f,
                "no system or run condition named `{}` is in any schedule that has run. One that is \
                 piped or combined answers only to the whole name, or to a module budget",
                Printable(name)
            ),
            Self::AmbiguousSystem { name, paths } => write!(
                f,
                "`{}` names several systems, so give more of its path: {}",
                Printable(name),
                Printable(&paths.join(", "))
            ),
            Self::SystemNeverRan { name } => write!(
                f,
                "`{}` did not run in any measured frame, so its budget was not checked",
                Printable(name)
            ),
            Self::UnknownModule { name } => write!(
                f,
                "no system, run condition or observer is under `{}`: give whole segments of a path, \
                 from the crate's name down",
                Printable(name)
            ),
            Self::ModuleNeverRan { name, systems } => write!(
                f,
                "nothing under `{}` ran in any measured frame, so its budget was not checked: {}",
                Printable(name),
                Printable(&systems.join(", "))
            ),
            Self::SystemWithNoPath { name } => write!(
                f,
                "`{}` allocated, and its name does not say which module it is in. Add it as a \
                 function and not through a pointer, name it by its path with `with_name`, or give \
                 it a budget of its own",
                Printable(name)
            ),
            Self::NeverReady { frames } => write!(
                f,
                "the condition of `with_warmup_until` was still false after {frames} frames. If the \
                 app needs longer, raise `with_warmup_cap`"
            ),
            Self::CounterMissesCalls => f.write_str(
                "the counter misses calls: the standard library is linked dynamically, and its own \
                 allocations bypass the global allocator. Run the gate without Bevy's \
                 `dynamic_linking` and without `-C prefer-dynamic`",
            ),
            Self::WorkerMarkedAsBackground => f.write_str(
                "`mark_background_thread` was called on the frame's thread or on a compute thread, \
                 which hides the allocations of every system that runs there. Call it only on a \
                 thread that works apart from the frame",
            ),
            Self::PipelinedRendering => f.write_str(
                "the render thread is already running, so its allocations cannot be told from a \
                 system's. Run the gate before `App::cleanup`, or disable `PipelinedRenderingPlugin`",
            ),
            Self::AlreadyAudited => f.write_str(
                "`with_shipped_frame_budget` needs the app's own executors, and an audit has \
                 replaced them. Use an app with no `AllocationAuditPlugin` and no earlier gate",
            ),
            Self::UnknownThreads { system, threads } => {
                let names = threads.iter().map(|name| format!("`{}`", Printable(name)));
                write!(
                    f,
                    "other threads allocated while `{}` ran, and the gate cannot tell whether they \
                     worked for it: {}. If such a thread works apart from the frame, call \
                     `mark_background_thread` on it, or name it in `with_background_threads`. The \
                     counter is process-wide, so this test must be alone in its process",
                    Printable(system),
                    names.collect::<Vec<_>>().join(", ")
                )
            }
            Self::DetachedTask { overruns, audit } => {
                f.write_str(
                    "the gate cannot tell who allocated: a detached task keeps a compute or rayon \
                     thread busy between frames, and is charged to whichever system is running. \
                     Move it to `AsyncComputeTaskPool`, and keep it off rayon. As charged, there were ",
                )?;
                write_overruns(f, overruns, audit)
            }
            Self::GrowthUnknown => f.write_str(
                "the audit ran out of memory for its table of blocks, so growth could not be checked",
            ),
            Self::Baseline { path, cause } => write!(
                f,
                "the baseline {} {}",
                Printable(&path.to_string_lossy()),
                Printable(cause)
            ),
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
/// a test passes.
pub(super) fn say(note: &str) {
    let _ = writeln!(io::stderr(), "note: {note}");
}
