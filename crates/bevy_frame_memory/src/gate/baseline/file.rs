//! The baseline's file. Format 2 added each system's growth to format 1.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, ErrorKind},
    path::Path,
};

use serde::Deserialize;

const FORMAT: u64 = 2;

pub(super) type Entries = BTreeMap<String, Entry>;

#[derive(Deserialize)]
#[serde(expecting = "a baseline")]
struct File {
    frames: u64,
    systems: Vec<Entry>,
}

#[derive(Clone, Default, Deserialize)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) total: u64,
    pub(super) worst_frame: u64,
    pub(super) worst_frame_bytes: u64,
    /// Format 1 has none.
    pub(super) growth_bytes: Option<u64>,
}

/// Writes one line for each system, so that a diff shows which one changed. Any earlier file stays as
/// it is unless the new one is complete.
pub(super) fn write<'a>(
    path: &Path,
    frames: u64,
    entries: impl Iterator<Item = &'a Entry>,
) -> io::Result<()> {
    let lines = entries.map(|it| {
        format!(
            "\n    {{\"name\": {}, \"total\": {}, \"worst_frame\": {}, \"worst_frame_bytes\": {}, \"growth_bytes\": {}}}",
            serde_json::Value::from(&*it.name),
            it.total,
            it.worst_frame,
            it.worst_frame_bytes,
            it.growth_bytes.unwrap_or(0),
        )
    });
    let lines = lines.collect::<Vec<_>>().join(",");
    let text = format!(
        "{{\n  \"format\": {FORMAT},\n  \"frames\": {frames},\n  \"systems\": [{lines}\n  ]\n}}\n"
    );
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let draft = path.with_added_extension("part");
    let written = fs::write(&draft, text).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}

/// Also says whether the file has growth. The error completes the sentence "the baseline PATH ...".
pub(super) fn read(path: &Path, frames: u64) -> Result<(Entries, bool), String> {
    #[derive(Deserialize)]
    #[serde(expecting = "a baseline with a `format` field")]
    struct Version {
        format: u64,
    }
    let text = fs::read_to_string(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => "does not exist".to_owned(),
        ErrorKind::InvalidData => "is not UTF-8: save it in that encoding".to_owned(),
        _ => format!("cannot be read: {error}"),
    })?;
    let text = text.trim_start_matches('\u{feff}');
    let damaged = |error| format!("is damaged: {error}. Restore it from version control");
    let Version { format } = serde_json::from_str(text).map_err(damaged)?;
    if !(1..=FORMAT).contains(&format) {
        return Err(format!(
            "is in format {format}, and the newest that this release reads is {FORMAT}"
        ));
    }
    let file: File = serde_json::from_str(text).map_err(damaged)?;
    if file.frames != frames {
        return Err(format!(
            "covers {} frames, and the gate measures {frames}",
            file.frames
        ));
    }
    let mut entries = Entries::new();
    for entry in file.systems {
        if format > 1 && entry.growth_bytes.is_none() {
            return Err(format!(
                "is damaged: `{}` has no `growth_bytes`",
                entry.name
            ));
        }
        if let Some(twice) = entries.insert(entry.name.clone(), entry) {
            return Err(format!(
                "lists `{}` twice, as a bad merge leaves it",
                twice.name
            ));
        }
    }
    Ok((entries, format > 1))
}
