//! The figures that are published in every frame.

/// What a [`Metric`]'s value counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "json",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case")
)]
#[non_exhaustive]
pub enum Unit {
    /// Things, such as calls or values.
    Count,
    /// Bytes.
    Bytes,
}

/// One figure of the last frame. Tracy's plots, Bevy's diagnostics and the page all read these.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metric {
    /// The source and the quantity, with a number after them if another metric has that name.
    pub name: String,
    /// What was measured, such as `heap` or `worker 0`.
    pub source: String,
    /// What it says of its source, such as `allocations` or `peak bytes`.
    pub quantity: &'static str,
    /// What `value` counts.
    pub unit: Unit,
    /// Its value in the last frame.
    pub value: u64,
}

/// A [`Metric`] over the frames after warm-up.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "json", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct MetricSummary {
    /// The metric's name.
    pub name: String,
    /// What its values count.
    pub unit: Unit,
    /// Its value in the last frame.
    pub last: u64,
    /// Its mean value.
    pub mean: f64,
    /// Its highest value.
    pub peak: u64,
}
