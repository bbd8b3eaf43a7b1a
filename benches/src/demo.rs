//! The demo's whole frame, from the figures that it reports itself.

use std::iter::once;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value;

use crate::Metric::{self, Instructions, Nanoseconds};
use crate::report::lines;
use crate::{Result, callgrind};

pub(crate) const TITLE: &str = "The demo's frame";

const MODES: [&str; 4] = ["arena", "heap", "reuse", "plain"];

/// The rival and the figure of each ratio that is shown.
const RATIOS: [(&str, &str); 4] = [
    ("plain", "mean"),
    ("plain", "p99"),
    ("heap", "mean"),
    ("reuse", "mean"),
];

const COMPARE_ROUNDS: &str = "31";
const CROWD_ROUNDS: usize = 7;
const COUNTED_FRAMES: u16 = 600;

pub(crate) fn section(metrics: &[Metric]) -> Result<String> {
    let directory = tempfile::tempdir()?;
    let system = build("", directory.path())?;
    let mimalloc = build("mimalloc", directory.path())?;
    let mut text = format!("### {TITLE}\n\n");
    if metrics.contains(&Nanoseconds) {
        text += &modes(&system, &mimalloc)?;
        text += &crowds(&system)?;
    }
    if metrics.contains(&Instructions) {
        text += &instructions(&system, &mimalloc, directory.path())?;
    }
    Ok(text)
}

/// Builds the demo as a user would, and returns a copy that the next build cannot replace.
fn build(features: &str, directory: &Path) -> Result<PathBuf> {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--release", "--package", "frame-demo"])
        .args(["--features", features])
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()?;
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let built = messages
        .filter_map(|message| Some(message.ok()?["executable"].as_str()?.to_owned()))
        .last()
        .ok_or("the demo did not build")?;
    let copy = directory.join(format!("demo-{features}{}", env::consts::EXE_SUFFIX));
    fs::copy(built, &copy)?;
    Ok(copy)
}

/// Runs the demo, and returns its JSON.
fn run(demo: &Path, arguments: &[&str]) -> Result<Value> {
    let mut command = Command::new(demo);
    let output = command.args(arguments).args(["--json", "-"]).output()?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        return Err(format!("the demo failed ({})\n{messages}", output.status).into());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn number(json: &Value, pointer: &str) -> Result<f64> {
    let found = json.pointer(pointer).and_then(Value::as_f64);
    Ok(found.ok_or(format!("the demo's JSON has no number at {pointer}"))?)
}

fn row<T: ToString>(name: &str, cells: impl IntoIterator<Item = T>) -> Vec<String> {
    let cells = cells.into_iter().map(|cell| cell.to_string());
    once(name.to_owned()).chain(cells).collect()
}

fn kib(bytes: f64) -> String {
    format!("{:.1} KiB", bytes / 1024.0)
}

/// The memory modes in three settings. Each frame's time is its median over the rounds.
fn modes(system: &Path, mimalloc: &Path) -> Result<String> {
    let headings = RATIOS.map(|(rival, figure)| format!("Against `{rival}`, {figure}"));
    let mut times = vec![row("Milliseconds a frame: mean, p99", MODES)];
    let mut noisy = vec![row("The median round's own p99, noise included", MODES)];
    let mut ratios = vec![row("Time in `arena` (95% interval)", &headings)];
    let mut memory_table = None;
    for (name, demo, workers) in [
        ("2 workers", system, "2"),
        ("1 worker", system, "1"),
        ("2 workers, on mimalloc", mimalloc, "2"),
    ] {
        eprintln!("Nanoseconds: {TITLE}, {name}");
        let json = run(
            demo,
            &["compare", "--rounds", COMPARE_ROUNDS, "--workers", workers],
        )?;
        times.push(by_mode(name, |mode| {
            let ms = |figure| number(&json, &format!("/typical/modes/{mode}/{figure}_ms"));
            Ok(format!("{:.2}, {:.2}", ms("mean")?, ms("p99")?))
        })?);
        noisy.push(by_mode(name, |mode| {
            Ok(format!(
                "{:.2}",
                number(&json, &format!("/modes/{mode}/p99_ms/median"))?
            ))
        })?);
        let ratio = |(rival, figure)| -> Result<String> {
            let part = |part| number(&json, &format!("/typical/ratios/{rival}/{figure}/{part}"));
            let (value, low, high) = (part("value")?, part("interval/0")?, part("interval/1")?);
            Ok(format!("{value:.2}× ({low:.2} to {high:.2})"))
        };
        ratios.push(row(
            name,
            RATIOS.into_iter().map(ratio).collect::<Result<Vec<_>>>()?,
        ));
        memory_table.get_or_insert(memory(&json)?);
    }
    Ok(lines(&times) + &lines(&ratios) + &lines(&noisy) + &memory_table.unwrap_or_default())
}

fn by_mode(name: &str, cell: impl Fn(&str) -> Result<String>) -> Result<Vec<String>> {
    let cells = MODES.into_iter().map(cell);
    Ok(row(name, cells.collect::<Result<Vec<_>>>()?))
}

fn memory(comparison: &Value) -> Result<String> {
    let run = |mode: &str| &comparison["runs"][mode];
    Ok(lines(&[
        row("One run, with 2 workers", MODES),
        by_mode("Heap calls in all steady frames", |mode| {
            Ok(Steady::of(run(mode))?.heap_calls.to_string())
        })?,
        by_mode("Scratch held", |mode| {
            Ok(run(mode)["scratch_held_bytes"]
                .as_f64()
                .map(kib)
                .unwrap_or_default())
        })?,
        by_mode("Milliseconds of stalls, in all", |mode| {
            Ok(format!("{:.1}", number(run(mode), "/stall_ms")?))
        })?,
    ]))
}

/// What one run needed in its steady frames.
struct Steady {
    mean_ms: f64,
    heap_calls: f64,
    pose_bytes: Option<f64>,
}

impl Steady {
    fn of(json: &Value) -> Result<Self> {
        let steady = number(json, "/warmup_frames")? as usize..number(json, "/frames")? as usize;
        let sum = |column| -> Result<f64> {
            let frame = |frame| number(json, &format!("/per_frame/{column}/{frame}"));
            steady.clone().map(frame).sum()
        };
        Ok(Self {
            mean_ms: sum("ms")? / steady.len() as f64,
            heap_calls: sum("heap_allocations")?,
            // The frame's own thread takes the first arena, and makes every list.
            pose_bytes: number(json, "/arenas/1/peak_bytes").ok(),
        })
    }
}

/// Ten times the characters. The two sizes take turns, and the round with the median ratio counts.
fn crowds(demo: &Path) -> Result<String> {
    eprintln!("Nanoseconds: {TITLE}, 10,000 characters");
    let crowd =
        |characters| Steady::of(&run(demo, &["--workers", "2", "--characters", characters])?);
    let ratio = |(few, many): &(Steady, Steady)| many.mean_ms / few.mean_ms;
    let rounds = (0..CROWD_ROUNDS).map(|_| Ok((crowd("1000")?, crowd("10000")?)));
    let mut rounds = rounds.collect::<Result<Vec<_>>>()?;
    rounds.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let round @ (few, many) = &rounds[CROWD_ROUNDS / 2];
    let mean = |run: &Steady| format!("{:.2} ms", run.mean_ms);
    Ok(lines(&[
        row("In `arena`", ["1,000 characters", "10,000"]),
        row(
            "Mean frame",
            [mean(few), format!("{}, {:.1}×", mean(many), ratio(round))],
        ),
        row(
            "Heap calls in all steady frames",
            [few.heap_calls, many.heap_calls],
        ),
        row(
            "Peak of the worker that only poses",
            [few, many].map(|run| run.pose_bytes.map(kib).unwrap_or_default()),
        ),
    ]))
}

fn instructions(system: &Path, mimalloc: &Path, directory: &Path) -> Result<String> {
    let columns = MODES
        .into_iter()
        .chain(["Against `plain`", "Against `reuse`"]);
    let mut rows = vec![row("Thousands of instructions a frame", columns)];
    for (name, demo) in [("1 worker", system), ("1 worker, on mimalloc", mimalloc)] {
        eprintln!("Instructions: {TITLE}, {name}");
        let count = |mode| -> Result<f64> {
            let frames = COUNTED_FRAMES.to_string();
            let arguments = ["--workers", "1", "--frames", &frames, "--memory", mode];
            let total =
                callgrind::count_inside("bevy_app::app::App::update", demo, &arguments, directory)?;
            Ok(total / f64::from(COUNTED_FRAMES) / 1000.0)
        };
        let (arena, reuse, plain) = (count("arena")?, count("reuse")?, count("plain")?);
        let counts = [arena, count("heap")?, reuse, plain].map(|count| format!("{count:.0}"));
        let ratios = [plain, reuse].map(|rival| format!("{:.2}×", arena / rival));
        rows.push(row(name, counts.into_iter().chain(ratios)));
    }
    Ok(lines(&rows))
}
