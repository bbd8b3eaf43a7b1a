//! Plays the game in a window with its faults planted, and reads the report that it saves.

use std::{fs, path::Path, process::Command};

use bevy_frame_memory::frame_telemetry::{AuditRow, CallSite, Report, RowKind};

#[track_caller]
fn assert_points_at(row: &AuditRow, site: Option<&CallSite>, system: &str, code: &str) {
    assert_eq!(row.name, format!("game::faults::{system}"));
    let site = site.unwrap();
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
    let findings = audit.findings();
    let leak = findings.growing[0];
    assert_points_at(leak.row, leak.site, "record_replay", "with_capacity");
    let spike = findings.spikes[0];
    assert_points_at(spike.row.unwrap(), spike.site, "autosave", "collect");
    let churn = findings.arena_candidates[0];
    assert_points_at(churn.row, churn.site, "label_drones", "format!");
    let page = fs::read_to_string(stem.with_extension("html")).unwrap();
    assert!(page.contains("src/faults.rs:") && page.contains("Growing"));

    // Bevy's real renderer is under the audit too.
    let sum = |is_counted: fn(&AuditRow) -> bool| {
        let rows = audit.rows.iter().filter(|row| is_counted(row));
        rows.map(|row| row.total).sum::<u64>()
    };
    let (named, all) = (sum(|row| row.kind == RowKind::System), sum(|_| true));
    // Shaders compile on background threads, and winit's event loop runs between updates.
    let elsewhere = sum(|row| ["background threads", "between updates"].contains(&&*row.name));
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
