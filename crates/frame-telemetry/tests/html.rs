//! The HTML report, as text and in a browser.

use std::{env, fs, io::ErrorKind, process::Command};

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
    for forbidden in ["<script", "<img", "\u{1b}", "\u{202e}"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    assert_eq!(page.matches("</title>").count(), 1);
    assert!(page.contains(MARKUP_AS_TEXT));
}

#[cfg(feature = "json")]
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
    for section in [
        "Growing",
        "Could use an arena",
        "Live bytes by owner",
        "Call sites",
    ] {
        assert!(page.contains(section), "{section}");
    }
    assert!(!page.contains("Spikes") && !page.contains("<script") && !page.contains("<img"));
    assert!(!format!("{page}{report}").contains(['\u{1b}', '\u{202e}']));
}

#[test]
fn a_long_run_is_small_and_shows_its_one_slow_frame() {
    let mut report = run(144_000, "level");
    assert!(!page(&report).contains("40 ms"));
    report.history[77_777].ms = 45.0;
    let page = page(&report);
    assert!(page.len() < 200_000, "{} bytes", page.len());
    assert!(
        page.contains("45.00 ms"),
        "the worst frame is in the headline"
    );
    assert!(page.contains("40 ms"), "the chart's scale reaches it");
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
    assert!(one_frame.contains("No frame ran after the warm-up") && one_frame.contains("<svg"));
}

#[test]
fn extreme_figures_are_drawn() {
    for (ms, bytes) in [
        (0.0, 0),
        (-1.0, 1),
        (1e300, u64::MAX),
        (f64::NAN, 2),
        (f64::INFINITY, 3),
    ] {
        let mut report = run(20, "level");
        for record in &mut report.history {
            record.ms = ms;
            record.frame = record.frame.saturating_add(bytes);
            (record.heap_allocations, record.top_bytes) = (Some(bytes), bytes);
        }
        for gauge in &mut report.gauges {
            (gauge.capacity, gauge.peak) = (Some(bytes), bytes);
        }
        assert_eq!(
            page(&report).matches("<svg").count(),
            6,
            "{ms} ms, {bytes} bytes"
        );
    }
}

/// A script of ours in an outer page asks the browser what it made of the report.
const INSPECTOR: &str = r#"<iframe src="report.html" width="1200" height="800" onload="
    const page = this.contentDocument;
    const drawn = [...page.querySelectorAll('svg')].filter(chart =>
        chart.getBoundingClientRect().width > 400 && chart.querySelector('polyline, rect'));
    document.body.textContent = [
        'charts=' + drawn.length,
        'injected=' + page.querySelectorAll('script, img').length,
        'loads=' + this.contentWindow.performance.getEntriesByType('resource').length,
        'overflows=' + (page.documentElement.scrollWidth > 1200),
        'title=' + page.querySelector('h1').textContent,
    ].join(' ')"></iframe>"#;

#[test]
fn chromium_draws_the_page_offline() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("report.html"), comparison_full_of_markup()).unwrap();
    fs::write(path("inspect.html"), INSPECTOR).unwrap();

    let mut chromium = Command::new("chromium");
    chromium
        .args([
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--disable-sync",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
        ])
        .args([
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--allow-file-access-from-files",
        ])
        .arg(format!("--user-data-dir={}", path("profile").display()));
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&fs::metadata(folder.path()).unwrap()) == 0 {
        // Chromium does not start as root with its sandbox on.
        chromium.arg("--no-sandbox");
    }
    let output = match chromium
        .arg("--dump-dom")
        .arg(path("inspect.html"))
        .output()
    {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            assert!(
                env::var_os("REQUIRE_ALL_TESTS").is_none(),
                "there is no chromium on PATH"
            );
            // Past the harness's capture, which would hide it.
            let note = b"skipped: there is no chromium on PATH\n";
            return std::io::Write::write_all(&mut std::io::stderr(), note).unwrap();
        }
        output => output.unwrap(),
    };
    let seen = String::from_utf8_lossy(&output.stdout);
    let expected = format!("charts=8 injected=0 loads=0 overflows=false title={MARKUP_AS_TEXT}");
    assert!(
        seen.contains(&expected),
        "{seen}{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
