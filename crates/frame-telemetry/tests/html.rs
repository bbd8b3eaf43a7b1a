//! The page as text. `testing/page` tries it in a browser.

use frame_memory::{Arena, Pool};
use frame_telemetry::{HtmlReport, Report, Telemetry};
use streaming_budget::Region;

const MARKUP: &str = "</title></svg><script>alert(1)</script><img src=x>&amp;\"\u{1b}\u{202e}";
const MARKUP_AS_TEXT: &str = r#"&lt;/title&gt;&lt;/svg&gt;&lt;script&gt;alert(1)&lt;/script&gt;"#;

/// A run of 2 ms frames, whose head and pool are called `name`.
fn run(frames: usize, name: &'static str) -> Report {
    let arena = Arena::with_capacity(1024);
    arena.alloc([0_u8; 600]);
    let (level, _) = Region::builder()
        .names(name, "form")
        .build(4096)
        .unwrap()
        .split();
    let _block = level.try_alloc(1000).unwrap();
    let mut telemetry = Telemetry::new(frames);
    telemetry.watch_region(&level);
    telemetry.record(name, Pool::<u8>::with_capacity(8).stats());
    (0..frames).for_each(|_| _ = telemetry.end_frame([arena.stats()]));
    let mut report = telemetry.report();
    for record in &mut report.history {
        (record.ms, record.heap_allocations) = (2.0, Some(0));
    }
    report
}

fn page(report: &Report) -> String {
    HtmlReport::new("title").with_run("run", report).to_string()
}

fn comparison_full_of_markup() -> String {
    let report = run(100, MARKUP);
    HtmlReport::new(MARKUP)
        .with_fact(MARKUP, MARKUP)
        .with_table(MARKUP, [MARKUP], [[MARKUP]])
        .with_run(MARKUP, &report)
        .with_run("heap", &report)
        .to_string()
}

#[test]
fn names_stay_text() {
    let page = comparison_full_of_markup();
    for forbidden in ["<script>", "<img", "\u{1b}", "\u{202e}"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    assert_eq!(page.matches("</title>").count(), 1);
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(page.contains(MARKUP_AS_TEXT));
}

#[test]
fn symbols_and_files_stay_text() {
    let place = serde_json::json!({"function": MARKUP, "file": MARKUP, "line": 7});
    let mut audit: serde_json::Value = include_str!("fixtures/0.1.0/audit.json").parse().unwrap();
    audit["live_coverage"] = "complete".into();
    let row = &mut audit["rows"][5];
    row["name"] = MARKUP.into();
    row["live_history"] = (0..64).map(|at| at << 20).collect();
    row["sites"] = serde_json::json!([{
        "function": MARKUP, "file": MARKUP, "line": 7, "callers": [place], "total": 9,
        "total_bytes": 9, "worst_frame_bytes": 9, "temporary": 9, "live_bytes": 9, "growth_bytes": 9,
    }]);
    let mut report = run(100, "level");
    report.audit = Report::from_json(&audit.to_string()).unwrap().audit;

    let page = page(&report);
    for section in ["<h2>Growing", "<h2>Could use an arena"] {
        assert!(page.contains(section), "{section}");
    }
    assert!(!page.contains("<h2>Spikes") && !page.contains("<script>") && !page.contains("<img"));
    assert!(!format!("{page}{report}").contains(['\u{1b}', '\u{202e}']));
}

#[test]
fn a_long_run_is_small_and_shows_its_one_slow_frame() {
    let mut report = run(144_000, "level");
    report.history[77_777].ms = 45.0;
    let page = page(&report);
    assert!(page.len() < 250_000, "{} bytes", page.len());
    assert!(
        page.contains("45.00 ms"),
        "the worst frame is in the headline"
    );
    assert!(page.contains(r#""max":45.0"#), "the chart has it");
}

#[test]
fn a_page_with_little_or_nothing_to_draw_says_so() {
    assert!(
        HtmlReport::new("none")
            .to_string()
            .contains("No frames were recorded")
    );
    assert!(page(&run(0, "level")).contains("No frames were recorded"));
    let one_frame = page(&run(1, "level"));
    assert!(one_frame.contains("No frame ran after the warm-up"));
}
