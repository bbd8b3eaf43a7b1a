//! What the demo reports, checked from outside: by a preloaded `malloc`, and on Tracy's socket.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::program::{CACHE, PROGRAM, column, demo, json, shared, steady_heap_calls, succeed};

#[test]
#[cfg(all(
    target_env = "gnu",
    target_pointer_width = "64",
    not(feature = "mimalloc")
))]
fn a_preloaded_malloc_sees_no_call_in_steady_frames() {
    let folder = tempfile::tempdir().unwrap();
    let counter = folder.path().join("count_malloc.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/demo/count_malloc.c");
    succeed(
        Command::new("cc")
            .args(["-shared", "-fPIC", source, "-ldl", "-o"])
            .arg(&counter),
    );
    let calls = |mode: &str| {
        let said = crate::program::text(
            &succeed(
                demo(&format!(
                    "--frames 270 --characters 30 --fps 120 --memory {mode}"
                ))
                .env("LD_PRELOAD", &counter),
            )
            .stderr,
        );
        let (sleeps, calls) = said.trim().split_once(' ').unwrap();
        assert!(sleeps.parse::<u32>().unwrap() > 20, "{said}");
        calls.parse::<u64>().unwrap()
    };
    assert!(calls("heap") > 100);
    assert_eq!(calls("arena"), 0);
}

#[test]
fn tracy_receives_the_reports_values_frame_for_frame() {
    let Some(source) = shared("tracy-wire") else {
        return;
    };
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tracy-wire");
    fs::create_dir_all(copy.join("src")).unwrap();
    for file in ["Cargo.toml", "src/main.rs"] {
        fs::write(copy.join(file), fs::read(source.join(file)).unwrap()).unwrap();
    }
    succeed(
        Command::new(env!("CARGO"))
            .args(["build", "--quiet", "--target-dir", "target"])
            .current_dir(&copy),
    );

    let folder = tempfile::tempdir().unwrap();
    let mut viewer = Command::new(copy.join("target/debug/tracy-wire"));
    viewer
        .arg(PROGRAM)
        .args("--tracy --frames 200 --characters 100 --json run.json".split(' '));
    let wire = json(viewer.env("FRAME_DEMO_CACHE", CACHE).current_dir(&folder));
    let run: Value =
        serde_json::from_slice(&fs::read(folder.path().join("run.json")).unwrap()).unwrap();

    assert_eq!(
        (&wire["frames"], steady_heap_calls(&run)),
        (&200.into(), 0.0)
    );
    // Two resident blocks, two sections and three forms.
    assert_eq!(wire["pool_allocations"], 7);
    for plot in [
        "heap allocations",
        "arena allocations",
        "arena peak bytes",
        "level bytes",
        "form bytes",
    ] {
        assert_eq!(
            wire["plots"][plot],
            Value::from(column(&run, &plot.replace(' ', "_"))),
            "{plot}"
        );
    }
}

#[test]
fn tracy_says_that_it_waits_and_ctrl_c_gives_up() {
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let mut child = demo("--tracy --json -")
        .env("TRACY_PORT", port.to_string())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(
        said.next()
            .unwrap()
            .unwrap()
            .starts_with("waiting for a Tracy")
    );
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert_eq!(
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["frames"],
        0
    );
}
