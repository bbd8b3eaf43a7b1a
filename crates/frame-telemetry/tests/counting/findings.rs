//! Games with one known fault, and what the audit says of each.

use std::{hint::black_box, mem, thread, time::Duration};

use frame_telemetry::{
    Account, Finding, FindingKind, RowKind, Telemetry, mark_background_thread, zone,
};

use crate::allocate;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    trials![
        a_sites_history_costs_the_game_no_heap_call,
        a_menu_before_quitting_hides_no_leak,
        a_leak_in_the_last_tenth_has_its_true_rate,
        what_each_level_leaves_is_found_beside_what_it_frees,
        a_leak_has_its_own_line_and_not_that_of_a_larger_block,
        a_vector_that_three_systems_fill_is_one_leak,
        two_leaks_on_one_background_thread_are_two_findings,
        a_cache_that_fills_is_kept_and_a_short_clean_run_has_no_leak,
        a_slow_frame_is_blamed_on_who_was_slow_and_says_if_memory_had_a_part,
        an_observers_leak_is_one_finding_and_hides_no_other,
        a_zone_that_is_slow_on_several_threads_is_blamed,
        time_outside_systems_or_between_frames_is_blamed_on_none,
        only_the_games_own_code_is_told_to_use_an_arena,
    ]
}

fn system<R>(name: &str, work: impl FnOnce() -> R) -> R {
    Account::open(name, RowKind::System).run(work)
}

fn play(mut telemetry: Telemetry, frames: u64, mut frame: impl FnMut(u64)) -> Vec<Finding> {
    for number in 0..frames {
        frame(number);
        telemetry.end_frame([]);
    }
    let mut findings = telemetry.findings();
    // An emulator's own memory grows with the code and the threads that it runs.
    findings
        .retain(|it| it.memory != frame_telemetry::Memory::Process || !this_program::is_emulated());
    findings
}

fn a_sites_history_costs_the_game_no_heap_call() {
    let mut telemetry = Telemetry::default().with_audit();
    for frame in 0..300 {
        system("fire", || (frame > 50).then(|| lose(8)));
        telemetry.end_frame([]);
    }
    assert_eq!(telemetry.system("the audit itself").unwrap().total, 0);
}

/// The findings of one kind, with call sites.
fn find(kind: FindingKind, frames: u64, frame: impl FnMut(u64)) -> Vec<Finding> {
    let mut findings = play(Telemetry::default().with_audit(), frames, frame);
    findings.retain(|it| it.kind == kind);
    findings
}

#[track_caller]
fn the_leak(frames: u64, frame: impl FnMut(u64)) -> Finding {
    let mut leaks = find(FindingKind::Leak, frames, frame);
    assert_eq!(leaks.len(), 1, "{leaks:?}");
    leaks.remove(0)
}

fn function(finding: &Finding) -> &str {
    let site = finding.site.as_ref().unwrap();
    site.function.rsplit("::").next().unwrap()
}

#[inline(never)]
fn lose(bytes: usize) {
    mem::forget(black_box(Vec::<u8>::with_capacity(bytes)));
}

#[inline(never)]
fn make(bytes: usize) -> Vec<u8> {
    black_box(vec![0; bytes])
}

fn a_menu_before_quitting_hides_no_leak() {
    for menu in [180, 2000] {
        let leak = the_leak(3420 + menu, |frame| {
            (frame < 3420).then(|| system("fire", || lose(1024)));
        });
        assert!(
            leak.name == "fire" && (1000.0..1050.0).contains(&leak.per_frame),
            "{leak:?}"
        );
    }
}

fn a_leak_in_the_last_tenth_has_its_true_rate() {
    let leak = the_leak(3600, |frame| {
        system("fire", || (frame >= 3240).then(|| lose(100_000)));
    });
    assert!((95_000.0..105_000.0).contains(&leak.per_frame), "{leak:?}");
    assert_eq!(leak.bytes, 36_000_000);
}

fn what_each_level_leaves_is_found_beside_what_it_frees() {
    let mut level = Vec::new();
    let leak = the_leak(60 * 50, |frame| match frame % 50 {
        5 => level = system("load", || (make(32 << 20), lose(1 << 20)).0),
        45 => system("unload", || level = Vec::new()),
        _ => {}
    });
    assert_eq!((function(&leak), leak.bytes >> 20), ("lose", 59));
    assert!((0.95..1.05).contains(&(leak.per_frame * 50.0 / f64::from(1 << 20))));

    // One line loads it all, and one block of each level is never freed.
    let mut level = Vec::with_capacity(33);
    let leak = the_leak(20 * 200, |frame| match frame % 200 {
        5 => system("load", || level.resize_with(33, || make(1 << 20))),
        150 => system("unload", || {
            mem::forget(level.pop());
            level.clear();
        }),
        _ => {}
    });
    assert_eq!((&*leak.name, function(&leak)), ("load", "make"));
}

fn a_leak_has_its_own_line_and_not_that_of_a_larger_block() {
    let mut grid = None;
    let leak = the_leak(1000, |frame| {
        system("route", || {
            grid = grid
                .take()
                .or_else(|| (frame == 100).then(|| make(4 << 20)));
            lose(512);
        });
    });
    assert_eq!((function(&leak), leak.per_frame), ("lose", 512.0));
}

fn a_vector_that_three_systems_fill_is_one_leak() {
    for (has_sites, frames) in [true, false]
        .into_iter()
        .flat_map(|it| [(it, 700), (it, 1900)])
    {
        let (mut telemetry, mut log) = (Telemetry::default(), Vec::new());
        telemetry.start_audit(|_| false, &[]).unwrap();
        has_sites.then(|| telemetry.record_call_sites());
        let findings = play(telemetry, frames, |_| {
            for name in ["hit", "heal", "level_up"] {
                system(name, || log.push([0_u8; 64]));
            }
        });
        let leaks: Vec<_> = findings
            .iter()
            .filter(|it| it.kind == FindingKind::Leak)
            .collect();
        assert!(leaks.len() == 1 && leaks[0].rows.len() > 1, "{leaks:?}");
    }
}

fn two_leaks_on_one_background_thread_are_two_findings() {
    let leaks = find(FindingKind::Leak, 100, |_| {
        let work = || {
            (
                mark_background_thread(),
                lose(9000),
                mem::forget(make(5000)),
            )
        };
        thread::Builder::new()
            .name("io".into())
            .spawn(work)
            .unwrap()
            .join()
            .unwrap();
    });
    assert!(leaks.iter().map(function).eq(["lose", "make"]), "{leaks:?}");
}

fn a_cache_that_fills_is_kept_and_a_short_clean_run_has_no_leak() {
    let cache = |frame| system("cache", || _ = (frame < 400).then(|| lose(1000)));
    assert!(find(FindingKind::Leak, 1000, cache).is_empty());
    assert_eq!(find(FindingKind::Kept, 1000, cache)[0].name, "cache");

    let mut sparks = Vec::new();
    let filling = |_| system("spark", || sparks.push(make(100)));
    assert!(find(FindingKind::Leak, 150, filling).is_empty());
}

fn a_slow_frame_is_blamed_on_who_was_slow_and_says_if_memory_had_a_part() {
    let pause = |ms| thread::sleep(Duration::from_millis(ms));
    let (mut start_up, mut blocks) = (Vec::new(), Vec::with_capacity(300_000));
    let spikes = find(FindingKind::Spike, 100, |frame| {
        system("innocent", || {
            make(if frame % 20 == 0 { 512 << 10 } else { 64 })
        });
        system("wait", || (frame == 20).then(|| pause(600)));
        system("save", || match frame {
            0 => start_up = make(48 << 20),
            40 => drop((lose(32 << 20), pause(200))),
            _ => {}
        });
        system("spawn", || {
            (frame == 1).then(|| blocks.resize_with(300_000, || make(8)))
        });
        system("clear", || {
            (frame == 60).then(|| (blocks.clear(), pause(100)))
        });
    });
    let spike = |frame| {
        let found = spikes
            .iter()
            .find(|it| it.spike.as_ref().unwrap().frame == frame);
        found.unwrap_or_else(|| panic!("{frame}: {spikes:?}"))
    };
    let verdict = |frame| {
        (
            &*spike(frame).name,
            spike(frame).spike.as_ref().unwrap().memory_had_a_part(),
        )
    };
    assert_eq!(
        (verdict(20), &spike(20).site),
        (("wait", [false; 3]), &None)
    );
    assert_eq!(
        (verdict(40), function(spike(40))),
        (("save", [true, false, false]), "lose")
    );
    assert_eq!(verdict(60), ("clear", [false, false, true]));
}

fn an_observers_leak_is_one_finding_and_hides_no_other() {
    for has_sites in [true, false] {
        let mut telemetry = Telemetry::default();
        telemetry.start_audit(|_| false, &[]).unwrap();
        has_sites.then(|| telemetry.record_call_sites());
        let observer = Account::open("on_hit", RowKind::Observer);
        let mut findings = play(telemetry, 100, |_| {
            system("fight", || observer.run(|| lose(9000)));
            system("log", || lose(5000));
        });
        findings.retain(|it| it.kind == FindingKind::Leak);
        assert!(
            findings.iter().map(|it| &it.name).eq(["on_hit", "log"]),
            "{findings:?}"
        );
    }
}

fn a_zone_that_is_slow_on_several_threads_is_blamed() {
    let spikes = find(FindingKind::Spike, 40, |frame| {
        let time = Duration::from_millis(if frame == 30 { 300 } else { 0 });
        let work = move || drop((zone!("physics"), thread::sleep(time)));
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    });
    assert_eq!(spikes[0].name, "physics");
}

fn time_outside_systems_or_between_frames_is_blamed_on_none() {
    let mut telemetry = Telemetry::default().with_audit();
    for frame in 0..40 {
        let pause = |ms| thread::sleep(Duration::from_millis(if frame == 30 { ms } else { 0 }));
        drop((zone!("pace"), pause(200)));
        telemetry.begin_frame();
        system("busy", || make(if frame == 30 { 1 << 20 } else { 1 }));
        pause(300);
        telemetry.end_frame([]);
    }
    let spike = telemetry.findings().remove(0);
    assert_eq!((&*spike.name, &*spike.rows), ("frame 30", &[][..]));
}

fn only_the_games_own_code_is_told_to_use_an_arena() {
    let mut telemetry = Telemetry::default();
    telemetry.start_audit(|name| name == "motor", &[]).unwrap();
    let mut findings = play(telemetry, 30, |_| {
        system("motor::render", || allocate(500));
        system("game::label", || allocate(1));
    });
    findings.retain(|it| it.kind == FindingKind::Churn);
    assert!(findings.iter().map(|it| &it.name).eq(["game::label"]));
}
