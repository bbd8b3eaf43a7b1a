//! Local joint transforms, eight joints at a time, and the arithmetic of blending them.

use std::array;

use bytemuck::{Pod, Zeroable, cast_mut, cast_ref};
use glam::{Mat4, Quat, Vec3, Vec4};

use super::{Affine8, LANES, Lanes};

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

    /// What [`Joints8::add`] must add to `reference` to get `self`.
    pub fn relative_to(self, reference: Self) -> Self {
        let scale = self.scale / reference.scale;
        Self {
            translation: self.translation - reference.translation,
            rotation: reference.rotation.inverse() * self.rotation,
            scale: Vec3::select(scale.is_finite_mask(), scale, Vec3::ONE),
        }
    }
}

pub type Rotations8 = [Lanes; 4];

/// The translations and the scales of eight joints.
pub type Offsets8 = [[Lanes; 3]; 2];

/// Eight joints, with one in each lane of every component, so blending needs no shuffle. A pose is a
/// slice of these *groups*.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Joints8 {
    translation: [Lanes; 3],
    rotation: [Lanes; 4],
    scale: [Lanes; 3],
}

impl Joints8 {
    /// Packs a pose into groups. Unused lanes of the last one hold the identity.
    pub fn pack(joints: &[Transform]) -> impl Iterator<Item = Self> {
        joints.chunks(LANES).map(|joints| {
            let lanes = |part: &dyn Fn(&Transform) -> f32| {
                Lanes::from_fn(|lane| part(joints.get(lane).unwrap_or(&Transform::IDENTITY)))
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
            translation: self.translation.map(|part| part.0[lane]).into(),
            rotation: Quat::from_array(self.rotation.map(|part| part.0[lane])).normalize(),
            scale: self.scale.map(|part| part.0[lane]).into(),
        }
    }

    /// The rotations, and the translations with the scales, as a clip stores them.
    pub fn split(&self) -> (Rotations8, Offsets8) {
        (self.rotation, [self.translation, self.scale])
    }

    /// Interpolates two keys' rotations, which are already in one hemisphere. Keys are close, so the
    /// result is near enough to unit length to blend, and [`matrices`](Self::matrices) takes any length.
    #[inline(always)]
    pub fn turn_between(&mut self, from: &Rotations8, to: &Rotations8, t: Lanes) {
        self.rotation = lerp(*from, *to, t);
    }

    /// Interpolates two keys' translations and scales.
    #[inline(always)]
    pub fn move_between(&mut self, from: &Offsets8, to: &Offsets8, t: Lanes) {
        self.translation = lerp(from[0], to[0], t);
        self.scale = lerp(from[1], to[1], t);
    }

    /// Interpolates each joint towards `other` by `t`, along the shorter arc. Rotations are not
    /// normalised, so that several mixes make a weighted sum. Call [`normalize`](Self::normalize) last.
    #[inline(always)]
    pub fn mix(&mut self, other: &Self, t: Lanes) {
        let (keep, take) = (
            Lanes::ONE - t,
            t.copysign(dot(self.rotation, other.rotation)),
        );
        self.translation = lerp(self.translation, other.translation, t);
        self.rotation = each(|axis| self.rotation[axis] * keep + other.rotation[axis] * take);
        self.scale = lerp(self.scale, other.scale, t);
    }

    #[inline(always)]
    pub fn normalize(&mut self) {
        self.rotation = normalize(self.rotation);
    }

    /// Applies, scaled by `weight`, an additive pose made by [`Transform::relative_to`].
    #[inline(always)]
    pub fn add(&mut self, delta: &Self, weight: Lanes) {
        let [x, y, z, w] = delta.rotation;
        let take = weight.copysign(w);
        let [x, y, z, w] =
            normalize([x * take, y * take, z * take, Lanes::ONE - weight + w * take]);
        let [a, b, c, d] = self.rotation;
        self.rotation = [
            d * x + a * w + (b * z - c * y),
            d * y + b * w + (c * x - a * z),
            d * z + c * w + (a * y - b * x),
            d * w - a * x - (b * y + c * z),
        ];
        let scale = lerp([Lanes::ONE; 3], delta.scale, weight);
        self.translation = each(|axis| self.translation[axis] + delta.translation[axis] * weight);
        self.scale = each(|axis| self.scale[axis] * scale[axis]);
    }

    /// Transposes one group of eight poses. In the input each lane is a joint; in `joints`, each
    /// element is a joint and each lane is a pose.
    #[inline(always)]
    pub fn across<'a>(poses: impl Fn(usize) -> &'a Self, joints: &mut [Self; LANES]) {
        const PARTS: usize = size_of::<Joints8>() / size_of::<Lanes>();
        let joints: &mut [[[Vec4; 2]; PARTS]; LANES] = cast_mut(joints);
        #[expect(clippy::needless_range_loop, reason = "it indexes within each joint")]
        for part in 0..PARTS {
            for half in 0..2 {
                let of = |pose: usize| &cast_ref::<_, [Lanes; PARTS]>(poses(half * 4 + pose))[part];
                Lanes::unzip([of(0), of(1), of(2), of(3)], |joint, vector| {
                    joints[joint][part][half] = vector
                });
            }
        }
    }

    /// Each lane's local matrix. The rotations need not have unit length.
    #[inline(always)]
    pub fn matrices(&self) -> Affine8 {
        let ([tx, ty, tz], [x, y, z, w], [sx, sy, sz]) =
            (self.translation, self.rotation, self.scale);
        let two = Lanes::splat(2.0) / dot(self.rotation, self.rotation);
        let (x2, y2, z2) = (x * two, y * two, z * two);
        let (xx, yy, zz, xy, xz, yz) = (x * x2, y * y2, z * z2, x * y2, x * z2, y * z2);
        let (wx, wy, wz, one) = (w * x2, w * y2, w * z2, Lanes::ONE);
        Affine8([
            [(one - (yy + zz)) * sx, (xy - wz) * sy, (xz + wy) * sz, tx],
            [(xy + wz) * sx, (one - (xx + zz)) * sy, (yz - wx) * sz, ty],
            [(xz - wy) * sx, (yz + wx) * sy, (one - (xx + yy)) * sz, tz],
        ])
    }
}

#[inline(always)]
fn lerp<const N: usize>(from: [Lanes; N], to: [Lanes; N], t: Lanes) -> [Lanes; N] {
    each(|axis| from[axis] + (to[axis] - from[axis]) * t)
}

#[inline(always)]
fn dot(a: [Lanes; 4], b: [Lanes; 4]) -> Lanes {
    (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3])
}

/// Rotations are only ever mixed within a hemisphere, so the length is never near zero.
#[inline(always)]
fn normalize(rotation: [Lanes; 4]) -> [Lanes; 4] {
    let scale = Lanes::ONE / dot(rotation, rotation).sqrt();
    each(|axis| rotation[axis] * scale)
}

/// Like `array::from_fn`, but always inlined. A call that is not inlined would be compiled without AVX.
#[inline(always)]
fn each<const N: usize>(item: impl Fn(usize) -> Lanes) -> [Lanes; N] {
    let mut items = [Lanes::ZERO; N];
    for (axis, place) in items.iter_mut().enumerate() {
        *place = item(axis);
    }
    items
}
