//! A region's blocks, labels and refusals in Tracy, and the game's own observer beside it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use frame_telemetry::{Telemetry, thread_heap_stats, tracy};
use streaming_budget::{Region, RegionEvent, Request};
use tracy_stand_in::{Capture, PATIENCE, Program, Viewer, pause};

use crate::connect;

fn blocks(capture: &Capture) -> Vec<(&str, usize, bool)> {
    let blocks = capture.blocks.iter();
    blocks.map(|it| (&*it.pool, it.span.1, it.freed)).collect()
}

pub fn blocks_moves_and_labels_arrive(program: Option<Program>) {
    let Some(mut program) = program else {
        let (level, form) = Region::with_capacity(1 << 20).split();
        let hole = level.try_alloc(1000).unwrap();
        let request = Request::new(5003).with_label(format_args!("tile {}", 7));
        let mut block = level.try_alloc_with(request).unwrap();
        drop(hole);
        let (session, mut telemetry) = (connect(), Telemetry::default());
        telemetry.watch_region(&level);

        telemetry.begin_frame();
        let mut another = Telemetry::default();
        another.watch_region(&level);
        another.begin_frame();
        drop(another);
        level.compact([&mut block], usize::MAX);
        block.relabel("forest\n");
        let _empty = [(); 2].map(|()| level.try_alloc(0).unwrap());
        drop(form.try_alloc(4001));
        telemetry.end_frame([]);
        return drop(session);
    };
    let capture = program.view();
    let expected = [
        ("bottom", 5003, true),
        ("bottom", 5003, false),
        ("top", 4001, true),
    ];
    assert_eq!(blocks(&capture), expected);
    for (block, label) in [(0, "tile 7"), (1, "tile 7"), (1, r"forest\n")] {
        let message = format!("5003 B at {:#x}: {label}", capture.blocks[block].span.0);
        assert_eq!(capture.messages_with(&message), 1, "{message}");
    }
}

pub fn a_load_that_is_retried_gets_one_message_until_it_fits(program: Option<Program>) {
    let Some(mut program) = program else {
        let (_session, mut telemetry) = (connect(), Telemetry::default());
        let (level, _) = Region::with_capacity(1024).split();
        telemetry.watch_region(&level);
        telemetry.end_frame([]);
        let before = thread_heap_stats().unwrap();
        for _ in 0..2 {
            let obstacle = level.try_alloc(512).unwrap();
            for _ in 0..100 {
                assert!(level.try_alloc(600).is_err() && level.try_alloc(2048).is_err());
                telemetry.end_frame([]);
            }
            drop(obstacle);
            level.try_alloc(600).unwrap();
        }
        return assert_eq!(thread_heap_stats().unwrap().since(before).allocations, 0);
    };
    let capture = program.view();
    let told = |len| capture.messages_with(&format!("load refused: bottom needs {len} B"));
    assert_eq!([600, 2048].map(told), [2, 1]);
}

pub fn a_second_viewer_and_the_games_own_observer_miss_nothing(program: Option<Program>) {
    let Some(mut program) = program else {
        let (session, mut telemetry) = (connect(), Telemetry::default());
        let (level, _) = Region::with_capacity(1 << 20).split();
        let _resident = level.try_alloc(4001).unwrap();
        let events = Arc::new(AtomicU64::new(0));
        let count = Arc::clone(&events);
        let _observing = level.add_observer(Arc::new(move |_: RegionEvent<'_>| {
            count.fetch_add(1, Relaxed);
        }));
        telemetry.watch_region(&level);
        let mut frame = || {
            telemetry.begin_frame();
            drop(level.try_alloc(16));
            telemetry.end_frame([]).frame + 1
        };
        frame();
        pause("leave");
        while tracy::is_connected() {
            frame();
            thread::sleep(Duration::from_millis(1));
        }
        pause(&frame().to_string());
        assert!(session.wait_for_viewer(PATIENCE));
        let frames = frame();
        assert_eq!(events.load(Relaxed), 1 + 2 * frames);
        return drop(session);
    };
    let first = Viewer::connect(program.port);
    let frames_before_any = first.earlier_frames;
    drop((program.line(), first, program.resume()));
    let frames: u64 = program.line().parse().unwrap();
    let second = Viewer::connect(program.port);
    assert_eq!(second.earlier_frames - frames_before_any, frames);
    program.resume();
    let capture = program.view_with(second);
    assert_eq!(
        blocks(&capture),
        [("bottom", 4001, false), ("bottom", 16, true)]
    );
}
