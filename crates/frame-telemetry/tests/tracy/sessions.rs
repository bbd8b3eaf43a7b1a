//! Starting a client, and sharing it.

use std::{
    env, io,
    net::{Ipv4Addr, TcpListener, TcpStream},
    thread,
    time::Duration,
};

use frame_telemetry::{
    Telemetry,
    tracy::{self, Session, tracy_client},
    zone,
};
use tracy_stand_in::{PATIENCE, Program, Viewer};

use crate::connect;

fn own_port() -> u16 {
    env::var("TRACY_PORT").unwrap().parse().unwrap()
}

pub fn nothing_runs_until_a_session_starts(program: Option<Program>) {
    if let Some(mut program) = program {
        return drop(program.finish());
    }
    let _zone = zone!("ignored");
    tracy::set_thread_name("ignored");
    Telemetry::default().end_frame([]);
    assert!(TcpStream::connect((Ipv4Addr::LOCALHOST, own_port())).is_err());

    let session = Session::start().unwrap();
    assert!(!session.wait_for_viewer(Duration::ZERO));
    assert!(Session::start().is_err());
    drop(session);
    assert!(Session::start().is_err());
}

pub fn a_busy_tracy_port_is_an_error_until_it_is_free(program: Option<Program>) {
    if let Some(mut program) = program {
        return drop(program.finish());
    }
    let port = own_port();
    let other_program = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
    assert_eq!(
        Session::start().unwrap_err().to_string(),
        format!("Tracy cannot listen on port {port}, which TRACY_PORT names: address in use")
    );
    drop(other_program);
    let session = Session::start().unwrap();
    assert_eq!(session.port(), port);
    let _viewer = Viewer::connect(port);
    assert!(session.wait_for_viewer(PATIENCE));
    let error = Session::start().unwrap_err().to_string();
    assert!(error.contains("already started"), "{error}");
    // All of 127.0.0.0/8 is this machine, but only a socket on every interface answers here.
    #[cfg(target_os = "linux")]
    assert!(TcpStream::connect((Ipv4Addr::new(127, 0, 0, 2), port)).is_err());
}

pub fn a_games_own_plots_and_messages_reach_the_same_viewer(program: Option<Program>) {
    let Some(mut program) = program else {
        let _session = connect();
        tracy_client::plot!("enemies", 12.0);
        tracy_client::Client::start().message("wave 2", 0);
        Telemetry::default().end_frame([]);
        return;
    };
    let capture = program.view();
    assert_eq!(capture.by_frame("enemies"), [12.0]);
    assert_eq!(capture.messages_with("wave 2"), 1);
}

/// Runs `play` under a client that the game has started.
///
/// With `tracy-standalone` on, the client that Bevy's `trace_tracy` starts is on-demand too: the
/// stand-in connects to no other kind.
pub fn under_anothers_client(play: impl FnOnce()) {
    let client = tracy_client::Client::start();
    while !tracy::is_connected() {
        thread::sleep(Duration::from_millis(1));
    }
    play();
    client.message("done", 0);
    // Nothing delivers that client's last events at exit, so wait for the viewer to have them.
    drop(io::read_to_string(io::stdin()));
}

pub fn another_crates_client_gets_the_plots_and_no_session(program: Option<Program>) {
    let Some(mut program) = program else {
        return under_anothers_client(|| {
            let error = Session::start().unwrap_err().to_string();
            assert!(error.contains("already started"), "{error}");
            drop(zone!("ours"));
            Telemetry::default().end_frame([]);
        });
    };
    let capture = Viewer::connect(program.port).capture_until(|message| message == "done");
    program.finish();
    assert_eq!(capture.plot_names()[0], "heap allocations");
    assert_eq!(capture.zones_named("ours").count(), 1);
    assert!(capture.marks.is_empty(), "the owner marks the frames");
}
