//! The matrix that skinning uses.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec4, Vec4Swizzles};

/// The top three rows of an affine matrix, as a vertex shader takes them. Three rows make a product
/// a quarter cheaper than four columns do.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Affine(pub [Vec4; 3]);

impl Affine {
    pub const IDENTITY: Self = Self([Vec4::X, Vec4::Y, Vec4::Z]);

    #[inline(always)]
    pub fn times(&self, right: &Self) -> Self {
        let [x, y, z] = right.0;
        let row = |row: Vec4| (row.xxxx() * x + row.yyyy() * y) + (row.zzzz() * z + row * Vec4::W);
        Self([row(self.0[0]), row(self.0[1]), row(self.0[2])])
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
