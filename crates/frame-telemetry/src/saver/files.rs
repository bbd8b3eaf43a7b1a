//! Writes a report as a page and as JSON.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use crate::{
    report::Report,
    show::{HtmlReport, Printable, console},
};

/// Where one report is saved.
#[derive(Debug)]
pub(super) struct Place {
    /// An absolute path with no extension.
    pub(super) stem: PathBuf,
    /// Whether a failure has been told of. A full disk would fail at every saving.
    has_failed: bool,
}

/// A report's two files, by extension.
pub(super) type Texts = [(&'static str, String); 2];

pub(super) fn texts(report: &Report) -> Texts {
    let program = env::current_exe().unwrap_or_default();
    let title = program.file_stem().unwrap_or("Game".as_ref()).display();
    let page = HtmlReport::new(title)
        .with_run("This run", report)
        .saved_now();
    [("json", report.to_json()), ("html", page.to_string())]
}

impl Place {
    pub(super) fn new(path: &Path) -> Self {
        let stem = super::stem(path);
        Self {
            // The game may change its working folder before it exits.
            stem: std::path::absolute(&stem).unwrap_or(stem),
            has_failed: false,
        }
    }

    /// Creates the folder, so that a bad path is reported before the game is played.
    pub(super) fn announce(&mut self) {
        match fs::create_dir_all(self.stem.parent().unwrap_or(&self.stem)) {
            Ok(()) => say(
                "The memory report is kept up to date at",
                &self.path("html"),
                None,
            ),
            Err(error) => self.fail(&self.stem.clone(), &error),
        }
    }

    /// The earlier files stay as they are unless both new ones are complete.
    pub(super) fn save(&mut self, texts: &Texts, is_the_last: bool) {
        let draft = |extension: &str| self.path(extension).with_added_extension("part");
        let write = |(extension, text): &(&str, String)| {
            fs::write(draft(extension), text).map_err(|error| (self.path(extension), error))
        };
        let publish = |(extension, _): &(&str, String)| {
            let path = self.path(extension);
            fs::rename(draft(extension), &path).map_err(|error| (path.clone(), error))?;
            is_the_last.then(|| say("Saved the memory report at", &path, None));
            Ok(())
        };
        let saved = texts.iter().try_for_each(write);
        if let Err((path, error)) = saved.and_then(|()| texts.iter().try_for_each(publish)) {
            (texts.iter()).for_each(|(extension, _)| _ = fs::remove_file(draft(extension)));
            self.fail(&path, &error);
        }
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.stem.with_added_extension(extension)
    }

    fn fail(&mut self, path: &Path, error: &io::Error) {
        if !std::mem::replace(&mut self.has_failed, true) {
            say("Cannot save the memory report at", path, Some(error));
        }
    }
}

fn say(what: &str, path: &Path, error: Option<&io::Error>) {
    let cause = error.map(|error| format!(": {error}")).unwrap_or_default();
    let path = path.to_string_lossy();
    console::print(&format!("{what} {}{cause}\n", Printable(&path)));
}
