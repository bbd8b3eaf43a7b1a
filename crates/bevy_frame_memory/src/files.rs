//! Writing a file whole or not at all.

use std::{fs, io, path::Path};

/// Leaves any earlier file as it is unless the new one is complete.
pub(crate) fn write_whole(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_added_extension("part");
    let written = fs::write(&draft, text).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}
