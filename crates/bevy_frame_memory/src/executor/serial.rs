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
    chosen: Option<(Kind, Box<dyn SystemExecutor>)>,
    apply_final_deferred: bool,
    main_thread: ThreadId,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// No system needs the main thread.
    Serial,
    /// A system needs the main thread, and the schedule has so far run only on that thread.
    SerialOnTheMainThread,
    MultiThreaded,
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

fn needs_main_thread(schedule: &mut SystemSchedule) -> bool {
    // SAFETY: the systems are only read.
    let mut systems = unsafe { schedule.systems_mut() }.iter();
    // An exclusive system is not `Send` either, but runs on the calling thread in any executor.
    systems.any(|system| !system.is_send() && !system.access().is_exclusive())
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
        let (kind, executor) = self.chosen.get_or_insert_with(|| {
            let mut executor = SingleThreadedExecutor::new();
            executor.init(schedule);
            match needs_main_thread(schedule) {
                true => (Kind::SerialOnTheMainThread, Box::new(executor)),
                false => (Kind::Serial, Box::new(executor)),
            }
        });
        if *kind == Kind::SerialOnTheMainThread
            && world.contains_resource::<MainThreadExecutor>()
            && thread::current().id() != self.main_thread
        {
            (*kind, *executor) = (Kind::MultiThreaded, Box::new(MultiThreadedExecutor::new()));
            executor.init(schedule);
        }
        executor.set_apply_final_deferred(self.apply_final_deferred);
        executor.run(schedule, world, skip_systems, error_handler);
    }

    fn set_apply_final_deferred(&mut self, value: bool) {
        self.apply_final_deferred = value;
    }
}
