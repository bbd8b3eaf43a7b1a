//! The matrix that skinning uses.

use bytemuck::{Pod, Zeroable, cast_ref};
use glam::{Mat4, Vec4};

use super::Lanes;

/// The top three rows of an affine matrix, as a vertex shader takes them.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Affine(pub [Vec4; 3]);

impl Affine {
    pub const IDENTITY: Self = Self([Vec4::X, Vec4::Y, Vec4::Z]);
}

/// Eight matrices, one in each lane, row by row.
#[derive(Clone, Copy, Debug, Zeroable)]
pub struct Affine8(pub [[Lanes; 4]; 3]);

impl Affine8 {
    #[inline(always)]
    pub fn splat(matrix: &Affine) -> Self {
        let rows: &[[f32; 4]; 3] = cast_ref(matrix);
        let row = |[x, y, z, w]: [f32; 4]| {
            [
                Lanes::splat(x),
                Lanes::splat(y),
                Lanes::splat(z),
                Lanes::splat(w),
            ]
        };
        Self([row(rows[0]), row(rows[1]), row(rows[2])])
    }

    #[inline(always)]
    pub fn times(&self, right: &Self) -> Self {
        let [x, y, z] = &right.0;
        let mut product = Self::zeroed();
        for (product, &[a, b, c, d]) in product.0.iter_mut().zip(&self.0) {
            *product = [
                a * x[0] + b * y[0] + c * z[0],
                a * x[1] + b * y[1] + c * z[1],
                a * x[2] + b * y[2] + c * z[2],
                a * x[3] + b * y[3] + (c * z[3] + d),
            ];
        }
        product
    }

    /// Calls `put(lane, row, vector)` for each row of each of the eight matrices.
    #[inline(always)]
    pub fn unzip(&self, mut put: impl FnMut(usize, usize, Vec4)) {
        for (row, [a, b, c, d]) in self.0.iter().enumerate() {
            Lanes::unzip([a, b, c, d], |lane, vector| put(lane, row, vector));
        }
    }
}

impl From<Mat4> for Affine {
    #[inline]
    fn from(matrix: Mat4) -> Self {
        let rows = matrix.transpose();
        Self([rows.x_axis, rows.y_axis, rows.z_axis])
    }
}

impl From<Affine> for Mat4 {
    fn from(Affine([x, y, z]): Affine) -> Self {
        Self::from_cols(x, y, z, Vec4::W).transpose()
    }
}
