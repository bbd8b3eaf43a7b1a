//! Streaming in a frame that starts no load. This counts the whole process's heap calls, so it is
//! the only test here.

use std::{fs, thread, time::Duration};

use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::AssetPlugin;
use bevy_frame_memory::prelude::*;

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

#[test]
fn files_that_are_resident_waiting_or_failed_cost_no_heap_call_and_reach_the_telemetry() {
    let folder = tempfile::tempdir().unwrap();
    let assets = AssetPlugin {
        file_path: folder.path().to_str().unwrap().into(),
        ..AssetPlugin::default()
    };
    let mut app = App::new();
    app.add_plugins((
        TaskPoolPlugin::default(),
        assets,
        FrameMemoryPlugin::default(),
    ))
    .add_plugins((
        // Either may come first.
        FileStreamingPlugin::default(),
        StreamingRegionPlugin::with_capacity(1024),
    ));
    for tile in 0..8 {
        if tile > 0 {
            fs::write(folder.path().join(tile.to_string()), [0; 256]).unwrap();
        }
        app.world_mut().spawn(
            WantedFile::new(tile.to_string())
                .with_len(256)
                .with_priority(-tile),
        );
    }
    app.update();
    while app.world().resource::<FileStreaming>().stats().loads < 4 {
        app.update();
        thread::sleep(Duration::from_millis(1));
    }

    let gate = AllocationGate::new(20).with_module_budget("bevy_frame_memory::streaming", 0);
    gate.run(&mut app).unwrap();
    let report = app.world().resource::<FrameTelemetry>().report();
    let total = |name| report.metrics.iter().find(|it| it.name == name)?.total;
    let totals = ["files loads", "files failures", "files waits"].map(total);
    // The fifth tile waits too, unless the first has failed by the time that it is reached.
    let waits = app.world().resource::<FileStreaming>().stats().waits;
    assert!(waits == 3 || waits == 4, "{waits}");
    assert_eq!(totals, [4, 1, waits].map(Some));
}
