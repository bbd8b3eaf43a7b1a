//! The ways for a program to end.

use std::{mem, process, sync::mpsc, thread, time::Duration};

use frame_telemetry::{
    Telemetry,
    tracy::{self, Session, tracy_client},
    zone,
};
use streaming_budget::Region;
use tracy_stand_in::{Capture, Program, Viewer};

use crate::connect;

const FRAMES: usize = 10;

/// Starts a session, and runs some frames for the viewer.
fn play() -> Session {
    let (session, mut telemetry) = (connect(), Telemetry::default());
    (0..FRAMES).for_each(|_| _ = telemetry.end_frame([]));
    session
}

/// Views a program to its end. Whatever that end is, the frames arrive.
fn view(mut program: Program) -> Capture {
    let capture = program.view();
    assert_eq!(capture.by_frame("heap allocations").len(), FRAMES);
    capture
}

fn zones(capture: &Capture) -> Vec<(&str, &str, bool)> {
    let zones = capture.zones.iter();
    zones
        .map(|it| (&*it.name, &*it.thread, it.end.is_some()))
        .collect()
}

pub fn a_zone_that_outlives_its_session_still_ends(program: Option<Program>) {
    let Some(program) = program else {
        let session = play();
        let zone = zone!("outlives");
        drop(session);
        drop(zone!("too late"));
        return drop(zone);
    };
    assert_eq!(zones(&view(program)), [("outlives", "Main thread", true)]);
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
    assert_eq!(zones(&view(program)), [("for ever", "worker", false)]);
}

pub fn a_program_exits_from_inside_a_zone(program: Option<Program>) {
    let Some(program) = program else {
        let _session = play();
        let _zone = zone!("quit");
        process::exit(0);
    };
    // On Windows that exit runs no handler, and the manual promises nothing.
    if !cfg!(windows) {
        assert_eq!(zones(&view(program)), [("quit", "Main thread", false)]);
    }
}

pub fn threads_may_use_the_client_until_the_process_ends(program: Option<Program>) {
    let Some(program) = program else {
        mem::forget(play());
        let (started, have_started) = mpsc::channel();
        // Half of them exit as the session closes, and half are still going when the process ends.
        for stays in [true, false, true, false] {
            let mut started = Some(started.clone());
            thread::spawn(move || {
                while stays || tracy::is_connected() {
                    let _zone = zone!("task");
                    tracy_client::plot!("the game's own", 1.0);
                    started.take().map(|started| started.send(()));
                    thread::sleep(Duration::from_micros(50));
                }
            });
        }
        return assert_eq!(have_started.iter().take(4).count(), 4);
    };
    let capture = view(program);
    assert!(capture.zones.len() >= 4 && capture.zones.iter().all(|zone| zone.end.is_some()));
}

pub fn a_program_exits_though_its_viewer_has_stopped_reading(program: Option<Program>) {
    let Some(mut program) = program else {
        return drop(play());
    };
    let _stalled = Viewer::connect(program.port);
    program.finish();
}

pub fn a_program_exits_though_its_socket_is_full(program: Option<Program>) {
    let Some(mut program) = program else {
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

pub fn tracy_no_exit_waits_for_the_viewers_word_but_not_for_ever(program: Option<Program>) {
    let Some(program) = program else {
        return drop(play());
    };
    let start = || program.again_with(&[("TRACY_NO_EXIT", "1")]);
    assert!(view(start()).released);
    let mut program = start();
    let _stalled = Viewer::connect(program.port);
    program.finish();
}
