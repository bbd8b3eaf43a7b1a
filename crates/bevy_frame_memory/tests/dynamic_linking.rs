//! With the standard library in a dynamic library, the gate says that it is blind.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::hint::black_box;

use bevy_app::{App, Update};
use bevy_frame_memory::{GateError, prelude::*};
use dynamic_std as _;

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator::system();

fn label() {
    black_box(format!("{} damage", black_box(12)));
}

#[test]
fn a_system_whose_calls_bypass_the_counter_does_not_pass() {
    let mut app = App::new();
    app.add_plugins(AllocationAuditPlugin::default().with_print_on_exit(false))
        .add_systems(Update, label)
        .update();
    let audit = app.world().resource::<AllocationAudit>();
    assert_eq!(audit.system("label").unwrap().total, 0, "this is the fault");
    assert!(audit.live().audit.as_ref().unwrap().counter_misses_calls);

    let gate = AllocationGate::new(10).with_system_budget("label", 0);
    let verdict = gate.run(&mut app);
    assert!(
        matches!(verdict, Err(GateError::Setup(cause)) if cause.contains("linked dynamically"))
    );
}
