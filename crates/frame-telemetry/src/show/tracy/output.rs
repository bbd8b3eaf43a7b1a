//! Sends each frame of the report to Tracy.

use std::ffi::CStr;

use streaming_budget::Head;

use super::{
    calls::{frame_mark, message},
    client::Client,
    names::intern,
    pools::RegionPools,
};
use crate::{
    heap::charge::as_the_audit,
    report::{Report, Unit},
    show::text::{Printable, size},
};

#[derive(Debug, Default)]
pub(crate) struct Output {
    /// The name of the plot of each metric, and of each row that has allocated.
    metrics: Vec<&'static CStr>,
    rows: Vec<Option<&'static CStr>>,
    /// Each gauge's refusals, as of the last frame.
    refusals: Vec<u64>,
    region: Option<RegionPools>,
}

impl Output {
    pub(crate) fn watch_region(&mut self, head: &Head) {
        self.region = Some(RegionPools::new(head));
    }

    pub(crate) fn follow_viewer(&mut self) {
        if let Some(region) = &mut self.region {
            region.follow_viewer();
        }
    }

    /// This calls the heap only for a plot's first point.
    pub(crate) fn send(&mut self, report: &Report) {
        self.follow_viewer();
        if let Some(client) = Client::running() {
            as_the_audit(|| self.send_figures(&client, report));
            frame_mark();
        }
    }

    fn send_figures(&mut self, client: &Client, report: &Report) {
        let new_plot = |name: &str, unit| {
            let name = intern(name);
            client.configure_plot(name, unit == Unit::Bytes);
            name
        };
        let new = report.metrics[self.metrics.len()..].iter();
        (self.metrics).extend(new.map(|metric| new_plot(&metric.name, metric.unit)));
        for (plot, metric) in self.metrics.iter().zip(&report.metrics) {
            client.plot(plot, metric.last as f64);
        }

        let rows = report.audit.as_ref().map_or(&[][..], |audit| &audit.rows);
        self.rows.resize(rows.len(), None);
        for (plot, row) in (self.rows.iter_mut().zip(rows)).filter(|(_, row)| !row.is_nested) {
            if plot.is_none() && row.total > 0 {
                *plot = Some(new_plot(&format!("allocations: {}", row.name), Unit::Count));
            }
            plot.inspect(|plot| client.plot(plot, row.last_frame as f64));
        }

        self.refusals.resize(report.gauges.len(), 0);
        for (seen, gauge) in self.refusals.iter_mut().zip(&report.gauges) {
            let has_run_out = gauge.refusals > std::mem::replace(seen, gauge.refusals);
            let is_short = |&capacity: &u64| gauge.unit == Unit::Bytes && capacity < gauge.used;
            if let Some(capacity) = gauge.capacity.filter(|it| has_run_out && is_short(it)) {
                let (name, kind) = (Printable(&gauge.name), Printable(&gauge.kind));
                let (has, needed) = (size(capacity), size(gauge.used));
                message(format_args!(
                    "{name} {kind} ran out: it has {has} and needed {needed}"
                ));
            }
        }
    }
}
