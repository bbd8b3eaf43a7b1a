//! Heap allocations by system.

pub(crate) mod background;
mod charged;
mod observers;
mod pass;
mod queued;
pub(crate) mod schedules;
pub(crate) mod sub_apps;

use std::{
    fmt,
    io::{self, Write},
    ops::Deref,
};

use bevy_app::{App, Main, Plugin};
use bevy_ecs::prelude::*;
use frame_telemetry::{Account, AuditInUse, AuditReport, Auditor, CallSite, RowKind, Telemetry};

use crate::{
    FrameTelemetry,
    frame::{EndFrame, FrameStep},
    telemetry,
};
use background::MarkedPools;

/// Adds [`AllocationAudit`], and prints its findings and table to standard error when the app
/// exits.
///
/// It needs a [`CountingAllocator`](frame_telemetry::CountingAllocator) as the global allocator.
/// While it is on, the systems of every world run one at a time, in an order that keeps all their
/// constraints, and each is charged with what it and its `par_iter`, rayon jobs and task scopes
/// allocate. Commands and observers are charged to the system that caused them, and a nested
/// schedule's systems only to themselves. Rendering is not pipelined.
///
/// It adds [`FrameTelemetry`] too, if [`FrameMemoryPlugin`](crate::FrameMemoryPlugin) does not.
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
    call_sites: bool,
    #[cfg(all(feature = "html", feature = "json"))]
    report: Option<std::path::PathBuf>,
}

impl Default for AllocationAuditPlugin {
    fn default() -> Self {
        Self {
            warmup_frames: 0,
            print_on_exit: true,
            call_sites: false,
            #[cfg(all(feature = "html", feature = "json"))]
            report: None,
        }
    }
}

impl AllocationAuditPlugin {
    /// Leaves this many frames of start-up out of the means, the worst frames and the growth. The
    /// default is 0.
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.warmup_frames = frames;
        self
    }

    /// Sets whether the table is printed in the frame that sends `AppExit`. The default is `true`.
    pub fn with_print_on_exit(mut self, print: bool) -> Self {
        self.print_on_exit = print;
        self
    }

    /// Records where each allocation is made, for [`AllocationAudit::call_sites`] and the findings.
    ///
    /// Files and lines need debug information. For a release build, set
    /// `debug = "line-tables-only"` in its profile.
    pub fn with_call_sites(mut self) -> Self {
        self.call_sites = true;
        self
    }

    /// Writes the report to `PATH.html` and `PATH.json` when the app exits or is dropped.
    #[cfg(all(feature = "html", feature = "json"))]
    pub fn with_report(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.report = Some(path.into());
        self
    }

    pub(crate) fn install(&self, app: &mut App) -> Result<(), AuditInUse> {
        let mut auditor = Auditor::new()?.with_warmup_frames(self.warmup_frames);
        background::sort_threads(&mut auditor);
        if self.call_sites {
            auditor.record_call_sites();
        }
        Auditor::own_work(|| {
            let mut pools = MarkedPools::default();
            // Mark the pools now, while they are most likely to be idle.
            pools.mark_new();
            app.insert_resource(Accounts(
                auditor.account("outside systems", RowKind::Outside),
            ))
            .insert_resource(AllocationAudit {
                auditor,
                print_on_exit: self.print_on_exit,
                pools,
                sub_apps: sub_apps::Progress::default(),
                #[cfg(all(feature = "html", feature = "json"))]
                outbox: None,
            })
            .add_systems(Main, schedules::adopt.in_set(FrameStep::PrepareAudit));
            schedules::adopt_main(app);
            if !app.world().contains_resource::<FrameTelemetry>() {
                telemetry::install(
                    app,
                    Telemetry::default().with_warmup_frames(
                        self.warmup_frames.max(Telemetry::DEFAULT_WARMUP_FRAMES),
                    ),
                );
            }
        });
        sub_apps::charge(app);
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
        #[cfg(all(feature = "html", feature = "json"))]
        crate::saving::save_on_exit(app, self.report.as_deref());
    }

    fn finish(&self, app: &mut App) {
        sub_apps::stop_pipelined_rendering(app);
        sub_apps::charge(app);
    }

    fn cleanup(&self, app: &mut App) {
        sub_apps::charge(app);
    }
}

/// Heap allocations and live bytes by system. It includes an update, with its rendering, as soon as
/// `App::update` returns.
///
/// It dereferences to [`AuditReport`]: look up a [`system`](AuditReport::system), or print it for
/// the findings and the table.
#[derive(Resource, Debug)]
pub struct AllocationAudit {
    pub(crate) auditor: Auditor,
    print_on_exit: bool,
    pools: MarkedPools,
    sub_apps: sub_apps::Progress,
    #[cfg(all(feature = "html", feature = "json"))]
    pub(crate) outbox: Option<crate::saving::Outbox>,
}

impl AllocationAudit {
    /// Forgets the frames so far, such as those of a loading screen, and ends any warm-up. Rows
    /// keep their live bytes, and their growth starts again from here.
    pub fn clear(&mut self) {
        self.auditor.clear();
    }

    /// Where a system or an observer allocates, most calls first. The name is as for
    /// [`AuditReport::system`].
    ///
    /// It is empty if there is no such system, or without
    /// [`with_call_sites`](AllocationAuditPlugin::with_call_sites). It reads the program's symbols,
    /// which can take seconds, so it is not for every frame.
    #[must_use]
    pub fn call_sites(&self, system: &str) -> Vec<CallSite> {
        self.auditor.call_sites(system)
    }

    /// A copy of the report up to the last frame, with its call sites. Keep one to see later
    /// [what has grown since](AuditReport::growth_since). Like [`call_sites`](Self::call_sites), it
    /// is not for every frame.
    #[must_use]
    pub fn snapshot(&self) -> AuditReport {
        self.auditor.snapshot()
    }

    pub(crate) fn begin_frame(&mut self) {
        Auditor::own_work(|| self.pools.mark_new());
        self.sub_apps.begin_frame();
        self.auditor.begin_frame();
    }

    /// Whether the frame ends with the main app, as no sub-app is still to run.
    pub(crate) fn ends_frame_now(&mut self) -> bool {
        self.sub_apps.take_end(false)
    }

    pub(crate) fn print_on_exit(&self) {
        if self.print_on_exit {
            // A closed standard error is no reason to fail an exit.
            let _ = io::stderr().write_all(self.to_string().as_bytes());
        }
    }
}

impl Deref for AllocationAudit {
    type Target = AuditReport;

    fn deref(&self) -> &AuditReport {
        self.auditor.report()
    }
}

impl fmt::Display for AllocationAudit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.snapshot().fmt(f)
    }
}

#[cfg(all(feature = "html", feature = "json"))]
impl Drop for AllocationAudit {
    fn drop(&mut self) {
        if let Some(outbox) = self.outbox.take() {
            self.print_on_exit();
            outbox.open().audit = Some(self.snapshot());
        }
    }
}

/// Ends a frame that was left waiting for a sub-app that did not run.
pub(crate) fn end_overdue_frame(world: &mut World) {
    let audit = world.get_resource_mut::<AllocationAudit>();
    if audit.is_some_and(|mut audit| audit.sub_apps.take_end(true)) {
        world.run_schedule(EndFrame);
    }
}

/// Opens accounts with the audit. Every audited world has one.
#[derive(Resource, Clone)]
struct Accounts(Account);

impl Accounts {
    fn open(&self, name: &str, kind: RowKind) -> Account {
        self.0.open_another(name, kind)
    }
}

/// Whether the system with this name is one of this crate's.
fn is_ours(name: &str) -> bool {
    name.starts_with("bevy_frame_memory::") || name.contains(" as bevy_frame_memory::")
}
