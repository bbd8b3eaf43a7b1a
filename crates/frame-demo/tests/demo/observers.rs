//! What the demo reports, checked from outside: by a preloaded `malloc`, and on Tracy's socket.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tracy_stand_in::{Capture, Viewer, free_port};

use crate::program::{column, demo, refuse, steady_heap_calls};

#[test]
#[cfg(all(
    target_env = "gnu",
    target_pointer_width = "64",
    not(feature = "mimalloc")
))]
fn a_preloaded_malloc_sees_no_call_in_steady_frames() {
    use crate::program::succeed;
    use std::process::Command;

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

/// Starts a run with `--tracy`, and returns it with the port on which it says that it waits.
fn wait_for_tracy(args: &str, tracy_port: Option<u16>) -> (Child, u16) {
    let mut child = demo(&format!("{args} --tracy --json -"))
        .env_remove("TRACY_PORT")
        .envs(tracy_port.map(|port| ("TRACY_PORT", port.to_string())))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    let line = (said.map(Result::unwrap))
        .find(|line| line.starts_with("waiting for a Tracy"))
        .unwrap();
    let (_, rest) = line.split_once("port ").unwrap();
    (child, rest.split_once(';').unwrap().0.parse().unwrap())
}

/// Waits for the run to end, and returns its exit status and its JSON.
fn finish(child: Child) -> (Option<i32>, Value) {
    let output = child.wait_with_output().unwrap();
    let run = serde_json::from_slice(&output.stdout).unwrap();
    (output.status.code(), run)
}

/// Runs the demo to its end under a viewer.
fn view(args: &str) -> (Capture, Value) {
    let (child, port) = wait_for_tracy(args, Some(free_port()));
    let viewer = thread::spawn(move || Viewer::connect(port).capture());
    let (status, results) = finish(child);
    assert_eq!(status, Some(0));
    (viewer.join().unwrap(), results)
}

#[test]
fn tracy_receives_the_reports_values_frame_for_frame() {
    let (capture, run) = view("--frames 200 --characters 20 --workers 16");
    assert_eq!((steady_heap_calls(&run), capture.marks.len()), (0.0, 200));
    // Two resident blocks, two sections and three forms.
    assert_eq!(capture.blocks.len(), 7, "{:?}", capture.blocks);
    for zone in ["update (arena)", "cull", "pace"] {
        assert_eq!(capture.zones_named(zone).count(), 200, "{zone}");
    }
    for zone in ["sample", "blend", "skin"] {
        assert!(capture.zones_named(zone).count() > 200, "{zone}");
    }
    let first = [
        "heap allocations",
        "arena allocations",
        "level bytes",
        "form bytes",
    ];
    let names = capture.plot_names();
    assert!(names.len() <= 7 && names.starts_with(&first), "{names:?}");
    for plot in first.into_iter().chain(["arena peak bytes"]) {
        let reported = column(&run, &plot.replace(' ', "_"));
        assert_eq!(capture.by_frame(plot), reported, "{plot}");
    }
}

#[test]
fn tracy_leads_from_the_heap_modes_count_to_its_stacks() {
    let (capture, run) = view("--frames 15 --characters 40 --audit --memory heap");
    let reported = column(&run, "heap_allocations");
    assert_eq!(capture.by_frame("heap allocations"), reported);
    assert!(!capture.plot_names().contains(&"arena allocations"));
    let system = capture
        .zones
        .iter()
        .rfind(|it| it.name.contains("::animate<"));
    let calls = system.unwrap().text.split(' ').next().unwrap();
    let calls: f64 = calls.parse().unwrap();
    assert!(
        calls > reported[14] / 2.0 && calls <= reported[14],
        "{calls}"
    );
    let heap = capture.blocks.iter().filter(|block| block.pool.is_empty());
    assert!(heap.clone().count() as f64 >= steady_heap_calls(&run));
    assert!(heap.clone().all(|block| block.stack.len() > 3));
}

#[test]
fn tracy_is_told_the_mode_of_each_run_in_a_comparison() {
    let (capture, _) = view("compare --rounds 1 --frames 12 --characters 8");
    for mode in ["arena", "heap", "reuse", "plain"] {
        assert_eq!(capture.messages_with(&format!("memory mode: {mode}")), 1);
        assert_eq!(capture.zones_named(&format!("update ({mode})")).count(), 12);
    }
}

#[test]
fn tracy_says_that_it_waits_and_ctrl_c_gives_up() {
    let chosen = free_port();
    let (child, port) = wait_for_tracy("", Some(chosen));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let (status, run) = finish(child);
    assert_eq!(
        (port, status, &run["frames"]),
        (chosen, Some(130), &0.into())
    );
}

#[test]
fn tracy_names_its_real_port_when_8086_is_busy() {
    // If this fails, the port is busy already.
    let _other_program = TcpListener::bind("127.0.0.1:8086");
    let (mut child, port) = wait_for_tracy("--frames 3 --characters 1", None);
    if port == 8086 {
        child.kill().unwrap();
        panic!("it names the busy port");
    }
    assert_eq!(Viewer::connect(port).capture().marks.len(), 3);
    assert_eq!(finish(child).0, Some(0));
}

#[test]
fn a_tracy_port_that_cannot_be_used_is_an_error() {
    let other_program = TcpListener::bind("127.0.0.1:0").unwrap();
    let busy = other_program.local_addr().unwrap().port().to_string();
    let run = |port: &str, words: &[&str]| refuse(demo("--tracy").env("TRACY_PORT", port), words);
    run(&busy, &["TRACY_PORT", &busy, "in use"]);
    for port in ["tracy", "70000", "-1", "80 86"] {
        run(port, &["TRACY_PORT must be a port number"]);
    }
}
