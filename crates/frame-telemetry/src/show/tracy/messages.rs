//! Tells of each finding, and of each gauge that runs out, once and when it happens. None of this
//! calls the heap, so it names no site: finding one would read the program's symbols.

use super::client::message;
use crate::{
    analyse::{NOTABLE_BYTES, churn_per_frame, is_a_spike, trend_of_row},
    report::{Audit, Report, Row, Unit},
    show::{findings::cause, text::size},
};

pub(super) const WARNING: Option<u32> = Some(0xff_c8_50);
/// The rows are judged once in this many frames.
const INTERVAL: u64 = 8;

#[derive(Debug, Default)]
pub(super) struct Messages {
    gauges: Vec<GaugeNews>,
    rows: Vec<RowNews>,
}

#[derive(Clone, Copy, Debug, Default)]
struct GaugeNews {
    refusals: u64,
    /// Whether it ran out in the last frame.
    is_short: bool,
}

/// What the viewer has been told of a row.
#[derive(Clone, Copy, Debug, Default)]
struct RowNews {
    is_growing: bool,
    /// Its live bytes when it was last said to be growing.
    grew_to: u64,
    churns: bool,
}

impl Messages {
    pub(super) fn end_frame(&mut self, report: &Report) {
        self.gauges
            .resize(report.gauges.len(), GaugeNews::default());
        for (news, gauge) in self.gauges.iter_mut().zip(&report.gauges) {
            let capacity = gauge.capacity.unwrap_or(u64::MAX);
            let is_short = gauge.refusals > news.refusals && capacity < gauge.used;
            if is_short && !news.is_short && gauge.unit == Unit::Bytes {
                let (name, kind) = (&gauge.name, &gauge.kind);
                let (has, needed) = (size(capacity), size(gauge.used));
                let text = format_args!("{name} {kind} ran out: it has {has} and needed {needed}");
                message(WARNING, text);
            }
            (news.refusals, news.is_short) = (gauge.refusals, is_short);
        }

        let Some(audit) = &report.audit else {
            return;
        };
        self.rows.resize(audit.rows.len(), RowNews::default());
        if report.frames <= report.warmup_frames {
            return;
        }
        tell_of_a_spike(report, audit);
        if audit.frames >= 2 * INTERVAL && audit.frames % INTERVAL == 0 {
            let rows = self.rows.iter_mut().zip(&audit.rows);
            rows.for_each(|(news, row)| news.update(audit, row));
        }
    }

    /// Starts again for a new viewer, which has been told nothing.
    pub(super) fn forget(&mut self) {
        self.rows.fill(RowNews::default());
        (self.gauges.iter_mut()).for_each(|news| news.is_short = false);
    }
}

fn tell_of_a_spike(report: &Report, audit: &Audit) {
    let last = (audit.slow_frames.iter()).find(|slow| slow.frame + 1 == report.frames);
    if let Some(slow) = last.filter(|slow| is_a_spike(audit, slow)) {
        let name = slow.row.map_or("the frame", |row| &audit.rows[row].name);
        let colour = WARNING.filter(|_| slow.memory_had_a_part().contains(&true));
        let (ms, cause) = (slow.ms, cause(slow));
        message(
            colour,
            format_args!("spike of {ms:.1} ms in {name}: {cause}"),
        );
    }
}

impl RowNews {
    fn update(&mut self, audit: &Audit, row: &Row) {
        let (name, live) = (&row.name, size(row.live_bytes));
        let leak = trend_of_row(audit, row).filter(|it| it.is_a_leak && it.bytes >= NOTABLE_BYTES);
        match leak.map(|leak| leak.per_frame) {
            // Growth that comes and goes is told again only once the row has doubled.
            Some(rate) if !self.is_growing && row.live_bytes / 2 >= self.grew_to => {
                (self.is_growing, self.grew_to) = (true, row.live_bytes);
                let rate = size(rate.ceil() as u64);
                let text = format_args!("possible leak: {name} gains {rate} a frame, {live} live");
                message(WARNING, text);
            }
            None if std::mem::take(&mut self.is_growing) => {
                message(None, format_args!("{name} has stopped growing, at {live}"));
            }
            _ => {}
        }
        let calls = churn_per_frame(audit, row, row.temporary, row.total);
        if let Some(calls) = calls.filter(|_| row.is_the_games_own && !self.churns) {
            self.churns = true;
            let fact = format_args!("{name} frees {calls:.1} blocks a frame in their own frame");
            message(
                None,
                format_args!("churn: {fact}, so it could use an arena"),
            );
        }
    }
}
