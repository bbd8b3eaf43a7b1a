//! Zones and threads, with no engine.

use std::{fs, hint::black_box, mem, sync::Barrier, thread};

use frame_telemetry::{
    Account, FindingKind, Report, RowKind, Telemetry, mark_background_thread, zone,
};

use crate::allocate;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    trials![
        overlapping_threads_are_each_charged_to_their_own_zone,
        a_thread_is_charged_to_its_innermost_zone_whatever_order_they_end_in,
        names_made_at_run_time_are_rows_up_to_a_limit,
        zones_that_are_replaced_or_forgotten_take_nothing_from_later_ones,
        a_thread_that_allocated_before_it_was_sorted_still_works_for_systems,
        a_zone_on_a_systems_own_thread_stops_counting_for_it_when_it_returns,
        a_zone_on_a_background_thread_is_not_told_to_use_an_arena,
        a_zone_hides_nothing_from_the_system_around_it,
        with_no_zones_threads_have_rows_and_their_churn_is_one_finding_at_its_line,
        the_saved_report_has_holders_that_sum_to_the_heap_and_findings_with_lines,
    ]
}

fn last_frame(telemetry: &Telemetry, name: &str) -> u64 {
    telemetry.system(name).expect(name).last_frame
}

type Job = fn(&Barrier);

/// Runs `frames` frames, in each of which every job runs on a thread of that name. All of them have
/// begun before any passes the barrier that it is given.
fn run_together(telemetry: &mut Telemetry, frames: u64, jobs: &[(&str, Job)]) {
    let (frame, together) = (&Barrier::new(jobs.len() + 1), &Barrier::new(jobs.len()));
    thread::scope(|scope| {
        for (name, job) in jobs {
            let work =
                move || (0..frames).for_each(|_| _ = (frame.wait(), job(together), frame.wait()));
            thread::Builder::new()
                .name(name.to_string())
                .spawn_scoped(scope, work)
                .unwrap();
        }
        for _ in 0..frames {
            let _ = (frame.wait(), frame.wait(), telemetry.end_frame([]));
        }
    });
}

fn overlapping_threads_are_each_charged_to_their_own_zone() {
    let mut telemetry = Telemetry::default().with_audit();
    let physics =
        |both: &Barrier| drop((zone!("physics"), both.wait(), allocate(100), both.wait()));
    let render = |both: &Barrier| drop((zone!("rendering"), both.wait(), both.wait()));
    run_together(
        &mut telemetry,
        200,
        &[("game", physics), ("render", render)],
    );
    let figures = |name| {
        telemetry
            .system(name)
            .map(|it| (it.mean, it.worst_frame, it.runs))
    };
    assert_eq!(figures("physics"), Some((100.0, 100, 190)));
    assert_eq!(figures("rendering"), Some((0.0, 0, 190)));
}

fn a_thread_is_charged_to_its_innermost_zone_whatever_order_they_end_in() {
    fn descend(depth: u32) {
        let _zone = zone!("deep");
        (0..depth.min(1)).for_each(|_| descend(depth - 1));
        allocate(1);
    }
    let mut telemetry = Telemetry::default().with_audit();
    telemetry.begin_frame();
    let (outer, ()) = (zone!("outer"), allocate(1));
    let (inner, ()) = (zone!("inner"), allocate(10));
    drop(outer);
    allocate(20);
    descend(499);
    drop(inner);
    allocate(300);
    assert_eq!(
        telemetry
            .end_frame([])
            .heap_allocations
            .map(|all| all > 831),
        Some(true)
    );
    let names = ["outer", "inner", "deep", "main"];
    assert_eq!(
        names.map(|name| last_frame(&telemetry, name)),
        [1, 30, 500, 300]
    );
}

fn names_made_at_run_time_are_rows_up_to_a_limit() {
    let mut telemetry = Telemetry::default().with_audit();
    let long = "é".repeat(200);
    drop((zone!(long), allocate(3)));
    for tile in (0..10_100).chain([7]) {
        drop((zone!(format_args!("tile {tile}")), allocate(1)));
    }
    telemetry.end_frame([]);
    assert_eq!(
        ["tile 7", &long[..256]].map(|name| last_frame(&telemetry, name)),
        [2, 3]
    );
    assert!(
        last_frame(&telemetry, "other zones") > 100 && telemetry.system("tile 10099").is_none()
    );
}

fn zones_that_are_replaced_or_forgotten_take_nothing_from_later_ones() {
    let mut telemetry = Telemetry::default().with_audit();
    let mut step = zone!("step");
    for _ in 0..1000 {
        step = zone!("step");
        allocate(1);
    }
    drop(step);
    let [forgetful, guilty] = ["forgetful", "guilty"].map(|it| Account::open(it, RowKind::System));
    (0..300).for_each(|_| forgetful.run(|| mem::forget(zone!("left open"))));
    drop((zone!("later"), allocate(5)));
    (0..300).for_each(|_| mem::forget(zone!("never ends")));
    guilty.run(|| allocate(7));
    telemetry.end_frame([]);
    let calls = ["step", "later", "guilty"].map(|name| last_frame(&telemetry, name));
    assert_eq!(calls, [1000, 5, 7]);

    drop(telemetry);
    let mut telemetry = Telemetry::default().with_audit();
    drop((zone!("next audit"), allocate(3)));
    telemetry.end_frame([]);
    assert_eq!(last_frame(&telemetry, "next audit"), 3);
}

#[expect(unsafe_code, reason = "a sorter runs inside the allocator")]
fn sort_threads(telemetry: &mut Telemetry, are_workers: bool) {
    // SAFETY: each sorter only returns a constant.
    unsafe { telemetry.sort_threads(if are_workers { || true } else { || false }) };
}

fn a_thread_that_allocated_before_it_was_sorted_still_works_for_systems() {
    let (mut telemetry, step) = (Telemetry::default().with_audit(), Barrier::new(2));
    thread::scope(|scope| {
        scope.spawn(|| {
            _ = (
                allocate(1),
                step.wait(),
                step.wait(),
                allocate(100),
                step.wait(),
            )
        });
        step.wait();
        sort_threads(&mut telemetry, true);
        Account::open("game::think", RowKind::System).run(|| (step.wait(), step.wait()));
    });
    telemetry.end_frame([]);
    assert_eq!(last_frame(&telemetry, "think"), 100);
}

fn a_zone_on_a_systems_own_thread_stops_counting_for_it_when_it_returns() {
    let (mut telemetry, step) = (Telemetry::default().with_audit(), Barrier::new(2));
    sort_threads(&mut telemetry, false);
    let load = || {
        let _zone = zone!("loader");
        let _ = (
            allocate(10),
            step.wait(),
            step.wait(),
            allocate(30),
            step.wait(),
        );
    };
    thread::scope(|scope| {
        Account::open("game::start", RowKind::System).run(|| (scope.spawn(load), step.wait()));
        telemetry.end_frame([]);
        let during = last_frame(&telemetry, "start");
        let _ = (step.wait(), step.wait(), telemetry.end_frame([]));
        assert_eq!((during > 10, last_frame(&telemetry, "start")), (true, 0));
    });
}

fn a_zone_on_a_background_thread_is_not_told_to_use_an_arena() {
    let mut telemetry = Telemetry::default().with_audit();
    let decode = |_: &Barrier| drop((mark_background_thread(), zone!("decode"), allocate(4)));
    run_together(&mut telemetry, 40, &[("loader", decode)]);
    let row = telemetry.system("decode").unwrap();
    assert_eq!((row.last_frame, row.runs), (4, 30));
    assert!((telemetry.findings().iter()).all(|it| it.kind == FindingKind::Spike));
}

fn a_zone_hides_nothing_from_the_system_around_it() {
    let mut telemetry = Telemetry::default().with_audit();
    let observer = Account::open("game::on_hit", RowKind::Observer);
    Account::open("game::fight", RowKind::System).run(|| {
        drop((zone!("aim"), allocate(1)));
        observer.run(|| drop((allocate(10), zone!("bleed"), allocate(100))));
    });
    let all = telemetry.end_frame([]).heap_allocations.unwrap();
    let names = ["fight", "aim", "on_hit", "bleed", "the audit itself"];
    let calls = names.map(|name| last_frame(&telemetry, name));
    assert_eq!(calls, [111, 1, 110, 100, all - 111]);
    assert_eq!(telemetry.system("fight").unwrap().runs, 1);
}

fn with_no_zones_threads_have_rows_and_their_churn_is_one_finding_at_its_line() {
    #[inline(never)]
    fn label(_: &Barrier) {
        black_box(format!("{}", black_box(1)));
    }
    let mut telemetry = Telemetry::default().with_audit();
    run_together(
        &mut telemetry,
        50,
        &[("worker 0", label), ("worker 1", label), ("idle", |_| ())],
    );
    assert_eq!(last_frame(&telemetry, "worker 1"), 1);
    let mut findings = telemetry.findings();
    findings.retain(|it| it.kind != FindingKind::Spike);
    let [churn] = &findings[..] else {
        panic!("{findings:?}");
    };
    assert_eq!(
        (churn.kind, churn.per_frame, churn.rows.len()),
        (FindingKind::Churn, 2.0, 2)
    );
    assert!(churn.site.as_ref().unwrap().function.ends_with("label"));
}

fn the_saved_report_has_holders_that_sum_to_the_heap_and_findings_with_lines() {
    let (folder, older) = (tempfile::tempdir().unwrap(), black_box(vec![0_u8; 1 << 20]));
    let stem = folder.path().join("memory");
    let (mut telemetry, mut kept) = (Telemetry::default().with_audit().with_report(&stem), vec![]);
    let line = line!() + 3;
    for _ in 0..100 {
        let _zone = zone!("replay");
        kept.push(black_box(vec![0_u8; 4096]));
        telemetry.end_frame([]);
    }
    drop((telemetry, older));

    let text = fs::read_to_string(stem.with_extension("json")).unwrap();
    let file: serde_json::Value = text.parse().unwrap();
    let holders = file["holders"].as_array().unwrap();
    let heap = holders.iter().filter(|it| it["memory"] == "heap");
    let sum: u64 = heap.map(|it| it["bytes"].as_u64().unwrap()).sum();
    assert_eq!(
        (&file["format"], &file["memory"]["heap_bytes"]),
        (&2.into(), &sum.into())
    );
    assert_eq!(holders[0]["name"], "older than the audit");
    let leak = &file["findings"][0];
    assert!(leak["kind"] == "leak" && leak["memory"] == "heap" && leak["systems"][0] == "replay");
    assert!(leak["line"] == line || !cfg!(debug_assertions), "{leak}");
    assert_eq!(Report::from_json(&text).unwrap().to_json(), text);
    assert!(
        fs::read_to_string(stem.with_extension("html"))
            .unwrap()
            .contains("replay")
    );
}
