//! Reads accessors as floats. They may be strided or sparse, and hold floats or small integers.

use anyhow::{Context, Result, bail, ensure};

use super::schema::{Accessor, Sparse, Whole, item};
use super::views::Views;

/// What glTF calls an accessor's `type`. The discriminant is the number of components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar = 1,
    Vec3 = 3,
    Vec4 = 4,
    Mat4 = 16,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    fn from_code(code: Whole) -> Result<Self> {
        Ok(match code.0 {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            code => bail!("its component type {code} is unknown"),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// One component's value. A normalised integer is scaled so that its largest value is 1.
    fn decode(self, normalized: bool, bytes: &[u8]) -> f32 {
        let pair = || [bytes[0], bytes[1]];
        let quad = || [bytes[0], bytes[1], bytes[2], bytes[3]];
        let (value, largest) = match self {
            Self::I8 => (f32::from(bytes[0].cast_signed()), 127.0),
            Self::U8 => (f32::from(bytes[0]), 255.0),
            Self::I16 => (f32::from(i16::from_le_bytes(pair())), 32_767.0),
            Self::U16 => (f32::from(u16::from_le_bytes(pair())), 65_535.0),
            Self::U32 => return u32::from_le_bytes(quad()) as f32,
            Self::F32 => return f32::from_le_bytes(quad()),
        };
        if normalized {
            (value / largest).max(-1.0)
        } else {
            value
        }
    }
}

pub struct Accessors<'a> {
    pub accessors: &'a [Accessor],
    pub views: Views<'a>,
}

impl Accessors<'_> {
    pub fn count(&self, index: Whole) -> Result<u64> {
        Ok(item(self.accessors, index, "accessor")?.count.0)
    }

    /// The components of the first `count` elements, all finite. The caller keeps `count` within
    /// limits.
    pub fn floats(&self, index: Whole, shape: Shape, count: usize) -> Result<Vec<f32>> {
        let accessor = item(self.accessors, index, "accessor")?;
        self.read(accessor, shape, count)
            .with_context(|| format!("accessor {}", index.0))
    }

    fn read(&self, accessor: &Accessor, shape: Shape, count: usize) -> Result<Vec<f32>> {
        let (declared, shape_name) = (accessor.count.0, format!("{shape:?}").to_uppercase());
        ensure!(
            accessor.shape == shape_name,
            "its type must be {shape_name}"
        );
        ensure!(
            declared >= count as u64,
            "its count is {declared}, but {count} elements are needed"
        );
        // An accessor with no view is all zeros, apart from its sparse values. Key times must
        // differ, so at most one of them can be such a zero.
        let substituted = accessor.sparse.as_ref().map_or(0, |sparse| sparse.count.0);
        ensure!(
            shape != Shape::Scalar
                || accessor.buffer_view.is_some()
                || count as u64 <= substituted.saturating_add(1),
            "it has no buffer view to hold a count of {count}"
        );
        let component = Component::from_code(accessor.component_type)?;
        ensure!(
            component != Component::U32,
            "32-bit integers cannot hold its values"
        );
        // Integer rotations are always normalised, even if the exporter forgot to say so.
        let decode = |bytes| component.decode(accessor.normalized || shape == Shape::Vec4, bytes);

        let width = shape as usize;
        let size = component.size() * width;
        let mut floats = match accessor.buffer_view {
            None => vec![0.0; count * width],
            Some(view) => {
                let offset = accessor.byte_offset.unwrap_or_default().0;
                (self.views.elements(view, offset, size, declared)?)
                    .take(count)
                    .flat_map(|element| element.chunks(component.size()).map(decode))
                    .collect()
            }
        };
        if let Some(sparse) = &accessor.sparse {
            let substitutions =
                (self.substitutions(sparse, size, declared)).context("its sparse data")?;
            // Sparse indices ascend, so only the first `count` can name the elements that we want.
            for (index, element) in substitutions.take(count) {
                ensure!(
                    index < declared,
                    "sparse index {index} is past its count of {declared}"
                );
                let target = floats.chunks_mut(width).nth(index as usize);
                let values = element.chunks(component.size()).map(decode);
                for (float, value) in target.into_iter().flatten().zip(values) {
                    *float = value;
                }
            }
        }
        if let Some(at) = floats.iter().position(|float| !float.is_finite()) {
            bail!("element {} is not finite ({})", at / width, floats[at]);
        }
        Ok(floats)
    }

    /// The index and the bytes of each element that a sparse accessor replaces.
    fn substitutions(
        &self,
        sparse: &Sparse,
        size: usize,
        accessor_count: u64,
    ) -> Result<impl Iterator<Item = (u64, &[u8])>> {
        let Sparse {
            count: Whole(count),
            ref indices,
            ref values,
        } = *sparse;
        ensure!(
            count <= accessor_count,
            "its count of {count} is more than the accessor's {accessor_count}"
        );
        let index_size = match Component::from_code(indices.component_type)? {
            unsigned @ (Component::U8 | Component::U16 | Component::U32) => unsigned.size(),
            _ => bail!("its indices must be unsigned integers"),
        };
        let read = |view, offset: Whole, size| self.views.elements(view, offset.0, size, count);
        let indices = read(indices.buffer_view, indices.byte_offset, index_size)?;
        let values = read(values.buffer_view, values.byte_offset, size)?;
        let little_endian = |bytes: &[u8]| {
            (bytes.iter().rev()).fold(0, |number, &byte| number << 8 | u64::from(byte))
        };
        Ok(indices.map(little_endian).zip(values))
    }
}
