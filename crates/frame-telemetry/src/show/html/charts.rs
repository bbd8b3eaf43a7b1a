//! The page's charts, as SVG. Names never enter a chart: legends are part of the page.

use std::ops::Range;

use maud::{Markup, PreEscaped};
use plotters::{
    coord::types::RangedCoordf64,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::series::{self, Point};
use crate::{
    report::{Audit, FrameRecord, Gauge, Report, Row},
    show::text::size,
};

pub(super) const PALETTE: [RGBColor; 6] = [
    RGBColor(0x2f, 0x7d, 0xe1),
    RGBColor(0xe8, 0x79, 0x1e),
    RGBColor(0x12, 0xa0, 0x7c),
    RGBColor(0xa2, 0x5f, 0xd6),
    RGBColor(0xc9, 0xa2, 0x0a),
    RGBColor(0xd6, 0x4f, 0x93),
];
pub(super) const BOTTOM: RGBColor = PALETTE[2];
pub(super) const TOP: RGBColor = PALETTE[3];
pub(super) const SPILL: RGBColor = RGBColor(0xdc, 0x3d, 0x43);
pub(super) const GREY: RGBColor = RGBColor(0x86, 0x8e, 0x9c);

const WIDE: u32 = 1100;
const HALF: u32 = 520;

pub(super) fn run_color(run: usize) -> RGBColor {
    PALETTE[run % PALETTE.len()]
}

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// What an axis measures.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Count,
    Milliseconds,
    Percent,
    Bytes,
}

/// An axis in the units that it is labelled in, so that its ticks fall on round numbers.
struct Axis {
    range: Range<f64>,
    scale: f64,
    suffix: &'static str,
    whole_numbers: bool,
}

impl Axis {
    fn new(unit: Unit, start: f64, end: f64) -> Self {
        // A stored report can hold any number, and plotters needs a range that it can divide.
        let (start, end) = (start.min(1e12), end.clamp(0.0, 1e18));
        let (scale, suffix) = match unit {
            Unit::Count => (1.0, ""),
            Unit::Milliseconds => (1.0, " ms"),
            Unit::Percent => (1.0, "%"),
            Unit::Bytes => [(30, " GiB"), (20, " MiB"), (10, " KiB")]
                .map(|(bits, suffix)| (f64::from(1 << bits), suffix))
                .into_iter()
                .find(|(scale, _)| end >= *scale)
                .unwrap_or((1.0, " B")),
        };
        let whole_numbers = matches!(suffix, "" | " B");
        let least_span = if whole_numbers { 1.0 } else { 0.001 };
        Self {
            range: start / scale..(end / scale).max(start + least_span),
            scale,
            suffix,
            whole_numbers,
        }
    }

    fn frames(reports: &[&Report]) -> Self {
        let frames = reports.iter().flat_map(|r| &r.history).map(|r| r.frame);
        let (first, last) = (frames.clone().min(), frames.max());
        Self::new(
            Unit::Count,
            first.unwrap_or(0) as f64,
            last.unwrap_or(0) as f64,
        )
    }

    fn at(&self, value: f64) -> f64 {
        (value / self.scale)
            .max(self.range.start)
            .min(self.range.end)
    }

    fn ticks(&self, most: usize) -> usize {
        if self.whole_numbers {
            most.min(((self.range.end - self.range.start) as usize).saturating_add(1))
        } else {
            most
        }
    }

    fn label(&self, value: f64) -> String {
        format!("{}{}", (value * 1e6).round() / 1e6, self.suffix)
    }
}

fn chart(size: (u32, u32), x: &Axis, y: &Axis, draw: impl FnOnce(&mut Chart) -> Drawn) -> Markup {
    let mut svg = String::new();
    let drawn = (|| {
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin_top(10)
            .margin_right(26)
            .x_label_area_size(26)
            .y_label_area_size(72)
            .build_cartesian_2d(x.range.clone(), y.range.clone())?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .max_light_lines(0)
            .bold_line_style(GREY.mix(0.2))
            .axis_style(TRANSPARENT)
            .label_style(("sans-serif", 15))
            .x_labels(x.ticks(size.0 as usize / 75))
            .y_labels(y.ticks(size.1 as usize / 32))
            .x_label_formatter(&|value| x.label(*value))
            .y_label_formatter(&|value| y.label(*value))
            .draw()?;
        draw(&mut chart)?;
        area.present()
    })();
    drawn.expect("drawing into a string cannot fail");
    PreEscaped(svg)
}

/// One value of every run, frame by frame. The scale fits the steady frames.
pub(super) fn over_time(
    reports: &[&Report],
    unit: Unit,
    height: u32,
    value: impl Fn(&FrameRecord) -> Option<f64>,
) -> Markup {
    let steady = reports.iter().flat_map(|report| report.steady_frames());
    let all = reports.iter().flat_map(|report| &report.history);
    let highest = (steady.filter_map(&value).reduce(f64::max))
        .or_else(|| all.filter_map(&value).reduce(f64::max));
    let x = Axis::frames(reports);
    let y = Axis::new(unit, 0.0, highest.unwrap_or(0.0) * 1.08);
    chart((WIDE, height), &x, &y, |chart| {
        let warmup = reports.iter().map(|report| report.warmup_frames).max();
        let corners = [
            (x.at(0.0), 0.0),
            (x.at(warmup.unwrap_or(0) as f64), y.range.end),
        ];
        chart.draw_series([Rectangle::new(corners, GREY.mix(0.16).filled())])?;
        for (run, report) in reports.iter().enumerate().rev() {
            if report.history.iter().all(|record| value(record).is_none()) {
                continue;
            }
            let points = series::thin(&report.history, |record| value(record).unwrap_or(0.0));
            let line = |of: fn(&Point) -> f64| {
                let (x, y) = (&x, &y);
                points
                    .iter()
                    .map(move |point| (x.at(point.frame), y.at(of(point))))
            };
            let color = run_color(run);
            if series::is_thinned(&report.history) {
                let band: Vec<_> = line(|p| p.max).chain(line(|p| p.min).rev()).collect();
                chart.draw_series([Polygon::new(band, color.mix(0.14))])?;
                chart.draw_series(LineSeries::new(line(|p| p.max), color.mix(0.5)))?;
            } else if reports.len() == 1 {
                chart.draw_series(AreaSeries::new(line(|p| p.mean), 0.0, color.mix(0.1)))?;
            }
            chart.draw_series(LineSeries::new(line(|p| p.mean), color.stroke_width(2)))?;
        }
        Ok(())
    })
}

/// The share of each run's steady frames by frame time, up to a little past the highest p99.
pub(super) fn distribution(reports: &[&Report]) -> Markup {
    const BINS: usize = 80;
    let summaries = reports.iter().filter_map(|report| report.summary());
    let top = summaries.fold(0.0, |top, summary| summary.p99_ms.max(top));
    let x = Axis::new(Unit::Milliseconds, 0.0, top * 1.25);
    let shares: Vec<_> = (reports.iter())
        .map(|report| {
            series::histogram(
                report.steady_frames().map(|record| record.ms),
                x.range.end,
                BINS,
            )
        })
        .collect();
    let tallest = shares.iter().flatten().copied().fold(0.0, f64::max);
    let y = Axis::new(Unit::Percent, 0.0, (tallest * 1.08).min(100.0));
    chart((WIDE, 190), &x, &y, |chart| {
        let edge = |bin: usize| x.range.end * bin as f64 / BINS as f64;
        let opacity = if reports.len() == 1 { 0.85 } else { 0.55 };
        for (run, shares) in shares.iter().enumerate().rev() {
            let bins = shares.iter().enumerate().filter(|(_, share)| **share > 0.0);
            chart.draw_series(bins.map(|(bin, &share)| {
                // A single slow frame must still show.
                let height = share.max(y.range.end / 100.0);
                let corners = [(edge(bin), 0.0), (edge(bin + 1), y.at(height))];
                let mut bar = Rectangle::new(corners, run_color(run).mix(opacity).filled());
                bar.set_margin(0, 0, 1, 1);
                bar
            }))?;
        }
        Ok(())
    })
}

/// The live bytes of each of `rows`, in the palette's order.
pub(super) fn owners(audit: &Audit, rows: &[&Row]) -> Markup {
    let first = audit.first_frame as f64;
    let x = Axis::new(Unit::Count, first, first + audit.frames as f64);
    let highest = rows.iter().flat_map(|row| &row.live_history).max();
    let y = Axis::new(Unit::Bytes, 0.0, *highest.unwrap_or(&0) as f64 * 1.08);
    chart((WIDE, 230), &x, &y, |chart| {
        for (row, color) in rows.iter().zip(PALETTE).rev() {
            let points = row.live_history.iter().enumerate().map(|(sample, &bytes)| {
                let frame = first + sample as f64 * audit.frames_per_sample as f64;
                (x.at(frame), y.at(bytes as f64))
            });
            chart.draw_series(LineSeries::new(points, color.stroke_width(2)))?;
        }
        Ok(())
    })
}

/// Each worker's mean and highest peak, inside a bar that stands for its capacity.
pub(super) fn workers(arenas: &[&Gauge], color: RGBColor) -> Markup {
    let highest = arenas
        .iter()
        .map(|a| a.peak.max(a.capacity.unwrap_or(0)))
        .max();
    let x = Axis {
        range: -0.5..arenas.len() as f64 - 0.5,
        ..Axis::new(Unit::Count, 0.0, 0.0)
    };
    let y = Axis::new(Unit::Bytes, 0.0, highest.unwrap_or(0) as f64 * 1.06);
    chart((HALF, 230), &x, &y, |chart| {
        let half_width = (arenas.len() as f64 * 0.09).min(0.36);
        for (worker, arena) in arenas.iter().enumerate() {
            let (left, right) = (worker as f64 - half_width, worker as f64 + half_width);
            let capacity = arena.capacity.unwrap_or(0);
            let within = |bytes: u64| bytes.min(capacity);
            let bars = [
                (0, capacity, GREY.mix(0.18)),
                (0, within(arena.peak), color.mix(0.45)),
                (0, within(arena.mean as u64), color.mix(1.0)),
                (capacity, arena.peak, SPILL.mix(0.9)),
            ];
            let bars = bars.into_iter().filter(|(from, to, _)| from < to);
            chart.draw_series(bars.map(|(from, to, color)| {
                let to = y.at(to as f64).max(y.range.end / 150.0);
                Rectangle::new([(left, y.at(from as f64)), (right, to)], color.filled())
            }))?;
            // A well-sized arena's bar can be too short to read off the axis.
            if arenas.len() <= 8 {
                let above = Pos::new(HPos::Center, VPos::Bottom);
                let style = TextStyle::from(("sans-serif", 13)).pos(above);
                let at = (worker as f64, y.at(arena.peak as f64));
                let label = Text::new(size(arena.peak).to_string(), (0, -5), style);
                chart.draw_series([EmptyElement::at(at) + label])?;
            }
        }
        Ok(())
    })
}

/// The region as it is laid out: one head rising from the bottom, one hanging from the top.
pub(super) fn region(report: &Report, capacity: u64) -> Markup {
    let capacity = capacity as f64;
    let (x, y) = (
        Axis::frames(&[report]),
        Axis::new(Unit::Bytes, 0.0, capacity),
    );
    chart((HALF, 230), &x, &y, |chart| {
        let bottom = series::thin(&report.history, |record| record.bottom_bytes as f64);
        let top = series::thin(&report.history, |record| record.top_bytes as f64);
        for (points, base, color) in [(bottom, 0.0, BOTTOM), (top, capacity, TOP)] {
            let edge = (points.iter()).map(|p| (x.at(p.frame), y.at((base - p.max).abs())));
            let area = AreaSeries::new(edge, y.at(base), color.mix(0.5)).border_style(color);
            chart.draw_series(area)?;
        }
        Ok(())
    })
}
