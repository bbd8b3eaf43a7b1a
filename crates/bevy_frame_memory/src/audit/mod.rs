//! Heap allocations by system.

mod background;
mod charged;
mod pass;
mod schedules;
mod sub_apps;

use std::{
    io::{self, Write},
    ops::Deref,
};

use bevy_app::{App, AppExit, Main, Plugin};
use bevy_ecs::prelude::*;
use frame_telemetry::{AuditInUse, AuditReport, Auditor};

use crate::frame::{FrameStep, order_steps};
use background::MarkedPools;
use sub_apps::FrameThread;

/// Adds [`AllocationAudit`], and prints its table to standard error when the app exits.
///
/// It needs a [`CountingAllocator`](frame_telemetry::CountingAllocator) as the global allocator.
/// While it is on, systems run one at a time, in an order that keeps all their constraints, and
/// whatever any thread allocates is charged to the system that is running. That covers `par_iter`,
/// rayon and task scopes. Commands and observers are charged to the system that caused them, and a
/// nested schedule's systems only to themselves. Rendering is not pipelined, and has one row.
///
/// ```
/// # use bevy_app::{App, Update};
/// use bevy_frame_memory::prelude::*;
///
/// #[global_allocator]
/// static HEAP: CountingAllocator = CountingAllocator::system();
///
/// fn cull() {
///     std::hint::black_box(vec![0_u32; 100]);
/// }
///
/// # fn main() {
/// let mut app = App::new();
/// app.add_plugins(AllocationAuditPlugin::default())
///     .add_systems(Update, cull);
/// app.update();
///
/// let audit = app.world().resource::<AllocationAudit>();
/// assert_eq!(audit.system("cull").unwrap().last_frame, 1);
/// # }
/// ```
///
/// # Panics
///
/// When added, if another app in the process has an audit: the counter is process-wide.
#[derive(Clone, Debug)]
#[must_use]
pub struct AllocationAuditPlugin {
    warmup_frames: u64,
    print_on_exit: bool,
}

impl Default for AllocationAuditPlugin {
    fn default() -> Self {
        Self {
            warmup_frames: 0,
            print_on_exit: true,
        }
    }
}

impl AllocationAuditPlugin {
    /// [Clears](AllocationAudit::clear) the audit once this many frames have run, so that start-up
    /// is left out of the means and worst frames. The default is 0.
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.warmup_frames = frames;
        self
    }

    /// Sets whether the table is printed in the frame that sends `AppExit`. The default is `true`.
    pub fn with_print_on_exit(mut self, print: bool) -> Self {
        self.print_on_exit = print;
        self
    }

    pub(crate) fn install(&self, app: &mut App) -> Result<(), AuditInUse> {
        let mut audit = AllocationAudit {
            auditor: Auditor::new()?,
            clear_in: Some(self.warmup_frames),
            started: false,
            print_on_exit: self.print_on_exit,
            pools: MarkedPools::default(),
            frame_thread: FrameThread::current(),
        };
        // Now is when the pools are most likely to be idle.
        audit.pools.mark_new();
        order_steps(app);
        app.insert_resource(audit)
            .init_resource::<schedules::Executors>()
            .add_systems(
                Main,
                (
                    (begin_frame, schedules::adopt)
                        .chain()
                        .in_set(FrameStep::PrepareAudit),
                    end_frame.in_set(FrameStep::CloseAudit),
                ),
            );
        Ok(())
    }
}

impl Plugin for AllocationAuditPlugin {
    fn build(&self, app: &mut App) {
        if let Err(error) = self.install(app) {
            panic!("{error}");
        }
        if !app.world().resource::<AllocationAudit>().counter_installed {
            log::warn!(
                "The allocation audit can measure nothing: set a CountingAllocator as the \
                 #[global_allocator]."
            );
        }
    }

    fn finish(&self, app: &mut App) {
        sub_apps::charge(app);
    }
}

/// Heap allocations by system, including an update as soon as `App::update` returns.
///
/// It dereferences to [`AuditReport`]: look up a [`system`](AuditReport::system), or print it for
/// the table.
#[derive(Resource, Debug)]
pub struct AllocationAudit {
    auditor: Auditor,
    /// Frames until the warm-up ends.
    clear_in: Option<u64>,
    started: bool,
    print_on_exit: bool,
    pools: MarkedPools,
    frame_thread: FrameThread,
}

impl AllocationAudit {
    /// Forgets the frames so far, such as those of a loading screen, and ends any warm-up.
    pub fn clear(&mut self) {
        self.clear_in = None;
        self.auditor.clear();
    }
}

impl Deref for AllocationAudit {
    type Target = AuditReport;

    fn deref(&self) -> &AuditReport {
        self.auditor.report()
    }
}

impl std::fmt::Display for AllocationAudit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.auditor.report().fmt(f)
    }
}

fn begin_frame(mut audit: If<ResMut<AllocationAudit>>) {
    audit.frame_thread.set_to_current();
    audit.pools.mark_new();
    // Start-up is charged to no frame.
    if !std::mem::replace(&mut audit.started, true) || audit.clear_in == Some(0) {
        audit.auditor.clear();
    }
    audit.clear_in = audit.clear_in.and_then(|frames| frames.checked_sub(1));
}

fn end_frame(mut audit: If<ResMut<AllocationAudit>>, mut exits: MessageReader<AppExit>) {
    audit.auditor.end_frame();
    if exits.read().count() > 0 && audit.print_on_exit {
        // A closed standard error is no reason to fail an exit.
        let _ = write!(io::stderr().lock(), "{}", audit.auditor.report());
    }
}
