//! What the page's script reads. `script/types.js` describes the same.

use serde::Serialize;
use serde_json::Value;

use super::{
    builder::{HtmlReport, Run, TitledTable},
    series::{self, Point},
};
use crate::{
    analyse::{Holder, Summary},
    report::{Audit, Census, FrameRecord, Gauge, Report},
    show::{
        findings::{self, Section},
        tables::measured_size,
        text::{Table, amount, size},
        totals,
    },
};

#[derive(Serialize)]
pub(super) struct Page<'a> {
    pub(super) title: &'a str,
    pub(super) facts: &'a [(String, String)],
    pub(super) tables: &'a [TitledTable],
    saved_at: Option<u64>,
    pub(super) runs: Vec<RunData<'a>>,
}

#[derive(Serialize)]
pub(super) struct RunData<'a> {
    pub(super) label: &'a str,
    pub(super) totals: Option<String>,
    pub(super) warnings: Vec<&'a str>,
    pub(super) figures: Vec<(&'static str, String)>,
    pub(super) sections: Vec<Section>,
    pub(super) tables: Vec<TitledTable>,
    frames: u64,
    warmup_frames: u64,
    is_unfinished: bool,
    memory: Value,
    holders: Vec<Holder>,
    charts: Vec<Chart>,
    audit: Option<&'a Audit>,
    census: Option<&'a Census>,
}

/// One figure of each frame.
#[derive(Serialize)]
struct Chart {
    title: String,
    unit: &'static str,
    points: Vec<Point>,
}

impl<'a> Page<'a> {
    pub(super) fn new(page: &'a HtmlReport<'a>) -> Self {
        let is_a_comparison = page.runs.len() > 1;
        Self {
            title: &page.title,
            facts: &page.facts,
            tables: &page.tables,
            saved_at: page.saved_at,
            runs: page
                .runs
                .iter()
                .map(|run| RunData::new(run, is_a_comparison))
                .collect(),
        }
    }

    /// JSON that cannot end its `script` element, nor reorder the lines of whoever reads the source.
    pub(super) fn to_json(&self) -> String {
        let json = serde_json::to_string(self).expect("its keys are strings and numbers");
        let special = ['<']
            .into_iter()
            .chain('\u{2028}'..='\u{202e}')
            .chain('\u{2066}'..='\u{2069}');
        special.fold(json, |json, c| match json.contains(c) {
            true => json.replace(c, &format!("\\u{:04x}", u32::from(c))),
            false => json,
        })
    }
}

impl<'a> RunData<'a> {
    fn new(Run { label, report }: &'a Run<'a>, is_a_comparison: bool) -> Self {
        // An audit slows each heap call, so a run that makes fewer would seem to gain that too.
        let shows_time = !is_a_comparison || report.audit.is_none();
        let no_time = "Frame times are left out: under an audit, much of a difference in them is the audit's.";
        let warnings = totals::warnings(report).chain((!shows_time).then_some(no_time));
        let nothing = match report.history.is_empty() {
            true => "No frames were recorded.",
            false => "No frame ran after the warm-up.",
        };
        let summary = report.summary();
        Self {
            label,
            totals: totals::sentences(report),
            warnings: warnings
                .chain(summary.is_none().then_some(nothing))
                .collect(),
            figures: summary.map_or_else(Vec::new, |it| figures(it, report, shows_time)),
            sections: findings::sections(report),
            tables: tables(report),
            frames: report.frames,
            warmup_frames: report.warmup_frames,
            is_unfinished: report.is_unfinished,
            memory: report.totals_as_json(),
            holders: report.holders(),
            charts: charts(report, shows_time),
            audit: report.audit.as_ref(),
            census: report.census.as_ref(),
        }
    }
}

fn figures(summary: Summary, report: &Report, shows_time: bool) -> Vec<(&'static str, String)> {
    let ms = |ms: f64| {
        shows_time.then(|| format!("{ms:.digits$} ms", digits = if ms < 1.0 { 3 } else { 2 }))
    };
    // Only a true zero may read as 0.
    let count = |mean: f64| match mean {
        0.0 => "0".to_owned(),
        ..0.01 => "< 0.01".to_owned(),
        ..100.0 => format!("{mean:.2}"),
        _ => format!("{mean:.0}"),
    };
    let heap = summary.mean_heap_allocations;
    let bytes = summary.mean_heap_bytes.map(|mean| mean.round() as u64);
    let figures = [
        ("Mean frame", ms(summary.mean_ms)),
        ("p99 frame", ms(summary.p99_ms)),
        ("Worst frame", ms(summary.worst_ms)),
        (
            "Heap allocations a frame",
            Some(heap.map_or_else(|| "not counted".to_owned(), count)),
        ),
        ("Heap bytes a frame", heap.map(|_| measured_size(bytes))),
        ("Live heap", heap.map(|_| measured_size(summary.live_bytes))),
        (
            "Arena allocations a frame",
            report
                .has_arenas()
                .then(|| count(summary.mean_arena_allocations)),
        ),
    ];
    (figures
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?))))
    .collect()
}

fn charts(report: &Report, shows_time: bool) -> Vec<Chart> {
    type Figure = fn(&FrameRecord) -> Option<f64>;
    let heads: Vec<_> = report.gauges_of(Gauge::HEAD).collect();
    let head = |from_the_end: usize| {
        let head = heads.iter().nth_back(from_the_end);
        head.map_or_else(String::new, |head| {
            format!("The region's {} bytes", head.name)
        })
    };
    let figures: [(String, _, Figure); 8] = [
        ("Frame time".into(), "ms", |it| Some(it.ms)),
        ("Heap allocations".into(), "count", |it| {
            it.heap_allocations.map(|n| n as f64)
        }),
        ("Heap bytes allocated".into(), "bytes", |it| {
            it.heap_bytes.map(|n| n as f64)
        }),
        ("Live heap".into(), "bytes", |it| {
            it.live_bytes.map(|n| n as f64)
        }),
        ("Arena allocations".into(), "count", |it| {
            Some(it.arena_allocations as f64)
        }),
        ("The busiest arena's peak".into(), "bytes", |it| {
            Some(it.arena_peak_bytes as f64)
        }),
        (head(1), "bytes", |it| Some(it.bottom_bytes as f64)),
        (head(0), "bytes", |it| Some(it.top_bytes as f64)),
    ];
    let figures = figures.into_iter().skip(usize::from(!shows_time));
    let charts = figures.filter_map(|(title, unit, figure)| {
        let least = if title == "Heap allocations" {
            None
        } else {
            Some(0.0)
        };
        let is_worth_drawing = report.history.iter().any(|record| figure(record) > least);
        is_worth_drawing.then(|| Chart {
            points: series::thin(&report.history, |record| figure(record).unwrap_or(0.0)),
            title,
            unit,
        })
    });
    charts.collect()
}

fn tables(report: &Report) -> Vec<TitledTable> {
    let sizes = match report
        .recommended_arena_capacity()
        .filter(|&bytes| bytes > 0)
    {
        Some(bytes) => format!(
            "Recommended sizes: give each worker's arena {} ({bytes} bytes)",
            size(bytes)
        ),
        None => "Recommended sizes".to_owned(),
    };
    let metrics = report.metrics.iter().map(|metric| {
        let figures = [metric.last as f64, metric.mean, metric.peak as f64];
        let figures = figures.map(|value| amount(value, metric.unit));
        figures.into_iter().chain([metric.name.clone()]).collect()
    });
    let metrics = Table {
        header: vec!["last", "mean", "peak", "figure"],
        rows: metrics.collect(),
    };
    let tables = [
        (sizes, report.sizing_table()),
        (
            "Streamed, and resident".into(),
            report.streamed_table(true, usize::MAX),
        ),
        (
            "Streamed, and waiting".into(),
            report.streamed_table(false, usize::MAX),
        ),
        ("Slowest frames".into(), report.slowest_table()),
        ("Events".into(), report.events_table()),
        (
            "Every figure that is published in each frame".into(),
            metrics,
        ),
    ];
    let tables = tables
        .into_iter()
        .filter(|(_, table)| !table.rows.is_empty());
    // Names come last only for the terminal, which cannot align them.
    let tables = tables.map(|(heading, Table { header, mut rows })| {
        let mut header: Vec<_> = header.iter().map(ToString::to_string).collect();
        rows.iter_mut()
            .chain([&mut header])
            .for_each(|row| row.rotate_right(1));
        TitledTable {
            heading,
            header,
            rows,
        }
    });
    tables.collect()
}
