//! Which figures are plotted, in what order, and how.
//!
//! A point takes the time at which it is sent, and the viewer draws a line from each to the next.
//! So a figure that is counted anew in each frame gets a 0 as the frame starts and its value as the
//! frame ends, and stands under that frame alone.

use std::mem;

use tracy_client::{Client, PlotConfiguration, PlotFormat, PlotName};

use super::names::plot_name;
use crate::record::census;
use crate::report::{Gauge, Metric, Report, Unit};

/// The first plots, in order, and their colours. `None` stands for a head of the region. Without
/// detail there are no more plots than this, which with the viewer's own is what a screen holds.
const FIRST: [(Option<&str>, u32); 7] = [
    (Some(Metric::HEAP_ALLOCATIONS), 0xff_55_4d),
    (Some(Metric::ARENA_ALLOCATIONS), 0x46_d1_72),
    (None, 0x4d_a3_ff),
    (None, 0xc5_83_ff),
    (Some(Metric::HEAP_ALLOCATED_BYTES), 0xff_a0_3c),
    (Some(Metric::HEAP_LIVE_BYTES), 0xf0_dc_50),
    (Some(Metric::ARENA_PEAK_BYTES), 0x3c_d6_d0),
];
const OTHER_COLOUR: u32 = 0xb4_b9_c3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Plot {
    name: PlotName,
    is_per_frame: bool,
    /// Whether it is shown before it has been above 0.
    shows_zero: bool,
    has_risen: bool,
}

impl Plot {
    fn new(client: &Client, name: &str, unit: Unit, colour: u32) -> Self {
        let format = match unit {
            Unit::Bytes => PlotFormat::Memory,
            Unit::Count => PlotFormat::Number,
        };
        // Filled, a stretch of zeros would be drawn as half full.
        let style = PlotConfiguration::default().fill(false).format(format);
        // The viewer lists plots in the order in which it hears of them, and hides any without a
        // point.
        client.plot_config(plot_name(name), style.color(Some(colour)));
        Self {
            name: plot_name(name),
            is_per_frame: true,
            shows_zero: name == Metric::HEAP_ALLOCATIONS,
            has_risen: false,
        }
    }

    pub(super) fn send(&mut self, client: &Client, value: u64) {
        let is_its_first = value > 0 && !mem::replace(&mut self.has_risen, true);
        if is_its_first && self.is_per_frame && !self.shows_zero {
            client.plot(self.name, 0.0);
        }
        if self.has_risen || self.shows_zero {
            client.plot(self.name, value as f64);
        }
    }

    /// Starts again for a new viewer, which has seen nothing of it.
    pub(super) fn forget(&mut self) {
        self.has_risen = false;
    }
}

/// Puts the two counts at the top, before the viewer adds its own plots of memory pools.
#[cfg(feature = "tracy-standalone")]
pub(super) fn announce_the_counts(client: &Client) {
    for (name, colour) in &FIRST[..2] {
        name.map(|name| Plot::new(client, name, Unit::Count, *colour));
    }
}

/// What a plot shows: the index of a metric, or of a row of the audit.
#[derive(Clone, Copy, Debug)]
enum Source {
    Metric(usize),
    Row(usize),
}

/// Every plot but the heap's [running totals](super::totals).
#[derive(Debug, Default)]
pub(super) struct Plots {
    pub(super) has_detail: bool,
    plots: Vec<(Source, Plot)>,
    metrics_seen: usize,
    metrics_shown: usize,
    /// Whether each row has a plot.
    rows_seen: Vec<bool>,
}

impl Plots {
    /// Gives plots to the metrics that are new, and returns those of the heap's calls and bytes if
    /// they are among them.
    pub(super) fn add_new(&mut self, client: &Client, report: &Report) -> Option<[Plot; 2]> {
        let first = mem::replace(&mut self.metrics_seen, report.metrics.len());
        let mut heads = (2..4).chain([3].into_iter().cycle());
        let mut rank = |metric: &Metric| match metric.gauge.map(|it| &*report.gauges[it].kind) {
            None => FIRST.iter().position(|it| it.0 == Some(&metric.name)),
            Some(Gauge::HEAD) => heads.next(),
            Some(_) => None,
        };
        let new = (first..report.metrics.len()).filter(|&it| self.shows(report, it));
        let mut new: Vec<_> = new.map(|it| (rank(&report.metrics[it]), it)).collect();
        new.sort_by_key(|&(rank, index)| (rank.unwrap_or(FIRST.len()), index));

        let mut totals = [None; 2];
        for (rank, index) in new {
            if rank.is_none() && !self.has_detail && self.metrics_shown >= FIRST.len() {
                break;
            }
            self.metrics_shown += 1;
            let metric = &report.metrics[index];
            let colour = rank.map_or(OTHER_COLOUR, |rank| FIRST[rank].1);
            let mut plot = Plot::new(client, &metric.name, metric.unit, colour);
            plot.is_per_frame = metric.is_per_frame;
            match &*metric.name {
                Metric::HEAP_ALLOCATIONS => totals[0] = Some(plot),
                Metric::HEAP_ALLOCATED_BYTES => totals[1] = Some(plot),
                _ => self.plots.push((Source::Metric(index), plot)),
            }
        }
        if self.has_detail {
            self.add_rows(client, report);
        }
        Some([totals[0]?, totals[1]?])
    }

    /// Without detail, a gauge shows its first metric alone. Workers' arenas and the region are
    /// left out, since other plots sum them up.
    fn shows(&self, report: &Report, index: usize) -> bool {
        let Some(gauge) = report.metrics[index].gauge else {
            let is_of_the_census = census::METRICS
                .iter()
                .any(|it| it.0 == report.metrics[index].name);
            return self.has_detail || !is_of_the_census;
        };
        let is_first = index == 0 || report.metrics[index - 1].gauge != Some(gauge);
        let is_summed = matches!(&*report.gauges[gauge].kind, Gauge::ARENA | Gauge::REGION);
        self.has_detail || is_first && !is_summed
    }

    fn add_rows(&mut self, client: &Client, report: &Report) {
        let rows = report.audit.as_ref().map_or(&[][..], |audit| &audit.rows);
        self.rows_seen.resize(rows.len(), false);
        for (index, (row, seen)) in rows.iter().zip(&mut self.rows_seen).enumerate() {
            if !row.is_nested && row.last_frame > 0 && !mem::replace(seen, true) {
                let name = format!("allocations: {}", row.name);
                let plot = Plot::new(client, &name, Unit::Count, OTHER_COLOUR);
                self.plots.push((Source::Row(index), plot));
            }
        }
    }

    pub(super) fn begin_frame(&mut self, client: &Client) {
        let plots = self.plots.iter_mut().filter(|(_, plot)| plot.is_per_frame);
        plots.for_each(|(_, plot)| plot.send(client, 0));
    }

    pub(super) fn end_frame(&mut self, client: &Client, report: &Report) {
        let rows = report.audit.as_ref().map_or(&[][..], |audit| &audit.rows);
        for (source, plot) in &mut self.plots {
            match *source {
                Source::Metric(index) => plot.send(client, report.metrics[index].last),
                Source::Row(index) => plot.send(client, rows[index].last_frame),
            }
        }
    }

    pub(super) fn forget(&mut self) {
        self.plots.iter_mut().for_each(|(_, plot)| plot.forget());
    }
}
