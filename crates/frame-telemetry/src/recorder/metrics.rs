//! The named figures of the last frame. Tracy's plots and Bevy's diagnostics are both this list.

use crate::tracy::Plot;

#[derive(Clone, Copy, Debug)]
pub(super) struct MetricId(usize);

#[derive(Debug)]
struct Metric {
    name: String,
    value: u64,
    plot: Plot,
}

#[derive(Debug, Default)]
pub(super) struct Metrics(Vec<Metric>);

impl Metrics {
    pub(super) fn add(&mut self, name: &str) -> MetricId {
        // Two series under one name would be drawn as one plot with two points a frame.
        let mut unique = name.to_owned();
        for copy in 2.. {
            if self.iter().all(|(other, _)| other != unique) {
                break;
            }
            unique = format!("{name} {copy}");
        }
        self.0.push(Metric {
            plot: Plot::new(&unique, name.ends_with(" bytes")),
            name: unique,
            value: 0,
        });
        MetricId(self.0.len() - 1)
    }

    pub(super) fn set(&mut self, id: MetricId, value: u64) {
        self.0[id.0].value = value;
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, u64)> {
        self.0.iter().map(|metric| (&*metric.name, metric.value))
    }

    pub(super) fn send_plots(&mut self) {
        for metric in &mut self.0 {
            metric.plot.send(metric.value);
        }
    }
}
