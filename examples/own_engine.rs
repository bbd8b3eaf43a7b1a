//! An engine that is not Bevy, with a game thread, a render thread and rayon, under the audit.
//!
//! It has a leak and some churn. It prints the findings and, given a path, saves the report there.

use std::{env, hint::black_box, sync::mpsc, thread};

use frame_telemetry::{CountingAllocator, FindingKind, Telemetry, zone};
use rayon::prelude::*;

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

/// Keeps every frame for a replay, and never lets one go.
fn physics(positions: &mut [f32], replay: &mut Vec<Vec<f32>>) {
    let _zone = zone!("physics");
    positions.iter_mut().for_each(|position| *position += 0.1);
    replay.push(positions.to_vec());
}

/// Runs on rayon's threads in no zone, so the audit finds its churn by its line.
fn find_path(unit: usize) {
    let open_list: Vec<_> = (0..unit + 20).collect();
    black_box(open_list);
}

fn render(frames: mpsc::Receiver<usize>) {
    for frame in frames {
        for pass in ["shadows", "opaque"] {
            let _zone = zone!(format_args!("{pass} pass"));
            black_box(frame);
        }
        let _zone = zone!("interface");
        black_box(format!("frame {frame}"));
    }
}

fn main() {
    let mut telemetry = Telemetry::default().with_audit();
    if let Some(path) = env::args_os().nth(1) {
        telemetry = telemetry.with_report(path);
    }

    let (to_renderer, frames) = mpsc::sync_channel(0);
    let renderer = thread::spawn(|| render(frames));
    let (mut positions, mut replay) = ([0.0; 1000], Vec::new());
    for frame in 0..300 {
        telemetry.begin_frame();
        physics(&mut positions, &mut replay);
        (0..50).into_par_iter().for_each(find_path);
        to_renderer.send(frame).expect("the renderer is running");
        telemetry.end_frame([]);
    }
    drop(to_renderer);
    renderer.join().expect("the renderer does not panic");

    let report = telemetry.report();
    print!("{}", report.allocations());

    // Findings are data too, so a test can check them.
    let findings = report.findings();
    let is_found = |kind, function: &str| {
        let alike = findings.iter().filter(|it| it.kind == kind);
        (alike.flat_map(|it| &it.site)).any(|site| site.function.ends_with(function))
    };
    assert!(is_found(FindingKind::Leak, "physics") && is_found(FindingKind::Churn, "find_path"));
}
