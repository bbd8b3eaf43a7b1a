//! The recorder and its report, in a process with no counter.

use frame_memory::{Arena, Pool};
use frame_telemetry::{Auditor, RowKind, Telemetry, heap_stats};
use streaming_budget::Region;

#[test]
fn a_missing_counter_never_reads_as_zero() {
    assert_eq!(heap_stats(), None);
    let mut telemetry = Telemetry::new(4).with_warmup_frames(0);
    assert_eq!(telemetry.end_frame([]).heap_allocations, None);
    assert!(
        telemetry
            .metrics()
            .all(|(name, _)| name != "heap allocations")
    );
    assert_eq!(
        telemetry.report().summary().unwrap().mean_heap_allocations,
        None
    );

    let mut auditor = Auditor::new().unwrap();
    auditor.account("cull", RowKind::System).run(|| vec![1]);
    auditor.end_frame();
    assert!(auditor.report().system("cull").is_none());
    assert!(auditor.report().to_string().contains("#[global_allocator]"));
}

#[test]
fn a_frame_has_the_busiest_peak_and_the_summed_counts() {
    let (small, large) = (Arena::with_capacity(64), Arena::with_capacity(4096));
    small.alloc([0_u8; 1000]);
    large.alloc([0_u8; 200]);
    large.alloc([0_u8; 100]);
    let (level, form) = Region::builder()
        .names("level", "form")
        .build(4096)
        .unwrap()
        .split();
    let _blocks = (level.try_alloc(1024).unwrap(), form.try_alloc(512).unwrap());

    let mut telemetry = Telemetry::default();
    telemetry.watch_region(&form);
    let record = telemetry.end_frame([small.stats(), large.stats()]);
    assert_eq!(
        (record.arena_allocations, record.arena_peak_bytes),
        (3, 1000)
    );
    assert_eq!((record.bottom_bytes, record.top_bytes), (1024, 512));
    assert_eq!(
        telemetry.metrics().collect::<Vec<_>>(),
        [
            ("arena allocations", 3),
            ("arena peak bytes", 1000),
            ("level bytes", 1024),
            ("form bytes", 512),
            ("worker 0 peak bytes", 1000),
            ("worker 0 spilled bytes", 1000),
            ("worker 1 peak bytes", 300),
            ("worker 1 spilled bytes", 0),
        ]
    );
}

#[test]
fn heads_of_one_name_get_a_metric_each_and_watching_again_adds_none() {
    let (head, _) = Region::builder().names("x", "x").build(64).unwrap().split();
    let mut telemetry = Telemetry::default();
    telemetry.watch_region(&head);
    telemetry.watch_region(&head);
    let names: Vec<_> = telemetry.metrics().skip(2).map(|(name, _)| name).collect();
    assert_eq!(names, ["x bytes", "x bytes 2"]);
}

#[test]
fn recommendations_follow_peaks_that_the_history_has_dropped() {
    let mut arena = Arena::with_capacity(1000);
    let (level, form) = Region::with_capacity(16_000).split();
    let mut pool = Pool::with_capacity(100);
    let mut telemetry = Telemetry::new(1);
    telemetry.watch_region(&level);
    for (bytes, head) in [(3200, &level), (800, &form)] {
        arena.alloc_slice_fill_with(bytes, |_| 0_u8);
        drop(head.try_alloc(bytes).unwrap());
        (0..20).for_each(|spark| _ = pool.insert_recycling(spark));
        telemetry.record_pool("sparks", pool.stats());
        telemetry.end_frame([arena.stats()]);
        arena.reset();
    }
    let report = telemetry.report();
    assert_eq!((report.frames, report.history.len()), (2, 1));
    let worker = report.arenas[0];
    assert_eq!(
        (
            worker.peak_bytes,
            worker.mean_peak_bytes,
            worker.spilled_frames
        ),
        (3200, 2000, 1)
    );
    assert_eq!(report.recommended_arena_capacity(), Some(6400));
    let region = report.region.unwrap();
    assert_eq!(
        (region.recommended_capacity, region.top.recommended_capacity),
        (4000, 1000)
    );
    assert_eq!(report.pools[0].recommended_capacity, 50);
}

#[test]
fn what_ran_out_is_advised_to_grow() {
    let (level, _) = Region::with_capacity(1000).split();
    level.try_alloc(1200).unwrap_err();
    let mut pool = Pool::with_capacity(2);
    (0..3).for_each(|spark| _ = pool.insert_recycling(spark));
    let mut telemetry = Telemetry::default();
    telemetry.watch_region(&level);
    telemetry.record_pool("sparks", pool.stats());
    let report = telemetry.report();
    assert_eq!(report.region.as_ref().unwrap().recommended_capacity, 1500);
    assert_eq!(report.pools[0].recommended_capacity, 3);
    assert!(report.to_string().contains("1 refused  region"));
}

#[test]
fn the_summary_leaves_out_the_warm_up() {
    let mut telemetry = Telemetry::new(300).with_warmup_frames(5);
    (0..205).for_each(|_| _ = telemetry.end_frame([]));
    let mut report = telemetry.report();
    assert!(report.slowest_frames.iter().all(|record| record.frame >= 5));
    for record in &mut report.history {
        record.ms = (205 - record.frame) as f64;
    }
    let summary = report.summary().unwrap();
    assert_eq!((summary.frames, summary.mean_ms), (200, 100.5));
    assert_eq!((summary.p99_ms, summary.worst_ms), (198.0, 200.0));
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let mut telemetry = Telemetry::default();
    let name = "a\u{1b}[2J\r\n\u{9b}\u{202e}\0b";
    telemetry.record_pool(name, Pool::<u8>::with_capacity(1).stats());
    let text = telemetry.report().to_string();
    assert!(
        text.contains(r"a\u{1b}[2J\r\n\u{9b}\u{202e}\u{0}b pool"),
        "{text}"
    );
}

#[test]
fn a_further_set_and_a_shared_arena_have_typed_metrics_and_sizes() {
    use frame_telemetry::Unit;

    let (arena, shared) = (
        frame_memory::Arena::with_capacity(1024),
        frame_memory::SharedArena::fixed(256),
    );
    arena.alloc([0_u8; 300]);
    shared.alloc([0_u8; 100]);
    let mut telemetry = Telemetry::new(4).with_warmup_frames(0);
    telemetry.record_arenas("render", [arena.stats()]);
    telemetry.record_shared_arena("odd bytes", shared.stats());
    telemetry.end_frame([]);

    let metrics = telemetry.typed_metrics()[2..].iter();
    assert!(
        metrics
            .map(|it| (&*it.source, it.quantity, it.unit, it.value))
            .eq([
                ("render worker 0", "peak bytes", Unit::Bytes, 300),
                ("render worker 0", "spilled bytes", Unit::Bytes, 0),
                ("odd bytes", "used bytes", Unit::Bytes, 100),
                ("odd bytes", "refused", Unit::Count, 0),
            ])
    );
    let report = telemetry.report();
    assert_eq!(report.arena_sets[0].arenas[0].recommended_capacity, 600);
    assert_eq!(report.shared_arenas[0].recommended_capacity, 200);
    assert_eq!(
        (report.metrics[2].mean, report.metrics[2].peak),
        (300.0, 300)
    );
    assert!(report.to_string().contains("render worker 0 arena"));
}
