//! How full each allocator is, and the figures that are published in every frame.

use std::borrow::Cow;

use arrayvec::ArrayVec;
use serde::{Deserialize, Serialize};

/// What a figure counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Unit {
    /// Things, such as calls or values.
    #[default]
    Count,
    /// Bytes.
    Bytes,
}

/// One figure that is published in every frame. Tracy's plots, an engine's diagnostics and the page
/// all read these.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metric {
    /// Such as `heap allocations` or `worker 0 peak bytes`. A number follows if another metric has
    /// that name.
    pub name: String,
    /// What its values count.
    pub unit: Unit,
    /// Its value in the last frame.
    pub last: u64,
    /// Its mean value after the warm-up.
    pub mean: f64,
    /// Its highest value after the warm-up.
    pub peak: u64,
    /// If it counts events, how many there were in the whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<u64>,
    /// Whether it starts from 0 in each frame, as a count of calls does and live bytes do not.
    #[serde(default)]
    pub is_per_frame: bool,
    /// The index of the gauge that it belongs to, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gauge: Option<usize>,
}

impl Metric {
    pub(crate) const ARENA_ALLOCATIONS: &str = "arena allocations";
    pub(crate) const ARENA_PEAK_BYTES: &str = "arena peak bytes";
    pub(crate) const HEAP_ALLOCATIONS: &str = "heap allocations";
    pub(crate) const HEAP_ALLOCATED_BYTES: &str = "heap allocated bytes";
    pub(crate) const HEAP_LIVE_BYTES: &str = "heap live bytes";
}

/// How full one allocator is: an arena, a region, a head, a pool, a residency, or one of your own.
///
/// The statistics of this project's allocators convert into one. For another allocator, make one in
/// each frame, which makes no heap call. It then reaches the report, the page and Tracy.
///
/// ```
/// use frame_telemetry::{Gauge, Telemetry, Unit};
///
/// let mut telemetry = Telemetry::default();
/// telemetry.record("glyphs", Gauge::new("atlas", Unit::Bytes, 800, Some(4096)));
/// telemetry.end_frame([]);
/// assert_eq!(telemetry.report().gauges[0].recommended_capacity(), Some(1000));
/// ```
///
/// | Allocator | [Recommended capacity](Self::recommended_capacity) | Its refusals count |
/// |---|---|---|
/// | Arena | Twice its peak, spill included | Frames that spilled |
/// | Shared arena | Twice its peak | Refused requests |
/// | Region | A quarter more than both heads held at one time. A residency counts as what it wanted | Refused loads |
/// | Head | A quarter more than it held. The two may sum to more than the region | Refused loads |
/// | Pool | A quarter more than it held | Values evicted or refused |
/// | Residency | A quarter more than was wanted at one time | Items that had to wait |
/// | GPU arena | Twice what its shaders wanted | Frames with a refusal |
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gauge {
    /// The name that it was recorded under.
    pub name: String,
    /// What sort of allocator it is, such as `arena` or `pool`.
    pub kind: Cow<'static, str>,
    /// What its use and capacity count.
    pub unit: Unit,
    /// Its use in the last frame.
    pub used: u64,
    /// Its use in an average frame.
    pub mean: f64,
    /// Its highest use in the whole run.
    pub peak: u64,
    /// Its size, or `None` if it shares another gauge's.
    pub capacity: Option<u64>,
    /// How often it has run out of room.
    pub refusals: u64,
    /// How many times its peak it should be given. It is 1.25 unless you change it.
    pub headroom: f64,
    /// Whether its use includes what did not fit, so that its peak is the real need even after a
    /// refusal.
    pub counts_demand: bool,
    /// A size that a file in format 1 advised, and that no rule gives from the other fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stored_recommendation: Option<u64>,
    /// Whether a cache fills it, so that its use says nothing of what it needs.
    #[serde(default)]
    pub holds_a_cache: bool,
    /// For a residency in a region, the bytes that it holds there.
    #[serde(skip)]
    pub(crate) held_in_the_region: Option<u64>,
    /// Whether it is emptied in every frame, as an arena is.
    #[serde(default)]
    pub is_per_frame: bool,
    /// Whether `refusals` is for this frame alone, and so is to be added up.
    #[serde(skip)]
    pub(crate) refusals_are_new: bool,
    #[serde(skip)]
    pub(crate) figures: ArrayVec<Figure, 12>,
}

/// The latest value of one of a gauge's metrics.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Figure {
    pub(crate) name: &'static str,
    pub(crate) unit: Unit,
    pub(crate) value: u64,
    pub(crate) is_a_total: bool,
}

impl Gauge {
    pub(crate) const ARENA: &str = "arena";
    pub(crate) const REGION: &str = "region";
    pub(crate) const HEAD: &str = "head";

    /// A gauge with this use and no refusals. Its use is published as a metric, unless you name
    /// metrics of your own.
    #[must_use]
    pub fn new(kind: &'static str, unit: Unit, used: u64, capacity: Option<u64>) -> Self {
        Self {
            kind: kind.into(),
            unit,
            used,
            peak: used,
            capacity,
            headroom: 1.25,
            ..Self::default()
        }
    }

    /// Publishes `value` as the metric `NAME quantity`. Name the same metrics in every frame.
    ///
    /// # Panics
    ///
    /// If the gauge has 12 metrics already.
    #[must_use]
    #[track_caller]
    pub fn with_metric(self, quantity: &'static str, unit: Unit, value: u64) -> Self {
        self.with_figure(quantity, unit, value, false)
    }

    /// As [`with_metric`](Self::with_metric), for a running total of events. The metric is what
    /// each frame added to it.
    ///
    /// # Panics
    ///
    /// If the gauge has 12 metrics already.
    #[must_use]
    #[track_caller]
    pub fn with_total(self, quantity: &'static str, unit: Unit, total: u64) -> Self {
        self.with_figure(quantity, unit, total, true)
    }

    #[track_caller]
    fn with_figure(mut self, name: &'static str, unit: Unit, value: u64, is_a_total: bool) -> Self {
        assert!(!self.figures.is_full(), "a gauge has at most 12 metrics");
        self.figures.push(Figure {
            name,
            unit,
            value,
            is_a_total,
        });
        self
    }
}
