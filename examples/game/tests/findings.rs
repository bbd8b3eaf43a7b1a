//! Plays the game in a window with its faults planted, and reads the report that it saves.

use std::{fs, path::Path, process::Command};

use bevy_frame_memory::frame_telemetry::{Finding, FindingKind, Memory, Report, Row, RowKind};

/// The one finding that names the system, which must point at a line that has `code`.
#[track_caller]
fn found<'a>(report: &Report, findings: &'a [Finding], system: &str, code: &str) -> &'a Finding {
    let rows = &report.audit.as_ref().unwrap().rows;
    let names_it = |it: &&Finding| {
        it.rows
            .iter()
            .any(|&row| rows[row].name == format!("game::faults::{system}"))
    };
    let mut all = findings.iter().filter(names_it);
    let finding = all.next().unwrap_or_else(|| panic!("{system}: {report}"));
    assert!(
        all.all(|it| it.kind != FindingKind::Leak),
        "{system}: {report}"
    );
    let place = finding
        .place
        .as_ref()
        .unwrap_or_else(|| panic!("{system}: {report}"));
    let source = fs::read_to_string(place.file.as_ref().unwrap()).unwrap();
    let line = source
        .lines()
        .nth(place.line.unwrap() as usize - 1)
        .unwrap();
    assert!(line.contains(code), "{place:?} is `{line}`");
    finding
}

#[test]
#[ignore = "it needs a display and a Vulkan driver"]
fn each_fault_is_found_down_to_the_line() {
    let stem = Path::new(env!("CARGO_TARGET_TMPDIR")).join("findings");
    let _ = fs::remove_file(stem.with_extension("json"));
    let mut game = Command::new(env!("CARGO_BIN_EXE_game"));
    game.args([
        "--faults",
        "--level-frames",
        "18",
        "--frames",
        "150",
        "--report",
    ]);
    assert!(game.arg(&stem).status().unwrap().success());

    let json = fs::read_to_string(stem.with_extension("json")).unwrap();
    assert!(json.len() < 2_000_000, "{} bytes", json.len());
    let report = Report::from_json(&json).unwrap();
    let (audit, findings) = (report.audit.as_ref().unwrap(), report.findings());
    let found = |system, code| found(&report, &findings, system, code);
    assert_eq!(found("autosave", "collect").kind, FindingKind::Spike);
    assert_eq!(found("label_drones", "format!").kind, FindingKind::Churn);
    let replay = found("record_replay", "with_capacity");
    assert_eq!(
        (replay.kind, replay.memory),
        (FindingKind::Leak, Memory::Heap)
    );
    for (system, code, memory, name, count, mib) in [
        ("drop_casings", "spawn", Memory::Entities, "Casing", 90, 0),
        ("paint_minimap", "images.add", Memory::Assets, "Image", 1, 4),
        (
            "upload_terrain",
            "create_buffer",
            Memory::Gpu,
            "terrain",
            1,
            2,
        ),
    ] {
        let leak = found(system, code);
        assert_eq!(
            (leak.kind, leak.memory, &*leak.name),
            (FindingKind::Leak, memory, name)
        );
        let cycle = leak.cycle.as_ref().unwrap();
        assert_eq!(
            (&*cycle.state, cycle.count, cycle.bytes >> 20),
            ("Menu", count, mib)
        );
    }
    // The image is on the GPU too, and that is no second leak.
    let on_the_gpu = |it: &&Finding| it.kind == FindingKind::Leak && it.memory == Memory::Gpu;
    assert_eq!(findings.iter().filter(on_the_gpu).count(), 1, "{report}");
    let floor = report
        .holders()
        .into_iter()
        .find(|it| it.name == "floor.png")
        .unwrap();
    assert!(
        floor.gpu_bytes > Some(0) && floor.gpu_bytes < Some(floor.bytes),
        "{floor:?}"
    );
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
