//! A region's moves and labels in Tracy, and the game's own observer beside it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use frame_telemetry::{
    Telemetry,
    tracy::{self, Session},
};
use streaming_budget::{Region, RegionEvent, Request, ResidencyStats};
use tracy_stand_in::{PATIENCE, Viewer};

use crate::{at_exit, capture, span};

pub fn moves_labels_and_residency_arrive(port: u16) {
    let session = Session::start().unwrap();
    let viewer = capture(&session, port);
    let (level, _) = Region::with_capacity(1 << 20).split();
    let hole = level.try_alloc(1000).unwrap();
    let request = Request::new(5003).with_label(format_args!("tile {}", 7));
    let mut block = level.try_alloc_with(request).unwrap();
    drop(hole);
    let mut telemetry = Telemetry::default();
    telemetry.watch_region(&level);

    telemetry.begin_frame();
    let before = span(&block);
    level.compact([&mut block], usize::MAX);
    block.relabel("forest\n");
    let mut stats = ResidencyStats::default();
    stats.evictions = 654_321;
    telemetry.record("tiles", stats);
    telemetry.end_frame([]);
    drop(session);
    at_exit::check(viewer, move |capture| {
        let after = span(&block);
        assert_eq!(
            [before, after].map(|place| capture.block_events(place)),
            [(1, 1), (1, 0)]
        );
        for (place, label) in [(before, "tile 7"), (after, "tile 7"), (after, r"forest\n")] {
            let message = format!("5003 B at {:#x}: {label}", place.0);
            assert_eq!(capture.messages_with(&message), 1, "{message}");
        }
        assert_eq!(capture.plots["tiles evictions"], [654_321.0]);
    });
}

pub fn the_games_own_observer_hears_all_as_a_viewer_comes_and_goes(port: u16) {
    let session = Session::start().unwrap();
    let (level, _) = Region::with_capacity(1024).split();
    let events = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&events);
    let _observing = level.add_observer(Arc::new(move |_: RegionEvent<'_>| {
        count.fetch_add(1, Relaxed);
    }));
    let mut telemetry = Telemetry::default();
    telemetry.watch_region(&level);
    let mut frame = || {
        telemetry.begin_frame();
        drop(level.try_alloc(16));
        telemetry.end_frame([]);
    };

    frame();
    let viewer = Viewer::connect(port);
    assert!(session.wait_for_viewer(PATIENCE));
    frame();
    drop(viewer);
    while tracy::is_connected() {
        frame();
        thread::sleep(Duration::from_millis(1));
    }
    frame();
    assert_eq!(events.load(Relaxed) as u64, 2 * telemetry.live().frames);
}
