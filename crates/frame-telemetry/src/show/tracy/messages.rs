//! Tells of each finding, and of each gauge that runs out, once and when it happens. None of this
//! calls the heap, so it names no site: finding one would read the program's symbols.

use super::client::message;
use crate::{
    analyse::{churn_per_frame, is_a_spike, is_unusual, leak_per_frame},
    report::{Audit, Report, Row, Unit},
    show::text::size,
};

pub(super) const WARNING: Option<u32> = Some(0xff_c8_50);
/// The rows are judged once in this many frames.
const INTERVAL: u64 = 8;
/// Early in a run many lists are still filling, so less growth than this is not worth a message.
const LEAST_GROWTH: u64 = 64 << 10;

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
    let mut slowest = report.slowest_frames.iter();
    let last = slowest.find(|frame| frame.frame + 1 == report.frames);
    let Some(frame) = last.filter(|frame| is_a_spike(audit, frame)) else {
        return;
    };
    let (ms, heaviest) = (frame.ms, frame.heaviest_row);
    match heaviest.map(|(row, bytes)| (&audit.rows[row], bytes)) {
        Some((row, bytes)) if is_unusual(bytes, row.mean_bytes) && !row.is_the_audit() => {
            let (name, bytes, usual) = (&row.name, size(bytes), size(row.mean_bytes as u64));
            let cause = format_args!("{name} allocated {bytes}, against its usual {usual}");
            message(WARNING, format_args!("spike of {ms:.1} ms: {cause}"));
        }
        _ => message(
            None,
            format_args!("spike of {ms:.1} ms, with no unusual allocation"),
        ),
    }
}

impl RowNews {
    fn update(&mut self, audit: &Audit, row: &Row) {
        let (name, live) = (&row.name, size(row.live_bytes));
        let is_large = row.growth_bytes >= LEAST_GROWTH.cast_signed();
        match leak_per_frame(audit, row) {
            // Growth that comes and goes is told again only once the row has doubled.
            Some(rate) if !self.is_growing && is_large && row.live_bytes / 2 >= self.grew_to => {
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
