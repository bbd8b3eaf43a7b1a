//! The one wrapper of a sub-app's extract function.
//!
//! Extraction is the only moment at which neither world is running systems, with or without
//! pipelining, and the only one that sees both worlds. Bevy has no hook at the end of an update, so
//! under an audit a sub-app's update runs at the end of its extraction, a moment before Bevy would
//! have run it.

use std::mem;

use bevy_app::{App, InternedAppLabel, MainScheduleOrder, SubApp, SubApps};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel},
};
use frame_telemetry::{Account, RowKind, as_the_audit};

use super::{
    frame,
    schedules::{self, Takeover},
};

/// Takes the main world and the sub-app's.
type Hook = fn(&mut World, &mut World);

/// What the wrapper does for one sub-app. It is kept in that sub-app's world.
#[derive(Resource, Default)]
pub(crate) struct SubAppHooks {
    /// The sub-app's label, once the main app has seen it.
    pub(crate) name: Option<String>,
    before_extraction: Option<Hook>,
    audit: Option<AuditedUpdate>,
    /// The number of the outermost wrapper. The function is wrapped again whenever a plugin may
    /// have wrapped or replaced it, and the inner wrappers only forward the call.
    wrapper: u32,
}

#[derive(Clone, Copy)]
struct AuditedUpdate {
    schedule: Option<InternedScheduleLabel>,
    extraction: &'static Account,
    update: &'static Account,
    has_run: bool,
}

/// Stands in for a sub-app's update schedule, and runs it unless extraction already has.
#[derive(ScheduleLabel, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct RemainingUpdate;

/// If `app` is a sub-app, has `hook` run before each extraction, and returns `true`.
///
/// Bevy presents a sub-app to a plugin as if it were a main app. We recognise a sub-app by its
/// having an extract function, or no `MainScheduleOrder`.
pub(crate) fn before_extraction(app: &mut SubApp, hook: Hook) -> bool {
    let extract = app.take_extract();
    let is_a_sub_app = extract.is_some() || !app.world().contains_resource::<MainScheduleOrder>();
    extract.map(|extract| app.set_extract(extract));
    if is_a_sub_app {
        wrap(app).before_extraction = Some(hook);
    }
    is_a_sub_app
}

/// Names the sub-apps that the app has now, and extends any [`Takeover`] to them. Plugins call it
/// in each stage of their set-up, since sub-apps and extract functions may come later.
pub(crate) fn follow(app: &mut App) {
    let SubApps { main, sub_apps } = app.sub_apps_mut();
    let takeover = main.world().get_resource::<Takeover>().cloned();
    if schedules::is_audited(main.world()) {
        frame::wait_for_sub_apps(main.world_mut(), sub_apps.len());
    }
    for (label, sub_app) in sub_apps {
        if takeover.is_some() || sub_app.world().contains_resource::<SubAppHooks>() {
            as_the_audit(|| follow_one(sub_app, format!("{label:?}"), takeover.clone()));
        }
    }
}

fn follow_one(sub_app: &mut SubApp, name: String, takeover: Option<Takeover>) {
    let mut audit = wrap(sub_app).audit;
    if let Some(mut takeover) = takeover {
        takeover.exempt = [RemainingUpdate.intern(), frame::EndFrame.intern()];
        sub_app.insert_resource(takeover);
    }
    if schedules::is_audited(sub_app.world()) {
        let audit = audit.get_or_insert_with(|| {
            let mut remaining = frame::without_heap_calls(RemainingUpdate);
            let _ = (remaining.add_systems(run_remaining_update)).initialize(sub_app.world_mut());
            sub_app.add_schedule(remaining);
            AuditedUpdate {
                schedule: None,
                extraction: Account::open(&format!("{name} extraction"), RowKind::Outside),
                update: Account::open(&format!("{name} sub-app"), RowKind::Background),
                has_run: false,
            }
        });
        if sub_app.update_schedule != Some(RemainingUpdate.intern()) {
            audit.schedule = sub_app.update_schedule;
            sub_app.update_schedule = audit.schedule.and(Some(RemainingUpdate.intern()));
        }
    }
    let mut hooks = sub_app.world_mut().resource_mut::<SubAppHooks>();
    (hooks.name, hooks.audit) = (Some(name), audit);
}

fn wrap(sub_app: &mut SubApp) -> Mut<'_, SubAppHooks> {
    let mut hooks = sub_app.world_mut().get_resource_or_init::<SubAppHooks>();
    hooks.wrapper += 1;
    let (wrapper, mut inner) = (hooks.wrapper, sub_app.take_extract());
    sub_app.set_extract(move |main, own| {
        let mut extract = |main: &mut World, own: &mut World| {
            inner.iter_mut().for_each(|inner| inner(main, own));
        };
        let hooks = own.get_resource::<SubAppHooks>();
        let Some(hooks) = hooks.filter(|hooks| hooks.wrapper == wrapper) else {
            return extract(main, own);
        };
        let (before, audit) = (hooks.before_extraction, hooks.audit);
        schedules::adopt(own);
        before.inspect(|before| before(main, own));
        let Some(audit) = audit else {
            return extract(main, own);
        };
        audit.extraction.run(|| extract(main, own));
        audit.run(own);
        set_has_run(own, true);
        frame::sub_app_has_updated(main);
    });
    sub_app.world_mut().resource_mut()
}

impl AuditedUpdate {
    fn run(self, world: &mut World) {
        if let Some(schedule) = self.schedule {
            self.update.run(|| world.run_schedule(schedule));
        }
    }
}

/// Returns the audit's state as it was before.
fn set_has_run(world: &mut World, has_run: bool) -> Option<AuditedUpdate> {
    let mut hooks = world.get_resource_mut::<SubAppHooks>()?;
    let audit = hooks.audit.as_mut()?;
    Some(mem::replace(audit, AuditedUpdate { has_run, ..*audit }))
}

fn run_remaining_update(world: &mut World) {
    if let Some(audit) = set_has_run(world, false).filter(|audit| !audit.has_run) {
        schedules::adopt(world);
        audit.run(world);
    }
}

/// Turns pipelined rendering off. A pipelined renderer and the main app run each other's tasks, so
/// neither could be charged exactly. Bevy starts no render thread if `RenderExtractApp`, which
/// feeds that thread, is removed before cleanup.
#[cfg(feature = "audit")]
pub(crate) fn stop_pipelined_rendering(app: &mut App) {
    // If `RenderApp` is gone, the render thread has already started and needs `RenderExtractApp`.
    if let (Some(_), Some(feed)) = (find(app, "RenderApp"), find(app, "RenderExtractApp")) {
        app.sub_apps_mut().sub_apps.remove(&feed);
    }
}

pub(crate) fn rendering_is_pipelined(app: &App) -> bool {
    find(app, "RenderExtractApp").is_some()
}

/// Finds a sub-app's label by name, to keep `bevy_render` out of our dependencies.
fn find(app: &App, name: &str) -> Option<InternedAppLabel> {
    let mut labels = app.sub_apps().sub_apps.keys().copied();
    labels.find(|label| format!("{label:?}") == name)
}
