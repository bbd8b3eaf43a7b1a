//! The gate fails when it should, and says why.

use std::sync::{Arc, Barrier};

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_frame_memory::{GateError, prelude::*};

use crate::*;

trials![
    a_budget_that_is_met_exactly_passes,
    one_bad_frame_fails_with_its_system_count_and_number,
    what_follows_the_last_update_still_counts,
    a_gate_with_nothing_to_check_fails,
    a_step_that_does_not_update_fails,
    the_gate_finishes_plugins_once,
    a_busy_task_pool_does_not_make_the_gate_pass,
];

/// Makes 2 allocations a frame, but 50 in its first and 9 in its 30th.
fn spiky(mut frame: Local<u64>) {
    *frame += 1;
    allocate(match *frame {
        1 => 50,
        30 => 9,
        _ => 2,
    });
}

fn idle() {}

mod other {
    pub fn idle() {}
}

fn app() -> App {
    let mut app = serial_app();
    app.add_systems(Update, (spiky, idle, other::idle.run_if(|| false)));
    app
}

fn a_budget_that_is_met_exactly_passes() {
    let gate = AllocationGate::new(19)
        .with_frame_budget(2)
        .with_system_budget("spiky", 2);
    let mut app = app();
    gate.with_system_budget("gate::idle", 0)
        .run(&mut app)
        .unwrap();
    assert_eq!(
        app.world()
            .resource::<AllocationAudit>()
            .system("spiky")
            .unwrap()
            .total,
        38
    );
}

fn one_bad_frame_fails_with_its_system_count_and_number() {
    let gate = AllocationGate::new(20)
        .with_frame_budget(8)
        .with_system_budget("spiky", 2);
    let text = gate.run(&mut app()).unwrap_err().to_string();
    let (sites, rest): (Vec<_>, Vec<_>) = text
        .lines()
        .partition(|line| line.starts_with("    47 at "));
    // The release profile has no debug information.
    let has_its_line = |site: &str| {
        site.contains("allocate (crates/bevy_frame_memory/tests/counted/main.rs:")
            || !cfg!(debug_assertions)
    };
    assert!(matches!(sites[..], [site] if has_its_line(site)), "{text}");
    assert_eq!(
        rest.join("\n"),
        "\
the gate failed in 20 measured frames
  the app exceeded its budget of 8 in 1 of them, making up to 9
    9 in frame 19
  `spiky` exceeded its budget of 2 in 1 of them, making up to 9
    9 in frame 19
They were made by:
  counted::gate::spiky: 47
The counter is process-wide, so this test must be alone in its process."
    );
}

fn what_follows_the_last_update_still_counts() {
    let result = AllocationGate::new(1)
        .with_frame_budget(2)
        .run_with(&mut app(), |app| {
            app.update();
            allocate(1);
        });
    let Err(GateError::OverBudget { overruns, .. }) = result else {
        panic!("{result:?}");
    };
    assert_eq!(overruns[0].first_frames, [(0, 3)]);
}

fn a_gate_with_nothing_to_check_fails() {
    let gate = || AllocationGate::new(5);
    for (gate, reason) in [
        (AllocationGate::new(0).with_frame_budget(99), "0 frames"),
        (gate(), "no budget"),
        (gate().with_system_budget("spikey", 99), "named `spikey`"),
        (
            gate().with_system_budget("outside systems", 99),
            "named `outside systems`",
        ),
        (
            gate().with_system_budget("idle", 99),
            "counted::gate::other::idle",
        ),
        (gate().with_system_budget("other::idle", 99), "did not run"),
    ] {
        let message = gate.run(&mut app()).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
    let _other_app = audited_app();
    let result = gate().with_frame_budget(99).run(&mut app());
    assert_says(result, "another allocation audit is running");
}

fn a_step_that_does_not_update_fails() {
    let result = AllocationGate::new(5)
        .with_frame_budget(0)
        .run_with(&mut app(), |_| ());
    assert_says(result, "saw 0 frames in 1 steps");
}

fn the_gate_finishes_plugins_once() {
    #[derive(Resource, Default)]
    struct Finishes(u32);
    struct Late;
    impl Plugin for Late {
        fn build(&self, _: &mut App) {}
        fn finish(&self, app: &mut App) {
            app.world_mut().get_resource_or_init::<Finishes>().0 += 1;
        }
    }
    for finished_by_runner in [false, true] {
        let mut app = app();
        app.add_plugins(Late);
        if finished_by_runner {
            app.finish();
            app.cleanup();
        }
        AllocationGate::new(5)
            .with_frame_budget(2)
            .run(&mut app)
            .unwrap();
        assert_eq!(app.world().resource::<Finishes>().0, 1);
    }
}

fn a_busy_task_pool_does_not_make_the_gate_pass() {
    let pool = bevy_tasks::AsyncComputeTaskPool::get();
    let barrier = Arc::new(Barrier::new(pool.thread_num() + 1));
    let hold = |barrier: Arc<Barrier>| pool.spawn(async move { [barrier.wait(), barrier.wait()] });
    let busy: Vec<_> = (0..pool.thread_num())
        .map(|_| hold(barrier.clone()))
        .collect();
    barrier.wait();

    // The scope runs whatever is queued in the pool on this thread, the audit's own tasks too.
    let helps_the_pool = move || drop(pool.scope(|scope| scope.spawn(async {})));
    let mut app = App::new();
    app.add_systems(Update, (helps_the_pool, spiky).chain());
    let outcome = AllocationGate::new(5)
        .with_system_budget("spiky", 0)
        .run(&mut app);

    barrier.wait();
    for task in busy {
        bevy_tasks::block_on(task);
    }
    assert!(outcome.unwrap_err().to_string().contains("spiky"));
}
