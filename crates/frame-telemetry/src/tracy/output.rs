//! Sends the recorder's and the audit's plain data to Tracy. The `follow` methods create plots for
//! new metrics and rows, and may allocate. The `send` methods never do.

use streaming_budget::Head;

use super::{frame_mark, message, plot::Plot, pools::RegionPools};
use crate::{AuditReport, Metric, Printable, Unit, recorder::Spill, show::text::size};

#[derive(Debug, Default)]
pub(crate) struct FrameOutput {
    plots: Vec<Plot>,
    region: Option<RegionPools>,
}

impl FrameOutput {
    pub(crate) fn watch_region(&mut self, head: &Head) {
        self.region = Some(RegionPools::new(head));
    }

    pub(crate) fn follow_viewer(&mut self) {
        if let Some(region) = &mut self.region {
            region.follow_viewer();
        }
    }

    pub(crate) fn follow(&mut self, metrics: &[Metric]) {
        self.follow_viewer();
        let new = metrics[self.plots.len()..].iter();
        (self.plots).extend(new.map(|it| Plot::new(&it.name, it.unit == Unit::Bytes)));
    }

    pub(crate) fn send<'a>(&mut self, metrics: &[Metric], spills: impl Iterator<Item = Spill<'a>>) {
        for Spill { source, stats } in spills {
            message(format_args!(
                "{}'s arena spilled: it has {} and has needed {}",
                Printable(source),
                size(stats.capacity as u64),
                size(stats.max_peak_bytes as u64),
            ));
        }
        for (plot, metric) in self.plots.iter_mut().zip(metrics) {
            plot.send(metric.value);
        }
        frame_mark();
    }
}

#[derive(Debug, Default)]
pub(crate) struct AuditOutput {
    plots: Vec<Plot>,
}

impl AuditOutput {
    pub(crate) fn follow(&mut self, audit: &AuditReport) {
        let new = audit.rows[self.plots.len()..].iter();
        (self.plots).extend(new.map(|row| Plot::new(&format!("allocations: {}", row.name), false)));
    }

    pub(crate) fn send(&mut self, audit: &AuditReport) {
        let rows = self.plots.iter_mut().zip(&audit.rows);
        for (plot, row) in rows.filter(|(_, row)| row.total > 0) {
            plot.send(row.last_frame);
        }
    }
}
