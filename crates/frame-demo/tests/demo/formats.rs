//! Users' scripts read a run's and a comparison's JSON, so each keeps the fields that it had. The
//! fixtures are what each release wrote, and are never edited.

use std::mem::discriminant;

use serde_json::Value;

use crate::program::{demo, json};

/// The fields that format 2 dropped. The changelog says what to read instead.
const DROPPED: [&str; 9] = [
    "ratios",
    "mean_ms",
    "worst_ms",
    "scratch_bytes",
    "observers",
    "live_coverage",
    "site_coverage",
    "slowest_frames",
    "live_history",
];

fn assert_keeps(path: &str, old: &Value, new: &Value) {
    let is_a_heads_size = [".bottom", ".top"]
        .iter()
        .any(|head| path.ends_with(&format!("{head}.recommended_capacity")));
    // A head that a cache fills has none.
    if !(is_a_heads_size && new.is_null()) {
        assert_eq!(discriminant(old), discriminant(new), "{path}");
    }
    if let Some((old, new)) = old.get(0).zip(new.get(0)) {
        assert_keeps(&format!("{path}[0]"), old, new);
    }
    for (key, old) in old.as_object().into_iter().flatten() {
        match new.get(key) {
            // Format 2 stores it as runs.
            Some(_) if key == "live_history" => {}
            Some(new) => assert_keeps(&format!("{path}.{key}"), old, new),
            None => assert!(DROPPED.contains(&&**key), "{path}.{key} is gone"),
        }
    }
}

#[test]
fn the_same_scene_still_gives_every_field_of_each_release() {
    let scene = "--frames 12 --characters 5 --workers 1 --audit --json -";
    for (name, command) in [("run", ""), ("comparison", "compare --rounds 1")] {
        let today = json(&mut demo(&format!("{command} {scene}")));
        for release in ["0.1.0", "0.1.1"] {
            let path = format!(
                "{}/tests/fixtures/{release}/{name}.json",
                env!("CARGO_MANIFEST_DIR")
            );
            let old: Value = std::fs::read_to_string(&path).unwrap().parse().unwrap();
            assert_keeps(&path, &old, &today);
            // Version 0.1.1 changed the generated forms' animation.
            assert_eq!(old["checksum"] == today["checksum"], release == "0.1.1");
        }
    }
}
