//! Saves a report as a page and as JSON.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{html::HtmlReport, text::Printable};
use crate::report::Report;

/// The absolute form of `path`, without an `html` or `json` extension. It also creates the folder,
/// so that a bad path is reported before the game is played.
pub(crate) fn prepare(mut path: PathBuf) -> PathBuf {
    if (path.extension()).is_some_and(|it| it == "html" || it == "json") {
        path.set_extension("");
    }
    // The game may change its working folder before it exits.
    let stem = std::path::absolute(&path).unwrap_or(path);
    if let Err(error) = fs::create_dir_all(stem.parent().unwrap_or(&stem)) {
        say("The memory report will not be saved at", &stem, Some(error));
    }
    stem
}

pub(crate) fn save(report: &Report, stem: &Path) {
    let program = env::current_exe().unwrap_or_default();
    let title = program.file_stem().unwrap_or("Game".as_ref()).display();
    let page = HtmlReport::new(title).with_run("This run", report);
    for (extension, text) in [("json", report.to_json()), ("html", page.to_string())] {
        let path = stem.with_added_extension(extension);
        // Any earlier file stays as it is unless the new one is complete.
        let draft = path.with_added_extension("part");
        match fs::write(&draft, text).and_then(|()| fs::rename(&draft, &path)) {
            Ok(()) => say("Saved the memory report at", &path, None),
            Err(error) => {
                let _ = fs::remove_file(draft);
                say("Cannot save the memory report at", &path, Some(error));
            }
        }
    }
}

/// Writes to standard error, since a logger may be gone by the time that the game exits.
fn say(what: &str, path: &Path, error: Option<io::Error>) {
    let cause = error.map(|error| format!(": {error}")).unwrap_or_default();
    let path = path.to_string_lossy();
    let _ = writeln!(io::stderr(), "{what} {}{cause}", Printable(&path));
}
