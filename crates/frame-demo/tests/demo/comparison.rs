//! `frame-demo compare`.

use crate::program::{column, demo, json, succeed, text};

#[test]
fn one_rounds_ratio_is_that_of_its_runs() {
    let comparison = json(&mut demo(
        "compare --rounds 1 --frames 40 --characters 100 --json -",
    ));
    let single = json(&mut demo("--frames 40 --characters 100 --json -"));
    assert_eq!(comparison["checksum"], single["checksum"]);
    let total = |mode: &str| {
        column(&comparison["runs"][mode], "ms")[10..]
            .iter()
            .sum::<f64>()
    };
    for rival in ["heap", "reuse", "plain"] {
        let ratio = total("arena") / total(rival);
        let typical = &comparison["typical"]["ratios"][rival]["mean"];
        assert!((typical["value"].as_f64().unwrap() / ratio - 1.0).abs() < 1e-5);
        assert!(typical["interval"].is_null());
    }
    let heap_calls = |mode: &str| {
        comparison["modes"][mode]["heap_allocations"]["max"]
            .as_f64()
            .unwrap()
    };
    assert!(heap_calls("arena") == 0.0 && heap_calls("heap") > 100.0);
}

#[test]
fn scratch_is_compared_by_what_each_mode_holds() {
    let comparison = json(&mut demo(
        "compare --rounds 5 --frames 12 --characters 50 --workers 3 --json -",
    ));
    let (arena, reuse) = (&comparison["runs"]["arena"], &comparison["runs"]["reuse"]);
    let sizes = arena["arenas"].as_array().unwrap().iter();
    let recommended = sizes
        .map(|arena| arena["recommended_capacity"].as_u64().unwrap())
        .max();
    assert_eq!(arena["scratch_held_bytes"], 3 * recommended.unwrap());
    assert!(reuse["scratch_held_bytes"].as_u64() > Some(0));
    assert!(comparison["typical"]["ratios"]["plain"]["p99"]["interval"][1].is_f64());
}

#[test]
fn the_table_and_the_page_show_every_mode() {
    let folder = tempfile::tempdir().unwrap();
    let output = succeed(
        demo("compare --rounds 2 --frames 20 --characters 50 --audit --report page.html")
            .current_dir(&folder),
    );
    for shown in [
        text(&output.stdout),
        std::fs::read_to_string(folder.path().join("page.html")).unwrap(),
    ] {
        for words in [
            "over 2 rounds",
            "arena / heap",
            "arena / reuse",
            "arena / plain",
            "scratch held",
            "p99 frame",
            "heap calls a frame",
            "animate",
        ] {
            assert!(shown.contains(words), "no {words:?} in: {shown}");
        }
    }
}
