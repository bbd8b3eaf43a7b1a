//! What a run promises.

use std::collections::BTreeSet;

use crate::program::{column, demo, json, steady_heap_calls, succeed, text};

#[test]
fn the_default_run_streams_and_makes_no_heap_call_in_a_steady_frame() {
    let run = json(&mut demo("--json -"));
    assert_eq!(
        (&run["format"], &run["frames"], &run["warmup_frames"]),
        (&2.into(), &600.into(), &10.into())
    );
    assert_eq!(
        (&run["level_loads"], &run["form_loads"]),
        (&5.into(), &7.into())
    );
    assert_eq!(steady_heap_calls(&run), 0.0);
    for name in [
        "ms",
        "arena_allocations",
        "arena_peak_bytes",
        "level_bytes",
        "form_bytes",
    ] {
        let values = column(&run, name);
        assert!(
            values.len() == 600 && values.iter().all(|&value| value > 0.0),
            "{name}"
        );
        assert!(
            values.iter().any(|&value| value != values[0]),
            "{name} never changes"
        );
    }
    let hits_a_second = run["hits"].as_f64().unwrap() / 10.0;
    assert!((300.0..500.0).contains(&hits_a_second), "{hits_a_second}");

    let region = run["region"]["capacity"].as_f64().unwrap();
    let (level, form) = (column(&run, "level_bytes"), column(&run, "form_bytes"));
    assert!(
        level
            .iter()
            .zip(&form)
            .all(|(level, form)| level + form <= region)
    );
    let peak = |bytes: Vec<f64>| bytes.into_iter().fold(0.0, f64::max);
    assert!(
        peak(level) + peak(form) > region,
        "two fixed stacks would have served"
    );
}

#[test]
fn the_checksum_depends_on_the_seed_and_not_on_memory_or_workers() {
    let checksum = |flags: &str| {
        json(&mut demo(&format!(
            "--json - --frames 140 --characters 150 {flags}"
        )))["checksum"]
            .to_string()
    };
    let flags = ["arena", "heap", "reuse", "plain"]
        .into_iter()
        .flat_map(|mode| [1, 3, 8].map(|workers| format!("--memory {mode} --workers {workers}")));
    let checksums: BTreeSet<_> = flags
        .chain(["--scenario small-arenas".into()])
        .map(|flags| checksum(&flags))
        .collect();
    assert_eq!(checksums.len(), 1, "{checksums:?}");
    assert!(!checksums.contains(&checksum("--seed 2")));
}

#[test]
fn heap_mode_asks_the_heap_for_what_arena_mode_asks_the_arenas() {
    let run = |mode: &str| {
        json(&mut demo(&format!(
            "--json - --frames 60 --characters 200 --memory {mode}"
        )))
    };
    let (arena, heap) = (run("arena"), run("heap"));
    let ratio = steady_heap_calls(&heap)
        / column(&arena, "arena_allocations")[10..]
            .iter()
            .sum::<f64>();
    assert!((0.98..1.02).contains(&ratio), "{ratio}");
    assert!(
        column(&heap, "arena_allocations")
            .iter()
            .all(|&count| count == 0.0)
    );
}

#[test]
fn plain_mode_has_the_same_checksum_when_the_region_and_the_pool_run_out() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = "sections = '1 MB'\nforms = '1 MB'\nregion = '1.5 MB'\npool = 40";
    std::fs::write(folder.path().join("s.toml"), scenario).unwrap();
    let [arena, heap, plain] = ["arena", "heap", "plain"].map(|mode| {
        let flags =
            format!("--json - --scenario s.toml --frames 300 --characters 60 --memory {mode}");
        json(demo(&flags).current_dir(&folder))
    });
    assert!(arena["pools"][0]["recycled"] != 0 && arena["skipped_loads"] != 0);
    assert_eq!(plain["checksum"], arena["checksum"]);

    assert!(
        plain["region"].is_null() && plain["arenas"][0].is_null() && plain["pools"][0].is_null()
    );
    // Four loads come after the first frame, and each is one more heap call than `heap` mode makes.
    let more = steady_heap_calls(&plain) - steady_heap_calls(&heap);
    assert!((4.0..12.0).contains(&more), "{more}");
}

#[test]
fn ten_times_the_crowd_makes_no_heap_call() {
    let run = json(&mut demo(
        "--json - --scenario crowd --frames 30 --workers 8",
    ));
    assert_eq!(
        (&run["characters"], steady_heap_calls(&run)),
        (&10_000.into(), 0.0)
    );
}

#[test]
fn a_tight_budget_refuses_loads_without_a_heap_call_and_names_the_size_that_would_not() {
    let run = json(&mut demo(
        "--json - --scenario tight-budget --characters 20",
    ));
    assert_eq!(
        (&run["refused_loads"], &run["skipped_loads"]),
        (&3.into(), &0.into())
    );
    assert_eq!(steady_heap_calls(&run), 0.0);

    let (folder, needed) = (
        tempfile::tempdir().unwrap(),
        run["region_needed_bytes"].as_u64().unwrap(),
    );
    let refused_in = |region: u64| {
        std::fs::write(folder.path().join("s.toml"), format!("region = {region}")).unwrap();
        json(demo("--json - --scenario s.toml --characters 20").current_dir(&folder))["refused_loads"]
            != 0
    };
    assert!(!refused_in(needed) && refused_in(needed - 16));
}

#[test]
fn two_items_that_never_fit_together_take_turns() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("s.toml"),
        "sections = '1 MB'\nforms = '1 MB'\nregion = '1.5 MB'",
    )
    .unwrap();
    let run =
        json(demo("--json - --scenario s.toml --frames 300 --characters 5").current_dir(&folder));
    // The level holds the room until frame 120, so the first form is skipped. The second has it
    // until 170, the level until 240, the third form until 255, and then the level again.
    assert_eq!(
        [
            &run["level_loads"],
            &run["form_loads"],
            &run["skipped_loads"]
        ],
        [3, 2, 1]
    );
}

#[test]
fn small_arenas_spill_and_the_summary_says_so() {
    let summary = text(&succeed(&mut demo("--scenario small-arenas --frames 30")).stdout);
    for words in [
        "frame time",
        "p99",
        "worker 0 arena",
        "30 times",
        "level head",
        "form head",
        "projectiles pool",
        "stalled",
        "arena = \"",
    ] {
        assert!(summary.contains(words), "no {words:?} in: {summary}");
    }
}

#[test]
fn the_audit_charges_heap_calls_to_the_animation() {
    let output = succeed(&mut demo(
        "--audit --memory heap --frames 20 --characters 100",
    ));
    let summary = text(&output.stdout);
    // The spikes before the table name whichever system the machine happened to hold up.
    let first_system = summary
        .lines()
        .skip_while(|line| !line.starts_with("last "))
        .find(|line| line.contains("frame_demo::"))
        .unwrap();
    assert!(first_system.contains("animate"), "{summary}");
    assert_eq!(
        steady_heap_calls(&json(&mut demo(
            "--audit --json - --frames 130 --characters 100"
        ))),
        0.0
    );
}

#[test]
fn a_run_within_its_warm_up_still_reports() {
    let folder = tempfile::tempdir().unwrap();
    let run = json(
        demo("--frames 1 --characters 1 --audit --json - --report page.html").current_dir(&folder),
    );
    assert_eq!(
        (&run["frames"], &run["warmup_frames"]),
        (&1.into(), &1.into())
    );
    assert!(
        std::fs::read_to_string(folder.path().join("page.html"))
            .unwrap()
            .trim_end()
            .ends_with("</html>")
    );
}
