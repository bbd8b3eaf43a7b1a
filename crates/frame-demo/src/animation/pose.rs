//! Local joint transforms, four joints at a time, and the arithmetic of blending them.

use std::array;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Quat, Vec3, Vec4};

use super::Affine;

/// One joint, relative to its parent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    pub translation: Vec3,
    pub rotation: Quat,
    pub scale: Vec3,
}

impl Transform {
    pub const IDENTITY: Self = Self {
        translation: Vec3::ZERO,
        rotation: Quat::IDENTITY,
        scale: Vec3::ONE,
    };

    pub fn matrix(self) -> Mat4 {
        Mat4::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }

    /// What [`Joints4::add`] must add to `reference` to get `self`.
    pub fn relative_to(self, reference: Self) -> Self {
        let scale = self.scale / reference.scale;
        Self {
            translation: self.translation - reference.translation,
            rotation: reference.rotation.inverse() * self.rotation,
            scale: Vec3::select(scale.is_finite_mask(), scale, Vec3::ONE),
        }
    }
}

pub type Rotations4 = [Vec4; 4];

/// The translations and the scales of four joints.
pub type Offsets4 = [[Vec4; 3]; 2];

/// Four joints, with one in each lane of every component, so blending needs no shuffle. A pose is a
/// slice of these *groups*.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Joints4 {
    translation: [Vec4; 3],
    rotation: [Vec4; 4],
    scale: [Vec4; 3],
}

impl Joints4 {
    /// Packs a pose into groups. Unused lanes of the last one hold the identity.
    pub fn pack(joints: &[Transform]) -> impl Iterator<Item = Self> {
        joints.chunks(4).map(|joints| {
            let lanes = |part: &dyn Fn(&Transform) -> f32| {
                Vec4::from(array::from_fn(|lane| {
                    part(joints.get(lane).unwrap_or(&Transform::IDENTITY))
                }))
            };
            Self {
                translation: array::from_fn(|axis| lanes(&|joint| joint.translation[axis])),
                rotation: array::from_fn(|axis| lanes(&|joint| joint.rotation.to_array()[axis])),
                scale: array::from_fn(|axis| lanes(&|joint| joint.scale[axis])),
            }
        })
    }

    pub fn joint(&self, lane: usize) -> Transform {
        Transform {
            translation: self.translation.map(|part| part[lane]).into(),
            rotation: Quat::from_array(self.rotation.map(|part| part[lane])).normalize(),
            scale: self.scale.map(|part| part[lane]).into(),
        }
    }

    /// The rotations, and the translations with the scales, as a clip stores them.
    pub fn split(&self) -> (Rotations4, Offsets4) {
        (self.rotation, [self.translation, self.scale])
    }

    /// Interpolates two keys' rotations, which are already in one hemisphere. Keys are so close
    /// that the result is within half a percent of unit length, which saves normalising it here.
    #[inline(always)]
    pub fn between(
        from: &Rotations4,
        to: &Rotations4,
        t: Vec4,
        [translation, scale]: Offsets4,
    ) -> Self {
        Self {
            translation,
            rotation: lerp(*from, *to, t),
            scale,
        }
    }

    /// Moves each joint a share `t` of the shorter way to `other`'s. Rotations are left short of
    /// unit length, so that a run of mixes is a weighted sum; [`normalize`](Self::normalize) last.
    #[inline(always)]
    pub fn mix(&mut self, other: &Self, t: Vec4) {
        let (keep, take) = (
            Vec4::ONE - t,
            t.copysign(dot(self.rotation, other.rotation)),
        );
        self.translation = lerp(self.translation, other.translation, t);
        self.rotation =
            array::from_fn(|axis| self.rotation[axis] * keep + other.rotation[axis] * take);
        self.scale = lerp(self.scale, other.scale, t);
    }

    #[inline(always)]
    pub fn normalize(&mut self) {
        self.rotation = normalize(self.rotation);
    }

    /// Adds a share `weight` of a pose made by [`Transform::relative_to`].
    #[inline(always)]
    pub fn add(&mut self, delta: &Self, weight: Vec4) {
        let [x, y, z, w] = delta.rotation;
        let take = weight.copysign(w);
        let [x, y, z, w] = normalize([x * take, y * take, z * take, Vec4::ONE - weight + w * take]);
        let [a, b, c, d] = self.rotation;
        self.rotation = [
            d * x + a * w + (b * z - c * y),
            d * y + b * w + (c * x - a * z),
            d * z + c * w + (a * y - b * x),
            d * w - a * x - (b * y + c * z),
        ];
        let scale = lerp([Vec4::ONE; 3], delta.scale, weight);
        self.translation =
            array::from_fn(|axis| self.translation[axis] + delta.translation[axis] * weight);
        self.scale = array::from_fn(|axis| self.scale[axis] * scale[axis]);
    }

    /// Each joint's local matrix. The rotations need not have unit length.
    #[inline(always)]
    pub fn matrices(&self) -> [Affine; 4] {
        let ([tx, ty, tz], [x, y, z, w], [sx, sy, sz]) =
            (self.translation, self.rotation, self.scale);
        let two = Vec4::splat(2.0) / dot(self.rotation, self.rotation);
        let (x2, y2, z2) = (x * two, y * two, z * two);
        let (xx, yy, zz, xy, xz, yz) = (x * x2, y * y2, z * z2, x * y2, x * z2, y * z2);
        let (wx, wy, wz, one) = (w * x2, w * y2, w * z2, Vec4::ONE);
        // Transposing turns one row of all four joints into that row of each joint.
        let x =
            Mat4::from_cols((one - (yy + zz)) * sx, (xy - wz) * sy, (xz + wy) * sz, tx).transpose();
        let y =
            Mat4::from_cols((xy + wz) * sx, (one - (xx + zz)) * sy, (yz - wx) * sz, ty).transpose();
        let z =
            Mat4::from_cols((xz - wy) * sx, (yz + wx) * sy, (one - (xx + yy)) * sz, tz).transpose();
        [
            Affine([x.x_axis, y.x_axis, z.x_axis]),
            Affine([x.y_axis, y.y_axis, z.y_axis]),
            Affine([x.z_axis, y.z_axis, z.z_axis]),
            Affine([x.w_axis, y.w_axis, z.w_axis]),
        ]
    }
}

#[inline(always)]
pub fn lerp<const N: usize>(from: [Vec4; N], to: [Vec4; N], t: Vec4) -> [Vec4; N] {
    array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * t)
}

#[inline(always)]
fn dot(a: [Vec4; 4], b: [Vec4; 4]) -> Vec4 {
    (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3])
}

/// Rotations are only ever mixed within a hemisphere, so the length is never near zero.
#[inline(always)]
fn normalize(rotation: [Vec4; 4]) -> [Vec4; 4] {
    let scale = dot(rotation, rotation).sqrt().recip();
    array::from_fn(|axis| rotation[axis] * scale)
}
