//! An ordinary Bevy app with a few allocating systems, and the same app once they are fixed.
//!
//! With no flag it prints the audit's table. `--gate` runs a test's gate instead, and `--fixed`
//! swaps in the fixed systems.

use std::{env, hint::black_box, process::ExitCode};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::prelude::*;

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

#[derive(Component)]
struct Enemy {
    distance: u32,
    health: u32,
}

fn spawn_enemies(mut commands: Commands) {
    commands.spawn_batch((0..500).map(|id| Enemy {
        distance: id * 37 % 500,
        health: 100 + id,
    }));
}

fn advance(mut enemies: Query<&mut Enemy>) {
    for mut enemy in &mut enemies {
        enemy.distance = (enemy.distance + 499) % 500;
    }
}

/// Stands in for handing data to a renderer.
fn draw<T: ?Sized>(data: &T) {
    black_box(data);
}

mod ordinary {
    use super::*;

    pub fn cull(enemies: Query<&Enemy>) {
        let mut visible: Vec<_> = enemies.iter().filter(|e| e.distance < 200).collect();
        visible.sort_unstable_by_key(|enemy| enemy.distance);
        draw(&visible);
    }

    pub fn label(enemies: Query<&Enemy>) {
        for enemy in enemies.iter().filter(|enemy| enemy.distance < 40) {
            draw(&format!("{} HP", enemy.health));
        }
    }

    pub fn any_near(enemies: Query<&Enemy>) -> bool {
        let near: Vec<_> = enemies.iter().filter(|e| e.distance < 4).collect();
        !black_box(near).is_empty()
    }
}

mod fixed {
    use super::*;

    pub fn cull(frame: Res<FrameMemory>, enemies: Query<&Enemy>) {
        let visible = frame
            .local()
            .collect(enemies.iter().filter(|e| e.distance < 200));
        visible.sort_unstable_by_key(|enemy| enemy.distance);
        draw(visible);
    }

    pub fn label(frame: Res<FrameMemory>, enemies: Query<&Enemy>) {
        for enemy in enemies.iter().filter(|enemy| enemy.distance < 40) {
            draw(frame.local().format(format_args!("{} HP", enemy.health)));
        }
    }

    // This one never needed a list.
    pub fn any_near(enemies: Query<&Enemy>) -> bool {
        enemies.iter().any(|enemy| enemy.distance < 4)
    }
}

fn game(is_fixed: bool) -> App {
    let mut app = App::new();
    app.add_systems(Startup, spawn_enemies)
        .add_systems(PreUpdate, advance);
    if is_fixed {
        use fixed::*;
        app.add_plugins(FrameMemoryPlugin::default())
            .add_systems(Update, (cull, label.run_if(any_near)));
    } else {
        use ordinary::*;
        app.add_systems(Update, (cull, label.run_if(any_near)));
    }
    app
}

fn main() -> ExitCode {
    let (mut is_fixed, mut is_gated) = (false, false);
    for flag in env::args_os().skip(1) {
        match flag.to_str() {
            Some("--fixed") => is_fixed = true,
            Some("--gate") => is_gated = true,
            _ => {
                eprintln!("unknown flag {flag:?}: the flags are --fixed and --gate");
                return ExitCode::from(2);
            }
        }
    }
    let mut app = game(is_fixed);
    if !is_gated {
        app.add_plugins(AllocationAuditPlugin::default().with_print_on_exit(false));
        (0..110).for_each(|_| app.update());
        print!("{}", app.world().resource::<AllocationAudit>());
    } else if let Err(error) = AllocationGate::new(100).with_frame_budget(0).run(&mut app) {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    } else {
        println!("passed: no heap allocation in 100 frames");
    }
    ExitCode::SUCCESS
}
