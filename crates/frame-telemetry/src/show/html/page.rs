//! The page's layout. maud escapes every string here; only the charts and the style go in raw.

use std::fmt;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use plotters::style::RGBColor;

use super::{
    audit,
    builder::{HtmlReport, Run},
    charts::{self, Unit},
    parts::{css_color, key, name_first, swatch, table},
    series,
};
use crate::{
    analyse::Summary,
    report::{Gauge, Report},
    show::{
        tables::measured_size,
        text::{Printable, amount, size},
    },
};

impl fmt::Display for HtmlReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render(self).into_string())
    }
}

fn render(page: &HtmlReport<'_>) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { (Printable(&page.title)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { main {
                header {
                    p.eyebrow { "Frame memory report" }
                    h1 { (Printable(&page.title)) }
                    dl.facts { @for (name, value) in &page.facts {
                        div { dt { (Printable(name)) } dd { (Printable(value)) } }
                    } }
                }
                (headline(&page.runs))
                @if let [Run { report: report @ Report { audit: Some(audit), .. }, .. }] = &page.runs[..] {
                    (audit::findings(report, audit))
                }
                @for own in &page.tables {
                    section.card { h2 { (Printable(&own.heading)) } (table(&own.header, &own.rows)) }
                }
                (timeline(&page.runs))
                @for (index, run) in page.runs.iter().enumerate() {
                    @if page.runs.len() > 1 {
                        h2.run { (swatch(charts::run_color(index), 1.0)) (Printable(&run.label)) }
                        @if let Some(audit) = &run.report.audit { (audit::findings(run.report, audit)) }
                    }
                    (memory(run.report, charts::run_color(index)))
                }
            } }
        }
    }
}

fn figures(summary: Summary, has_arenas: bool) -> Vec<(&'static str, String)> {
    let ms = |ms: f64| format!("{ms:.digits$} ms", digits = if ms < 1.0 { 3 } else { 2 });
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
        ("Mean frame", Some(ms(summary.mean_ms))),
        ("p99 frame", Some(ms(summary.p99_ms))),
        ("Worst frame", Some(ms(summary.worst_ms))),
        (
            "Heap allocations a frame",
            Some(heap.map_or_else(|| "not counted".to_owned(), count)),
        ),
        ("Heap bytes a frame", heap.map(|_| measured_size(bytes))),
        ("Live heap", heap.map(|_| measured_size(summary.live_bytes))),
        (
            "Arena allocations a frame",
            has_arenas.then(|| count(summary.mean_arena_allocations)),
        ),
    ];
    let figures = figures.into_iter();
    (figures.filter_map(|(name, value)| Some((name, value?)))).collect()
}

/// A row of tiles for each run.
fn headline(runs: &[Run<'_>]) -> Markup {
    html! { @for (index, run) in runs.iter().enumerate() {
        section.headline style={ "--run:" (css_color(charts::run_color(index))) } {
            div.label {
                strong { (Printable(&run.label)) }
                span { (run.report.steady_frames().count()) " steady frames" }
            }
            @if let Some(summary) = run.report.summary() {
                @for (name, value) in figures(summary, run.report.has_arenas()) {
                    div { span { (name) } strong { (value) } }
                }
            } @else {
                p { "No frame ran after the warm-up." }
            }
        }
    } }
}

fn timeline(runs: &[Run<'_>]) -> Markup {
    let reports: Vec<_> = runs.iter().map(|run| run.report).collect();
    let frames = || reports.iter().flat_map(|report| &report.history);
    if frames().next().is_none() {
        return html! { section.card { p.note { "No frames were recorded." } } };
    }
    let legend = html! { @if runs.len() > 1 { ul.legend {
        @for (index, run) in runs.iter().enumerate() {
            (key(charts::run_color(index), 1.0, &run.label))
        }
    } } };
    html! {
        section.card {
            h2 { "Frame time and allocations" } (legend)
            h3 { "Frame time" }
            (charts::over_time(&reports, Unit::Milliseconds, 230, |r| Some(r.ms)))
            h3 { "Heap allocations" }
            @if frames().any(|record| record.heap_allocations.is_some()) {
                (charts::over_time(&reports, Unit::Count, 130, |r| r.heap_allocations.map(|n| n as f64)))
            } @else {
                p.note { "Not counted: the global allocator was not a CountingAllocator." }
            }
            @if frames().any(|record| record.heap_bytes > Some(0)) {
                h3 { "Heap bytes allocated" }
                (charts::over_time(&reports, Unit::Bytes, 130, |r| r.heap_bytes.map(|n| n as f64)))
            }
            @if frames().any(|record| record.live_bytes.is_some()) {
                h3 { "Live heap bytes" }
                (charts::over_time(&reports, Unit::Bytes, 130, |r| r.live_bytes.map(|n| n as f64)))
            }
            @if frames().any(|record| record.arena_allocations > 0) {
                h3 { "Arena allocations" }
                (charts::over_time(&reports, Unit::Count, 130, |r| Some(r.arena_allocations as f64)))
            }
            p.note {
                "By frame number. Warm-up is shaded, and may run off the scale."
                @if reports.iter().any(|report| series::is_thinned(&report.history)) {
                    " The line is the mean of each stretch of frames, and the band reaches its extremes."
                }
            }
        }
        @if reports.iter().any(|report| report.steady_frames().next().is_some()) {
            section.card {
                h2 { "Distribution of frame times" } (legend)
                (charts::distribution(&reports))
                p.note { "Share of steady frames. The last bar holds all that are slower still." }
            }
        }
    }
}

fn memory(report: &Report, color: RGBColor) -> Markup {
    let (sizing, slowest) = (report.sizing_table(), report.slowest_table());
    let (arenas, events) = (report.arenas().collect::<Vec<_>>(), report.events_table());
    let region = report.gauges_of(Gauge::REGION).find_map(|it| it.capacity);
    let heads: Vec<_> = report.gauges_of(Gauge::HEAD).collect();
    html! {
        @if let Some(audit) = &report.audit { (audit::owners(audit)) (audit::rows(audit)) }
        div.pair {
            @if !arenas.is_empty() { section.card {
                h2 { "Arena use by worker" }
                ul.legend {
                    (key(color, 1.0, "mean")) (key(color, 0.45, "peak"))
                    (key(charts::SPILL, 0.9, "spill")) (key(charts::GREY, 0.25, "capacity"))
                }
                (charts::workers(&arenas, color))
            } }
            @if let (Some(capacity), [.., bottom, top], false) = (region, &heads[..], report.history.is_empty()) {
                section.card {
                    h2 { "Region over time" }
                    ul.legend {
                        (key(charts::BOTTOM, 0.7, &bottom.name))
                        (key(charts::TOP, 0.7, &top.name))
                    }
                    (charts::region(report, capacity))
                }
            }
            @if !sizing.rows.is_empty() { section.card {
                h2 { "Recommended sizes" }
                (name_first(sizing))
                @if let Some(bytes) = report.recommended_arena_capacity().filter(|&bytes| bytes > 0) {
                    p.note { "Give each worker's arena " b { (size(bytes)) } " (" (bytes) " bytes)." }
                }
            } }
        }
        @if !slowest.rows.is_empty() {
            section.card { h2 { "Slowest frames" } (name_first(slowest)) }
        }
        @if !events.rows.is_empty() { section.card { h2 { "Events" } (name_first(events)) } }
        @if !report.metrics.is_empty() { section.card {
            details { summary { "Every figure that is published in each frame" } (metrics(report)) }
        } }
    }
}

fn metrics(report: &Report) -> Markup {
    let rows = report.metrics.iter().map(|metric| {
        let figures = [metric.last as f64, metric.mean, metric.peak as f64];
        let figures = figures.map(|value| amount(value, metric.unit));
        [metric.name.clone()].into_iter().chain(figures).collect()
    });
    let header = ["figure", "last", "mean", "peak"].map(str::to_owned);
    table(&header, &rows.collect::<Vec<_>>())
}
