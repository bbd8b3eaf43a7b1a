//! The JSON of a run. Within a format, fields are only ever added.

use std::io::{self, Write};

use frame_telemetry::{ArenaSizing, AuditReport, FrameRecord, PoolSizing, RegionSizing};
use serde::{Serialize, Serializer};

use super::run::{RendererCosts, Run};
use crate::engine::memory::Mode;
use crate::game::world::StreamingCounts;

pub const FORMAT: u64 = 1;

pub fn write(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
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
    scratch_bytes: Option<u64>,
    scratch_held_bytes: Option<u64>,
    renderer: Option<RendererCosts>,
    arenas: &'a [ArenaSizing],
    region: Option<&'a RegionSizing>,
    pools: &'a [PoolSizing],
    audit: Option<&'a AuditReport>,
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
struct Column<'a, T>(&'a [FrameRecord], fn(&FrameRecord) -> T);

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
            scratch_bytes: run.scratch_bytes,
            scratch_held_bytes: run.scratch_held_bytes(),
            renderer: run.renderer,
            arenas: &report.arenas,
            region: report.region.as_ref(),
            pools: &report.pools,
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
