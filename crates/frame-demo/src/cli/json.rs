//! The JSON of a run. Within a format, fields are only ever added.

use std::collections::VecDeque;
use std::io::{self, Write};

use frame_telemetry::{Audit, FrameRecord, Gauge, Report};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::run::{RendererCosts, Run};
use crate::engine::memory::Mode;
use crate::game::world::StreamingCounts;

/// Writes the fields of `body`, after the format's number.
pub fn write(out: &mut dyn Write, body: impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        format: u64,
        #[serde(flatten)]
        body: T,
    }
    serde_json::to_writer(&mut *out, &Versioned { format: 2, body })?;
    writeln!(out)
}

pub fn hex(checksum: u64) -> String {
    format!("{checksum:016x}")
}

#[derive(Serialize)]
pub struct RunJson<'a> {
    checksum: String,
    frames: u64,
    warmup_frames: u64,
    interrupted: bool,
    memory: Mode,
    characters: usize,
    workers: usize,
    seed: u64,
    #[serde(flatten)]
    streaming: StreamingCounts,
    hits: u64,
    scratch_held_bytes: Option<u64>,
    renderer: Option<RendererCosts>,
    arenas: Vec<Value>,
    region: Option<Value>,
    pools: Vec<Value>,
    audit: Option<&'a Audit>,
    per_frame: PerFrame<'a>,
}

#[derive(Serialize)]
struct PerFrame<'a> {
    ms: Column<'a, f64>,
    heap_allocations: Column<'a, Option<u64>>,
    arena_allocations: Column<'a, u64>,
    arena_peak_bytes: Column<'a, u64>,
    level_bytes: Column<'a, u64>,
    form_bytes: Column<'a, u64>,
}

/// One field of every frame, written without a copy.
struct Column<'a, T>(&'a VecDeque<FrameRecord>, fn(&FrameRecord) -> T);

impl<T: Serialize> Serialize for Column<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(self.1))
    }
}

impl<'a> RunJson<'a> {
    pub fn new(run: &'a Run) -> Self {
        let Run {
            scenario, report, ..
        } = run;
        let history = &report.history;
        Self {
            checksum: hex(run.checksum),
            frames: report.frames,
            warmup_frames: report.warmup_frames.min(report.frames),
            interrupted: !run.is_whole(),
            memory: scenario.memory,
            characters: scenario.characters,
            workers: scenario.workers,
            seed: scenario.seed,
            streaming: run.streaming,
            hits: run.hits,
            scratch_held_bytes: run.scratch_held_bytes,
            renderer: run.renderer,
            arenas: report.arenas().map(arena).collect(),
            region: region(report),
            pools: report
                .gauges_of("pool")
                .map(|it| pool(it, report))
                .collect(),
            audit: report.audit.as_ref(),
            per_frame: PerFrame {
                ms: Column(history, |frame| frame.ms),
                heap_allocations: Column(history, |frame| frame.heap_allocations),
                arena_allocations: Column(history, |frame| frame.arena_allocations),
                arena_peak_bytes: Column(history, |frame| frame.arena_peak_bytes),
                level_bytes: Column(history, |frame| frame.bottom_bytes),
                form_bytes: Column(history, |frame| frame.top_bytes),
            },
        }
    }
}

fn arena(gauge: &Gauge) -> Value {
    json!({
        "capacity": gauge.capacity, "peak_bytes": gauge.peak, "mean_peak_bytes": gauge.mean as u64,
        "spilled_frames": gauge.refusals, "recommended_capacity": gauge.recommended_capacity(),
    })
}

fn region(report: &Report) -> Option<Value> {
    let region = report.gauges_of("region").next()?;
    let mut heads = report.gauges_of("head").map(|head| {
        json!({
            "name": head.name, "peak_bytes": head.peak, "refused": head.refusals,
            "recommended_capacity": head.recommended_capacity(),
        })
    });
    Some(json!({
        "capacity": region.capacity, "peak_bytes": region.peak,
        "recommended_capacity": region.recommended_capacity(),
        "bottom": heads.next(), "top": heads.next(),
    }))
}

fn pool(gauge: &Gauge, report: &Report) -> Value {
    let total = |event: &str| {
        let name = format!("{} {event}", gauge.name);
        report.metrics.iter().find(|it| it.name == name)?.total
    };
    json!({
        "name": gauge.name, "capacity": gauge.capacity, "peak_len": gauge.peak,
        "recycled": total("recycled"), "refused": total("refused"),
        "recommended_capacity": gauge.recommended_capacity(),
    })
}
