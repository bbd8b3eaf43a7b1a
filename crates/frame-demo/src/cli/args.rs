//! The command line.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand};

use crate::engine::memory::Mode;
use crate::prepare::import::ClipChoice;
use crate::prepare::limits;
use crate::prepare::scenario::Scenario;

/// Runs an animated crowd in a streaming world, and shows what each frame asks of memory.
#[derive(Parser)]
#[command(name = "frame-demo", version, args_conflicts_with_subcommands = true)]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    pub drawn: Drawn,
}

/// The flags that draw a run, which `compare` does not take.
#[derive(Args, Default)]
pub struct Drawn {
    /// Show the run in a window, until it is closed or --frames have run [needs the `window` feature]
    #[arg(long)]
    pub window: bool,
    /// Draw the last frame to a picture, with no need of a display [needs the `window` feature]
    #[arg(long, value_name = "FILE.png")]
    pub screenshot: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the four memory modes in interleaved rounds, and print them side by side
    Compare {
        #[command(flatten)]
        flags: Flags,
        /// How many times to run each mode
        #[arg(long, value_name = "N", default_value_t = 7, allow_negative_numbers = true, value_parser = count(limits::ROUNDS))]
        rounds: usize,
    },
    /// Print the world matrix of each node of a glTF file, as JSON
    Pose {
        /// A .glb or .gltf file
        file: PathBuf,
        /// A .glb or .gltf file whose clips to add, matched by node name; may be repeated
        #[arg(long, value_name = "FILE.glb")]
        animations: Vec<PathBuf>,
        /// The clip's number, from 0, or its name [default: the rest pose]
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        clip: Option<ClipChoice>,
        /// The time in the clip; past its end, its last pose holds
        #[arg(long, value_name = "SECONDS", default_value_t = 0.0, allow_negative_numbers = true, value_parser = seconds)]
        time: f32,
    },
}

/// A flag that is given overrides the scenario.
#[derive(Args)]
pub struct Flags {
    /// Frames to run, of 1/60 s each, warm-up included [default: 600]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = count(limits::FRAMES))]
    pub frames: Option<usize>,
    /// Characters in the crowd [default: 1000]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = count(limits::CHARACTERS))]
    characters: Option<usize>,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = count(limits::WORKERS))]
    workers: Option<usize>,
    /// Where the game's memory comes from [default: arena]
    #[arg(long, value_name = "MODE", ignore_case = true)]
    pub memory: Option<Mode>,
    /// Seeds the content and the crowd [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<u64>,
    /// Pace the run to this many frames a second [default: 0, as fast as it can]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = limits::fps)]
    fps: Option<f64>,
    /// A scenario file, or one of: default, crowd, tight-budget, small-arenas, open-world
    #[arg(long, value_name = "FILE.toml")]
    pub scenario: Option<PathBuf>,
    /// A .glb or .gltf character to stream in place of the generated forms; may be repeated
    #[arg(long = "model", value_name = "FILE.glb")]
    models: Vec<PathBuf>,
    /// A .glb or .gltf file whose clips the models also play, matched by node name; may be repeated
    #[arg(long, value_name = "FILE.glb")]
    animations: Vec<PathBuf>,
    /// Write the results as JSON, to a file or, with -, alone to standard output
    #[arg(long, value_name = "FILE|-")]
    pub json: Option<PathBuf>,
    /// Write the results as one offline page of charts
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Show heap allocations by system
    #[arg(long)]
    pub audit: bool,
    /// Wait for a Tracy 0.15 viewer on this machine, and send it the run; with --audit, its call stacks too
    #[arg(long)]
    pub tracy: bool,
    /// With --tracy, also plot each worker, pool and streaming figure and, with --audit, each system
    #[arg(long, requires = "tracy")]
    pub tracy_detail: bool,
}

impl Flags {
    pub fn scenario(&self) -> Result<Scenario> {
        let base = Scenario::load(self.scenario.as_deref(), &self.models)?;
        let scenario = Scenario {
            frames: self.frames.unwrap_or(base.frames),
            characters: self.characters.unwrap_or(base.characters),
            workers: self.workers.unwrap_or(base.workers),
            memory: self.memory.unwrap_or(base.memory),
            seed: self.seed.unwrap_or(base.seed),
            fps: self.fps.unwrap_or(base.fps),
            animations: match &*self.animations {
                [] => base.animations,
                files => files.to_vec(),
            },
            ..base
        };
        scenario.check()?;
        Ok(scenario)
    }
}

fn count(max: usize) -> impl Fn(&str) -> Result<usize> + Clone {
    move |text| Ok(limits::whole(text, 1..=max as u64)? as usize)
}

fn seconds(text: &str) -> Result<f32> {
    text.parse()
        .ok()
        .filter(|seconds: &f32| seconds.is_finite())
        .context("it is not a finite number of seconds")
}
