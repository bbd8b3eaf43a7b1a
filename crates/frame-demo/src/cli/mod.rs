//! The program's three commands.

mod args;
mod compare;
mod json;
mod output;
mod progress;
mod run;
mod signals;
mod summary;
#[cfg_attr(not(feature = "window"), path = "watch_off.rs")]
mod watch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use frame_telemetry::tracy::Session;

use crate::game::WARMUP_FRAMES;
use crate::prepare::content::{Cache, Content};
use crate::prepare::import::{ClipChoice, Model};
use args::{Command, CommandLine, Drawn, Flags};
use compare::Comparison;
use output::{Destination, Outputs, say};
use run::Runner;
use signals::{INTERRUPTED, Signals};
use watch::Watcher;

/// Runs the command line. Exit status 1 is a failure, 2 a bad flag, and 130 an interrupted run.
pub fn main() -> ExitCode {
    let CommandLine {
        command,
        flags,
        drawn,
    } = CommandLine::parse();
    let status = match command {
        None => simulate(&flags, &drawn, None),
        Some(Command::Compare { flags, rounds }) => {
            simulate(&flags, &Drawn::default(), Some(rounds))
        }
        Some(Command::Pose {
            file,
            animations,
            clip,
            time,
        }) => pose(&file, &animations, clip.as_ref(), time),
    };
    status.unwrap_or_else(|error| {
        say(&format!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

/// One run or, with `rounds`, a comparison.
fn simulate(flags: &Flags, drawn: &Drawn, rounds: Option<usize>) -> Result<ExitCode> {
    let signals = Signals::watch()?;
    let scenario = flags.scenario()?;
    if rounds.is_some() {
        ensure!(
            scenario.frames > WARMUP_FRAMES,
            "compare needs --frames above the {WARMUP_FRAMES} of warm-up"
        );
        if flags.memory.is_some() {
            say("compare runs every mode, so --memory has no effect");
        }
    }
    let inputs = (scenario.models.iter().chain(&scenario.animations)).chain(&flags.scenario);
    let outputs = Outputs::check(
        flags.json.as_deref(),
        flags.report.as_deref(),
        drawn.screenshot.as_deref(),
        inputs,
    )?;
    let watcher = (drawn.window || drawn.screenshot.is_some())
        .then(|| Watcher::new(drawn, flags.frames.is_some()))
        .transpose()?;
    let content = Content::prepare(&scenario, &mut Cache::for_user(), &mut say)?;
    let interrupted = signals.defer();

    let _tracy = flags
        .tracy
        .then(|| wait_for_tracy(interrupted))
        .transpose()?;
    let runner = Runner {
        scenario: &scenario,
        content: &content,
        audit: flags.audit,
        tracy: flags.tracy,
        tracy_detail: flags.tracy_detail,
        interrupted,
    };
    match (rounds, watcher) {
        (Some(rounds), _) => outputs.write(&Comparison::run(&runner, rounds)?)?,
        (None, Some(watcher)) => watcher.run(&runner, &outputs)?,
        (None, None) => outputs.write(&runner.run(scenario.memory, "")?)?,
    }
    Ok(if interrupted.load(Relaxed) {
        INTERRUPTED.into()
    } else {
        ExitCode::SUCCESS
    })
}

fn wait_for_tracy(interrupted: &AtomicBool) -> Result<Session> {
    let session = Session::start()?;
    let port = session.port();
    say(&format!(
        "waiting for a Tracy 0.15 viewer to connect to localhost, port {port}; Ctrl-C gives up"
    ));
    while !interrupted.load(Relaxed) && !session.wait_for_viewer(Duration::from_millis(50)) {}
    Ok(session)
}

fn pose(
    file: &Path,
    animations: &[PathBuf],
    clip: Option<&ClipChoice>,
    time: f32,
) -> Result<ExitCode> {
    let world = Model::load(file)
        .and_then(|model| model.with_clips_from(animations))
        .and_then(|model| {
            for notice in model.notices() {
                say(&format!("{}: {notice}", file.display()));
            }
            model.pose(clip, time)
        })
        .with_context(|| file.display().to_string())?;
    let world: BTreeMap<_, _> = world
        .into_iter()
        .map(|(node, matrix)| (node, matrix.to_cols_array()))
        .collect();
    Destination::StandardOutput
        .write(|out| json::write(out, BTreeMap::from([("world", world)])))?;
    Ok(ExitCode::SUCCESS)
}
