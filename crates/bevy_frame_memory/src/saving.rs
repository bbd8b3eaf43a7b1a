//! Writes the page and the JSON when the game exits.
//!
//! Most exits send `AppExit`, and the report is saved in that frame. Some send none, or send it too
//! late to be read: quitting from the macOS menu, for one. So the telemetry and the audit also put
//! their reports in an `Outbox` when they are dropped, and the last of the two to be dropped writes
//! the files.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use bevy_app::App;
use bevy_ecs::prelude::*;
use frame_telemetry::{AuditReport, HtmlReport, Printable, Report};

use crate::{FrameTelemetry, files::write_whole};

/// Each path to save to, without its extension.
#[derive(Resource, Default)]
pub(crate) struct ReportPaths(Vec<PathBuf>);

/// Arranges for the report to be saved at `path`, if there is one. Each plugin calls this after it
/// adds its resource, even with no `path`: the report covers the telemetry and the audit, whichever
/// plugin asked for it.
pub(crate) fn save_on_exit(app: &mut App, path: Option<&Path>) {
    let world = app.world_mut();
    if let Some(path) = path {
        let mut paths = world.get_resource_or_init::<ReportPaths>();
        paths.0.push(stem_of(path));
    }
    let outbox = world.get_resource().map(Outbox::new);
    #[cfg(feature = "audit")]
    if let Some(mut audit) = world.get_resource_mut::<crate::AllocationAudit>() {
        audit.outbox.clone_from(&outbox);
    }
    world.resource_mut::<FrameTelemetry>().outbox = outbox;
}

/// The absolute form of `path`, without an `html` or `json` extension. It also creates the folder,
/// so that a bad path is reported before the game is played.
fn stem_of(path: &Path) -> PathBuf {
    let has_extension = (path.extension()).is_some_and(|it| it == "html" || it == "json");
    let stem = match has_extension {
        true => path.with_extension(""),
        false => path.to_owned(),
    };
    // The game may change its working folder before it exits.
    let stem = std::path::absolute(&stem).unwrap_or(stem);
    if let Err(error) = fs::create_dir_all(stem.parent().unwrap_or(&stem)) {
        say("The memory report will not be saved at", &stem, Some(error));
    }
    stem
}

/// Collects the telemetry's and the audit's reports, and writes them when its last clone is
/// dropped.
#[derive(Clone, Debug)]
pub(crate) struct Outbox(Arc<Mutex<Contents>>);

#[derive(Debug)]
pub(crate) struct Contents {
    stems: Vec<PathBuf>,
    pub(crate) report: Option<Report>,
    pub(crate) audit: Option<AuditReport>,
}

impl Outbox {
    fn new(paths: &ReportPaths) -> Self {
        Self(Arc::new(Mutex::new(Contents {
            stems: paths.0.clone(),
            report: None,
            audit: None,
        })))
    }

    pub(crate) fn open(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Saves in the frame that sent `AppExit`, and leaves nothing to do when the app is dropped.
pub(crate) fn save_now(world: &mut World) {
    let Some(outbox) = world.get_resource().map(Outbox::new) else {
        return;
    };
    #[cfg(feature = "audit")]
    if let Some(mut audit) = world.get_resource_mut::<crate::AllocationAudit>() {
        audit.outbox = None;
        outbox.open().audit = Some(audit.snapshot());
    }
    let mut telemetry = world.resource_mut::<FrameTelemetry>();
    telemetry.outbox = None;
    outbox.open().report = Some(telemetry.report());
}

impl Drop for Contents {
    fn drop(&mut self) {
        // An app that never ran leaves an earlier report as it is.
        let Some(mut report) = self.report.take().filter(|report| report.frames > 0) else {
            return;
        };
        report.audit = self.audit.take();
        let program = env::current_exe().unwrap_or_default();
        let title = program.file_stem().unwrap_or("Game".as_ref()).display();
        let page = HtmlReport::new(title).with_run("This run", &report);
        for (extension, text) in [("json", report.to_json()), ("html", page.to_string())] {
            for stem in &self.stems {
                let path = stem.with_added_extension(extension);
                match write_whole(&path, &text) {
                    Ok(()) => say("Saved the memory report at", &path, None),
                    Err(error) => say("Cannot save the memory report at", &path, Some(error)),
                }
            }
        }
    }
}

/// Writes to standard error, since the logger may be gone by the time that the app is dropped.
fn say(what: &str, path: &Path, error: Option<io::Error>) {
    let cause = error.map(|error| format!(": {error}")).unwrap_or_default();
    let path = Printable(&path.to_string_lossy()).to_string();
    let _ = writeln!(io::stderr(), "{what} {path}{cause}");
}
