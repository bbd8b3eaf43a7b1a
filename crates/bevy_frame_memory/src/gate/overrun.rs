//! A budget that was exceeded, and the text that names the systems and lines behind it.

use std::{cmp::Reverse, collections::HashSet, fmt};

use frame_telemetry::{Audit, CallSite, Printable, Row};

/// How many frames, rows and sites a failure lists.
const LISTED_FRAMES: usize = 5;
const LISTED_ROWS: usize = 12;
const LISTED_SITES: usize = 3;

/// The environment variable that, when set to 1, makes the gate write its baseline and not check
/// it.
pub(super) const UPDATE_BASELINE: &str = "UPDATE_ALLOCATION_BASELINE";

/// What an [`Overrun`]'s budget limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BudgetKind {
    /// The allocations of a frame under the audit.
    Frame,
    /// The allocations of a frame on the app's own executors.
    ShippedFrame,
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
}

impl BudgetKind {
    fn is_from_baseline(self) -> bool {
        matches!(
            self,
            Self::BaselineTotal | Self::BaselineWorstFrame | Self::BaselineBytes
        )
    }
}

/// One budget, and the frames that exceeded it.
///
/// Growth and the baseline are judged once, after the last frame. Their `worst_frame` is the figure
/// that was measured, their `frames_over` is 1, and they list no frames.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overrun {
    /// What the budget limits, and so whether the figures here are allocations or bytes.
    pub kind: BudgetKind,
    /// The system's or module's name as it was given, or `None` for a whole frame's budget.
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
        let is_by_frame = self.kind != BudgetKind::Growth && !self.kind.is_from_baseline();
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
        match (&self.system, self.kind) {
            (Some(name), _) => write!(f, "`{}` ", Printable(name))?,
            (None, BudgetKind::ShippedFrame) => f.write_str("the app as shipped ")?,
            (None, _) => f.write_str("the app ")?,
        }
        let (budget, frames, worst) = (self.budget, self.frames_over, self.worst_frame);
        let recorded = format_args!("where the baseline has {budget}");
        match self.kind {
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

/// The figure by which rows and sites are ranked for a kind of budget.
#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Calls,
    Bytes,
    Growth,
}

impl Measure {
    fn of(kind: BudgetKind) -> Self {
        match kind {
            BudgetKind::FrameBytes | BudgetKind::BaselineBytes => Self::Bytes,
            BudgetKind::Growth => Self::Growth,
            _ => Self::Calls,
        }
    }

    fn of_row(self, row: &Row) -> u64 {
        self.pick(row.total, row.worst_frame_bytes, row.growth_bytes)
    }

    fn of_site(self, site: &CallSite) -> u64 {
        self.pick(site.total, site.worst_frame_bytes, site.growth_bytes)
    }

    fn pick(self, calls: u64, bytes: u64, growth: i64) -> u64 {
        match self {
            Self::Calls => calls,
            Self::Bytes => bytes,
            Self::Growth => growth.try_into().unwrap_or(0),
        }
    }
}

pub(super) fn write_overruns(
    f: &mut fmt::Formatter<'_>,
    overruns: &[Overrun],
    audit: &Audit,
) -> fmt::Result {
    let frames = audit.frames;
    writeln!(f, "too many heap allocations in {frames} measured frames")?;
    for overrun in overruns {
        writeln!(f, "  {overrun}")?;
    }
    for measure in [Measure::Calls, Measure::Bytes, Measure::Growth] {
        let overruns = overruns.iter().filter(|it| Measure::of(it.kind) == measure);
        let names: HashSet<_> = overruns.map(|it| it.system.as_deref()).collect();
        let is_named = |row: &Row| {
            row.names()
                .chain(row.modules())
                .any(|name| names.contains(&Some(name)))
        };
        let mut rows: Vec<_> = (audit.rows.iter())
            .filter(|row| measure.of_row(row) > 0 && !row.is_the_audit())
            .filter(|row| !row.is_nested || row.kind.is_system())
            .filter(|row| names.contains(&None) || is_named(row))
            .collect();
        rows.sort_by_cached_key(|row| {
            let is_own = row.is_the_games_own && measure == Measure::Calls;
            Reverse((is_named(row), is_own, measure.of_row(row)))
        });
        // When ranking by bytes, leave out unnamed rows under 1% of the largest. Beside one huge
        // request, the engine's many small ones explain nothing.
        let largest = rows.iter().map(|row| measure.of_row(row)).max();
        let small = largest.filter(|_| measure == Measure::Bytes).unwrap_or(0) / 100;
        rows.retain(|row| is_named(row) || measure.of_row(row) >= small);
        write_rows(f, &rows, measure)?;
    }
    if overruns
        .iter()
        .any(|it| it.kind == BudgetKind::ShippedFrame)
    {
        writeln!(
            f,
            "As shipped, Bevy's multi-threaded executor adds about one call for each system in each \
             frame. `SerialExecutorPlugin` makes none."
        )?;
    }
    if overruns.iter().any(|it| it.kind.is_from_baseline()) {
        writeln!(
            f,
            "To accept this in the baseline, run with {UPDATE_BASELINE}=1."
        )?;
    }
    f.write_str("The counter is process-wide, so this test must be alone in its process.")
}

fn write_rows(f: &mut fmt::Formatter<'_>, rows: &[&Row], measure: Measure) -> fmt::Result {
    let (heading, unit) = match measure {
        _ if rows.is_empty() => return Ok(()),
        Measure::Calls => ("They were made by:", ""),
        Measure::Bytes => ("The most bytes in one frame were taken by:", " bytes"),
        Measure::Growth => ("The growth is held by:", " bytes"),
    };
    writeln!(f, "{heading}")?;
    for row in rows.iter().take(LISTED_ROWS) {
        write!(
            f,
            "  {}: {}{unit}",
            Printable(&row.name),
            measure.of_row(row)
        )?;
        if measure == Measure::Calls {
            let (frames, worst, index) = (
                row.allocating_frames,
                row.worst_frame,
                row.worst_frame_index,
            );
            write!(f, " in {frames} frames, at worst {worst} in frame {index}")?;
        }
        writeln!(f)?;
        let mut sites: Vec<_> = row
            .sites
            .iter()
            .filter(|it| measure.of_site(it) > 0)
            .collect();
        sites.sort_by_key(|site| Reverse(measure.of_site(site)));
        for site in sites.into_iter().take(LISTED_SITES) {
            writeln!(f, "    {}{unit} {site}", measure.of_site(site))?;
        }
    }
    match rows.len().saturating_sub(LISTED_ROWS) {
        0 => Ok(()),
        more => writeln!(f, "  and {more} more"),
    }
}
