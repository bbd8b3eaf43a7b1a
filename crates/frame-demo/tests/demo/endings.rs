//! Runs that are interrupted, or lose their pipe, disk or cache.

use std::fs::{self, File};
use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::program::{column, demo, json, refuse, steady_heap_calls, succeed, text};

/// Starts `command` with standard error on a terminal, and returns that terminal's other end.
fn on_terminal(mut command: Command) -> (Child, File) {
    let terminal = rustix_openpty::openpty(None, None).unwrap();
    (
        command
            .stdout(Stdio::piped())
            .stderr(terminal.user)
            .spawn()
            .unwrap(),
        terminal.controller.into(),
    )
}

/// Reads until the progress line has been drawn `times` times.
fn await_progress(terminal: &mut File, times: usize) {
    let mut shown = String::new();
    while shown.matches("] ").count() < times {
        let mut bytes = [0; 256];
        let len = terminal.read(&mut bytes).unwrap();
        assert!(len > 0, "{shown}");
        shown += &text(&bytes[..len]);
    }
}

#[test]
fn progress_on_a_terminal_makes_no_heap_call() {
    let (child, mut terminal) =
        on_terminal(demo("--json - --frames 200 --characters 20 --fps 400"));
    await_progress(&mut terminal, 3);
    let run: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(steady_heap_calls(&run), 0.0);
}

#[test]
fn ctrl_c_gives_the_results_so_far() {
    for (command, run) in [("", ""), ("compare", "/runs/arena")] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = demo(&format!(
            "{command} --frames 100000 --characters 20 --fps 60 --json run.json --report page.html"
        ));
        command.current_dir(&folder);
        let (child, mut terminal) = on_terminal(command);
        await_progress(&mut terminal, 2);
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.code() == Some(130) && text(&output.stdout).contains("interrupted after")
        );

        let results: Value =
            serde_json::from_slice(&fs::read(folder.path().join("run.json")).unwrap()).unwrap();
        let run = results.pointer(run).unwrap();
        assert_eq!(
            (&run["interrupted"], &run["frames"]),
            (&true.into(), &column(run, "ms").len().into())
        );
        assert!(run["frames"] != 0 && folder.path().join("page.html").exists());
    }
}

/// Waits for `condition`, for far longer than it should take.
#[track_caller]
fn await_that(mut condition: impl FnMut() -> bool) -> bool {
    (0..6000).any(|_| {
        condition() || {
            sleep(Duration::from_millis(10));
            false
        }
    })
}

fn terminate(mut child: Child) {
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    if !await_that(|| child.try_wait().unwrap().is_some()) {
        child.kill().unwrap();
    }
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_signal_ends_a_wait_on_a_stream_and_the_files_are_still_written() {
    // The first waits to open a FIFO, and the second to write more than a pipe holds.
    for json in ["fifo", "-"] {
        let folder = tempfile::tempdir().unwrap();
        succeed(Command::new("mkfifo").arg("fifo").current_dir(&folder));
        let child = demo(&format!(
            "--frames 4000 --characters 1 --workers 1 --json {json} --report page.html"
        ))
        .current_dir(&folder)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
        let has_page = await_that(|| folder.path().join("page.html").exists());
        terminate(child);
        assert!(has_page);
    }
}

#[test]
fn a_signal_ends_the_making_of_content() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = format!("sections = {:?}", ["64 MiB"; 32]);
    fs::write(folder.path().join("s.toml"), scenario).unwrap();
    let child = demo("--scenario s.toml --json run.json")
        .current_dir(&folder)
        .env("FRAME_DEMO_CACHE", "cache")
        .spawn()
        .unwrap();
    let has_begun = await_that(|| folder.path().join("cache").exists());
    terminate(child);
    // Had it gone on to the run, it would have written the results of no frames.
    assert!(has_begun && !folder.path().join("run.json").exists());
}

#[test]
fn a_closed_pipe_costs_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (_, closed) = io::pipe().unwrap();
    succeed(
        demo("--frames 2 --json - --report page.html")
            .current_dir(&folder)
            .stdout(closed.try_clone().unwrap())
            .stderr(closed),
    );
    assert!(folder.path().join("page.html").exists());
}

#[test]
fn a_stream_that_appends_to_a_log_keeps_what_was_there() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    fs::write(&log, "earlier\n").unwrap();
    succeed(
        demo("--frames 2 --json /dev/stderr")
            .stderr(File::options().append(true).open(&log).unwrap()),
    );
    assert!(
        fs::read_to_string(log)
            .unwrap()
            .starts_with("earlier\n{\"format\":2")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_named_and_costs_no_other_output() {
    let folder = tempfile::tempdir().unwrap();
    refuse(
        demo("--frames 2 --json /dev/full --report page.html")
            .current_dir(&folder)
            .stdout(Stdio::null()),
        &["/dev/full", "No space"],
    );
    assert!(folder.path().join("page.html").exists());
}

#[test]
fn runs_share_a_cache_and_recover_from_a_damaged_or_unusable_one() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("s.toml"),
        "frames = 3\ncharacters = 20\nsections = '300 kB'\nforms = '300 kB'",
    )
    .unwrap();
    let command = |cache: &str| {
        let mut command = demo("--scenario s.toml --json -");
        command.current_dir(&folder).env("FRAME_DEMO_CACHE", cache);
        command
    };
    let checksum = |cache: &str| json(&mut command(cache))["checksum"].clone();
    let together = std::thread::scope(|threads| {
        [(); 4]
            .map(|()| threads.spawn(|| checksum("cache")))
            .map(|run| run.join().unwrap())
    });
    assert!(together.iter().all(|checksum| *checksum == together[0]));

    let files: Vec<_> = fs::read_dir(folder.path().join("cache"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert_eq!(files.len(), 4);
    files
        .iter()
        .for_each(|file| fs::write(file, "damaged").unwrap());
    assert_eq!(checksum("cache"), together[0]);

    assert_eq!(checksum("s.toml/cache"), together[0]);
    assert!(text(&succeed(&mut command("s.toml/cache")).stderr).contains("using temporary files"));
    refuse(
        command("s.toml/cache").env("TMPDIR", "s.toml/tmp"),
        &["FRAME_DEMO_CACHE"],
    );
}

#[test]
fn a_cache_damaged_during_a_run_is_a_clear_error() {
    let cache = tempfile::tempdir().unwrap();
    let mut command = demo("--frames 100000 --characters 5 --fps 500");
    command.env("FRAME_DEMO_CACHE", cache.path());
    let (mut child, mut terminal) = on_terminal(command);
    await_progress(&mut terminal, 1);
    fs::read_dir(&cache)
        .unwrap()
        .for_each(|entry| fs::write(entry.unwrap().path(), "").unwrap());
    let mut shown = Vec::new();
    // Reading a terminal fails once its program has gone.
    let _ = terminal.read_to_end(&mut shown);
    assert!(
        child.wait().unwrap().code() == Some(1)
            && text(&shown).contains("the next run replaces it")
    );
}
