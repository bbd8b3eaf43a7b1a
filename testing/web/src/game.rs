//! The counter, the audit and the gate, on a game with a leak, some churn and a tidy system.

use std::{collections::VecDeque, hint::black_box};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::{
    GateError,
    frame_telemetry::{FindingKind, Memory, Report, heap_stats},
    prelude::*,
};
use wasm_bindgen::prelude::*;

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

#[derive(Component)]
struct Bullet;

fn hoard(mut kept: Local<Vec<Vec<u8>>>) {
    kept.push(vec![1; 4096]);
}

fn fire(mut commands: Commands) {
    commands.spawn(Bullet);
}

fn label() {
    (0..3).for_each(|number| drop(black_box(number.to_string())));
}

fn tidy(frame: Res<FrameMemory>) {
    black_box(frame.local().collect(0..100));
}

fn clean_game() -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), FrameMemoryPlugin::default()))
        .add_systems(Update, tidy);
    app
}

fn faulty_game() -> App {
    let mut app = clean_game();
    app.add_systems(Update, (hoard, fire, label));
    app
}

#[wasm_bindgen]
pub fn the_counter_is_exact_and_a_steady_frame_makes_no_call() {
    let before = heap_stats().unwrap();
    drop(black_box((Box::new(0_u64), vec![0_u8; 100])));
    let cost = heap_stats().unwrap().since(before);
    assert_eq!((cost.allocations, cost.bytes, cost.frees), (2, 108, 2));

    let mut app = clean_game();
    app.add_plugins(SerialExecutorPlugin::default());
    (0..200).for_each(|_| app.update());
    let before = heap_stats();
    (0..100).for_each(|_| app.update());
    assert_eq!(heap_stats(), before);
}

#[wasm_bindgen]
pub fn the_audit_names_the_systems_and_says_what_it_cannot_know() {
    let mut app = faulty_game();
    app.add_plugins(
        AllocationAuditPlugin::default()
            .with_call_sites()
            .with_report("memory"),
    );
    (0..700).for_each(|_| app.update());
    let telemetry = app.world().resource::<AllocationAudit>();
    assert_eq!(telemetry.system("label").unwrap().last_frame, 3);
    assert_eq!(telemetry.system("tidy").unwrap().total, 0);
    assert_eq!(telemetry.call_sites("label"), []);

    let report = Report::from_json(&telemetry.to_json()).unwrap();
    let findings = report.findings();
    let leaks = findings.iter().filter(|it| it.kind == FindingKind::Leak);
    let leaks: Vec<_> = leaks.map(|it| (it.memory, &*it.name)).collect();
    let expected = [
        (Memory::Heap, "web::game::hoard"),
        (Memory::Entities, "Bullet"),
    ];
    assert_eq!(leaks, expected, "{report}");
    assert!(findings.iter().all(|it| it.site.is_none()), "{report}");
    assert!(!report.audit.as_ref().unwrap().has_sites);
    let text = report.to_string();
    for words in [
        "gives no call stacks",
        "does not say how much memory the process",
    ] {
        assert!(text.contains(words), "{text}");
    }
    assert!(
        !text.contains("unknown") && !text.contains("line-tables"),
        "{text}"
    );
}

#[wasm_bindgen]
pub fn the_gate_passes_a_clean_game_and_names_a_faulty_ones_systems() {
    let gate =
        || AllocationGate::new(600).with_warmup_until(|world| world.read_change_tick().get() > 200);
    for (gate, culprits) in [
        (gate().with_no_leaks(), &["hoard", "Bullet"][..]),
        (gate().with_frame_budget(0), &["label", "hoard"]),
        (gate().with_module_budget("web::game", 0), &["label"]),
        (
            gate().with_growth_budget("web::game", 0),
            &["hoard", "Bullet"],
        ),
    ] {
        gate.run(&mut clean_game()).unwrap();
        let verdict = gate.run(&mut faulty_game());
        let Err(GateError::OverBudget { explanation, .. }) = verdict else {
            panic!("{verdict:?}");
        };
        assert!(
            culprits.iter().all(|it| explanation.contains(it)),
            "{explanation}"
        );
        assert!(
            !explanation.contains("tidy") && !explanation.contains("unknown"),
            "{explanation}"
        );
    }
}

#[wasm_bindgen]
pub fn a_system_is_not_blamed_for_the_tables_that_its_entities_fill() {
    fn fire_and_clear(mut commands: Commands, mut live: Local<VecDeque<Entity>>) {
        let room = 500 - live.len();
        live.reserve(room);
        live.push_back(commands.spawn(Bullet).id());
        if live.len() > 380 {
            commands.entity(live.pop_front().unwrap()).despawn();
        }
    }
    let gate = AllocationGate::new(600).with_no_leaks();
    gate.run(clean_game().add_systems(Update, fire_and_clear))
        .unwrap();
}

/// The faulty game, with the README's two lines.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Game(App);

#[wasm_bindgen]
impl Game {
    pub fn start() -> Self {
        let mut app = faulty_game();
        app.add_plugins(
            AllocationAuditPlugin::default()
                .with_call_sites()
                .with_report("memory"),
        );
        Self(app)
    }

    pub fn play(&mut self, frames: u32) {
        (0..frames).for_each(|_| self.0.update());
    }
}
