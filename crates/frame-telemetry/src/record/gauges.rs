//! Keeps the report's gauges and metrics up to date.

use std::{
    fmt::{Display, Write},
    mem,
    ops::Range,
};

use crate::report::{Figure, Gauge, Metric, Report, Unit};

/// What the report does not hold about each of its gauges and metrics, in the same order.
#[derive(Debug, Default)]
pub(super) struct Gauges {
    gauges: Vec<GaugeState>,
    metrics: Vec<MetricState>,
    /// Gauges come in the same order in every frame, so a search starts after the last one found.
    next: usize,
    name: String,
}

#[derive(Debug)]
struct GaugeState {
    readings: u64,
    metrics: Range<usize>,
}

#[derive(Debug, Default)]
struct MetricState {
    frames: u64,
    total_at_frame_start: u64,
}

impl Gauges {
    pub(super) fn record(&mut self, report: &mut Report, name: impl Display, mut new: Gauge) {
        self.name.clear();
        let _ = write!(self.name, "{name}");
        if new.figures.is_empty() {
            let (unit, used) = (new.unit, new.used);
            let quantity = if unit == Unit::Bytes {
                "used bytes"
            } else {
                "used"
            };
            new = new.with_metric(quantity, unit, used);
        }
        let figures = mem::take(&mut new.figures);
        let index = self.find(report, &new);
        let index = index.unwrap_or_else(|| self.add(report, &new, &figures));
        self.next = index + 1;

        let (old, state) = (&mut report.gauges[index], &mut self.gauges[index]);
        state.readings += 1;
        if mem::take(&mut new.refusals_are_new) {
            new.refusals = new.refusals.saturating_add(old.refusals);
        }
        *old = Gauge {
            name: mem::take(&mut old.name),
            mean: old.mean + (new.used as f64 - old.mean) / state.readings as f64,
            // A peak of what was held is no peak of what was wanted.
            peak: new
                .peak
                .max(new.used)
                .max(if new.counts_demand == old.counts_demand {
                    old.peak
                } else {
                    0
                }),
            ..new
        };
        for (metric, figure) in (report.metrics[state.metrics.clone()].iter_mut()).zip(figures) {
            match figure.is_a_total {
                true => metric.total = Some(figure.value),
                false => metric.last = figure.value,
            }
        }
    }

    fn find(&self, report: &Report, new: &Gauge) -> Option<usize> {
        let mut indices = (self.next..report.gauges.len()).chain(0..self.next);
        indices
            .find(|&it| report.gauges[it].name == self.name && report.gauges[it].kind == new.kind)
    }

    fn add(&mut self, report: &mut Report, new: &Gauge, figures: &[Figure]) -> usize {
        let source = if self.name.is_empty() {
            new.kind.to_string()
        } else {
            self.name.clone()
        };
        let first = report.metrics.len();
        for figure in figures {
            let metric = Metric {
                name: format!("{source} {}", figure.name),
                unit: figure.unit,
                is_per_frame: figure.is_a_total || new.is_per_frame,
                gauge: Some(report.gauges.len()),
                ..Metric::default()
            };
            self.add_metric(report, metric);
        }
        self.gauges.push(GaugeState {
            readings: 0,
            metrics: first..report.metrics.len(),
        });
        report.gauges.push(Gauge {
            name: self.name.clone(),
            ..Gauge::default()
        });
        report.gauges.len() - 1
    }

    pub(super) fn add_metric(&mut self, report: &mut Report, metric: Metric) {
        // Two series under one name would be drawn as one plot with two points a frame.
        let numbered = (2..).map(|copy| format!("{} {copy}", metric.name));
        let mut names = [metric.name.clone()].into_iter().chain(numbered);
        let name = names.find(|name| report.metrics.iter().all(|other| other.name != *name));
        report.metrics.push(Metric {
            name: name.unwrap_or_default(),
            ..metric
        });
        self.metrics.push(MetricState::default());
    }

    pub(super) fn end_frame(&mut self, report: &mut Report, is_steady: bool) {
        for (metric, state) in report.metrics.iter_mut().zip(&mut self.metrics) {
            if let Some(total) = metric.total {
                let before = mem::replace(&mut state.total_at_frame_start, total);
                metric.last = total.saturating_sub(before);
            }
            if is_steady {
                state.frames += 1;
                metric.mean += (metric.last as f64 - metric.mean) / state.frames as f64;
                metric.peak = metric.peak.max(metric.last);
            }
        }
    }

    /// Starts the metrics' means and peaks again.
    pub(super) fn forget(&mut self, report: &mut Report) {
        for (metric, state) in report.metrics.iter_mut().zip(&mut self.metrics) {
            (metric.mean, metric.peak, state.frames) = (0.0, 0, 0);
        }
    }
}
