//! The `open-world` scenario, and scenarios with a `view_distance` of their own.

use serde_json::Value;

use crate::program::{column, demo, json, steady_heap_calls};

#[test]
fn the_open_world_streams_more_than_its_region_with_no_heap_call() {
    let run = json(&mut demo("--json - --scenario open-world --characters 20"));
    assert_eq!(steady_heap_calls(&run), 0.0);
    for (count, least) in [
        ("level_loads", 100),
        ("form_loads", 10),
        ("evictions", 80),
        ("cache_hits", 40),
    ] {
        assert!(
            run[count].as_u64().unwrap() >= least,
            "{count}: {}",
            run[count]
        );
    }
    let region = run["region"]["capacity"].as_f64().unwrap();
    let (level, form) = (column(&run, "level_bytes"), column(&run, "form_bytes"));
    assert!(
        level
            .iter()
            .zip(&form)
            .all(|(level, form)| level + form <= region)
    );
}

fn small_world(region: &str, flags: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let scenario = format!(
        "view_distance = 1\nsections = ['70 kB', '200 kB']\nforms = ['140 kB', '400 kB']\n{region}"
    );
    std::fs::write(folder.path().join("s.toml"), scenario).unwrap();
    let flags = format!("--json - --scenario s.toml --frames 500 --characters 10 {flags}");
    json(demo(&flags).current_dir(&folder))
}

#[test]
fn a_crowded_open_world_has_one_checksum_however_fast_its_reads_are() {
    let [flat_out, paced] = ["--workers 1", "--workers 3 --memory heap --fps 1000"]
        .map(|flags| small_world("region = '1.3 MB'", flags));
    assert!(flat_out["refused_loads"] != 0 && flat_out["skipped_loads"] != 0);
    for field in ["/checksum", "/evictions", "/per_frame/level_bytes"] {
        assert_eq!(
            flat_out.pointer(field).unwrap(),
            paced.pointer(field).unwrap()
        );
    }
    let plain = small_world("region = '1.3 MB'", "--memory plain");
    assert_eq!(plain["checksum"], flat_out["checksum"]);
}

#[test]
fn the_region_that_an_open_world_names_refuses_nothing() {
    let ample = small_world("", "");
    let needed = ample["region_needed_bytes"].as_u64().unwrap();
    let refused_in = |region| small_world(&format!("region = {region}"), "")["refused_loads"] != 0;
    assert!(ample["refused_loads"] == 0 && !refused_in(needed) && refused_in(needed * 9 / 10));
}
