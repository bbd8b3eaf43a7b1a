//! Starting the program, and reading what it says.

use std::process::{Command, Output};

use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_frame-demo");
pub const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");

/// The program with some space-separated arguments, and a cache that is not the user's.
pub fn demo(args: &str) -> Command {
    let mut command = Command::new(PROGRAM);
    command
        .args(args.split_whitespace())
        .env("FRAME_DEMO_CACHE", CACHE);
    command
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8(bytes.to_vec()).unwrap()
}

#[track_caller]
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        text(&output.stderr)
    );
    output
}

/// Standard output as JSON, which must be all that it holds.
#[track_caller]
pub fn json(command: &mut Command) -> Value {
    serde_json::from_slice(&succeed(command).stdout).unwrap()
}

/// Expects status 1 or 2, no result, and a message with each of `words`.
#[track_caller]
pub fn refuse(command: &mut Command, words: &[&str]) {
    let output = command.output().unwrap();
    let message = text(&output.stderr);
    assert!(
        matches!(output.status.code(), Some(1 | 2)),
        "{command:?}: {}: {message}",
        output.status
    );
    assert!(
        output.stdout.is_empty() && !message.contains("panicked"),
        "{message}"
    );
    for word in words {
        assert!(message.contains(word), "no {word:?} in: {message}");
    }
}

/// One of `per_frame`'s arrays.
pub fn column(run: &Value, name: &str) -> Vec<f64> {
    serde_json::from_value(run["per_frame"][name].clone()).unwrap()
}

pub fn steady_heap_calls(run: &Value) -> f64 {
    column(run, "heap_allocations")[run["warmup_frames"].as_u64().unwrap() as usize..]
        .iter()
        .sum()
}

/// Says why a test does nothing, or fails if every test must run.
#[cfg(feature = "window")]
pub fn skip(reason: &str) {
    assert!(std::env::var_os("REQUIRE_ALL_TESTS").is_none(), "{reason}");
    // Past the harness's capture, which would hide it.
    let note = format!("skipped: {reason}\n");
    std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
}
