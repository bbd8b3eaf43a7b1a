//! A residency's figures reach the metrics, the report and its readers.

use frame_telemetry::Telemetry;
use streaming_budget::{Residency, Want};

/// A player steps from tile 1 to 3 and back to 2, with room for two tiles. Tile 9 never gets any.
fn walk() -> (Telemetry, Vec<u64>) {
    let mut tiles = Residency::builder()
        .build_counting::<u8, Vec<u8>>(200)
        .unwrap();
    let (mut telemetry, mut loads) = (Telemetry::default(), Vec::new());
    for tile in [1, 1, 2, 2, 3, 3, 2] {
        tiles.want(&tile, Want::new(100)).unwrap();
        tiles.want(&9, Want::new(150).with_priority(-1)).unwrap();
        tiles.update(|_, load, ()| load.finish(Ok(vec![0; 100])));
        telemetry.record_residency("<tiles>", tiles.stats());
        telemetry.end_frame([]);
        loads.extend(
            telemetry
                .metrics()
                .find(|it| it.0 == "<tiles> loads")
                .map(|it| it.1),
        );
    }
    (telemetry, loads)
}

#[test]
fn events_are_published_by_the_frame_and_reported_in_all() {
    let (telemetry, loads) = walk();
    assert_eq!(loads, [0, 1, 0, 1, 0, 1, 0]);
    assert!(telemetry.metrics().any(|it| it == ("<tiles> waiting", 1)));
    let text = telemetry.report().to_string();
    let row = text.lines().find(|line| line.ends_with("<tiles>")).unwrap();
    let cells: Vec<_> = row
        .split("  ")
        .map(str::trim)
        .filter(|cell| !cell.is_empty())
        .collect();
    assert_eq!(
        cells,
        [
            "200 B", "250 B", "3", "1", "1", "1", "0", "0", "0 B", "<tiles>"
        ]
    );
}

#[cfg(all(feature = "html", feature = "json"))]
#[test]
fn the_json_and_the_page_have_them() {
    use frame_telemetry::{HtmlReport, Report};

    let report = walk().0.report();
    assert_eq!(
        Report::from_json(&report.to_json()).unwrap().residencies,
        report.residencies
    );
    let page = HtmlReport::new("walk")
        .with_run("walk", &report)
        .to_string();
    assert!(page.contains("<td>&lt;tiles&gt;</td><td>200 B</td><td>250 B</td><td>3</td>"));
}
