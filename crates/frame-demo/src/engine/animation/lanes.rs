//! Eight floats, and arithmetic on all of them at once.
//!
//! glam's vectors are four wide. These loops compile to one AVX instruction in a function that is
//! built for it with `multiversion`, and elsewhere to two of SSE or NEON. No multiply-add is
//! fused, so every version gives the same bits.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{Pod, Zeroable, cast_ref};
use glam::{Mat4, Vec4};

pub const LANES: usize = 8;

/// Aligned to 16 bytes. An alignment of 32 would put the heap modes on `malloc`'s slow path.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::splat(0.0);
    pub const ONE: Self = Self::splat(1.0);

    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f32) -> Self {
        let mut lanes = Self::ZERO;
        for lane in 0..LANES {
            lanes.0[lane] = value(lane);
        }
        lanes
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self::from_fn(|lane| self.0[lane].sqrt())
    }

    #[inline(always)]
    pub fn copysign(self, sign: Self) -> Self {
        Self::from_fn(|lane| self.0[lane].copysign(sign.0[lane]))
    }

    /// Transposes four values: calls `put(lane, vector)` with that lane of each of the four.
    #[inline(always)]
    pub fn unzip(values: [&Self; 4], mut put: impl FnMut(usize, Vec4)) {
        for half in 0..2 {
            let column = |value: usize| cast_ref::<_, [Vec4; 2]>(values[value])[half];
            let lanes = Mat4::from_cols(column(0), column(1), column(2), column(3)).transpose();
            for lane in 0..4 {
                put(half * 4 + lane, lanes.col(lane));
            }
        }
    }
}

macro_rules! by_lane {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|lane| self.0[lane].$method(other.0[lane]))
            }
        }
    )*};
}

by_lane!(Add add, Sub sub, Mul mul, Div div);
