//! Stored reports. The fixtures are what each release wrote, and are never edited.

use frame_telemetry::{FindingKind, Gauge, Report};
use serde_json::Value;

const FIRST: &str = include_str!("fixtures/0.1.0/report.json");
const SECOND: &str = include_str!("fixtures/0.1.1/report.json");
const AUDITS: [&str; 2] = [
    include_str!("fixtures/0.1.0/audit.json"),
    include_str!("fixtures/0.1.1/audit.json"),
];

/// A file of format 1, and the same once it has been read and written again.
fn old_and_new(text: &str) -> (Value, Value) {
    let report = Report::from_json(text).unwrap();
    assert_eq!(Report::from_json(&report.to_json()).unwrap(), report);
    (text.parse().unwrap(), report.to_json().parse().unwrap())
}

fn list(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}

/// Checks that `new` has all that `old` has, and that lists are in the same order.
#[track_caller]
fn assert_keeps(old: &Value, new: &Value) {
    match old {
        Value::Object(old) => old
            .iter()
            .for_each(|(key, old)| assert_keeps(old, &new[key])),
        Value::Array(old) => {
            // A history's repeats are now folded.
            let unfold = |it: Value| match it.as_array().filter(|_| old[0].is_u64()) {
                Some(run) => vec![run[0].clone(); run[1].as_u64().unwrap() as usize],
                None => vec![it],
            };
            let new: Vec<_> = list(new)
                .into_iter()
                .take(old.len())
                .flat_map(unfold)
                .collect();
            (old.iter().enumerate()).for_each(|(at, old)| assert_keeps(old, &new[at]))
        }
        // A frame's figures of arenas and regions are left out where they are 0.
        _ => assert!(
            old == new || old == 0 && new.is_null(),
            "{old} became {new}"
        ),
    }
}

fn assert_keeps_the_audit(mut old: Value, new: &Value) {
    let mut take = |field| {
        old.as_object_mut()
            .unwrap()
            .remove(field)
            .unwrap_or_default()
    };
    for slow in list(&take("slowest_frames")) {
        let frames = list(&new["slowest_frames"]);
        let same = frames
            .iter()
            .find(|it| it["frame"] == slow["frame"])
            .unwrap();
        let blamed = list(&new["audit"]["slow_frames"]);
        let blamed = blamed
            .iter()
            .find(|it| it["frame"] == slow["frame"])
            .unwrap();
        assert_eq!(blamed["row"], slow["row"]);
        assert_eq!(blamed["cost"]["bytes"].as_f64(), slow["row_bytes"].as_f64());
        assert!(
            same["heap_bytes"] == slow["bytes"] && same["heap_allocations"] == slow["allocations"]
        );
    }
    assert_eq!(
        new["audit"]["has_live_bytes"],
        take("live_coverage") == "complete"
    );
    assert_eq!(
        new["audit"]["has_sites"],
        take("site_coverage") == "complete"
    );
    let (rows, _) = (
        [list(&take("rows")), list(&take("observers"))],
        take("format"),
    );
    old["rows"] = rows.concat().into();
    assert_keeps(&old, &new["audit"]);
}

#[test]
fn each_releases_audit_opens_whole() {
    for (old, new) in AUDITS.map(old_and_new) {
        assert_keeps_the_audit(old, &new);
        let rows = list(&new["audit"]["rows"]);
        let systems = rows.iter().filter(|row| row["kind"] == "system");
        for row in systems {
            let is_bevys = row["name"]
                .as_str()
                .unwrap()
                .trim_start_matches('<')
                .starts_with("bevy_");
            assert_eq!(row["is_the_games_own"], !is_bevys, "{}", row["name"]);
        }
    }
}

#[test]
fn each_releases_frames_metrics_and_audit_open_whole() {
    for (old, new) in [FIRST, SECOND].map(old_and_new) {
        assert_keeps_the_audit(old["audit"].clone(), &new);
        assert!(old["frames"] == new["frames"] && old["warmup_frames"] == new["warmup_frames"]);
        assert_keeps(&list(&old["metrics"]).into(), &new["metrics"]);
        for frames in ["history", "slowest_frames"] {
            for mut frame in list(&old[frames]) {
                if let Some(whole) = frame.as_object_mut().unwrap().remove("whole_ms") {
                    frame["update_ms"] = std::mem::replace(&mut frame["ms"], whole);
                }
                let same = list(&new[frames])
                    .into_iter()
                    .find(|it| it["frame"] == frame["frame"]);
                assert_keeps(&frame, &same.unwrap());
            }
        }
    }
}

#[test]
fn each_releases_allocators_open_as_gauges() {
    let describe = |it: &Gauge| {
        let sizes = (
            it.capacity.unwrap_or(0),
            it.peak,
            it.recommended_capacity().unwrap_or(0),
        );
        format!(
            "{} {} {sizes:?} {} {}",
            it.name, it.kind, it.refusals, it.mean
        )
    };
    let gauges = |text| {
        Report::from_json(text)
            .unwrap()
            .gauges
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
    };
    let first = [
        "worker 0 arena (2048, 3000, 6000) 14 3000",
        " region (1048576, 1004000, 1572864) 3 0",
        "level head (0, 4000, 5000) 0 0",
        "form head (0, 1000000, 1524288) 3 0",
        "sparks pool (4, 4, 6) 10 0",
    ];
    let second = [
        "worker 0 arena (256, 300, 600) 22 300",
        "two-frame worker 0 arena (4096, 100, 200) 0 100",
        " region (16000, 15120, 24000) 7 0",
        "level head (0, 0, 0) 0 0",
        "form head (0, 15120, 23120) 7 0",
        "paths shared arena (4096, 500, 1000) 0 0",
        "tiles residency (200, 100, 125) 0 0",
        "sparks pool (8, 8, 12) 14 0",
    ];
    assert_eq!(
        (gauges(FIRST), gauges(SECOND)),
        (first.map(Into::into).into(), second.map(Into::into).into())
    );
    let text = Report::from_json(SECOND).unwrap().to_string();
    let events = "     3  tiles loads\n     1  tiles evictions\n    14  sparks recycled\n";
    assert!(text.contains(events), "{text}");
}

#[test]
fn an_old_report_gives_the_findings_that_it_gave() {
    use FindingKind::{Churn, Leak, Spike};
    let findings = Report::from_json(SECOND).unwrap().findings();
    let found = findings
        .iter()
        .map(|it| (it.kind, it.site.as_ref().unwrap().line.unwrap()));
    assert!(
        found.eq([(Leak, 8), (Spike, 11), (Churn, 10), (Churn, 10)]),
        "{findings:?}"
    );
}

#[test]
fn what_the_first_release_did_not_measure_is_shown_as_such() {
    let report = Report::from_json(FIRST).unwrap();
    let text = report.to_string();
    assert!(text.contains("Live heap: not measured"), "{text}");
    assert!(text.contains("temporary allocations were not measured"));
    assert!(!text.contains("growth  name") && report.findings().is_empty());
    assert_eq!(report.growth_since(&report).bytes, None);
}

#[test]
fn a_byte_order_mark_and_unknown_fields_are_ignored() {
    for text in [
        FIRST.to_owned(),
        Report::from_json(FIRST).unwrap().to_json(),
    ] {
        let edited = format!("\u{feff}{}", text.replacen('{', r#"{"note": [1],"#, 1));
        assert_eq!(Report::from_json(&edited).unwrap().frames, 14);
    }
}

#[test]
fn bad_json_is_refused_with_its_cause() {
    for (json, cause) in [
        ("", "EOF"),
        (&FIRST[..200], "EOF"),
        ("{}", "missing field `format`"),
        ("3", "a report with a `format` field"),
        (
            r#"{"format": 1, "frames": 3}"#,
            "missing field `warmup_frames`",
        ),
        (
            &SECOND.replacen(
                r#""live_history":["#,
                r#""live_history":[[1,99999999999],"#,
                1,
            ),
            "a history has more than 128 values",
        ),
        (
            r#"{"format": 3}"#,
            "is in format 3, and the newest that this release reads is 2",
        ),
        (
            &FIRST.replace("\"outside\"", "\"\\u001b[2J\""),
            "unknown variant `?[2J`",
        ),
    ] {
        let message = Report::from_json(json).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
