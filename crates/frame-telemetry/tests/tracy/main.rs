//! A real Tracy client on loopback. A process can start only one, so each test runs in a child.

mod at_exit;
mod region;
mod viewer;

use std::{
    env,
    hint::black_box,
    net::{Ipv4Addr, TcpListener, TcpStream},
    process::Command,
    sync::mpsc,
    thread::{self, JoinHandle},
    time::Duration,
};

use frame_memory::Arena;
use frame_telemetry::{
    Auditor, CountingAllocator, RowKind, Telemetry, heap_stats, mark_background_thread,
    tracy::{self, Session},
    zone,
};
use libtest_mimic::{Arguments, Trial};
use region::{
    moves_labels_and_residency_arrive, the_games_own_observer_hears_all_as_a_viewer_comes_and_goes,
};
use streaming_budget::{Block, Region};
use viewer::{Capture, Viewer};

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

const PATIENCE: Duration = Duration::from_secs(60);

fn capture(session: &Session, port: u16) -> JoinHandle<Capture> {
    let viewer = Viewer::connect(port);
    assert!(session.wait_for_viewer(PATIENCE));
    let (ready, is_ready) = mpsc::channel();
    let thread = thread::spawn(move || {
        mark_background_thread();
        ready.send(()).unwrap();
        viewer.capture()
    });
    is_ready.recv().unwrap();
    thread
}

fn span(block: &Block) -> (usize, usize) {
    (block.as_ptr().addr(), block.len())
}

fn nothing_runs_until_a_session_starts(port: u16) {
    let _zone = zone!("ignored");
    tracy::set_thread_name("ignored");
    Telemetry::default().end_frame([]);
    assert!(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err());

    let session = Session::start().unwrap();
    assert!(!session.wait_for_viewer(Duration::ZERO));
    assert!(Session::start().is_err());
    drop(session);
    assert!(Session::start().is_err());
}

fn every_frame_arrives_and_steady_ones_make_no_heap_call(port: u16) {
    let session = Session::start().unwrap();
    let viewer = capture(&session, port);
    let mut arena = Arena::with_capacity(1 << 20);
    let (level, _) = Region::with_capacity(1024).split();
    let mut telemetry = Telemetry::default();
    telemetry.watch_region(&level);
    let peaks = 700_001..700_201;
    let mut after_warmup = None;
    for peak in peaks.clone() {
        telemetry.begin_frame();
        // A site that is first reached in a steady frame.
        let _zone = after_warmup.map(|_| zone!("steady"));
        arena
            .try_alloc_layout(std::alloc::Layout::array::<u8>(peak).unwrap())
            .unwrap();
        assert!(level.try_alloc(512).is_ok() && level.try_alloc(2048).is_err());
        telemetry.end_frame([arena.stats()]);
        arena.reset();
        after_warmup = after_warmup.or(heap_stats());
    }
    let steady = heap_stats().unwrap().since(after_warmup.unwrap());
    assert_eq!(steady.allocations, steady.background_allocations);
    let first_zone_of_a_thread = thread::spawn(|| {
        let before = heap_stats().unwrap();
        drop(zone!("first"));
        heap_stats().unwrap().since(before)
    });
    let first = first_zone_of_a_thread.join().unwrap();
    assert_eq!(first.allocations, first.background_allocations);

    drop(session);
    at_exit::check(viewer, move |capture| {
        for peak in peaks {
            // Once for the frame, and once for its only worker.
            assert_eq!(capture.plot_points(peak as u64), 2, "{peak}");
        }
        assert_eq!(capture.count(b"load refused: bottom needs 2048 B"), 200);
    });
}

fn blocks_spills_and_systems_arrive(port: u16) {
    let (level, form) = Region::with_capacity(1 << 20).split();
    let resident = level.try_alloc(4001).unwrap();
    let session = Session::start().unwrap();
    let viewer = capture(&session, port);
    let mut auditor = Auditor::new().unwrap();
    let mut telemetry = Telemetry::default();
    telemetry.watch_region(&level);

    telemetry.begin_frame();
    let empty = [(); 2].map(|()| level.try_alloc(0).unwrap());
    let streamed = span(&form.try_alloc(5003).unwrap());
    let arena = Arena::with_capacity(16);
    arena.alloc([0_u8; 100]);
    (auditor.account("cull", RowKind::System))
        .run(|| (0..54_321).for_each(|_| drop(black_box(Box::new(1)))));
    auditor.end_frame();
    telemetry.end_frame([arena.stats()]);
    drop(session);
    at_exit::check(viewer, move |capture| {
        assert_eq!(capture.block_events(span(&resident)), (1, 0));
        assert_eq!(capture.block_events(streamed), (1, 1));
        assert_eq!(capture.block_events(span(&empty[0])), (0, 0));
        assert_eq!(capture.plot_points(54_321), 1);
        assert_eq!(capture.count(b"worker 0's arena spilled: it has 16 B"), 1);
    });
}

fn a_second_viewer_follows_one_that_disconnected(port: u16) {
    let session = Session::start().unwrap();
    let (level, _) = Region::with_capacity(1 << 20).split();
    let resident = level.try_alloc(4001).unwrap();
    let mut telemetry = Telemetry::default();
    telemetry.watch_region(&level);

    let first = Viewer::connect(port);
    telemetry.end_frame([]);
    let frames_before_any = first.earlier_frames;
    drop(first);
    while tracy::is_connected() {
        telemetry.end_frame([]);
        thread::sleep(Duration::from_millis(1));
    }
    telemetry.end_frame([]);

    let second = Viewer::connect(port);
    assert_eq!(
        second.earlier_frames - frames_before_any,
        telemetry.frames()
    );
    let viewer = thread::spawn(|| second.capture());
    telemetry.end_frame([]);
    drop(session);
    at_exit::check(viewer, move |capture| {
        assert_eq!(capture.block_events(span(&resident)), (1, 0))
    });
}

fn the_exit_is_clean_while_workers_still_emit_zones(port: u16) {
    let session = Session::start().unwrap();
    let viewer = capture(&session, port);
    let (started, have_started) = mpsc::channel();
    // Half of them exit as the client stops, and half are still going when the process ends.
    for stays in [true, false, true, false] {
        let started = started.clone();
        thread::spawn(move || {
            tracy::set_thread_name("worker");
            let _whole_life = zone!("outer");
            started.send(()).unwrap();
            while stays || tracy::is_connected() {
                let _zone = zone!("inner");
                thread::sleep(Duration::from_micros(20));
            }
        });
    }
    assert_eq!(have_started.iter().take(4).count(), 4);
    // The session is never dropped, as when a game calls `process::exit`.
    std::mem::forget(session);
    at_exit::check(viewer, |_| assert!(!tracy::is_connected()));
}

fn main() {
    macro_rules! tests {
        ($($test:ident,)*) => { [$((stringify!($test), $test as fn(u16))),*] };
    }
    let tests = tests![
        nothing_runs_until_a_session_starts,
        every_frame_arrives_and_steady_ones_make_no_heap_call,
        blocks_spills_and_systems_arrive,
        a_second_viewer_follows_one_that_disconnected,
        moves_labels_and_residency_arrive,
        the_games_own_observer_hears_all_as_a_viewer_comes_and_goes,
        the_exit_is_clean_while_workers_still_emit_zones,
    ];
    if let Ok(chosen) = env::var("TRACY_TEST") {
        let (_, test) = tests.iter().find(|(name, _)| *name == chosen).unwrap();
        at_exit::install();
        return test(env::var("TRACY_PORT").unwrap().parse().unwrap());
    }
    let trials = tests.map(|(name, _)| {
        Trial::test(name, move || {
            let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?
                .local_addr()?
                .port();
            let output = Command::new(env::current_exe()?)
                .env("TRACY_TEST", name)
                .env("TRACY_PORT", port.to_string())
                .output()?;
            let errors = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{}: {errors}", output.status);
            Ok(())
        })
    });
    let arguments = Arguments {
        test_threads: Some(1),
        ..Arguments::from_args()
    };
    libtest_mimic::run(&arguments, trials.into()).exit();
}
