//! The demo's whole frame, from the figures that it reports itself.

use std::iter::once;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::Value;

use crate::Metric::{self, Instructions, Nanoseconds};
use crate::report::{Section, lines};
use crate::{Result, callgrind};

pub(crate) const TITLE: &str = "The demo's frame";

const MODES: [&str; 3] = ["arena", "heap", "reuse"];

/// The rival, the figure, and the most that the arenas' may be of the rival's.
const TARGETS: [(&str, &str, f64); 3] = [
    ("heap", "mean", 0.77),
    ("heap", "p99", 0.59),
    ("reuse", "mean", 1.02),
];

const COMPARE_ROUNDS: &str = "31";
const CROWD_ROUNDS: usize = 7;
const COUNTED_FRAMES: u16 = 600;

pub(crate) fn section(metrics: &[Metric]) -> Result<Section> {
    let directory = tempfile::tempdir()?;
    let system = build("", directory.path())?;
    let mimalloc = build("mimalloc", directory.path())?;
    let mut section = Section::default();
    let mut text = format!("### {TITLE}\n\n");
    if metrics.contains(&Nanoseconds) {
        text += &modes(&system, &mimalloc, &mut section)?;
        text += &crowds(&system, &mut section)?;
    }
    if metrics.contains(&Instructions) {
        text += &instructions(&system, &mimalloc, directory.path())?;
    }
    section.text = text;
    Ok(section)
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

/// The three memory modes. The targets are for the first setting, and the rest give it context.
fn modes(system: &Path, mimalloc: &Path, section: &mut Section) -> Result<String> {
    let headings = TARGETS.map(|(rival, figure, bound)| {
        format!("Time against `{rival}`, {figure} (at most {bound}×)")
    });
    let mut times = vec![row("Milliseconds a frame: mean, p99", MODES)];
    let mut ratios = vec![row("Median of the rounds (range)", &headings)];
    let mut scratch = String::new();
    let settings = [
        ("2 workers", system, "2"),
        ("1 worker", system, "1"),
        ("2 workers, on mimalloc", mimalloc, "2"),
    ];
    for (index, (name, demo, workers)) in settings.into_iter().enumerate() {
        eprintln!("Nanoseconds: {TITLE}, {name}");
        let arguments = ["compare", "--rounds", COMPARE_ROUNDS, "--workers", workers];
        let json = run(demo, &arguments)?;
        let mut cells = Vec::new();
        for mode in MODES {
            let ms = |figure| number(&json, &format!("/modes/{mode}/{figure}_ms/median"));
            cells.push(format!("{:.2}, {:.2}", ms("mean")?, ms("p99")?));
        }
        times.push(row(name, cells.drain(..)));
        for ((rival, figure, bound), heading) in TARGETS.into_iter().zip(&headings) {
            let part = |part| number(&json, &format!("/ratios/{rival}/{figure}/{part}"));
            let (median, min, max) = (part("median")?, part("min")?, part("max")?);
            let value = format!("{median:.2}× ({min:.2} to {max:.2})");
            cells.push(match index {
                0 => section.judge(&format!("{TITLE}. {heading}"), &value, median <= bound),
                _ => value,
            });
        }
        ratios.push(row(name, cells));
        if index == 0 {
            scratch = memory(&json, section)?;
        }
    }
    Ok(lines(&times) + &lines(&ratios) + &scratch)
}

fn memory(comparison: &Value, section: &mut Section) -> Result<String> {
    let mut calls = Vec::new();
    for mode in MODES {
        let pointer = format!("/modes/{mode}/heap_allocations/median");
        calls.push(number(comparison, &pointer)?.round());
    }
    let bytes = |mode| number(comparison, &format!("/runs/{mode}/scratch_bytes"));
    let (arena, reuse) = (bytes("arena")?, bytes("reuse")?);
    let name = "Scratch needed (less than `reuse`)";
    let verdict = section.judge(&format!("{TITLE}. {name}"), &kib(arena), arena < reuse);
    Ok(lines(&[
        row("Memory, with 2 workers", MODES),
        row("Heap calls a frame", calls),
        row(name, [verdict, String::new(), kib(reuse)]),
    ]))
}

/// What one run in the arenas needed.
struct Crowd {
    mean_ms: f64,
    heap_calls: f64,
    pose_bytes: f64,
}

impl Crowd {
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
            pose_bytes: number(json, "/arenas/1/peak_bytes")?,
        })
    }
}

/// Ten times the characters. The two sizes take turns, and the round with the median ratio counts.
fn crowds(demo: &Path, section: &mut Section) -> Result<String> {
    eprintln!("Nanoseconds: {TITLE}, 10,000 characters");
    let crowd =
        |characters| Crowd::of(&run(demo, &["--workers", "2", "--characters", characters])?);
    let ratio = |(few, many): &(Crowd, Crowd)| many.mean_ms / few.mean_ms;
    let rounds = (0..CROWD_ROUNDS).map(|_| Ok((crowd("1000")?, crowd("10000")?)));
    let mut rounds = rounds.collect::<Result<Vec<_>>>()?;
    rounds.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    let round @ (few, many) = &rounds[CROWD_ROUNDS / 2];
    let mut judged = |name: &str, few: String, many: String, met| {
        let target = format!("{TITLE}, 10,000 characters. {name}");
        row(name, [few, section.judge(&target, &many, met)])
    };
    Ok(lines(&[
        row("In arenas (target)", ["1,000 characters", "10,000"]),
        judged(
            "Mean frame (at most 12×)",
            format!("{:.2} ms", few.mean_ms),
            format!("{:.2} ms, {:.1}×", many.mean_ms, ratio(round)),
            ratio(round) <= 12.0,
        ),
        judged(
            "Heap calls in all steady frames (none)",
            few.heap_calls.to_string(),
            many.heap_calls.to_string(),
            many.heap_calls == 0.0,
        ),
        judged(
            "Peak of the worker that only poses (no more)",
            kib(few.pose_bytes),
            kib(many.pose_bytes),
            many.pose_bytes <= few.pose_bytes,
        ),
    ]))
}

fn instructions(system: &Path, mimalloc: &Path, directory: &Path) -> Result<String> {
    let columns = MODES
        .into_iter()
        .chain(["Against `heap`", "Against `reuse`"]);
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
        let (arena, heap, reuse) = (count("arena")?, count("heap")?, count("reuse")?);
        let counts = [arena, heap, reuse].map(|count| format!("{count:.0}"));
        let ratios = [heap, reuse].map(|rival| format!("{:.2}×", arena / rival));
        rows.push(row(name, counts.into_iter().chain(ratios)));
    }
    Ok(lines(&rows))
}
