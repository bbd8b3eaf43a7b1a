//! A real Tracy client on loopback. A process can start only one, so each test runs in a child.

mod at_exit;
mod exits;
mod region;

use std::{
    env,
    hint::black_box,
    net::{Ipv4Addr, TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    sync::mpsc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use frame_memory::Arena;
use frame_telemetry::{
    Account, CountingAllocator, RowKind, Telemetry, thread_heap_stats,
    tracy::{self, Session},
    zone,
};
use libtest_mimic::{Arguments, Trial};
use streaming_budget::{Block, Region};
use tracy_stand_in::{Capture, PATIENCE, Viewer, free_port};

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

/// A test's child process, as its parent sees it.
struct Program {
    child: Child,
    port: u16,
}

impl Program {
    fn start(test: &str) -> Self {
        let port = free_port();
        let child = Command::new(env::current_exe().unwrap())
            .env("TRACY_TEST", test)
            .env("TRACY_PORT", port.to_string())
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        Self { child, port }
    }

    /// Closes its input, and expects it to exit with success.
    fn finish(mut self) {
        drop(self.child.stdin.take());
        let start = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < PATIENCE / 2, "the program hangs");
            thread::sleep(Duration::from_millis(10));
        }
        let status = self.child.wait().unwrap();
        assert!(status.success(), "{status}");
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}

fn capture(session: &Session, port: u16) -> JoinHandle<Capture> {
    let viewer = Viewer::connect(port);
    assert!(session.wait_for_viewer(PATIENCE));
    let (ready, is_ready) = mpsc::channel();
    let thread = thread::spawn(move || {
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

fn a_busy_tracy_port_is_an_error_until_it_is_free(port: u16) {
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
        after_warmup = after_warmup.or(thread_heap_stats());
    }
    let steady = thread_heap_stats().unwrap().since(after_warmup.unwrap());
    assert_eq!(steady.allocations, 0);
    let first_zone_of_a_thread = thread::spawn(|| {
        let before = thread_heap_stats().unwrap();
        drop(zone!("first"));
        thread_heap_stats().unwrap().since(before)
    });
    let first = first_zone_of_a_thread.join().unwrap();
    assert_eq!(first.allocations, 0);

    drop(session);
    at_exit::check(viewer, move |capture| {
        let peaks: Vec<_> = peaks.map(|peak| peak as f64).collect();
        assert_eq!(capture.plots["arena peak bytes"], peaks);
        assert_eq!(capture.plots["worker 0 peak bytes"], peaks);
        assert_eq!((capture.frames, capture.zones.len()), (200, 200));
        assert_eq!(
            capture.messages_with("load refused: bottom needs 2048 B"),
            200
        );
    });
}

fn blocks_spills_and_systems_arrive(port: u16) {
    let (level, form) = Region::with_capacity(1 << 20).split();
    let resident = level.try_alloc(4001).unwrap();
    let session = Session::start().unwrap();
    let viewer = capture(&session, port);
    let mut telemetry = Telemetry::default().with_audit();
    telemetry.watch_region(&level);

    telemetry.begin_frame();
    let empty = [(); 2].map(|()| level.try_alloc(0).unwrap());
    let streamed = span(&form.try_alloc(5003).unwrap());
    let arena = Arena::with_capacity(16);
    arena.alloc([0_u8; 100]);
    Account::open("cull", RowKind::System)
        .run(|| (0..54_321).for_each(|_| drop(black_box(Box::new(1)))));
    telemetry.end_frame([arena.stats()]);
    drop(session);
    at_exit::check(viewer, move |capture| {
        assert_eq!(capture.block_events(span(&resident)), (1, 0));
        assert_eq!(capture.block_events(streamed), (1, 1));
        assert_eq!(capture.block_events(span(&empty[0])), (0, 0));
        assert_eq!(capture.plots["allocations: cull"], [54_321.0]);
        assert_eq!(
            capture.messages_with("worker 0 arena ran out: it has 16 B"),
            1
        );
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
        telemetry.live().frames
    );
    let viewer = thread::spawn(|| second.capture());
    telemetry.end_frame([]);
    drop(session);
    at_exit::check(viewer, move |capture| {
        assert_eq!(capture.block_events(span(&resident)), (1, 0))
    });
}

fn main() {
    macro_rules! named {
        ($kind:ty; $($test:path,)*) => { [$((stringify!($test), $test as $kind)),*] };
    }
    // These run in the child alone, with the viewer on a thread.
    let whole = named![fn(u16);
        nothing_runs_until_a_session_starts,
        a_busy_tracy_port_is_an_error_until_it_is_free,
        every_frame_arrives_and_steady_ones_make_no_heap_call,
        blocks_spills_and_systems_arrive,
        a_second_viewer_follows_one_that_disconnected,
        region::moves_labels_and_residency_arrive,
        region::the_games_own_observer_hears_all_as_a_viewer_comes_and_goes,
    ];
    // These are called in the child with `None`, and in the parent with the child.
    let halved = named![fn(Option<Program>);
        exits::a_zone_that_outlives_its_session_still_ends,
        exits::a_program_exits_while_a_worker_stays_in_a_zone,
        exits::a_program_exits_from_inside_a_zone,
        exits::the_exit_lets_busy_workers_end_their_zones,
        exits::a_program_exits_though_its_viewer_has_stopped_reading,
        exits::a_program_exits_though_its_socket_is_full,
        exits::another_crates_client_gets_the_plots_and_no_session,
    ];
    if let Ok(chosen) = env::var("TRACY_TEST") {
        if let Some((_, test)) = halved.iter().find(|(name, _)| *name == chosen) {
            return test(None);
        }
        let (_, test) = whole.iter().find(|(name, _)| *name == chosen).unwrap();
        at_exit::install();
        return test(env::var("TRACY_PORT").unwrap().parse().unwrap());
    }
    let trial = |name: &'static str, parent: fn(Option<Program>)| {
        Trial::test(name, move || {
            parent(Some(Program::start(name)));
            Ok(())
        })
    };
    let whole = whole.map(|(name, _)| trial(name, |program| program.unwrap().finish()));
    let halved = halved.map(|(name, parent)| trial(name, parent));
    let arguments = Arguments {
        test_threads: Some(1),
        ..Arguments::from_args()
    };
    libtest_mimic::run(&arguments, whole.into_iter().chain(halved).collect()).exit();
}
