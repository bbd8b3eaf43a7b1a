//! Stored reports. The fixtures are never edited: each release must go on reading them.

use frame_telemetry::{AuditReport, JsonError, Report, RowKind};

const REPORT_1: &str = include_str!("fixtures/report-1.json");
const AUDIT_1: &str = include_str!("fixtures/audit-1.json");

#[test]
fn a_format_1_report_opens() {
    let report = Report::from_json(REPORT_1).unwrap();
    assert_eq!((report.frames, report.warmup_frames), (3, 1));
    assert_eq!(report.recommended_arena_capacity(), Some(6000));
    assert_eq!(report.region.as_ref().unwrap().top.name, "form");
    assert_eq!(report.pools[0].recycled, 1);
    let heap: Vec<_> = report.history.iter().map(|r| r.heap_allocations).collect();
    assert_eq!(heap, [Some(9), Some(2), None]);
    assert_eq!(report.audit, Some(AuditReport::from_json(AUDIT_1).unwrap()));
}

#[test]
fn a_format_1_audit_opens() {
    let audit = AuditReport::from_json(AUDIT_1).unwrap();
    let kinds: Vec<_> = audit.rows.iter().map(|row| row.kind).collect();
    use RowKind::{Background, Condition, Outside, System};
    assert_eq!(kinds, [Outside, Background, System, Condition]);
    assert_eq!(audit.system("cull").unwrap().worst_frame_bytes, 128);
}

#[test]
fn what_is_written_is_still_format_1() {
    let value = |json: &str| serde_json::from_str::<serde_json::Value>(json).unwrap();
    let report = Report::from_json(REPORT_1).unwrap();
    assert_eq!(value(&report.to_json()), value(REPORT_1));
    assert_eq!(value(&report.audit.unwrap().to_json()), value(AUDIT_1));
}

#[test]
fn a_byte_order_mark_and_unknown_fields_are_ignored() {
    let edited = format!("\u{feff}{}", REPORT_1.replacen('{', r#"{"note": [1],"#, 1));
    assert_eq!(Report::from_json(&edited).unwrap().frames, 3);
}

#[test]
fn a_newer_format_is_refused_by_number() {
    let error = Report::from_json(r#"{"format": 2}"#).unwrap_err();
    assert!(matches!(
        error,
        JsonError::UnknownFormat {
            format: 2,
            supported: 1,
            ..
        }
    ));
}

#[test]
fn bad_json_is_refused_with_its_cause() {
    for (json, cause) in [
        ("", "EOF"),
        (&REPORT_1[..200], "EOF"),
        ("{}", "missing field `format`"),
        ("3", "a report with a `format` field"),
        (AUDIT_1, "missing field `warmup_frames`"),
    ] {
        let message = Report::from_json(json).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_first_release_report_shows_the_new_figures_as_not_measured() {
    let report = Report::from_json(REPORT_1).unwrap();
    let text = report.to_string();
    assert!(text.contains("Live heap: not measured"), "{text}");
    assert!(text.contains("temporary allocations were not measured"));
    assert!(!text.contains("growth  system") && !text.contains("Could use an arena"));
    let audit = report.audit.unwrap();
    assert_eq!(audit.growth_since(&audit).bytes, None);
}
