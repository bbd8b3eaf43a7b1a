//! Plots, zones and messages, and when they lie.

use std::{
    hint::black_box,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use frame_memory::{Arena, Pool};
use frame_telemetry::{Account, Gauge, RowKind, Telemetry, Unit, thread_heap_stats, zone};
use streaming_budget::Region;
use tracy_stand_in::Program;

use crate::{allocate, connect};

pub fn a_spike_lies_under_its_own_frame_and_its_own_zone(program: Option<Program>) {
    let Some(mut program) = program else {
        let (_session, mut telemetry) = (connect(), Telemetry::default());
        let mut arena = Arena::with_capacity(4096);
        for frame in 0..12 {
            telemetry.begin_frame();
            let times = if frame == 7 { 5000 } else { 0 };
            drop((zone!("before"), thread::sleep(Duration::from_millis(1))));
            drop((zone!("burst"), allocate(times, 10)));
            drop((zone!("after"), thread::sleep(Duration::from_millis(1))));
            (0..times / 100).for_each(|_| _ = arena.alloc(0_u64));
            telemetry.record("glyphs", Gauge::new("atlas", Unit::Bytes, 800, None));
            telemetry.end_frame([arena.stats()]);
            arena.reset();
        }
        return;
    };
    let capture = program.view();
    for (plot, spike) in [
        ("heap allocations", 5000.0),
        ("heap allocated bytes", 50_000.0),
        ("arena allocations", 50.0),
        ("arena peak bytes", 400.0),
    ] {
        let values = |frame| capture.values(plot, capture.frame(frame));
        assert_eq!(
            (values(7)[0], values(7).pop()),
            (0.0, Some(spike)),
            "{plot}"
        );
        // The first frames meet the arena for the first time.
        let mut others = (2..12).filter(|&frame| frame != 7).flat_map(values);
        assert!(others.all(|value| value == 0.0), "{plot}");
    }
    assert_eq!(capture.by_frame("glyphs used bytes"), [800.0; 12]);
    let zone = |name| capture.zones_named(name).nth(7).unwrap();
    let burst = zone("burst");
    let under = capture.values("heap allocations", burst.start..burst.end.unwrap());
    assert_eq!(under, [0.0, 5000.0]);
    assert_eq!(burst.text, "5000 heap calls, 50000 bytes");
    assert_eq!(zone("after").text, "0 heap calls, 0 bytes");
}

pub fn totals_rise_from_zero_to_the_reports_figure_while_threads_allocate(
    program: Option<Program>,
) {
    let Some(mut program) = program else {
        let (_session, mut telemetry) = (connect(), Telemetry::default());
        let is_over = AtomicBool::new(false);
        return thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    while !is_over.load(Relaxed) {
                        drop((zone!("task"), allocate(200, 8)));
                    }
                });
            }
            telemetry.begin_frame();
            for _ in 0..100 {
                thread::sleep(Duration::from_millis(1));
                println!("{}", telemetry.end_frame([]).heap_allocations.unwrap());
            }
            is_over.store(true, Relaxed);
        });
    };
    let capture = program.view();
    let mut rises = 0;
    for frame in 0..100 {
        let values = capture.values("heap allocations", capture.frame(frame));
        let reported: f64 = program.line().parse().unwrap();
        assert_eq!((values[0], values[values.len() - 1]), (0.0, reported));
        assert!(values.is_sorted(), "frame {frame}: {values:?}");
        rises += values.len() - 2;
    }
    assert!(rises > 0);
}

/// Runs frames on 16 workers' arenas, a region and two pools, of which one is never used.
fn play(mut telemetry: Telemetry) {
    let mut arenas = [(); 16].map(|()| Arena::with_capacity(64));
    let (level, form) = Region::builder()
        .names("level", "form")
        .build(4096)
        .unwrap()
        .split();
    let _blocks = [level.try_alloc(512).unwrap(), form.try_alloc(256).unwrap()];
    let [mut sparks, unused] = [(); 2].map(|()| Pool::with_capacity(4));
    let _ = sparks.try_insert(1_u8);
    telemetry.watch_region(&level);
    let mut after_warmup = None;
    for frame in 0..50 {
        telemetry.begin_frame();
        // A site that is first reached in a steady frame.
        let _zone = after_warmup.map(|_| zone!("steady"));
        drop((zone!("load"), allocate(u64::from(frame == 0), 8)));
        arenas.iter().for_each(|arena| _ = arena.alloc(0_u64));
        telemetry.record("sparks", sparks.stats());
        telemetry.record("unused", unused.stats());
        telemetry.end_frame(arenas.iter().map(Arena::stats));
        arenas.iter_mut().for_each(Arena::reset);
        after_warmup = after_warmup.or(thread_heap_stats());
    }
    let steady = thread_heap_stats().unwrap().since(after_warmup.unwrap());
    assert!(steady.allocations == 0 || telemetry.live().audit.is_some());
}

pub fn few_plots_are_shown_with_the_counts_first_and_steady_frames_make_no_heap_call(
    program: Option<Program>,
) {
    let Some(mut program) = program else {
        let _session = connect();
        play(Telemetry::default());
        let first_zone_of_a_thread = thread::spawn(|| {
            let before = thread_heap_stats().unwrap();
            drop(zone!("first"));
            thread_heap_stats().unwrap().since(before)
        });
        return assert_eq!(first_zone_of_a_thread.join().unwrap().allocations, 0);
    };
    let capture = program.view();
    let names = "heap allocations, arena allocations, level bytes, form bytes, \
        heap allocated bytes, heap live bytes, arena peak bytes";
    assert_eq!(capture.plot_names().join(", "), names);
    let mut colours: Vec<_> = capture.plots.iter().map(|plot| plot.colour).collect();
    colours.sort_unstable();
    assert!(colours[0] > 0 && colours.is_sorted_by(|a, b| a < b));
    assert_eq!(capture.by_frame("arena allocations"), [16.0; 50]);
    // What is held does not go back to 0 as a frame starts.
    assert_eq!(capture.values("level bytes", capture.frame(9)), [512.0]);
    assert_eq!(capture.zones_named("steady").count(), 49);
}

pub fn detail_adds_each_worker_and_each_row(program: Option<Program>) {
    let Some(mut program) = program else {
        let _session = connect();
        return play(Telemetry::default().with_tracy_detail().with_audit());
    };
    let capture = program.view();
    assert_eq!(capture.by_frame("worker 15 peak bytes"), [8.0; 50]);
    assert_eq!(capture.by_frame("sparks values"), [1.0; 50]);
    assert_eq!(capture.by_frame("allocations: load")[..3], [1.0, 0.0, 0.0]);
    assert!(!capture.plot_names().contains(&"worker 0 spilled bytes"));
}

pub fn zones_may_end_in_any_order(program: Option<Program>) {
    let Some(mut program) = program else {
        let _session = connect();
        let (first, ()) = (zone!("first"), allocate(1, 8));
        let second = zone!("second");
        drop(first);
        return drop((allocate(20, 8), second));
    };
    let capture = program.view();
    let zones = capture.zones.iter().filter(|zone| !zone.text.is_empty());
    let zones: Vec<_> = zones.map(|zone| (&*zone.name, &*zone.text)).collect();
    assert_eq!(
        zones,
        [
            ("first", "1 heap call, 8 bytes"),
            ("second", "20 heap calls, 160 bytes")
        ]
    );
}

pub fn findings_arrive_once_with_the_viewers_frame_numbers(program: Option<Program>) {
    let Some(mut program) = program else {
        let (_session, mut telemetry) = (connect(), Telemetry::default());
        telemetry.start_audit(|_| false, &[]).unwrap();
        let [record, fill, label, save] =
            ["record", "fill", "label", "save"].map(|name| Account::open(name, RowKind::System));
        let (mut kept, mut arena) = (Vec::with_capacity(1000), Arena::with_capacity(16));
        for frame in 0..200 {
            record.run(|| kept.push(black_box(vec![0_u8; 4096])));
            fill.run(|| kept.extend((frame < 60).then(|| black_box(vec![0_u8; 5000]))));
            label.run(|| allocate(3, 8));
            if frame == 150 {
                save.run(|| {
                    (
                        allocate(1, 64 << 20),
                        thread::sleep(Duration::from_millis(300)),
                    )
                });
            }
            (20..30).contains(&frame).then(|| arena.alloc([0_u8; 100]));
            telemetry.end_frame([arena.stats()]);
            arena.reset();
        }
        // Telling of them made no heap call.
        return assert_eq!(telemetry.system("the audit itself").unwrap().total, 0);
    };
    let capture = program.view();
    for (text, times) in [
        ("possible leak: record gains 4.0 KiB a frame", 1),
        ("record has stopped", 0),
        ("fill has stopped growing", 1),
        ("churn: label frees 3.0 blocks a frame", 1),
        ("worker 0 arena ran out: it has 16 B", 1),
        ("ms in save: it took", 1),
    ] {
        assert_eq!(
            capture.messages_with(text),
            times,
            "{text}: {:?}",
            capture.messages
        );
    }
    // The client may send notes of its own.
    for (time, text) in capture.messages.iter().filter(|it| it.1.contains("frame")) {
        let frame = capture.marks.partition_point(|mark| mark < time);
        let number = capture.first_frame_number + frame as u64;
        assert!(text.starts_with(&format!("frame {number}: ")), "{text}");
        assert!(!text.contains("in save") || frame == 150);
    }
    let save = capture.zones_named("save").next().unwrap();
    assert_eq!(save.text, "1 heap call, 67108864 bytes");
}
