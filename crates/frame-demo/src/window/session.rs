//! The running app, with what a viewer must remember of its earlier frames.

use std::collections::VecDeque;

use anyhow::Result;
use bevy_app::App;
use bevy_ecs::world::World;
use bevy_frame_memory::FrameTelemetry;
use frame_gpu::GpuArenaStats;
use frame_telemetry::{Report, heap_stats};

use super::view::View;
use crate::engine::memory::Mode;
use crate::game::combat::Hit;
use crate::game::{self, Lists};
use crate::prepare::scenario::Scenario;

/// How many frames a hit's sparks and label last.
pub const HIT_FRAMES: u32 = 45;

/// What one frame of the simulation cost.
#[derive(Clone, Copy)]
pub struct Sample {
    pub mode: Mode,
    pub heap_calls: u64,
    pub ms: f32,
}

/// What drawing last cost, the panel and wgpu included.
#[derive(Clone, Copy, Default)]
pub struct Drawing {
    pub heap_calls: u64,
    pub ms: f32,
    pub arena: GpuArenaStats,
}

pub struct Session {
    pub(super) app: App,
    /// The mode of the next frame.
    pub(super) mode: Mode,
    pub(super) is_paused: bool,
    pub(super) view: View,
    pub(super) frames: usize,
    /// The latest frames, oldest first, and as many as the telemetry keeps.
    pub(super) samples: VecDeque<Sample>,
    history_frames: usize,
    /// The hits that still show, oldest first, each with its age in frames.
    pub(super) hits: VecDeque<(Hit, u32)>,
    pub drawing: Drawing,
}

/// Runs `work`, and counts the heap calls that any thread makes meanwhile.
pub(super) fn count_heap_calls<R>(work: impl FnOnce() -> R) -> (R, u64) {
    let calls = || heap_stats().map_or(0, |heap| heap.allocations);
    let before = calls();
    (work(), calls() - before)
}

impl Session {
    /// `app` must have been built for `scenario`, whose frames size the history.
    pub fn new(app: App, scenario: &Scenario) -> Self {
        Self {
            app,
            mode: scenario.memory,
            is_paused: false,
            view: View::default(),
            frames: 0,
            samples: VecDeque::with_capacity(scenario.frames),
            history_frames: scenario.frames,
            hits: VecDeque::new(),
            drawing: Drawing::default(),
        }
    }

    pub fn world(&self) -> &World {
        self.app.world()
    }

    /// How many frames have run.
    pub fn frames(&self) -> usize {
        self.frames
    }

    /// Runs one frame of the game.
    pub fn step(&mut self) -> Result<()> {
        *self.app.world_mut().resource_mut() = self.mode;
        let (outcome, heap_calls) = count_heap_calls(|| game::run_frame(&mut self.app));
        let world = self.app.world();
        let record = world.resource::<FrameTelemetry>().last_frame();
        if self.samples.len() == self.history_frames {
            self.samples.pop_front();
        }
        self.samples.push_back(Sample {
            mode: self.mode,
            heap_calls,
            ms: record.map_or(0.0, |record| record.ms as f32),
        });
        self.frames += 1;

        self.hits.retain_mut(|(_, age)| {
            *age += 1;
            *age < HIT_FRAMES
        });
        self.hits
            .extend(Lists::of(world).hits.iter().map(|&hit| (hit, 0)));
        outcome
    }

    /// Notes what the frame that was just drawn cost.
    pub fn note_drawing(&mut self, drawing: Drawing) {
        self.drawing = drawing;
        let mut telemetry = self.app.world_mut().resource_mut::<FrameTelemetry>();
        telemetry.record("sparks", drawing.arena);
    }

    /// The telemetry charges a frame with every heap call since the one before, so the renderer's
    /// too. This replaces each frame's count with the simulation's own.
    pub fn leave_out_drawing(&self, report: &mut Report) {
        let first = (self.frames - self.samples.len()) as u64;
        for record in report.history.iter_mut().chain(&mut report.slowest_frames) {
            let index = record.frame.checked_sub(first);
            record.heap_allocations = index.map(|index| self.samples[index as usize].heap_calls);
        }
    }
}
