//! A limit, and a run that exceeded it.

use std::fmt;

use frame_telemetry::Printable;

/// How many frames a failure lists.
const LISTED_FRAMES: usize = 5;

/// The environment variable that, when set to 1, makes the gate write its baseline and not check
/// it.
pub(super) const UPDATE_BASELINE: &str = "UPDATE_ALLOCATION_BASELINE";

/// What an [`Overrun`]'s budget limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BudgetKind {
    /// A leak. The figure is its bytes, and the budget is 0.
    Leak,
    /// The most bytes that the heap holds at any moment.
    HeapPeak,
    /// The most bytes that assets hold as a frame ends, on the heap and the GPU together.
    AssetBytes,
    /// The allocations of a frame, on the app's own executors.
    Frame,
    /// The bytes that a frame asks for.
    FrameBytes,
    /// One system's allocations in a frame.
    System,
    /// A module's allocations in a frame.
    Module,
    /// The bytes that a system or a module gains over the measured frames.
    Growth,
    /// A system's allocations in all measured frames, as the baseline records them.
    BaselineTotal,
    /// A system's allocations in its worst frame, as the baseline records them.
    BaselineWorstFrame,
    /// A system's bytes in its worst frame, as the baseline records them.
    BaselineBytes,
    /// The bytes that a system gains, as the baseline records them.
    BaselineGrowth,
}

impl BudgetKind {
    pub(super) fn is_from_baseline(self) -> bool {
        matches!(
            self,
            Self::BaselineTotal
                | Self::BaselineWorstFrame
                | Self::BaselineBytes
                | Self::BaselineGrowth
        )
    }
}

/// One budget, and the frames that exceeded it.
///
/// Leaks, ceilings, growth and the baseline are judged once, after the last frame. Their `worst_frame` is the figure
/// that was measured, their `frames_over` is 1, and they list no frames.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overrun {
    /// What the budget limits, and so whether the figures here are allocations or bytes.
    pub kind: BudgetKind,
    /// The system's or module's name as it was given, or the leak's. It is `None` for the whole app.
    pub system: Option<String>,
    /// What was allowed.
    pub budget: u64,
    /// How many frames exceeded that.
    pub frames_over: u64,
    /// The most in any frame.
    pub worst_frame: u64,
    /// The first five frames that exceeded the budget, as (frame, figure). Measured frames count
    /// from 0.
    pub first_frames: Vec<(u64, u64)>,
}

/// What a gate allows.
#[derive(Clone, Debug)]
pub(super) struct Limit {
    pub(super) kind: BudgetKind,
    pub(super) name: Option<String>,
    pub(super) budget: u64,
}

impl Limit {
    /// `figures` has one value for each measured frame, or one alone if the whole run is judged.
    pub(super) fn exceeded_by(&self, figures: &[u64]) -> Option<Overrun> {
        let over = (0..)
            .zip(figures.iter().copied())
            .filter(|&(_, it)| it > self.budget);
        let is_by_frame = matches!(
            self.kind,
            BudgetKind::Frame | BudgetKind::FrameBytes | BudgetKind::System | BudgetKind::Module
        );
        let listed = if is_by_frame { LISTED_FRAMES } else { 0 };
        Some(Overrun {
            kind: self.kind,
            system: self.name.clone(),
            budget: self.budget,
            worst_frame: over.clone().map(|(_, figure)| figure).max()?,
            frames_over: over.clone().count() as u64,
            first_frames: over.take(listed).collect(),
        })
    }
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.system {
            Some(name) => write!(f, "`{}` ", Printable(name))?,
            None => f.write_str("the app ")?,
        }
        let (budget, frames, worst) = (self.budget, self.frames_over, self.worst_frame);
        let recorded = format_args!("where the baseline has {budget}");
        match self.kind {
            BudgetKind::Leak => write!(f, "leaked {worst} bytes"),
            BudgetKind::HeapPeak => write!(
                f,
                "held {worst} bytes on the heap, past its ceiling of {budget}"
            ),
            BudgetKind::AssetBytes => write!(
                f,
                "held {worst} bytes of assets, past its ceiling of {budget}"
            ),
            BudgetKind::BaselineGrowth => write!(f, "grew by {worst} bytes, {recorded}"),
            BudgetKind::Growth => write!(f, "grew by {worst} bytes, past its budget of {budget}"),
            BudgetKind::BaselineTotal => write!(f, "made {worst} in all, {recorded}"),
            BudgetKind::BaselineWorstFrame => write!(f, "made {worst} in one frame, {recorded}"),
            BudgetKind::BaselineBytes => write!(f, "took {worst} bytes in one frame, {recorded}"),
            BudgetKind::FrameBytes => write!(
                f,
                "exceeded its budget of {budget} bytes in {frames} of them, taking up to {worst}"
            ),
            _ => write!(
                f,
                "exceeded its budget of {budget} in {frames} of them, making up to {worst}"
            ),
        }?;
        for (place, (frame, figure)) in self.first_frames.iter().enumerate() {
            let lead = if place == 0 { "\n    " } else { ", " };
            write!(f, "{lead}{figure} in frame {frame}")?;
        }
        if !self.first_frames.is_empty() && frames > self.first_frames.len() as u64 {
            f.write_str(", ...")?;
        }
        Ok(())
    }
}
