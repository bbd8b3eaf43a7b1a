use std::{error::Error, fmt};

use frame_telemetry::{AuditInUse, AuditReport, Printable};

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
        /// What every system allocated in the measured frames.
        audit: AuditReport,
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
}

/// One budget, and the frames that exceeded it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overrun {
    /// The system's name as it was given, or `None` for the whole frame's budget.
    pub system: Option<String>,
    /// The allocations allowed in a frame.
    pub budget: u64,
    /// How many frames exceeded that.
    pub frames_over: u64,
    /// The most allocations in any frame.
    pub worst_frame: u64,
    /// The first five such frames, as (frame, allocations). Measured frames count from 0.
    pub first_frames: Vec<(u64, u64)>,
}

impl Overrun {
    const LISTED_FRAMES: usize = 5;

    pub(super) fn new(system: Option<String>, budget: u64) -> Self {
        Self {
            system,
            budget,
            frames_over: 0,
            worst_frame: 0,
            first_frames: Vec::with_capacity(Self::LISTED_FRAMES),
        }
    }

    pub(super) fn note(&mut self, frame: u64, allocations: u64) {
        if allocations > self.budget {
            self.frames_over += 1;
            self.worst_frame = self.worst_frame.max(allocations);
            if self.first_frames.len() < Self::LISTED_FRAMES {
                self.first_frames.push((frame, allocations));
            }
        }
    }
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.system {
            Some(name) => write!(f, "`{}`", Printable(name))?,
            None => f.write_str("the app")?,
        }
        let (budget, frames, worst) = (self.budget, self.frames_over, self.worst_frame);
        write!(
            f,
            " exceeded its budget of {budget} in {frames} of them, making up to {worst}"
        )?;
        for (place, (frame, allocations)) in self.first_frames.iter().enumerate() {
            let lead = if place == 0 { "\n    " } else { ", " };
            write!(f, "{lead}{allocations} in frame {frame}")?;
        }
        if frames > self.first_frames.len() as u64 {
            f.write_str(", ...")?;
        }
        Ok(())
    }
}

fn write_overruns(
    f: &mut fmt::Formatter<'_>,
    overruns: &[Overrun],
    audit: &AuditReport,
) -> fmt::Result {
    writeln!(
        f,
        "too many heap allocations in {} measured frames",
        audit.frames
    )?;
    for overrun in overruns {
        writeln!(f, "  {overrun}")?;
    }
    writeln!(f, "They were made by:")?;
    for row in audit.allocating_rows() {
        writeln!(
            f,
            "  {}: {} in {} frames, at worst {} in frame {}",
            Printable(&row.name),
            row.total,
            row.allocating_frames,
            row.worst_frame,
            row.worst_frame_index,
        )?;
    }
    f.write_str("The counter is process-wide, so this test must be alone in its process.")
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
                "the gate has no budget to check: call `with_frame_budget` or `with_system_budget`",
            ),
            Self::AuditInUse(error) => fmt::Display::fmt(error, f),
            Self::FramesMissed { expected, audited } => write!(
                f,
                "the audit saw {audited} frames in {expected} steps: each step must update the app \
                 once, and nothing may clear or remove the audit meanwhile"
            ),
            Self::UnknownSystem { name } => write!(
                f,
                "no system or run condition named `{}` is in any schedule that has run",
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
        }
    }
}

impl fmt::Debug for GateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for GateError {}
