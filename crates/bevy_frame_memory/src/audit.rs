//! Heap allocations by system.

use bevy_app::{App, Main, Plugin};
use bevy_ecs::prelude::*;
use frame_telemetry::{Account, AuditInUse, Row, RowKind, Telemetry, as_the_audit};

use crate::{
    bevy_crates::is_bevys,
    hooks::{
        charging::{
            self,
            makers::Makers,
            pass,
            threads::{self, MarkedPools},
        },
        frame::{self, EndFrame, FrameStep},
        schedules, sub_apps,
    },
    telemetry::{FrameTelemetry, FrameTelemetryPlugin},
};

/// The row that is charged from the end of one frame to the start of the next.
const BETWEEN: &str = "between updates";

/// The resource to read an audit's results from. An app has one recorder, so this is the same one
/// that has its frames and gauges.
pub type AllocationAudit = FrameTelemetry;

/// Charges each heap allocation to the system that caused it, in [`AllocationAudit`], and prints
/// the findings to standard error when the app exits.
///
/// It needs a [`CountingAllocator`](frame_telemetry::CountingAllocator) as the global allocator.
/// While it is on, the systems of every world run one at a time, in an order that keeps all their
/// constraints, and rendering is not pipelined. So it does not see the calls that Bevy's
/// multi-threaded executor makes for itself.
///
/// It includes [`FrameTelemetryPlugin`] and its [census](FrameTelemetryPlugin::with_census), to
/// which it adds the system that made each entity and asset.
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
/// # Who is charged
///
/// A frame ends after its rendering, and in every frame the rows sum to the counter.
///
/// | Allocation | Row |
/// |---|---|
/// | In a system or run condition of any world, or in its `par_iter`, rayon jobs or task scopes | That system. Systems with the same name share a row, as all closures in one function do |
/// | In a command or a one-shot system | The system that caused it. For a delayed command, the Bevy system that applies it |
/// | In an observer or a `zone!` | The system that triggered or opened it. It is also listed by itself, but counts once in the frame's total |
/// | In a nested schedule, such as `FixedUpdate`, `OnEnter` or a camera's | The nested system alone |
/// | In a schedule that a system has just made, or that is not in `Schedules` | The system that runs it |
/// | On a thread that a system starts and waits for | That system |
/// | On Bevy's I/O and async compute threads, or on any other thread | Its zone, or else the thread's name |
/// | In a sub-app's extraction or update, but in none of its systems | `RenderApp extraction`, `RenderApp sub-app` |
/// | Between two frames, such as in the window's event loop | `between updates` |
/// | Anywhere else, such as in Bevy's running of schedules | `outside systems` |
/// | By the audit, as it meets new systems | `the audit itself` |
/// | By the census, and to save the report | None. Their bytes are a holder of their own |
///
/// Bytes stay with the row that allocated them, whoever frees them. A `realloc` moves the block to
/// the row that asked for it. Blocks that are older than the audit are one holder, with no row.
/// Under Bevy's `trace`, a system is also charged for its spans.
///
/// The census counts only the main world's entities. A third-party plugin's code counts as the
/// game's. What C libraries and drivers take from `malloc` shows only in the process's total.
///
/// # Panics
///
/// When added, if another app in the process has an audit: the counter is process-wide.
#[derive(Clone, Debug)]
#[must_use]
pub struct AllocationAuditPlugin {
    telemetry: FrameTelemetryPlugin,
    call_sites: bool,
}

impl Default for AllocationAuditPlugin {
    fn default() -> Self {
        let plugin = Self {
            telemetry: FrameTelemetryPlugin::default().with_census(),
            call_sites: false,
        };
        plugin.with_print_on_exit(true)
    }
}

impl AllocationAuditPlugin {
    /// As [`FrameTelemetryPlugin::with_warmup_frames`].
    pub fn with_warmup_frames(mut self, frames: u64) -> Self {
        self.telemetry = self.telemetry.with_warmup_frames(frames);
        self
    }

    /// As [`FrameTelemetryPlugin::with_report`].
    #[cfg(feature = "html")]
    pub fn with_report(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.telemetry = self.telemetry.with_report(path);
        self
    }

    /// Sets whether the findings and the table are printed when the app exits or is dropped. The
    /// default is `true`.
    pub fn with_print_on_exit(mut self, print: bool) -> Self {
        self.telemetry.prints_on_exit = Some(print);
        self
    }

    /// Records where each allocation is made, for the findings and the report.
    ///
    /// Files and lines need debug information. For a release build, set
    /// `debug = "line-tables-only"` in its profile.
    pub fn with_call_sites(mut self) -> Self {
        self.call_sites = true;
        self
    }

    pub(crate) fn install(&self, app: &mut App) -> Result<(), AuditInUse> {
        self.telemetry.build(app);
        let mut telemetry = app.world_mut().resource_mut::<FrameTelemetry>();
        start_audit(&mut telemetry)?;
        threads::sort(&mut telemetry);
        if charging::BEVY_TRACES_SYSTEMS {
            telemetry.leave_system_zones_to_the_engine();
        }
        if self.call_sites {
            telemetry.record_call_sites();
        }
        as_the_audit(|| {
            end_frame();
            if !std::mem::replace(&mut schedules::take_over(app).is_audited, true) {
                app.init_resource::<Makers>();
                // Mark the pools now, while they are most likely to be idle.
                (app.world_mut().get_resource_or_init::<MarkedPools>()).mark_new();
                frame::add_systems(app, FrameStep::Begin, begin_frame);
                app.add_systems(EndFrame, end_frame.ambiguous_with_all())
                    .edit_schedule(Main, pass::add_to_main);
            }
            sub_apps::follow(app);
        });
        Ok(())
    }
}

impl Plugin for AllocationAuditPlugin {
    fn build(&self, app: &mut App) {
        if let Err(error) = self.install(app) {
            panic!("{error}");
        }
        if frame_telemetry::heap_stats().is_none() {
            log::warn!(
                "The allocation audit can measure nothing: set a CountingAllocator as the \
                 #[global_allocator]."
            );
        }
    }

    fn finish(&self, app: &mut App) {
        sub_apps::stop_pipelined_rendering(app);
        sub_apps::follow(app);
    }

    fn cleanup(&self, app: &mut App) {
        sub_apps::follow(app);
    }
}

/// Starts an audit that knows Bevy's code from the game's.
pub(crate) fn start_audit(telemetry: &mut Telemetry) -> Result<(), AuditInUse> {
    telemetry.start_audit(is_bevys, &["bevy_platform", "bevy_frame_memory"])
}

fn begin_frame(mut pools: If<ResMut<MarkedPools>>) {
    as_the_audit(|| pools.mark_new());
    Account::open(Row::OUTSIDE, RowKind::Outside).charge_between_systems();
}

fn end_frame() {
    Account::open(BETWEEN, RowKind::Outside).charge_between_systems();
}
