//! A form: one rig and its clips, stored as a record table and used where it was loaded.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use glam::Mat4;

use super::clip::{Clip, Clips};
use super::keys::ClipStore;
use super::skeleton::{self, Step};
use super::{Joints8, Keys, LANES, Lanes, Role, Transform};
use crate::engine::records::{Records, Table, record};

const HEADER: usize = 0;
const STEPS: usize = 1;
const REST: usize = 2;
const ARMS: usize = 3;
const CLIPS: usize = 4;
const TIMES: usize = 5;
const ROTATIONS: usize = 6;
const FIRST_POSES: usize = 7;
const FIRST_OFFSETS: usize = 8;
const OFFSETS: usize = 9;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    lower_groups: u32,
    skin_len: u32,
    slots: u32,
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
    /// The joint and inverse bind matrix of each skinning matrix. No joint is there twice.
    pub skin: Vec<(usize, Mat4)>,
    pub clips: Vec<Keys>,
    /// For each *style*, which of `clips` plays each [`Role`]. Characters differ in style.
    pub styles: Vec<[usize; Role::ALL.len()]>,
}

impl FormSource {
    pub fn to_records(&self) -> Records {
        debug_assert!(self.lower_joints.is_multiple_of(LANES));
        let mut store = ClipStore::default();
        let clips: Vec<_> = self.clips.iter().map(|keys| store.add(keys)).collect();
        let clips: Vec<_> = self
            .styles
            .as_flattened()
            .iter()
            .map(|&clip| clips[clip])
            .collect();
        let rest: Vec<_> = Joints8::pack(&self.rest).collect();
        let mut arms = self.arms.clone();
        arms.resize(rest.len() * LANES, 0.0);
        let (steps, slots) = skeleton::plan(&self.parents, &self.skin);
        let mut records = Records::default();
        records.push(&[Header {
            lower_groups: (self.lower_joints / LANES) as u32,
            skin_len: self.skin.len() as u32,
            slots: slots as u32,
        }]);
        records.push(&steps);
        records.push(&rest);
        records.push(&arms);
        records.push(&clips);
        records.push(&store.times);
        records.push(&store.rotations);
        records.push(&store.first_poses);
        records.push(&store.first_offsets);
        records.push(&store.offsets);
        records
    }
}

/// A stored form, read in place.
#[derive(Clone, Copy)]
pub struct Form<'a> {
    /// The skinning step of each joint.
    steps: &'a [Step],
    pub slots: usize,
    /// Skinning matrices for each character.
    pub skin_len: usize,
    pub rest: &'a [Joints8],
    pub arms: &'a [Lanes],
    pub keys: Clips<'a>,
    lower_groups: usize,
    /// A clip for each role of the first style, then of the second, and so on.
    clips: &'a [Clip],
}

impl<'a> Form<'a> {
    pub fn new(records: &'a dyn Table) -> Self {
        let header: Header = record(records, HEADER)[0];
        Self {
            steps: record(records, STEPS),
            slots: header.slots as usize,
            skin_len: header.skin_len as usize,
            rest: record(records, REST),
            arms: record(records, ARMS),
            lower_groups: header.lower_groups as usize,
            clips: record(records, CLIPS),
            keys: Clips {
                groups_a_pose: record::<Joints8>(records, REST).len(),
                times: record(records, TIMES),
                rotations: record(records, ROTATIONS),
                first_poses: record(records, FIRST_POSES),
                first_offsets: record(records, FIRST_OFFSETS),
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

    /// The skinning steps of the joints in `groups`.
    pub fn steps_of(&self, groups: &Range<usize>) -> &'a [Step] {
        &self.steps[groups.start * LANES..self.steps.len().min(groups.end * LANES)]
    }

    #[cfg(feature = "window")]
    pub fn rest_joints(&self) -> Vec<skeleton::RestJoint> {
        skeleton::rest_joints(self.steps, self.slots, self.rest)
    }

    pub fn styles(&self) -> usize {
        self.clips.len() / Role::ALL.len()
    }

    #[inline]
    pub fn clip(&self, style: usize, role: Role) -> &'a Clip {
        &self.clips[style * Role::ALL.len() + role as usize]
    }
}
