//! A form: one rig and its clips, stored as a record table and used where it was loaded.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::Vec4;
use streaming_budget::PackedRecords;

use super::clip::{Clip, Clips};
use super::keys::ClipStore;
use super::{Joints4, Keys, Role, SkinJoint, Transform};
use crate::content::{Records, record};

const HEADER: usize = 0;
const PARENTS: usize = 1;
const SKIN: usize = 2;
const REST: usize = 3;
const ARMS: usize = 4;
const CLIPS: usize = 5;
const TIMES: usize = 6;
const ROTATIONS: usize = 7;
const GROUPS: usize = 8;
const OFFSETS: usize = 9;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    lower_groups: u32,
}

/// A form before it is stored.
#[derive(Default)]
pub struct FormSource {
    /// Each joint's parent, which comes before it.
    pub parents: Vec<u16>,
    pub rest: Vec<Transform>,
    /// The lower body's joints come first, and fill whole groups. The rest are the upper body.
    pub lower_joints: usize,
    /// Each joint's weight in the mask of the arms.
    pub arms: Vec<f32>,
    pub skin: Vec<SkinJoint>,
    pub clips: Vec<Keys>,
    /// For each *style*, which of `clips` plays each [`Role`]. Characters differ in style.
    pub styles: Vec<[usize; Role::ALL.len()]>,
}

impl FormSource {
    pub fn to_records(&self) -> Records {
        debug_assert!(self.lower_joints.is_multiple_of(4));
        let mut store = ClipStore::default();
        let clips: Vec<_> = self.clips.iter().map(|keys| store.add(keys)).collect();
        let clips: Vec<_> = self
            .styles
            .as_flattened()
            .iter()
            .map(|&clip| clips[clip])
            .collect();
        let rest: Vec<_> = Joints4::pack(&self.rest).collect();
        let mut arms = self.arms.clone();
        arms.resize(rest.len() * 4, 0.0);
        let mut records = Records::default();
        records.push(&[Header {
            lower_groups: (self.lower_joints / 4) as u32,
        }]);
        records.push(&self.parents);
        records.push(&self.skin);
        records.push(&rest);
        records.push(&arms);
        records.push(&clips);
        records.push(&store.times);
        records.push(&store.rotations);
        records.push(&store.groups);
        records.push(&store.offsets);
        records
    }
}

/// A stored form, read in place.
#[derive(Clone, Copy)]
pub struct Form<'a> {
    pub parents: &'a [u16],
    pub skin: &'a [SkinJoint],
    pub rest: &'a [Joints4],
    pub arms: &'a [Vec4],
    pub keys: Clips<'a>,
    lower_groups: usize,
    /// For each style, one for each role.
    clips: &'a [Clip],
}

impl<'a> Form<'a> {
    pub fn new(records: &'a PackedRecords<impl AsRef<[u8]>>) -> Self {
        Self {
            parents: record(records, PARENTS),
            skin: record(records, SKIN),
            rest: record(records, REST),
            arms: record(records, ARMS),
            lower_groups: record::<Header>(records, HEADER)[0].lower_groups as usize,
            clips: record(records, CLIPS),
            keys: Clips {
                groups_a_pose: record::<Joints4>(records, REST).len(),
                times: record(records, TIMES),
                rotations: record(records, ROTATIONS),
                groups: record(records, GROUPS),
                offsets: record(records, OFFSETS),
            },
        }
    }

    pub fn lower_body(&self) -> Range<usize> {
        0..self.lower_groups
    }

    pub fn upper_body(&self) -> Range<usize> {
        self.lower_groups..self.rest.len()
    }

    pub fn styles(&self) -> usize {
        self.clips.len() / Role::ALL.len()
    }

    #[inline]
    pub fn clip(&self, style: usize, role: Role) -> &'a Clip {
        &self.clips[style * Role::ALL.len() + role as usize]
    }
}
