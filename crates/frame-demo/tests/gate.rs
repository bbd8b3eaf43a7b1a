//! The demo's steady frames pass the allocation gate with arenas, and fail it without.

use bevy_frame_memory::prelude::*;
use frame_demo::internal::{Cache, Content, Mode, Scenario, build_app, run_frame, workers};

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

fn main() {
    let scenario = Scenario {
        workers: 4,
        ..Scenario::load(None, &[]).unwrap()
    };
    let mut cache = Cache::at(concat!(env!("CARGO_TARGET_TMPDIR"), "/cache").into());
    let content = Content::prepare(&scenario, &mut cache, &mut |line| panic!("{line}")).unwrap();
    let pool = workers(scenario.workers).unwrap();
    let gate = |memory, frames| -> Result<(), String> {
        pool.install(|| {
            let mut app = build_app(
                &Scenario {
                    memory,
                    ..scenario.clone()
                },
                &content,
                false,
            )
            .unwrap();
            AllocationGate::new(frames)
                .with_frame_budget(0)
                .run_with(&mut app, |app| run_frame(app).unwrap())
                .map_err(|error| error.to_string())
        })
    };

    gate(Mode::Arena, 400).unwrap();
    let failure = gate(Mode::Heap, 5).unwrap_err();
    assert!(failure.contains("animate"), "{failure}");
    println!("2 passed, 0 failed");
}
