//! With no counter installed, nothing may look like a clean result.

use bevy_app::prelude::*;
use bevy_frame_memory::{GateError, prelude::*};

fn cull() {}

#[test]
fn the_audit_has_no_rows_and_the_gate_fails() {
    let mut app = App::new();
    app.add_plugins(AllocationAuditPlugin::default().with_print_on_exit(false))
        .add_systems(Update, cull)
        .update();
    assert!(
        app.world()
            .resource::<AllocationAudit>()
            .system("cull")
            .is_none()
    );

    let result = AllocationGate::new(5).with_frame_budget(1000).run(&mut app);
    assert!(matches!(result, Err(GateError::Setup(cause)) if cause.contains("no heap counter")));
}
