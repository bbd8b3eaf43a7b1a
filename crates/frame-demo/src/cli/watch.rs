//! A run that is drawn, for `--window` and `--screenshot`.

use anyhow::{Context, Result};

use super::args::Drawn;
use super::output::Outputs;
use super::run::{RendererCosts, Run, Runner};
use crate::engine::memory::Mode;
use crate::prepare::scenario::Scenario;
use crate::window::{Display, Renderer, Session};

/// A window with no `--frames` stays open, and its outputs list this many of its latest frames.
const KEPT_FRAMES: usize = 60 * 60 * 60;

pub enum Watcher {
    Window {
        display: Box<Display>,
        has_end: bool,
    },
    Offscreen(Box<Renderer>),
}

impl Watcher {
    /// Finds the display or the adapter, so that a missing one is known before any content is made.
    pub fn new(flags: &Drawn, has_end: bool) -> Result<Self> {
        Ok(if flags.window {
            let display = Box::new(Display::connect()?);
            Self::Window { display, has_end }
        } else {
            Self::Offscreen(Box::new(Renderer::offscreen()?))
        })
    }

    /// If drawing fails in mid-run, the results so far are still written.
    pub fn run(self, runner: &Runner, outputs: &Outputs) -> Result<()> {
        let mut scenario = runner.scenario.clone();
        let start = |scenario: &Scenario, modes: &[Mode]| {
            Ok::<_, anyhow::Error>(Session::new(runner.build_app(scenario, modes)?, scenario))
        };
        let (mut session, renderer, frames);
        match self {
            Self::Window { display, has_end } => {
                frames = has_end.then_some(scenario.frames);
                scenario.frames = frames.unwrap_or(KEPT_FRAMES);
                session = start(&scenario, &Mode::ALL)?;
                renderer = display.run(&mut session, frames, scenario.fps, runner.interrupted);
            }
            Self::Offscreen(offscreen) => {
                frames = Some(scenario.frames);
                session = start(&scenario, &[scenario.memory])?;
                renderer = runner
                    .for_each_frame("", || session.step())
                    .map(|()| *offscreen);
            }
        }
        let frames_run = session.frames();
        if frames_run == 0 && renderer.is_err() {
            return renderer.map(drop);
        }

        let pictured = renderer.and_then(|mut renderer| match &outputs.screenshot {
            Some(file) => {
                let png = renderer
                    .screenshot(&mut session)
                    .context("cannot take the screenshot")?;
                file.write(|out| out.write_all(&png))
            }
            None => Ok(()),
        });
        scenario.frames = frames.unwrap_or(frames_run);
        scenario.memory = *session.world().resource();
        let mut run = Run::of(scenario, session.world());
        session.leave_out_drawing(&mut run.report);
        let drawing = session.drawing;
        run.renderer = Some(RendererCosts {
            heap_allocations: drawing.heap_calls,
            gpu_arena_wanted_bytes: drawing.arena.max_wanted_bytes,
            gpu_arena_capacity: drawing.arena.capacity,
            gpu_arena_refused_frames: drawing.arena.refused_frames,
        });
        match (pictured, outputs.write(&run)) {
            (Err(first), Err(second)) => anyhow::bail!("{first:#}; {second:#}"),
            (first, second) => first.and(second),
        }
    }
}
