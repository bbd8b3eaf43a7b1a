//! The recorder and its report, in a process with no counter.

use frame_memory::{Arena, Pool};
use frame_telemetry::{Gauge, Telemetry, Unit, heap_stats};
use streaming_budget::{Region, Residency, Want};

fn metrics(telemetry: &Telemetry) -> Vec<(&str, u64)> {
    let metrics = telemetry.metrics().iter();
    metrics.map(|it| (&*it.name, it.last)).collect()
}

fn recommended(telemetry: &Telemetry) -> Vec<Option<u64>> {
    let gauges = telemetry.live().gauges.iter();
    gauges.map(Gauge::recommended_capacity).collect()
}

#[test]
fn a_missing_counter_never_reads_as_zero() {
    assert_eq!(heap_stats(), None);
    let mut telemetry = Telemetry::new(4).with_warmup_frames(0);
    assert_eq!(telemetry.end_frame([]).heap_allocations, None);
    assert!(
        metrics(&telemetry)
            .iter()
            .all(|it| it.0 != "heap allocations")
    );
    assert_eq!(
        telemetry.report().summary().unwrap().mean_heap_allocations,
        None
    );

    let mut audited = Telemetry::new(4).with_audit();
    drop((frame_telemetry::zone!("cull"), vec![1]));
    audited.end_frame([]);
    assert!(audited.system("cull").is_none());
    assert!(audited.report().to_string().contains("#[global_allocator]"));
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
        metrics(&telemetry),
        [
            ("arena allocations", 3),
            ("arena peak bytes", 1000),
            ("region used bytes", 1536),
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
    assert_eq!(metrics(&telemetry)[3..], [("x bytes", 0), ("x 2 bytes", 0)]);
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
        telemetry.record("sparks", pool.stats());
        telemetry.end_frame([arena.stats()]);
        arena.reset();
    }
    let report = telemetry.report();
    assert_eq!((report.frames, report.history.len()), (2, 1));
    let worker = report.arenas().next().unwrap();
    assert_eq!(
        (worker.peak, worker.mean, worker.refusals),
        (3200, 2000.0, 1)
    );
    assert_eq!(report.recommended_arena_capacity(), Some(6400));
    assert_eq!(
        recommended(&telemetry),
        [4000, 4000, 1000, 50, 6400].map(Some)
    );
}

#[test]
fn what_ran_out_is_advised_to_grow() {
    let (level, _) = Region::with_capacity(1000).split();
    level.try_alloc(1200).unwrap_err();
    let mut pool = Pool::with_capacity(2);
    (0..3).for_each(|spark| _ = pool.insert_recycling(spark));
    let mut telemetry = Telemetry::default();
    telemetry.watch_region(&level);
    telemetry.record("sparks", pool.stats());
    let shared = frame_memory::SharedArena::fixed(64);
    shared.try_alloc([0_u8; 100]).unwrap_err();
    (0..2).for_each(|_| telemetry.record("paths", shared.stats()));
    assert_eq!(
        recommended(&telemetry),
        [Some(1500), None, Some(0), Some(3), Some(128)]
    );
    let report = telemetry.report();
    assert!(report.to_string().contains("2 times  paths shared arena"));
    assert!(report.to_string().contains("once  region"));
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
    telemetry.record(name, Pool::<u8>::with_capacity(1).stats());
    let text = telemetry.report().to_string();
    assert!(
        text.contains(r"a\u{1b}[2J\r\n\u{9b}\u{202e}\u{0}b pool"),
        "{text}"
    );
}

#[test]
fn a_further_set_a_shared_arena_and_a_gauge_of_ones_own_have_metrics_and_sizes() {
    let (arena, shared) = (
        Arena::with_capacity(1024),
        frame_memory::SharedArena::fixed(256),
    );
    arena.alloc([0_u8; 300]);
    shared.alloc([0_u8; 100]);
    let mut telemetry = Telemetry::new(4).with_warmup_frames(0);
    telemetry.record_arenas("render", [arena.stats()]);
    telemetry.record("paths", shared.stats());
    telemetry.record("paths", Gauge::new("cache", Unit::Bytes, 40, Some(80)));
    telemetry.end_frame([]);

    let expected = [
        ("arena allocations", 1),
        ("arena peak bytes", 300),
        ("render worker 0 peak bytes", 300),
        ("render worker 0 spilled bytes", 0),
        ("paths used bytes", 100),
        ("paths refused", 0),
        ("paths used bytes 2", 40),
    ];
    assert_eq!(metrics(&telemetry), expected);
    assert_eq!(recommended(&telemetry), [600, 200, 50].map(Some));
    let peak = &telemetry.metrics()[2];
    assert_eq!((peak.unit, peak.mean, peak.peak), (Unit::Bytes, 300.0, 300));
    let text = telemetry.report().to_string();
    assert!(text.contains("render worker 0 arena") && text.contains("paths cache"));
}

#[test]
fn a_residencys_events_are_published_by_the_frame_and_reported_in_all() {
    // A player steps from tile 1 to 3 and back to 2, with room for two tiles. Tile 9 never gets any.
    let mut tiles = (Residency::builder().build_counting::<u8, Vec<u8>>(200)).unwrap();
    let mut telemetry = Telemetry::default();
    for (tile, loads) in [1, 1, 2, 2, 3, 3, 2].into_iter().zip([0, 1, 0, 1, 0, 1, 0]) {
        tiles.want(&tile, Want::new(100)).unwrap();
        tiles.want(&9, Want::new(150).with_priority(-1)).unwrap();
        tiles.update(|_, load, ()| load.finish(Ok(vec![0; 100])));
        telemetry.record("<tiles>", tiles.stats());
        telemetry.end_frame([]);
        assert!(metrics(&telemetry).contains(&("<tiles> loads", loads)));
    }
    assert!(metrics(&telemetry).contains(&("<tiles> waiting", 1)));
    let (report, expected) = (
        telemetry.report(),
        "
capacity   peak  recommended  ran out  memory
   200 B  250 B        313 B     once  <tiles> residency

in all  event
     3  <tiles> loads
     1  <tiles> evictions
     1  <tiles> hits
     1  <tiles> waits
",
    );
    assert!(report.to_string().contains(expected), "{report}");
    #[cfg(feature = "html")]
    {
        let page = frame_telemetry::HtmlReport::new("").with_run("", &report);
        assert!(
            page.to_string()
                .contains("<td>&lt;tiles&gt; loads</td><td>3</td>")
        );
    }
}

#[test]
fn a_region_that_a_cache_fills_is_sized_by_what_is_wanted() {
    let (level, _) = Region::with_capacity(32_000).split();
    let mut tiles: Residency<u32> = Residency::builder().build_in(&level).unwrap();
    let mut telemetry = Telemetry::new(4).with_warmup_frames(0);
    telemetry.watch_region(&level);
    for player in 0..100 {
        (player..player + 3).for_each(|tile| tiles.want(&tile, Want::new(4000)).unwrap());
        tiles.update(|_, load, block| load.finish(Ok(block)));
        telemetry.record("tiles", tiles.stats());
        telemetry.end_frame([]);
    }
    assert_eq!(level.stats().bottom.live_bytes, 32_000);
    let advice = Vec::from_iter(recommended(&telemetry).into_iter().flatten());
    assert!(
        !advice.is_empty() && advice.iter().all(|bytes| (12_000..=16_000).contains(bytes)),
        "{advice:?}"
    );
}
