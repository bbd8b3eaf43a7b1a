//! One run of the scene in one memory mode.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use bevy_frame_memory::{AllocationAudit, FrameTelemetry};
use frame_telemetry::Report;
use rayon::ThreadPool;

use super::progress::Progress;
use crate::engine::memory::Mode;
use crate::game::world::{Streaming, StreamingCounts};
use crate::game::{self, Totals};
use crate::prepare::content::Content;
use crate::prepare::scenario::Scenario;

pub struct Runner<'a> {
    pub scenario: &'a Scenario,
    content: &'a Content,
    audit: bool,
    interrupted: &'a AtomicBool,
    workers: ThreadPool,
}

/// What a run did.
pub struct Run {
    pub scenario: Scenario,
    pub report: Report,
    pub streaming: StreamingCounts,
    pub checksum: u64,
    pub hits: u64,
    /// The memory that scratch needed: the arenas' peaks together, or the buffers kept for reuse.
    /// The heap's is not known.
    pub scratch_bytes: Option<u64>,
}

impl Run {
    pub fn is_whole(&self) -> bool {
        self.report.frames == self.scenario.frames as u64
    }
}

impl<'a> Runner<'a> {
    pub fn new(
        scenario: &'a Scenario,
        content: &'a Content,
        audit: bool,
        interrupted: &'a AtomicBool,
    ) -> Result<Self> {
        Ok(Self {
            scenario,
            content,
            audit,
            interrupted,
            workers: game::workers(scenario.workers)?,
        })
    }

    /// Runs until the last frame or an interruption. `label` starts the progress line.
    pub fn run(&self, memory: Mode, label: &str) -> Result<Run> {
        self.workers.install(|| {
            self.run_on_worker(
                Scenario {
                    memory,
                    ..self.scenario.clone()
                },
                label,
            )
        })
    }

    fn run_on_worker(&self, scenario: Scenario, label: &str) -> Result<Run> {
        let mut app = game::build_app(&scenario, self.content, self.audit)?;
        let mut progress = Progress::new(label, scenario.frames);
        let period = Duration::try_from_secs_f64(scenario.fps.recip()).unwrap_or_default();
        let mut next_start = Instant::now();
        for frame in 0..scenario.frames {
            if self.interrupted.load(Relaxed) {
                break;
            }
            progress.show(frame);
            game::run_frame(&mut app)?;
            // A late frame is not made up for by hurrying the next ones.
            next_start = (next_start + period).max(Instant::now());
            thread::sleep(next_start.saturating_duration_since(Instant::now()));
        }

        let world = app.world();
        let mut report = world.resource::<FrameTelemetry>().report();
        if let Some(audit) = world.get_resource::<AllocationAudit>() {
            report = report.with_audit(audit);
        }
        let totals = world.resource::<Totals>();
        let scratch_bytes = match scenario.memory {
            Mode::Arena => Some(report.arenas.iter().map(|arena| arena.peak_bytes).sum()),
            Mode::Reuse => Some((totals.kept_bytes)(world) as u64),
            Mode::Heap => None,
        };
        let streaming = world.resource::<Streaming>().counts();
        Ok(Run {
            scenario,
            report,
            streaming,
            checksum: totals.checksum,
            hits: totals.hits,
            scratch_bytes,
        })
    }
}
