//! Gets the report to the developer while the game runs: in files, or from a browser as downloads.

use std::path::{Path, PathBuf};

cfg_select! {
    all(target_family = "wasm", target_os = "unknown") => {
        mod browser;
        pub(crate) use browser::Saver;
    }
    _ => {
        mod files;
        mod thread;
        pub(crate) use thread::Saver;
    }
}

/// `path` without the extension of either of a report's files.
fn stem(path: &Path) -> PathBuf {
    match path
        .extension()
        .is_some_and(|it| it == "html" || it == "json")
    {
        true => path.with_extension(""),
        false => path.to_owned(),
    }
}
