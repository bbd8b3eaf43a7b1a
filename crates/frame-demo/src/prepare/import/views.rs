//! The bytes of a model's buffer views. A compressed view is decoded when it is first read, so
//! meshes never are.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};

use anyhow::{Context, Result, ensure};

use super::compressed;
use super::schema::{self, Whole, item};
use crate::prepare::limits::{self, at_most};

struct View<'a> {
    source: &'a schema::View,
    /// The bytes as the file has them, compressed or not.
    stored: &'a [u8],
    decoded: OnceCell<Vec<u8>>,
}

pub struct Views<'a> {
    views: Vec<View<'a>>,
    /// The total length of the views decoded so far.
    decoded_bytes: Cell<u64>,
}

impl<'a> Views<'a> {
    pub fn new(views: &'a [schema::View], buffers: &'a [Cow<'a, [u8]>]) -> Result<Self> {
        let locate = |source: &'a schema::View| {
            let span = source.stored();
            let buffer = item(buffers, span.buffer, "buffer")?;
            anyhow::Ok(View {
                source,
                stored: range(buffer, span.offset, span.len)?,
                decoded: OnceCell::new(),
            })
        };
        let views = (views.iter().enumerate())
            .map(|(index, view)| locate(view).with_context(|| format!("buffer view {index}")))
            .collect::<Result<_>>()?;
        Ok(Self {
            views,
            decoded_bytes: Cell::new(0),
        })
    }

    /// The bytes of each of `count` elements of `size` bytes, from `offset` in a view.
    pub fn elements(
        &self,
        index: Whole,
        offset: u64,
        size: usize,
        count: u64,
    ) -> Result<impl Iterator<Item = &[u8]>> {
        let view = item(&self.views, index, "buffer view")?;
        let stride = (view.source.byte_stride.map(Whole::index))
            .filter(|&stride| stride > 0)
            .unwrap_or(size);
        ensure!(
            stride >= size,
            "its elements have {size} bytes, but the stride is {stride}"
        );
        // The last element needs no padding after it.
        let len = count.checked_sub(1).map_or(0, |before_last| {
            (before_last.saturating_mul(stride as u64)).saturating_add(size as u64)
        });
        let bytes = (self.bytes(view)).with_context(|| format!("buffer view {}", index.0))?;
        let bytes = range(bytes, offset, len)
            .with_context(|| format!("buffer view {} cannot hold a count of {count}", index.0))?;
        Ok(bytes.chunks(stride).map(move |element| &element[..size]))
    }

    fn bytes<'v>(&self, view: &'v View) -> Result<&'v [u8]> {
        let Some(packed) = view.source.meshopt() else {
            return Ok(view.stored);
        };
        if let Some(decoded) = view.decoded.get() {
            return Ok(decoded);
        }
        let len = view.source.byte_length.0;
        let total = self.decoded_bytes.get().saturating_add(len);
        at_most("decompressed bytes", total, limits::MODEL_BYTES as u64)?;
        self.decoded_bytes.set(total);
        let decoded = compressed::decode(packed, view.stored, len)?;
        Ok(view.decoded.get_or_init(|| decoded))
    }
}

fn range(bytes: &[u8], offset: u64, len: u64) -> Result<&[u8]> {
    let end = offset.saturating_add(len);
    ensure!(
        end <= bytes.len() as u64,
        "it reaches byte {end}, past the {} that there are",
        bytes.len()
    );
    Ok(&bytes[offset as usize..end as usize])
}
