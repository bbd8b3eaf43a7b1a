//! Walks the endless world with a real renderer and no window, and judges the budget by wgpu's own
//! allocator and by the heap counter. `ROWS` sets the length of the walk; each row has nine squares.

use std::{thread, time::Duration};

use bevy::{
    app::PluginsState,
    prelude::*,
    render::{pipelined_rendering::PipelinedRenderingPlugin, renderer::RenderDevice},
    window::ExitCondition,
    winit::WinitPlugin,
};
use bevy_frame_memory::{frame_telemetry::heap_stats, prelude::*};
use game::walk::{BUDGET, Player, Square, WalkPlugin};

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

/// The bytes on the heap and on the GPU.
fn memory(app: &App) -> [u64; 2] {
    let device = app.world().resource::<RenderDevice>().wgpu_device();
    let gpu = device
        .generate_allocator_report()
        .expect("Vulkan and DX12 have one");
    [
        heap_stats().unwrap().live_bytes(),
        gpu.total_allocated_bytes,
    ]
}

fn main() {
    let rows = std::env::var("ROWS").map_or(3, |rows| rows.parse().unwrap());
    let window = WindowPlugin {
        primary_window: None,
        exit_condition: ExitCondition::DontExit,
        ..default()
    };
    let bevy = DefaultPlugins
        .set(window)
        .disable::<WinitPlugin>()
        .disable::<PipelinedRenderingPlugin>();
    let mut app = App::new();
    app.add_plugins((WalkPlugin, bevy));
    while app.plugins_state() == PluginsState::Adding {
        thread::sleep(Duration::from_millis(1));
    }
    app.finish();
    app.cleanup();
    (0..30).for_each(|_| app.update());

    let (empty, mut most) = (memory(&app), [0; 2]);
    let mut shown = app
        .world_mut()
        .query_filtered::<&Square, (With<WorldAssetRoot>, With<Children>)>();
    for row in 0..rows {
        app.insert_resource(Player(row as f32));
        let (mut quiet, mut underfoot) = (0, 0);
        while quiet < 3 {
            app.update();
            let now = memory(&app);
            most = [0, 1].map(|view| most[view].max(now[view].saturating_sub(empty[view])));
            let is_quiet = app.world().resource::<AssetBudget>().stats().in_flight == 0;
            quiet = if is_quiet { quiet + 1 } else { 0 };
            underfoot = shown
                .iter(app.world())
                .filter(|it| it.at == IVec2::new(row, 0))
                .count();
            assert!(
                row == 0 || underfoot > 0,
                "there is nothing underfoot in row {row}"
            );
        }
        // Every fifth is larger than the budget, and has only its coarse version.
        assert_eq!(underfoot, if row % 5 == 2 { 1 } else { 2 }, "row {row}");
    }
    let stats = app.world().resource::<AssetBudget>().stats();
    let [heap, gpu] = most.map(|bytes| bytes as f64 / BUDGET as f64);
    println!(
        "over {} loads, the heap took up to {heap:.3} of the budget, and the GPU {gpu:.3}",
        stats.loads
    );
    // The heap also has the shaders, and the buffers of the one load that is running.
    assert!(
        heap <= 1.15 && gpu <= 1.1 && gpu > 0.7 && stats.evictions > 0,
        "{stats:?}"
    );
}
