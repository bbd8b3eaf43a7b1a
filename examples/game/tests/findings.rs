//! Plays the game in a window with its faults planted, and reads the report that it saves.

use std::{fs, path::Path, process::Command};

use bevy_frame_memory::frame_telemetry::{Finding, FindingKind, Report, Row, RowKind};

#[track_caller]
fn assert_first_points_at(findings: &[Finding], kind: FindingKind, system: &str, code: &str) {
    let finding = findings.iter().find(|it| it.kind == kind).unwrap();
    assert_eq!(finding.name, format!("game::faults::{system}"));
    let site = finding.site.as_ref().unwrap();
    let source = fs::read_to_string(site.file.as_ref().unwrap()).unwrap();
    let line = source.lines().nth(site.line.unwrap() as usize - 1).unwrap();
    assert!(line.contains(code), "{site:?} is `{line}`");
}

#[test]
#[ignore = "it needs a display and a Vulkan driver"]
fn the_leak_the_spike_and_the_churn_are_found_down_to_the_line() {
    let stem = Path::new(env!("CARGO_TARGET_TMPDIR")).join("findings");
    let _ = fs::remove_file(stem.with_extension("json"));
    let mut game = Command::new(env!("CARGO_BIN_EXE_game"));
    game.args(["--faults", "--frames", "130", "--report"]);
    assert!(game.arg(&stem).status().unwrap().success());

    let json = fs::read_to_string(stem.with_extension("json")).unwrap();
    let report = Report::from_json(&json).unwrap();
    let audit = report.audit.as_ref().unwrap();
    let findings = report.findings();
    assert_first_points_at(
        &findings,
        FindingKind::Leak,
        "record_replay",
        "with_capacity",
    );
    assert_first_points_at(&findings, FindingKind::Spike, "autosave", "collect");
    assert_first_points_at(&findings, FindingKind::Churn, "label_drones", "format!");
    let page = fs::read_to_string(stem.with_extension("html")).unwrap();
    assert!(page.contains("src/faults.rs:") && page.contains("Growing"));

    // Bevy's real renderer is under the audit too.
    let sum = |is_counted: fn(&Row) -> bool| {
        let rows = audit.outer_rows().filter(|row| is_counted(row));
        rows.map(|row| row.total).sum::<u64>()
    };
    let (named, all) = (sum(|row| row.kind == RowKind::System), sum(|_| true));
    // Shaders compile on background threads, and winit's event loop runs between updates.
    let elsewhere = sum(|row| {
        matches!(row.kind, RowKind::Thread | RowKind::Background) || row.name == "between updates"
    });
    assert!(
        100 * named >= 99 * (all - elsewhere),
        "{named} of {all} are in systems, and {elsewhere} outside updates"
    );
    assert!(audit.system("render_system").unwrap().total > 0);
    assert!(audit.system("extract_cameras").unwrap().runs > 0);
    let frames = report.history.iter().skip(audit.first_frame as usize);
    assert_eq!(
        frames.map(|it| it.heap_allocations).sum::<Option<u64>>(),
        Some(all)
    );
}
