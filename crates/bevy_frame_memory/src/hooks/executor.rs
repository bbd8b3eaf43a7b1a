//! The executor that runs a schedule's systems one at a time, with no heap call.
#![expect(
    unsafe_code,
    reason = "Bevy shows an executor its systems in no other way"
)]

use std::{
    sync::{Arc, Weak},
    thread::{self, ThreadId},
};

use bevy_ecs::{
    error::ErrorHandler,
    prelude::*,
    schedule::{
        FixedBitSet, MainThreadExecutor, MultiThreadedExecutor, SingleThreadedExecutor,
        SystemExecutor, SystemSchedule,
    },
};
use frame_telemetry::as_the_audit;

use super::original::OriginalExecutor;

/// Runs systems on the calling thread, unless one of them must run on another.
///
/// A pipelined render world is updated off the main thread, and only the multi-threaded executor
/// sends a `NonSend` system back there. On macOS, the system that creates surfaces is one.
pub(super) struct SerialExecutor {
    /// `None` from each rebuild of the schedule until its next run.
    inner: Option<Box<dyn SystemExecutor>>,
    /// Whether `inner` must be replaced if the schedule ever runs off the main thread.
    needs_main_thread: bool,
    main_thread: ThreadId,
    applies_final_deferred: bool,
    /// It is asked for that setting only once the schedule has a system with commands.
    original: Option<OriginalExecutor>,
    after_each_run: fn(&mut World),
    token: Arc<()>,
}

impl SerialExecutor {
    /// Replaces the schedule's executor. Bevy cannot say which executor a schedule has, so the
    /// result stands for this one: it is dead once the executor has been replaced again.
    pub(super) fn install(
        schedule: &mut Schedule,
        world: &mut World,
        main_thread: ThreadId,
        after_each_run: fn(&mut World),
    ) -> Weak<()> {
        let executor = Self {
            inner: None,
            needs_main_thread: false,
            main_thread,
            applies_final_deferred: true,
            original: Some(OriginalExecutor::take(schedule, world)),
            after_each_run,
            token: Arc::default(),
        };
        let token = Arc::downgrade(&executor.token);
        schedule.set_executor(executor);
        token
    }

    fn prepare(&mut self, schedule: &mut SystemSchedule, world: &mut World) {
        // SAFETY: the systems are only read.
        let systems = unsafe { schedule.systems_mut() };
        // An exclusive system is not `Send` either, but runs on the calling thread in any executor.
        self.needs_main_thread =
            (systems.iter()).any(|system| !system.is_send() && !system.access().is_exclusive());
        if let Some(original) =
            (self.original).take_if(|_| systems.iter().any(System::has_deferred))
        {
            self.applies_final_deferred = original.applies_final_deferred(world);
        }
        (self.inner.insert(Box::new(SingleThreadedExecutor::new()))).init(schedule);
    }
}

impl SystemExecutor for SerialExecutor {
    fn init(&mut self, _: &SystemSchedule) {
        self.inner = None;
    }

    fn run(
        &mut self,
        schedule: &mut SystemSchedule,
        world: &mut World,
        skip_systems: Option<&FixedBitSet>,
        error_handler: ErrorHandler,
    ) {
        if self.inner.is_none() {
            as_the_audit(|| self.prepare(schedule, world));
        }
        if self.needs_main_thread
            && world.contains_resource::<MainThreadExecutor>()
            && thread::current().id() != self.main_thread
        {
            self.needs_main_thread = false;
            (self.inner.insert(Box::new(MultiThreadedExecutor::new()))).init(schedule);
        }
        if let Some(inner) = &mut self.inner {
            inner.set_apply_final_deferred(self.applies_final_deferred);
            inner.run(schedule, world, skip_systems, error_handler);
        }
        (self.after_each_run)(world);
    }

    fn set_apply_final_deferred(&mut self, value: bool) {
        (self.applies_final_deferred, self.original) = (value, None);
    }
}
