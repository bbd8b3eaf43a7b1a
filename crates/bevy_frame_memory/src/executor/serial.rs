//! Bevy's single-threaded executor, made safe for a pipelined renderer.

#![expect(
    unsafe_code,
    reason = "Bevy shows an executor its systems in no other way"
)]

use std::thread::{self, ThreadId};

use bevy_ecs::{
    error::ErrorHandler,
    prelude::*,
    schedule::{
        FixedBitSet, MainThreadExecutor, MultiThreadedExecutor, SingleThreadedExecutor,
        SystemExecutor, SystemSchedule,
    },
};

/// Runs systems on the calling thread, unless one of them must run on another.
///
/// A pipelined render world is updated off the main thread, and only the multi-threaded executor
/// sends a `NonSend` system back there. On macOS, the system that creates surfaces is one.
pub(super) struct SerialExecutor {
    /// `None` from each rebuild of the schedule until its next run.
    chosen: Option<Box<dyn SystemExecutor>>,
    apply_final_deferred: bool,
    main_thread: ThreadId,
}

impl SerialExecutor {
    pub(super) fn new(main_thread: ThreadId) -> Self {
        Self {
            chosen: None,
            apply_final_deferred: true,
            main_thread,
        }
    }
}

fn needs_main_thread(schedule: &mut SystemSchedule, world: &World, main: ThreadId) -> bool {
    let pipelined =
        world.contains_resource::<MainThreadExecutor>() && thread::current().id() != main;
    // SAFETY: the systems are only read.
    let mut systems = unsafe { schedule.systems_mut() }.iter();
    // An exclusive system is not `Send` either, but runs on the calling thread in any executor.
    pipelined && systems.any(|system| !system.is_send() && !system.access().is_exclusive())
}

impl SystemExecutor for SerialExecutor {
    fn init(&mut self, _: &SystemSchedule) {
        self.chosen = None;
    }

    fn run(
        &mut self,
        schedule: &mut SystemSchedule,
        world: &mut World,
        skip_systems: Option<&FixedBitSet>,
        error_handler: ErrorHandler,
    ) {
        let executor = self.chosen.get_or_insert_with(|| {
            let mut executor: Box<dyn SystemExecutor> =
                match needs_main_thread(schedule, world, self.main_thread) {
                    true => Box::new(MultiThreadedExecutor::new()),
                    false => Box::new(SingleThreadedExecutor::new()),
                };
            executor.init(schedule);
            executor
        });
        executor.set_apply_final_deferred(self.apply_final_deferred);
        executor.run(schedule, world, skip_systems, error_handler);
    }

    fn set_apply_final_deferred(&mut self, value: bool) {
        self.apply_final_deferred = value;
    }
}
