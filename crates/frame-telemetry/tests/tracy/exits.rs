//! The ways for a program to end. Each test has two halves: the program, in a child process, and
//! the viewer, which outlives it.

use std::{io, mem, process, sync::mpsc, thread, time::Duration};

use frame_telemetry::{
    Telemetry,
    tracy::{self, Session},
    zone,
};
use streaming_budget::Region;
use tracy_stand_in::{Capture, PATIENCE, Viewer};

use crate::Program;

const FRAMES: u64 = 10;

/// Starts a session, and runs some frames for the viewer.
fn play() -> Session {
    let session = Session::start().unwrap();
    assert!(session.wait_for_viewer(PATIENCE));
    let mut telemetry = Telemetry::default();
    for _ in 0..FRAMES {
        telemetry.end_frame([]);
    }
    session
}

/// Views a program to its end. Whatever that end is, the frames arrive.
fn view(program: Program) -> Capture {
    let viewer = Viewer::connect(program.port);
    let capture = thread::spawn(|| viewer.capture());
    program.finish();
    let capture = capture.join().unwrap();
    assert_eq!(capture.frames, FRAMES);
    assert_eq!(capture.plots["arena allocations"].len() as u64, FRAMES);
    capture
}

fn zones(capture: &Capture) -> Vec<(&str, &str, bool)> {
    let zones = capture.zones.iter();
    zones.map(|it| (&*it.name, &*it.thread, it.ended)).collect()
}

pub fn a_zone_that_outlives_its_session_still_ends(program: Option<Program>) {
    let Some(program) = program else {
        let session = play();
        let zone = zone!("outlives");
        drop(session);
        drop(zone!("too late"));
        return drop(zone);
    };
    let capture = view(program);
    assert!(capture.released);
    assert_eq!(zones(&capture), [("outlives", "Main thread", true)]);
}

pub fn a_program_exits_while_a_worker_stays_in_a_zone(program: Option<Program>) {
    let Some(program) = program else {
        let _session = play();
        let (started, has_started) = mpsc::channel();
        thread::spawn(move || {
            tracy::set_thread_name("worker");
            let _zone = zone!("for ever");
            started.send(()).unwrap();
            loop {
                thread::park();
            }
        });
        return has_started.recv().unwrap();
    };
    let capture = view(program);
    assert!(!capture.released);
    assert_eq!(zones(&capture), [("for ever", "worker", false)]);
}

pub fn a_program_exits_from_inside_a_zone(program: Option<Program>) {
    let Some(program) = program else {
        let _session = play();
        let _zone = zone!("quit");
        process::exit(0);
    };
    let capture = view(program);
    assert!(!capture.released);
    assert_eq!(zones(&capture), [("quit", "Main thread", false)]);
}

pub fn the_exit_lets_busy_workers_end_their_zones(program: Option<Program>) {
    let Some(program) = program else {
        // The session is never dropped, as when a game calls `process::exit`.
        mem::forget(play());
        let (started, have_started) = mpsc::channel();
        // Half of them exit as the client stops, and half are still going when the process ends.
        for stays in [true, false, true, false] {
            let mut started = Some(started.clone());
            thread::spawn(move || {
                while stays || tracy::is_connected() {
                    let _zone = zone!("task");
                    if let Some(started) = started.take() {
                        started.send(()).unwrap();
                    }
                    thread::sleep(Duration::from_millis(5));
                }
            });
        }
        return assert_eq!(have_started.iter().take(4).count(), 4);
    };
    let capture = view(program);
    assert!(capture.released && capture.zones.len() >= 4);
}

pub fn a_program_exits_though_its_viewer_has_stopped_reading(program: Option<Program>) {
    let Some(program) = program else {
        let _session = play();
        return;
    };
    let _stalled = Viewer::connect(program.port);
    program.finish();
}

pub fn a_program_exits_though_its_socket_is_full(program: Option<Program>) {
    let Some(program) = program else {
        let _session = play();
        let (level, _) = Region::with_capacity(64).split();
        let mut telemetry = Telemetry::default();
        telemetry.watch_region(&level);
        telemetry.begin_frame();
        // Each new label is a message. These 18 MB do not compress, and no socket holds as much.
        let mut block = level.try_alloc(64).unwrap();
        let text: String = (0..1 << 17).map(|_| fastrand::alphanumeric()).collect();
        for at in (0..text.len() - 64).step_by(64).cycle().take(300_000) {
            block.relabel(&text[at..at + 64]);
        }
        return;
    };
    let _stalled = Viewer::connect(program.port);
    program.finish();
}

/// With `tracy-standalone` on, the client that Bevy's `trace_tracy` starts is on-demand too: the
/// stand-in connects to no other kind.
pub fn another_crates_client_gets_the_plots_and_no_session(program: Option<Program>) {
    let Some(program) = program else {
        let client = tracy_client::Client::start();
        let error = Session::start().unwrap_err().to_string();
        assert!(error.contains("already started"), "{error}");
        while !tracy::is_connected() {
            thread::sleep(Duration::from_millis(1));
        }
        drop(zone!("ours"));
        Telemetry::default().end_frame([]);
        client.message("done", 0);
        // Nothing delivers that client's last events at exit, so wait for the viewer to have them.
        return drop(io::read_to_string(io::stdin()));
    };
    let capture = Viewer::connect(program.port).capture_until(|message| message == "done");
    program.finish();
    assert_eq!(capture.plots["arena allocations"], [0.0]);
    assert_eq!(zones(&capture), [("ours", "Main thread", true)]);
    assert_eq!(capture.frames, 0, "the owner marks the frames");
}
