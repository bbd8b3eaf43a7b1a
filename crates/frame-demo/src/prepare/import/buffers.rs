//! A model's buffers: in its binary chunk, in data URIs, or in files beside it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

use super::schema::{Buffer, Document};
use crate::prepare::{input, limits};

/// Each buffer's bytes, exactly as many as it declares. A buffer that stores no view is left empty:
/// a compressed file declares one for its decoded data, and usually does not ship it.
pub fn load<'a>(
    document: &Document,
    mut binary: Option<&'a [u8]>,
    folder: Option<&Path>,
) -> Result<Vec<Cow<'a, [u8]>>> {
    let buffers = &document.buffers;
    let needed: BTreeSet<_> = (document.buffer_views.iter())
        .map(|view| view.stored().buffer.index())
        .collect();
    let total = (needed.iter().filter_map(|&index| buffers.get(index))).fold(0, |total, buffer| {
        buffer.byte_length.0.saturating_add(total)
    });
    limits::at_most("bytes in buffers", total, limits::MODEL_BYTES as u64)?;
    let mut load_one = |buffer: &Buffer| {
        let len = buffer.byte_length.0 as usize;
        let bytes = match &buffer.uri {
            None => Cow::Borrowed(
                (binary.take())
                    .context("it has no URI, and the file has no binary chunk for it")?,
            ),
            Some(uri) => Cow::Owned(from_uri(uri, len, folder)?),
        };
        ensure!(
            bytes.len() >= len,
            "it is truncated: it has {} of its {len} bytes",
            bytes.len()
        );
        Ok(match bytes {
            Cow::Borrowed(bytes) => Cow::Borrowed(&bytes[..len]),
            Cow::Owned(mut bytes) => {
                bytes.truncate(len);
                Cow::Owned(bytes)
            }
        })
    };
    (buffers.iter().enumerate())
        .map(|(index, buffer)| {
            if !needed.contains(&index) {
                return Ok(Cow::default());
            }
            load_one(buffer).with_context(|| match buffer.uri.as_deref() {
                Some(uri) if scheme(uri).is_none() => format!("buffer {index} ({uri})"),
                _ => format!("buffer {index}"),
            })
        })
        .collect()
}

/// A URI's scheme, such as `data`. A single letter before the colon is a Windows drive, not a scheme.
fn scheme(uri: &str) -> Option<&str> {
    let (scheme, _) = uri.split_once(':')?;
    let is_name = scheme
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter));
    (is_name && scheme.len() > 1).then_some(scheme)
}

fn from_uri(uri: &str, len: usize, folder: Option<&Path>) -> Result<Vec<u8>> {
    match scheme(uri) {
        Some(scheme) if scheme.eq_ignore_ascii_case("data") => {
            let (_, data) = uri
                .split_once(";base64,")
                .context("its data URI is not base64")?;
            STANDARD_NO_PAD
                .decode(data.trim_end_matches('='))
                .context("its data URI is damaged")
        }
        Some(scheme) => bail!("it is at a URL ({scheme}:), and buffers are read only from files"),
        None => {
            let name = percent_decode_str(uri)
                .decode_utf8()
                .context("its name is not UTF-8")?;
            ensure!(
                !name.starts_with("//") && !name.starts_with(r"\\"),
                "it is at a URL, and buffers are read only from files"
            );
            let path = folder
                .context("there is no folder to look in")?
                .join(&*name);
            // Read enough to recognise a Git LFS pointer, even if the buffer is shorter.
            let bytes = input::read_start(&path, len.max(64) as u64)?;
            input::refuse_placeholder(&bytes)?;
            Ok(bytes)
        }
    }
}
