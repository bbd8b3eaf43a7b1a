//! Reads accessors: strided, sparse, and of floats or normalised integers.
//!
//! The `gltf` crate's readers panic on a count or offset that the data cannot hold, so the bounds
//! are checked, and the bytes decoded, here.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use gltf::json::accessor::sparse::Sparse;
use gltf::json::accessor::{ComponentType, Type};
use gltf::json::validation::Checked::Valid;
use gltf::json::{Accessor, Index, buffer};

use super::document::Document;
use super::item;

pub struct Accessors<'a> {
    accessors: &'a [Accessor],
    /// Each view's bytes and stride.
    views: Vec<(&'a [u8], Option<usize>)>,
}

impl<'a> Accessors<'a> {
    pub fn new(document: &'a Document, buffers: &'a [Cow<'a, [u8]>]) -> Result<Self> {
        let view = |view: &buffer::View| {
            let buffer = item(buffers, view.buffer.value(), "buffer")?;
            let bytes = range(
                buffer,
                view.byte_offset.map_or(0, |offset| offset.0),
                view.byte_length.0,
            )?;
            anyhow::Ok((
                bytes,
                view.byte_stride
                    .map(|stride| stride.0)
                    .filter(|&stride| stride > 0),
            ))
        };
        let views = (document.buffer_views.iter().enumerate())
            .map(|(index, each)| view(each).with_context(|| format!("buffer view {index}")))
            .collect::<Result<_>>()?;
        Ok(Self {
            accessors: &document.accessors,
            views,
        })
    }

    pub fn count(&self, index: Index<Accessor>) -> Result<u64> {
        Ok(item(self.accessors, index.value(), "accessor")?.count.0)
    }

    /// The finite components of the first `count` elements. The caller keeps `count` within limits.
    pub fn floats(&self, index: Index<Accessor>, shape: Type, count: usize) -> Result<Vec<f32>> {
        let accessor = item(self.accessors, index.value(), "accessor")?;
        self.read(accessor, shape, count)
            .with_context(|| format!("accessor {index}"))
    }

    fn read(&self, accessor: &Accessor, shape: Type, count: usize) -> Result<Vec<f32>> {
        ensure!(
            accessor.type_ == Valid(shape),
            "its type must be {}",
            format!("{shape:?}").to_uppercase()
        );
        ensure!(
            accessor.count.0 >= count as u64,
            "its count is {}, but {count} elements are needed",
            accessor.count.0
        );
        // With no view, elements are zero unless they are substituted, and key times must differ.
        let given = accessor.sparse.as_ref().map_or(0, |sparse| sparse.count.0);
        ensure!(
            shape != Type::Scalar
                || accessor.buffer_view.is_some()
                || count as u64 <= given.saturating_add(1),
            "it has no buffer view to hold a count of {count}"
        );
        let Valid(component) = accessor.component_type else {
            bail!("its component type is unknown")
        };
        let (component, width) = (component.0, shape.multiplicity());
        ensure!(
            component != ComponentType::U32,
            "32-bit integers cannot hold its values"
        );
        let decode = |bytes| float(component, accessor.normalized || shape == Type::Vec4, bytes);

        let size = component.size() * width;
        let mut floats = match accessor.buffer_view {
            None => vec![0.0; count * width],
            Some(view) => {
                let offset = accessor.byte_offset.map_or(0, |offset| offset.0);
                let elements = self
                    .elements(view, offset, size, accessor.count.0)?
                    .take(count);
                elements
                    .flat_map(|element| element.chunks(component.size()).map(decode))
                    .collect()
            }
        };
        if let Some(sparse) = &accessor.sparse {
            for (index, element) in self
                .substitutions(sparse, size, accessor.count.0)
                .context("its sparse data")?
            {
                ensure!(
                    index < accessor.count.0,
                    "sparse index {index} is past its count of {}",
                    accessor.count.0
                );
                let floats = floats
                    .chunks_mut(width)
                    .nth(index as usize)
                    .unwrap_or_default();
                floats
                    .iter_mut()
                    .zip(element.chunks(component.size()))
                    .for_each(|(float, bytes)| *float = decode(bytes));
            }
        }
        if let Some(at) = floats.iter().position(|float| !float.is_finite()) {
            bail!("element {} is not finite ({})", at / width, floats[at]);
        }
        Ok(floats)
    }

    fn substitutions(
        &self,
        sparse: &Sparse,
        size: usize,
        count: u64,
    ) -> Result<impl Iterator<Item = (u64, &'a [u8])>> {
        ensure!(
            sparse.count.0 <= count,
            "its count of {} is more than the accessor's {count}",
            sparse.count.0
        );
        let index_size = match sparse.indices.component_type {
            Valid(kind)
                if matches!(
                    kind.0,
                    ComponentType::U8 | ComponentType::U16 | ComponentType::U32
                ) =>
            {
                kind.0.size()
            }
            _ => bail!("its indices must be unsigned integers"),
        };
        let indices = self.elements(
            sparse.indices.buffer_view,
            sparse.indices.byte_offset.0,
            index_size,
            sparse.count.0,
        )?;
        let values = self.elements(
            sparse.values.buffer_view,
            sparse.values.byte_offset.0,
            size,
            sparse.count.0,
        )?;
        let little_endian = |bytes: &[u8]| {
            bytes
                .iter()
                .rev()
                .fold(0, |number, &byte| number << 8 | u64::from(byte))
        };
        Ok(indices.map(little_endian).zip(values))
    }

    /// The bytes of `count` elements of a view.
    fn elements(
        &self,
        view: Index<buffer::View>,
        offset: u64,
        size: usize,
        count: u64,
    ) -> Result<impl Iterator<Item = &'a [u8]> + use<'a>> {
        let &(bytes, stride) = item(&self.views, view.value(), "buffer view")?;
        let stride = stride.unwrap_or(size);
        ensure!(
            stride >= size,
            "its elements have {size} bytes, but the stride is {stride}"
        );
        let len = count.checked_sub(1).map_or(0, |gaps| {
            gaps.saturating_mul(stride as u64)
                .saturating_add(size as u64)
        });
        let bytes = range(bytes, offset, len)
            .with_context(|| format!("buffer view {view} cannot hold a count of {count}"))?;
        Ok(bytes.chunks(stride).map(move |element| &element[..size]))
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

fn float(component: ComponentType, normalized: bool, bytes: &[u8]) -> f32 {
    let (value, largest) = match component {
        ComponentType::I8 => (f32::from(bytes[0].cast_signed()), 127.0),
        ComponentType::U8 => (f32::from(bytes[0]), 255.0),
        ComponentType::I16 => (
            f32::from(i16::from_le_bytes([bytes[0], bytes[1]])),
            32_767.0,
        ),
        ComponentType::U16 => (
            f32::from(u16::from_le_bytes([bytes[0], bytes[1]])),
            65_535.0,
        ),
        ComponentType::U32 | ComponentType::F32 => {
            return f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        }
    };
    if normalized {
        (value / largest).max(-1.0)
    } else {
        value
    }
}
