//! Reads format 1, which had a list for each kind of allocator, and a file of its own for an audit.
//!
//! Its recommended sizes follow from the rest, except for that of a head that was refused.

use frame_memory::{ArenaStats, PoolStats, SharedArenaStats};
use serde::Deserialize;
use serde_json::{Error, Value};
use streaming_budget::ResidencyStats;

use super::{
    audit::{Audit, Row},
    frame::FrameRecord,
    gauge::{Gauge, Metric, Unit},
    origin::Engine,
    slow_frame::{self, Cost},
    whole::Report,
};

#[derive(Deserialize)]
struct OldReport {
    frames: u64,
    warmup_frames: u64,
    arenas: Vec<Sizing>,
    #[serde(default)]
    arena_sets: Vec<ArenaSet>,
    #[serde(default)]
    shared_arenas: Vec<Sizing>,
    region: Option<Region>,
    #[serde(default)]
    residencies: Vec<Sizing>,
    pools: Vec<Sizing>,
    #[serde(default)]
    metrics: Vec<Metric>,
    slowest_frames: Vec<OldFrame>,
    history: Vec<OldFrame>,
    audit: Option<OldAudit>,
}

/// Any one allocator. Each kind had its own names for the same figures.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Sizing {
    name: String,
    #[serde(alias = "budget_bytes")]
    capacity: Option<u64>,
    #[serde(alias = "peak_len", alias = "peak_wanted_bytes")]
    peak_bytes: u64,
    mean_peak_bytes: f64,
    #[serde(alias = "spilled_frames", alias = "refusing_frames", alias = "waits")]
    refused: u64,
    #[serde(flatten)]
    others: serde_json::Map<String, Value>,
}

#[derive(Deserialize)]
struct ArenaSet {
    name: String,
    arenas: Vec<Sizing>,
}

#[derive(Deserialize)]
struct Region {
    capacity: u64,
    peak_bytes: u64,
    bottom: Sizing,
    top: Sizing,
}

#[derive(Deserialize)]
struct OldFrame {
    whole_ms: Option<f64>,
    #[serde(flatten)]
    record: FrameRecord,
}

#[derive(Deserialize)]
struct OldAudit {
    counter_installed: bool,
    frames: u64,
    rows: Vec<Row>,
    #[serde(flatten)]
    added: AddedToTheAudit,
}

/// What version 0.1.0 did not write.
#[derive(Default, Deserialize)]
#[serde(default)]
struct AddedToTheAudit {
    observers: Vec<Row>,
    live_coverage: String,
    site_coverage: String,
    counter_misses_calls: bool,
    first_frame: u64,
    seconds: f64,
    frames_per_sample: u64,
    slowest_frames: Vec<SlowFrame>,
}

#[derive(Deserialize)]
struct SlowFrame {
    frame: u64,
    ms: f64,
    allocations: u64,
    bytes: u64,
    row: Option<usize>,
    row_bytes: u64,
}

pub(super) fn read(json: &str) -> Result<Report, Error> {
    #[derive(Deserialize)]
    struct Shape {
        counter_installed: Option<bool>,
    }
    let mut report = Report::default();
    if let Shape {
        counter_installed: Some(_),
    } = serde_json::from_str(json)?
    {
        let audit: OldAudit = serde_json::from_str(json)?;
        report.warmup_frames = audit.added.first_frame;
        report.frames = audit.frames.saturating_add(audit.added.first_frame);
        add_audit(&mut report, audit);
        return Ok(report);
    }

    let old: OldReport = serde_json::from_str(json)?;
    (report.frames, report.warmup_frames) = (old.frames, old.warmup_frames);
    report.metrics = old.metrics;
    report.history = old.history.into_iter().map(frame).collect();
    report.slowest_frames = old.slowest_frames.into_iter().map(frame).collect();

    let sets = old.arena_sets.into_iter().map(|set| (set.name, set.arenas));
    for (set, arenas) in [(String::new(), old.arenas)].into_iter().chain(sets) {
        for (worker, mut arena) in arenas.into_iter().enumerate() {
            arena.name = format!("{set} worker {worker}").trim_start().to_owned();
            add_gauge(&mut report, ArenaStats::default().into(), arena);
        }
    }
    if let Some(region) = old.region {
        let both = Sizing {
            capacity: Some(region.capacity),
            peak_bytes: region.peak_bytes,
            refused: region.bottom.refused.saturating_add(region.top.refused),
            ..Sizing::default()
        };
        let heads = [region.bottom, region.top].map(|head| (Gauge::HEAD, head));
        for (kind, old) in [(Gauge::REGION, both)].into_iter().chain(heads) {
            add_gauge(&mut report, Gauge::new(kind, Unit::Bytes, 0, None), old);
        }
    }
    for (empty, list) in [
        (Gauge::from(SharedArenaStats::default()), old.shared_arenas),
        (ResidencyStats::default().into(), old.residencies),
        (PoolStats::default().into(), old.pools),
    ] {
        (list.into_iter()).for_each(|old| add_gauge(&mut report, empty.clone(), old));
    }
    if let Some(audit) = old.audit {
        add_audit(&mut report, audit);
    }
    Ok(report)
}

fn frame(old: OldFrame) -> FrameRecord {
    FrameRecord {
        ms: old.whole_ms.unwrap_or(old.record.ms),
        update_ms: old.whole_ms.and(Some(old.record.ms)),
        ..old.record
    }
}

/// `empty` is a gauge of the right kind, which says what totals that kind has.
fn add_gauge(report: &mut Report, mut empty: Gauge, old: Sizing) {
    let other = |name: &str| old.others.get(&name.replace(' ', "_"))?.as_u64();
    for figure in empty.figures.drain(..).filter(|figure| figure.is_a_total) {
        let name = format!("{} {}", old.name, figure.name);
        let known = report.metrics.iter().position(|it| it.name == name);
        let index = known.unwrap_or(report.metrics.len());
        report.metrics.extend(known.is_none().then(|| Metric {
            name,
            unit: figure.unit,
            ..Metric::default()
        }));
        report.metrics[index].total = other(figure.name).or(Some(old.refused));
    }
    let has_no_rule = old.capacity.is_none() && old.refused > 0;
    report.gauges.push(Gauge {
        stored_recommendation: other("recommended_capacity").filter(|_| has_no_rule),
        refusals: old.refused.saturating_add(other("recycled").unwrap_or(0)),
        refusals_are_new: false,
        capacity: old.capacity,
        peak: old.peak_bytes,
        mean: old.mean_peak_bytes,
        name: old.name,
        ..empty
    });
}

fn add_audit(report: &mut Report, old: OldAudit) {
    let (mut rows, added) = (old.rows, old.added);
    rows.extend(added.observers.into_iter().map(|row| Row {
        is_nested: true,
        ..row
    }));
    // Only Bevy apps could write this format.
    let bevy = Engine {
        has_crate: Some(|name| name.starts_with("bevy_")),
        plumbing: &[],
    };
    for row in &mut rows {
        row.is_the_games_own = bevy.is_the_games_own(row);
        let mut sites = std::mem::take(&mut row.sites);
        let is_own = |place: &_| bevy.is_the_games(place, row);
        for site in sites.iter_mut().filter(|site| !is_own(&site.location())) {
            site.from = site.callers.iter().find(|caller| is_own(caller)).cloned();
        }
        row.sites = sites;
    }
    // The audit kept a second list of the slowest frames, by a clock of its own.
    let slow_frames = added.slowest_frames.iter().map(|slow| {
        let row = slow.row.and_then(|row| rows.get(row));
        let in_bytes = |bytes| Cost {
            bytes,
            ..Cost::default()
        };
        let sites = row.into_iter().flat_map(|row| &row.sites);
        slow_frame::SlowFrame {
            frame: slow.frame,
            ms: slow.ms,
            row: slow.row,
            cost: in_bytes(slow.row_bytes as f64),
            usual: in_bytes(row.map_or(0.0, |row| row.mean_bytes)),
            site: sites.max_by_key(|site| site.worst_frame_bytes).cloned(),
        }
    });
    let slow_frames = slow_frames.collect();
    for slow in added.slowest_frames {
        let list = &mut report.slowest_frames;
        let is_same =
            |it: &FrameRecord| (it.frame, it.heap_bytes) == (slow.frame, Some(slow.bytes));
        if !list.iter().any(is_same) {
            list.push(FrameRecord {
                frame: slow.frame,
                ms: slow.ms,
                heap_allocations: Some(slow.allocations),
                heap_bytes: Some(slow.bytes),
                ..FrameRecord::default()
            });
        }
    }
    (report.slowest_frames).sort_by(|a, b| b.ms.total_cmp(&a.ms));
    let is_measured = |coverage: &str| ["complete", "incomplete"].contains(&coverage);
    report.audit = Some(Audit {
        counter_installed: old.counter_installed,
        counter_misses_calls: added.counter_misses_calls,
        has_live_bytes: is_measured(&added.live_coverage),
        lost_blocks: added.live_coverage == "incomplete",
        has_sites: is_measured(&added.site_coverage),
        lost_sites: added.site_coverage == "incomplete",
        first_frame: added.first_frame,
        frames: old.frames,
        seconds: added.seconds,
        frames_per_sample: added.frames_per_sample,
        rows,
        slow_frames,
        ..Audit::default()
    });
}
