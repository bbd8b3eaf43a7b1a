//! One run of the scene in one memory mode.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use bevy_app::App;
use bevy_ecs::world::World;
use bevy_frame_memory::{FrameTelemetry, FrameTelemetryPlugin};
use frame_telemetry::tracy::tracy_client::Client;
use frame_telemetry::{Report, zone};

use super::progress::Progress;
use crate::engine::memory::{Mode, Reuse};
use crate::game::world::{Streaming, StreamingCounts};
use crate::game::{self, ResultsRoom, Totals};
use crate::prepare::content::Content;
use crate::prepare::scenario::Scenario;

pub struct Runner<'a> {
    pub scenario: &'a Scenario,
    pub content: &'a Content,
    pub audit: bool,
    pub tracy: bool,
    pub tracy_detail: bool,
    pub interrupted: &'a AtomicBool,
}

/// What a run did.
pub struct Run {
    pub scenario: Scenario,
    pub report: Report,
    pub streaming: StreamingCounts,
    pub checksum: u64,
    pub hits: u64,
    /// The memory that scratch keeps from frame to frame: arenas of the recommended size for every
    /// worker, or the buffers kept for reuse. The heap's is not known.
    pub scratch_held_bytes: Option<u64>,
    /// `None` unless the run was drawn.
    pub renderer: Option<RendererCosts>,
}

/// What drawing cost. The report's own figures leave it out.
#[derive(Clone, Copy, serde::Serialize)]
pub struct RendererCosts {
    /// In the last frame that was drawn.
    pub heap_allocations: u64,
    /// The most that any frame wanted.
    pub gpu_arena_wanted_bytes: u64,
    pub gpu_arena_capacity: u64,
    pub gpu_arena_refused_frames: u64,
}

impl Run {
    /// The results so far of the app that `world` belongs to.
    pub fn of(scenario: Scenario, world: &World) -> Self {
        world.resource::<ResultsRoom>().release();
        let report = world.resource::<FrameTelemetry>().report();
        let totals = world.resource::<Totals>();
        let scratch_held_bytes = match scenario.memory {
            Mode::Arena => {
                (report.recommended_arena_capacity()).map(|it| it * scenario.workers as u64)
            }
            Mode::Reuse => Some(world.resource::<Reuse>().kept_bytes() as u64),
            Mode::Heap | Mode::Plain => None,
        };
        Self {
            scenario,
            report,
            streaming: world.resource::<Streaming>().counts(),
            checksum: totals.checksum,
            hits: totals.hits,
            scratch_held_bytes,
            renderer: None,
        }
    }

    /// The heap calls of all steady frames together.
    pub fn steady_heap_calls(&self) -> u64 {
        self.report
            .steady_frames()
            .filter_map(|frame| frame.heap_allocations)
            .sum()
    }

    pub fn is_whole(&self) -> bool {
        self.report.frames == self.scenario.frames as u64
    }
}

impl Runner<'_> {
    /// Runs until the last frame or an interruption. `label` starts the progress line.
    pub fn run(&self, memory: Mode, label: &str) -> Result<Run> {
        let scenario = Scenario {
            memory,
            ..self.scenario.clone()
        };
        let mut app = self.build_app(&scenario, &[memory])?;
        if let Some(tracy) = Client::running() {
            tracy.message(
                &format!("{label}run begins, memory mode: {}", memory.name()),
                0,
            );
        }
        self.for_each_frame(label, || game::run_frame(&mut app))?;
        Ok(Run::of(scenario, app.world()))
    }

    /// The app, with what the flags ask to see of it. It can be switched among `modes`.
    pub fn build_app(&self, scenario: &Scenario, modes: &[Mode]) -> Result<App> {
        game::build_app_with_modes(scenario, self.content, self.audit, modes, |app| {
            if self.tracy_detail {
                app.add_plugins(FrameTelemetryPlugin::default().with_tracy_detail());
            }
            if self.tracy {
                (app.world_mut().resource_mut::<FrameTelemetry>()).record_call_sites();
            }
        })
    }

    /// Calls `run_frame` at the scenario's pace, and shows the progress.
    pub fn for_each_frame(
        &self,
        label: &str,
        mut run_frame: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let mut progress = Progress::new(label, self.scenario.frames);
        let period = Duration::try_from_secs_f64(self.scenario.fps.recip()).unwrap_or_default();
        let mut next_start = Instant::now();
        for frame in 0..self.scenario.frames {
            if self.interrupted.load(Relaxed) {
                break;
            }
            progress.show(frame);
            run_frame()?;
            let _zone = zone!("pace");
            // A late frame is not made up for by hurrying the next ones.
            next_start = (next_start + period).max(Instant::now());
            thread::sleep(next_start.saturating_duration_since(Instant::now()));
        }
        Ok(())
    }
}
