//! Runs in an address space that is too small for them, or only just large enough.

use std::fs;
use std::process::Command;

use crate::program::{CACHE, PROGRAM, demo, refuse, succeed, text};

fn within(kib: usize, flags: &str) -> Command {
    let mut command = Command::new("sh");
    command
        .args([
            "-c",
            &format!("ulimit -v {kib} && exec \"$0\" {flags}"),
            PROGRAM,
        ])
        .env("FRAME_DEMO_CACHE", CACHE);
    command
}

#[test]
fn a_run_that_cannot_fit_is_refused_and_the_setting_is_named() {
    for (flags, setting) in [
        ("--characters 250000 --workers 2", "`characters`"),
        ("--frames 10000000 --workers 2", "`frames`"),
        ("--workers 256", "`arena`"),
        ("compare --frames 1000000 --characters 1", "rounds"),
    ] {
        refuse(&mut within(600_000, flags), &["not enough memory", setting]);
    }
}

/// Finds, to within 2 MB, the least memory in which the run starts. It must never abort on the way.
#[test]
fn a_run_that_starts_writes_its_results_however_little_memory_is_left() {
    succeed(&mut demo("--frames 1 --characters 1"));
    let flags =
        "--frames 2 --workers 3 --characters 20000 --audit --json run.json --report page.html";
    let folder = tempfile::tempdir().unwrap();
    let (mut refused, mut ran) = (30_000, 286_000);
    while ran - refused > 2000 {
        let kib = usize::midpoint(refused, ran);
        let mut command = within(kib, flags);
        let output = command.current_dir(&folder).output().unwrap();
        let said = text(&output.stderr);
        match output.status.code() {
            Some(0) if fs::remove_file(folder.path().join("run.json")).is_ok() => ran = kib,
            Some(1) if said.contains("not enough memory") => refused = kib,
            _ => panic!("{command:?}: {}: {said}", output.status),
        }
    }
    assert!(refused > 30_000 && ran < 286_000, "{refused}");
}

#[test]
fn content_that_cannot_be_made_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("s.toml"), "sections = '200 MiB'").unwrap();
    refuse(
        within(300_000, "--scenario s.toml").current_dir(&folder),
        &["not enough memory", "making section 1"],
    );
}
