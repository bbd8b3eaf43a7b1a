//! A Bevy app under a real Tracy client. Each test's app runs in a child process.

use std::{hint::black_box, thread, time::Duration};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::{frame_telemetry::tracy, prelude::*};
use tracy_stand_in::{Program, Viewer};

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

tracy_stand_in::main![
    one_plugin_gives_each_system_a_zone_with_its_calls_and_bytes,
    the_feature_with_no_client_says_what_to_add,
    a_client_that_a_later_plugin_starts_is_left_to_its_owner,
];

fn save() {
    black_box(vec![0_u8; 64 << 20]);
}

fn leak(mut commands: Commands) {
    black_box(vec![0_u8; 4096]).leak();
    commands.queue(|_: &mut World| drop(black_box(vec![0_u8; 100])));
}

fn spread() {
    rayon::broadcast(|_| (0..1000).for_each(|_| drop(black_box(Box::new(0_u8)))));
}

fn idle() {}

fn wait_for_the_viewer(app: &mut App) {
    app.update();
    while !tracy::is_connected() {
        thread::sleep(Duration::from_millis(1));
    }
}

fn one_plugin_gives_each_system_a_zone_with_its_calls_and_bytes(program: Option<Program>) {
    let Some(mut program) = program else {
        let mut app = App::new();
        let audit = AllocationAuditPlugin::default().with_print_on_exit(false);
        wait_for_the_viewer(app.add_plugins((TracyPlugin::default(), audit)));
        app.add_systems(Update, (save, leak, spread, idle.run_if(|| true)));
        (0..40).for_each(|_| app.update());
        let audit = app.world().resource::<AllocationAudit>();
        let row = audit.system("spread").unwrap();
        assert!(row.last_frame >= 1000 * rayon::current_num_threads() as u64);
        return println!(
            "{} heap calls, {} bytes",
            row.last_frame, row.last_frame_bytes
        );
    };
    let capture = program.view();
    for (name, text) in [
        ("tracy::save", "1 heap call, 67108864 bytes"),
        ("tracy::leak", "1 heap call, 4096 bytes"),
        ("tracy::leak (deferred)", "1 heap call, 100 bytes"),
        ("tracy::spread", &program.line()),
        ("tracy::idle", "0 heap calls, 0 bytes"),
    ] {
        let zones: Vec<_> = capture.zones_named(name).collect();
        assert_eq!((zones.len(), &*zones[39].text), (40, text), "{name}");
    }
    assert_eq!(capture.zones_named("tracy::idle (deferred)").count(), 0);
    assert_eq!(capture.messages_with("leak: tracy::leak gains 4.0 KiB"), 1);
    let bytes = capture.by_frame("heap allocated bytes").pop().unwrap();
    assert!(bytes > f64::from(64 << 20));
}

fn the_feature_with_no_client_says_what_to_add(program: Option<Program>) {
    let Some(mut program) = program else {
        let mut app = App::new();
        app.add_plugins(FrameMemoryPlugin::default());
        return (0..3).for_each(|_| app.update());
    };
    assert_eq!(program.finish().matches("Add `TracyPlugin`").count(), 1);
}

fn a_client_that_a_later_plugin_starts_is_left_to_its_owner(program: Option<Program>) {
    let Some(mut program) = program else {
        let mut app = App::new();
        app.add_plugins((TracyPlugin::default(), FrameMemoryPlugin::default()));
        let client = tracy::tracy_client::Client::start();
        wait_for_the_viewer(&mut app);
        app.update();
        client.message("done", 0);
        return drop(std::io::read_to_string(std::io::stdin()));
    };
    let capture = Viewer::connect(program.port).capture_until(|message| message == "done");
    assert_eq!(program.finish(), "");
    assert_eq!(
        (capture.marks.len(), capture.plot_names()[0]),
        (0, "heap allocations")
    );
}
