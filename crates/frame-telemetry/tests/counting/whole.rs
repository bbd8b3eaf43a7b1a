//! The whole picture: the process, the holders and their peaks, and a report that is never lost.

use std::{
    env, fs,
    hint::black_box,
    mem,
    path::Path,
    process::{self, Command, Stdio},
    thread,
    time::Duration,
};

use frame_telemetry::{FindingKind, HtmlReport, Report, Telemetry, heap_stats, uncounted, zone};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    trials![
        #[cfg(target_os = "linux")]
        a_leak_through_malloc_is_the_processes_and_one_on_the_heap_is_not,
        a_row_that_holds_much_at_once_has_a_higher_peak_than_one_that_asks_as_much,
        what_is_uncounted_is_shown_as_the_reports_own,
        a_game_that_is_killed_or_exits_at_once_leaves_a_report,
        #[cfg(target_os = "linux")]
        a_full_disk_gets_one_message_and_keeps_the_last_good_report,
        two_audited_runs_are_not_compared_by_time,
    ]
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "it calls `malloc`, as a C library does")]
fn a_leak_through_malloc_is_the_processes_and_one_on_the_heap_is_not() {
    use std::alloc::{GlobalAlloc, Layout, System};

    use frame_telemetry::Memory;

    let leaks = |leak: fn()| {
        let mut telemetry = Telemetry::default().with_audit();
        for _ in 0..120 {
            leak();
            telemetry.end_frame([]);
        }
        let leaks = telemetry
            .findings()
            .into_iter()
            .filter(|it| it.kind == FindingKind::Leak);
        Vec::from_iter(leaks.map(|it| {
            (
                it.memory,
                (it.per_frame / f64::from(1 << 20)).round() as u64,
            )
        }))
    };
    // A process that has freed much would fill that first.
    in_a_child(
        "a_leak_through_malloc_is_the_processes_and_one_on_the_heap_is_not",
        |_| {
            // SAFETY: the layout is not empty, and only the new block is written to.
            let malloc = || unsafe {
                black_box(System.alloc(Layout::new::<[u8; 1 << 20]>())).write_bytes(1, 1 << 20)
            };
            assert_eq!(leaks(malloc), [(Memory::Process, 1)]);
            assert_eq!(
                leaks(|| mem::forget(black_box(vec![1_u8; 1 << 20]))),
                [(Memory::Heap, 1)]
            );
        },
    )
    .0
    .status()
    .map(|status| assert!(status.success()))
    .unwrap();
}

fn a_row_that_holds_much_at_once_has_a_higher_peak_than_one_that_asks_as_much() {
    for has_sites in [false, true] {
        let mut telemetry = Telemetry::default().with_warmup_frames(0);
        telemetry.start_audit(|_| false, &[]).unwrap();
        has_sites.then(|| telemetry.record_call_sites());
        let block = || black_box(vec![0_u8; 1 << 20]);
        for _ in 0..3 {
            let zone = zone!("at once");
            drop([(); 32].map(|()| (block(), black_box(vec![1_u8; 1 << 20]))));
            drop(zone);
            let zone = zone!("in turn");
            (0..64).for_each(|_| drop(block()));
            drop(zone);
            let _zone = zone!("growing");
            block().reserve_exact(1 << 20);
            telemetry.end_frame([]);
        }
        let peak = |name| telemetry.system(name).unwrap().peak_bytes;
        assert_eq!(
            ["at once", "in turn", "growing"].map(peak),
            [64 << 20, 1 << 20, 2 << 20]
        );
    }
}

fn what_is_uncounted_is_shown_as_the_reports_own() {
    let mut telemetry = Telemetry::default().with_census();
    let mut own = || {
        telemetry.end_frame([]);
        telemetry.live().census.as_ref().unwrap().own_bytes as i64
    };
    let (earlier, before) = (own(), heap_stats());
    let block = uncounted(|| black_box(vec![0_u8; 256 << 20]));
    assert_eq!(heap_stats(), before);
    assert!((own() - earlier - (256 << 20)).abs() < 32 << 20);
    uncounted(|| drop(block));
    assert!((own() - earlier).abs() < 32 << 20 && heap_stats() == before);
}

/// In the child, runs `game` on the report's path and exits. In the parent, gives the child's command.
fn in_a_child(test: &str, game: impl FnOnce(&Path)) -> (Command, tempfile::TempDir) {
    if let Some(folder) = env::var_os("REPORT_FOLDER") {
        game(&Path::new(&folder).join("memory"));
        process::exit(0);
    }
    let (mut child, folder) = (this_program::command(), tempfile::tempdir().unwrap());
    child
        .args(["--exact", test])
        .env("REPORT_FOLDER", folder.path())
        .stdout(Stdio::null());
    (child, folder)
}

fn saved(stem: &Path) -> Option<Report> {
    let json = fs::read_to_string(stem.with_extension("json")).ok()?;
    Some(Report::from_json(&json).expect("a saved report is always whole"))
}

fn play_until(telemetry: &mut Telemetry, is_over: impl Fn() -> bool) {
    while !is_over() {
        let zone = zone!("replay");
        mem::forget(black_box(Vec::<u8>::with_capacity(20_000)));
        drop(zone);
        thread::sleep(Duration::from_millis(10));
        telemetry.end_frame([]);
    }
}

fn a_game_that_is_killed_or_exits_at_once_leaves_a_report() {
    let has_the_line = |stem: &Path| {
        saved(stem).is_some_and(|it| {
            it.findings()
                .iter()
                .any(|it| it.kind == FindingKind::Leak && it.site.is_some())
        })
    };
    for is_killed in [true, false] {
        let (mut child, folder) = in_a_child(
            "a_game_that_is_killed_or_exits_at_once_leaves_a_report",
            |stem| {
                let mut telemetry = Telemetry::default().with_audit().with_report(stem);
                play_until(&mut telemetry, || stem.with_extension("exit").exists());
                process::exit(3);
            },
        );
        let (mut child, stem) = (
            child.stderr(Stdio::null()).spawn().unwrap(),
            folder.path().join("memory"),
        );
        while !has_the_line(&stem) {
            assert_eq!(child.try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(50));
        }
        match is_killed {
            true => child.kill().unwrap(),
            false => fs::write(stem.with_extension("exit"), "").unwrap(),
        }
        assert!(!child.wait().unwrap().success());
        assert!(has_the_line(&stem) && saved(&stem).unwrap().is_unfinished);
        assert!(
            fs::read_to_string(stem.with_extension("html"))
                .unwrap()
                .ends_with("</html>")
        );
    }
}

#[cfg(target_os = "linux")]
fn a_full_disk_gets_one_message_and_keeps_the_last_good_report() {
    let (mut child, folder) = in_a_child(
        "a_full_disk_gets_one_message_and_keeps_the_last_good_report",
        |stem| {
            let mut telemetry = Telemetry::default().with_report(stem);
            play_until(&mut telemetry, || stem.with_extension("html").exists());
            fs::copy(stem.with_extension("json"), stem.with_extension("good")).unwrap();
            // The page is written second, so the JSON has been written when the disk is found to be full.
            let draft = stem.with_extension("html.part");
            let fill = || std::os::unix::fs::symlink("/dev/full", &draft).unwrap();
            fill();
            play_until(&mut telemetry, || !draft.is_symlink());
            fill();
        },
    );
    let said = String::from_utf8(child.output().unwrap().stderr).unwrap();
    assert!(
        said.starts_with("The memory report is kept up to date at /"),
        "{said}"
    );
    assert!(
        said.lines().count() == 2 && said.contains("No space left"),
        "{said}"
    );
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    assert!(
        read("memory.json") == read("memory.good") && fs::read_dir(&folder).unwrap().count() == 3
    );
}

fn two_audited_runs_are_not_compared_by_time() {
    let run = |mut telemetry: Telemetry| {
        (0..20).for_each(|_| _ = telemetry.end_frame([]));
        telemetry.report()
    };
    let shows_time = |report: &Report| {
        let page = HtmlReport::new("")
            .with_run("before", report)
            .with_run("after", report);
        page.to_string().contains("Mean frame")
    };
    assert!(shows_time(&run(Telemetry::default())));
    assert!(!shows_time(&run(Telemetry::default().with_audit())));
}
