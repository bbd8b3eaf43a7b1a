//! From a file's bytes to its JSON document and its binary chunk.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::extensions;
use super::schema::{Asset, Document, Requirements};
use crate::prepare::input;
use crate::prepare::limits::{self, at_most};

/// The document, and a `.glb` file's binary chunk.
pub fn parse(bytes: &[u8]) -> Result<(Document, Option<&[u8]>)> {
    ensure!(!bytes.trim_ascii().is_empty(), "the file is empty");
    input::refuse_placeholder(bytes)?;
    let (text, binary) = if bytes.starts_with(b"glTF") {
        split_glb(bytes)?
    } else {
        (bytes, None)
    };
    let text = checked_json(text)?;
    let requirements: Requirements = from_json(text)?;
    check_version(&requirements.asset)?;
    extensions::check(&requirements.extensions_required, text)?;
    Ok((from_json(text)?, binary))
}

/// Any 2.x is readable by a 2.0 reader, unless `minVersion` says that it is not.
fn check_version(asset: &Asset) -> Result<()> {
    let version = &asset.version;
    ensure!(
        version.starts_with("2."),
        "it is glTF {version}, and only version 2 can be read"
    );
    if let Some(needed) = &asset.min_version {
        ensure!(
            needed.parse().is_ok_and(|needed: f32| needed <= 2.0),
            "its minVersion asks for a reader of glTF {needed}, and this one reads version 2.0"
        );
    }
    Ok(())
}

/// A `.glb` file's JSON chunk and binary chunk. Chunks of other types are skipped.
fn split_glb(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    const HEADER: usize = 12;
    let [_magic, version, stated, ..] = *bytes.as_chunks::<4>().0 else {
        bail!("the file is truncated: it ends inside its header")
    };
    let (version, stated) = (
        u32::from_le_bytes(version),
        u32::from_le_bytes(stated) as usize,
    );
    ensure!(
        version == 2,
        "it is binary glTF {version}, and only version 2 can be read"
    );
    ensure!(
        stated <= bytes.len(),
        "the file is truncated: it has {} of its {stated} bytes",
        bytes.len()
    );
    ensure!(
        stated > HEADER,
        "its header gives an impossible length of {stated} bytes"
    );

    let mut rest = &bytes[HEADER..stated];
    let (b"JSON", text) = take_chunk(&mut rest)? else {
        bail!("its binary container is damaged: the first chunk is not JSON")
    };
    while !rest.is_empty() {
        if let (b"BIN\0", binary) = take_chunk(&mut rest)? {
            return Ok((text, Some(binary)));
        }
    }
    Ok((text, None))
}

/// Removes the first chunk from `rest`, and returns its type and its data.
fn take_chunk<'a>(rest: &mut &'a [u8]) -> Result<(&'a [u8; 4], &'a [u8])> {
    let mut take = || {
        let (len, after) = rest.split_first_chunk()?;
        let (kind, after) = after.split_first_chunk()?;
        let (data, after) = after.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        *rest = after;
        Some((kind, data))
    };
    take().context("its binary container is damaged: a chunk runs past the end of the file")
}

/// The JSON without its padding, if it is small enough to parse.
fn checked_json(text: &[u8]) -> Result<&[u8]> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    // Some exporters pad a `.glb` file's JSON with zeros instead of spaces.
    let last = text.iter().rposition(|&byte| byte != 0);
    let text = &text[..last.map_or(0, |last| last + 1)];
    ensure!(
        text.trim_ascii_start().starts_with(b"{"),
        "it is not a glTF file: neither JSON in UTF-8 nor binary glTF"
    );
    let count = |wanted: u8| text.iter().filter(|&&byte| byte == wanted).count();
    at_most("JSON objects", count(b'{'), limits::JSON_OBJECTS)?;
    at_most("JSON values", count(b','), limits::JSON_VALUES)?;
    Ok(text)
}

fn from_json<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Result<T> {
    match serde_json::from_slice(text) {
        Err(error) if error.is_eof() => bail!("the file is truncated: {error}"),
        parsed => parsed.context("it is not valid glTF"),
    }
}
