//! The game's gate: it passes as the game is, and fails for each fault that is planted.

use std::env;

use bevy::{
    app::TaskPoolOptions,
    log::LogPlugin,
    prelude::*,
    render::{RenderPlugin, settings::WgpuSettings},
    window::ExitCondition,
    winit::WinitPlugin,
};
use bevy_frame_memory::{BudgetKind, GateError, prelude::*};
use game::{Fault, GamePlugin, Pacing};

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

/// The game with no window and no GPU, and with the same threads on every machine.
fn headless(faults: Vec<Fault>, pacing: Pacing) -> App {
    let no_gpu = WgpuSettings {
        backends: None,
        ..default()
    };
    let plugins = DefaultPlugins
        .set(TaskPoolPlugin {
            task_pool_options: TaskPoolOptions::with_num_threads(4),
        })
        .set(WindowPlugin {
            primary_window: None,
            exit_condition: ExitCondition::DontExit,
            ..default()
        })
        .set(RenderPlugin {
            render_creation: no_gpu.into(),
            ..default()
        })
        .disable::<WinitPlugin>()
        .disable::<LogPlugin>();
    let mut app = App::new();
    app.add_plugins((plugins, GamePlugin(faults)))
        .insert_resource(pacing);
    app
}

const ONE_LEVEL: Pacing = Pacing {
    menu: 1,
    level: u32::MAX,
};
const SHORT_LEVELS: Pacing = Pacing { menu: 5, level: 15 };

/// Six trips from the menu to a level and back.
fn level_cycle(faults: Vec<Fault>) -> Result<(), GateError> {
    AllocationGate::new(120)
        .with_warmup_until(game::has_loaded)
        .with_warmup_frames(40)
        .with_no_leaks()
        .with_heap_ceiling(64 << 20)
        .with_asset_ceiling(32 << 20)
        .run(&mut headless(faults, SHORT_LEVELS))
}

fn gate() -> AllocationGate {
    AllocationGate::new(60)
        .with_warmup_until(game::has_loaded)
        .with_warmup_frames(30)
        .with_module_budget("game", 0)
        .with_growth_budget("game", 0)
        .with_frame_byte_budget(1 << 20)
        .with_frame_budget(1000)
        .with_baseline("tests/allocations.json")
}

fn main() {
    level_cycle(Vec::new()).unwrap();
    println!("its levels leave nothing behind");
    gate().run(&mut headless(Vec::new(), ONE_LEVEL)).unwrap();
    println!("the game passes");
    if env::var_os("UPDATE_ALLOCATION_BASELINE").is_some() {
        return;
    }

    let error = level_cycle(vec![Fault::Entities, Fault::Assets])
        .unwrap_err()
        .to_string();
    for words in [
        "75 Casing more",
        "drop_casings",
        "one Image more",
        "paint_minimap (src/faults.rs:",
        "of assets",
    ] {
        assert!(error.contains(words), "no `{words}` in: {error}");
    }
    println!("Leaked entities and assets fail, as they should:\n{error}\n");

    for (fault, kind, system) in [
        (Fault::Leak, BudgetKind::Growth, "record_replay"),
        (Fault::Spike, BudgetKind::FrameBytes, "autosave"),
        (Fault::Churn, BudgetKind::Module, "label_drones"),
    ] {
        let error = gate()
            .run(&mut headless(vec![fault], ONE_LEVEL))
            .unwrap_err();
        let GateError::OverBudget { overruns, .. } = &error else {
            panic!("{error}");
        };
        assert!(overruns.iter().any(|it| it.kind == kind), "{error}");
        let line = format!("{system} (src/faults.rs:");
        assert!(error.to_string().contains(&line), "{error}");
        println!("{fault:?} fails, as it should:\n{error}\n");
    }
}
