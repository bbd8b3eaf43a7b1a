//! The list of metrics, and each one's mean and peak.

use crate::{Metric, MetricSummary, Unit};

#[derive(Clone, Copy, Debug)]
pub(super) struct MetricId(usize);

#[derive(Clone, Copy, Debug, Default)]
struct Totals {
    frames: u64,
    sum: f64,
    peak: u64,
}

#[derive(Debug, Default)]
pub(super) struct Metrics {
    pub(super) list: Vec<Metric>,
    totals: Vec<Totals>,
}

impl Metrics {
    pub(super) fn add(&mut self, source: &str, quantity: &'static str, unit: Unit) -> MetricId {
        // Two series under one name would be drawn as one plot with two points a frame.
        let mut name = format!("{source} {quantity}");
        for copy in 2.. {
            if self.list.iter().all(|other| other.name != name) {
                break;
            }
            name = format!("{source} {quantity} {copy}");
        }
        self.list.push(Metric {
            name,
            source: source.to_owned(),
            quantity,
            unit,
            value: 0,
        });
        self.totals.push(Totals::default());
        MetricId(self.list.len() - 1)
    }

    pub(super) fn set(&mut self, id: MetricId, value: u64) {
        self.list[id.0].value = value;
    }

    /// Adds the present values to the means and peaks.
    pub(super) fn add_to_totals(&mut self) {
        for (metric, totals) in self.list.iter().zip(&mut self.totals) {
            totals.frames += 1;
            totals.sum += metric.value as f64;
            totals.peak = totals.peak.max(metric.value);
        }
    }

    pub(super) fn summaries(&self) -> Vec<MetricSummary> {
        let measured = (self.list.iter().zip(&self.totals)).filter(|(_, it)| it.frames > 0);
        measured
            .map(|(metric, totals)| MetricSummary {
                name: metric.name.clone(),
                unit: metric.unit,
                last: metric.value,
                mean: totals.sum / totals.frames as f64,
                peak: totals.peak,
            })
            .collect()
    }
}
