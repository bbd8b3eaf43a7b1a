//! Reads glTF 2.0 characters. All parsing and checking happens here, once, before the first frame.

mod accessor;
mod animation;
mod bake;
mod bones;
mod buffers;
mod compressed;
mod document;
mod extensions;
mod left_out;
mod nodes;
mod rebind;
mod roles;
mod schema;
mod skin;
mod track;
mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use glam::Mat4;

pub use roles::{ClipChoice, ClipChoices};

use crate::engine::animation::{FormSource, Keys, LANES, Role, world_matrices};
use crate::prepare::{input, limits};
use accessor::Accessors;
use animation::Animation;
use bones::BoneSets;
use left_out::{LeftOut, Reason};
use nodes::{Hierarchy, Joints};
use skin::Skin;
use views::Views;

/// A character whose every index, count and number has been checked.
#[derive(Debug)]
pub struct Model {
    hierarchy: Hierarchy,
    skin: Skin,
    animations: Vec<Animation>,
    notices: Vec<String>,
}

impl Model {
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&input::read(path, limits::MODEL_BYTES)?, path.parent())
    }

    /// Parses a `.gltf` or `.glb` file. External buffers are in `folder`, and refused without one.
    pub fn parse(bytes: &[u8], folder: Option<&Path>) -> Result<Self> {
        let (document, binary) = document::parse(bytes)?;
        let hierarchy = Hierarchy::new(&document.nodes)?;
        let key_count = animation::key_count(&document);
        limits::at_most("animation keys", key_count, limits::KEYS as u64)?;
        let buffers = buffers::load(&document, binary, folder)?;
        let accessors = Accessors {
            accessors: &document.accessors,
            views: Views::new(&document.buffer_views, &buffers)?,
        };
        let skin = skin::merge(&document.skins, &hierarchy, &accessors)?;
        let mut left_out = LeftOut::default();
        let animations = (0..document.animations.len())
            .map(|index| Animation::new(&document, index, &accessors, &mut left_out))
            .collect::<Result<_>>()?;
        Ok(Self {
            hierarchy,
            skin,
            animations,
            notices: left_out.notices().collect(),
        })
    }

    /// Lines that tell the user what was left out of the clips when they were read.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    pub fn has_clip(&self, choice: &ClipChoice) -> bool {
        choice.find(&self.animations).is_some()
    }

    /// The clips' numbers and names, for a message.
    pub fn clip_list(&self) -> String {
        const SHOWN: usize = 100;
        match self.animations.len() {
            0 => "no clips".into(),
            len => {
                let labels: Vec<_> = self
                    .animations
                    .iter()
                    .take(SHOWN)
                    .map(|clip| &*clip.label)
                    .collect();
                labels.join(", ") + if len > SHOWN { ", and more" } else { "" }
            }
        }
    }

    /// Every node's world matrix, with a clip held at `time`; or at rest, with no clip.
    pub fn pose(&self, clip: Option<&ClipChoice>, time: f32) -> Result<BTreeMap<usize, Mat4>> {
        let mut joints = self
            .hierarchy
            .joints(self.hierarchy.order.iter().copied().map(Some).collect());
        if let Some(choice) = clip {
            let Some(animation) = choice
                .find(&self.animations)
                .map(|index| &self.animations[index])
            else {
                bail!(
                    "there is no clip {choice}; the file has {}",
                    self.clip_list()
                );
            };
            // A scene may have thousands of nodes, so only those that move are baked.
            let mut moving: Vec<_> = animation
                .tracks
                .iter()
                .map(|track| Some(track.node))
                .collect();
            moving.dedup();
            let sampled = bake::bake(
                animation,
                &self.hierarchy.joints(moving.clone()),
                limits::ITEM_BYTES,
            )?
            .sample(time);
            for (index, joint) in moving
                .into_iter()
                .filter_map(|node| joints.of_node[node?])
                .enumerate()
            {
                joints.rest[joint] = sampled[index / LANES].joint(index % LANES);
            }
        }
        let matrices = world_matrices(&joints.rest, &joints.parents);
        (self.hierarchy.order.iter().zip(matrices))
            .map(|(&node, matrix)| {
                ensure!(
                    matrix.is_finite(),
                    "the world matrix of node {node} is too large to be finite"
                );
                Ok((node, matrix))
            })
            .collect()
    }

    /// The model as a form, with lines for the user: what was chosen, and what was left out.
    pub fn to_form(&self, choices: &ClipChoices) -> Result<(FormSource, Vec<String>)> {
        let skinned = &self.skin.joints;
        let bones = BoneSets::choose(&self.hierarchy, skinned.iter().map(|&(node, _)| node))?;
        let joints = self.hierarchy.joints(bones.order);
        let chosen = roles::choose(&self.animations, choices);

        let (mut clips, mut baked, mut budget) = (Vec::new(), Vec::new(), limits::ITEM_BYTES);
        let mut style = [0; Role::ALL.len()];
        let mut said = String::from("clips:");
        for (role, animation) in Role::ALL.into_iter().zip(chosen) {
            let label = animation.map_or("the rest pose", |index| &self.animations[index].label);
            write!(
                said,
                "{} {} = {label}",
                if role == Role::Idle { "" } else { "," },
                role.name()
            )?;
            let wanted = (animation, role.is_additive());
            if !baked.contains(&wanted) {
                let keys = self.keys_for(wanted, &joints, budget)?;
                budget = budget.saturating_sub(keys.bytes());
                baked.push(wanted);
                clips.push(keys);
            }
            style[role as usize] = baked
                .iter()
                .position(|&key| key == wanted)
                .expect("it was just baked");
        }

        let mut lines = vec![
            format!("{} skinned joints; {}", skinned.len(), bones.description),
            said,
        ];
        lines.extend(self.skin.notice.iter().chain(&self.notices).cloned());
        lines.extend(self.outside_the_rig(chosen, &joints).notices());
        if self.animations.is_empty() {
            lines.push("it has no clips; --animations FILE plays another file's on it".into());
        }

        let skin = (skinned.iter())
            .map(|&(node, inverse_bind)| {
                let joint = joints.of_node[node].context("a joint is not in the rig")?;
                Ok((joint, inverse_bind))
            })
            .collect::<Result<_>>()?;
        let Joints { parents, rest, .. } = joints;
        let form = FormSource {
            parents,
            rest,
            lower_joints: bones.lower_joints,
            arms: bones.arms,
            skin,
            clips,
            styles: vec![style],
        };
        Ok((form, lines))
    }

    /// The channels of the `chosen` clips that move a node which is not one of `joints`.
    fn outside_the_rig(
        &self,
        chosen: [Option<usize>; Role::ALL.len()],
        joints: &Joints,
    ) -> LeftOut {
        let mut left_out = LeftOut::default();
        for index in BTreeSet::from_iter(chosen.into_iter().flatten()) {
            let Animation { tracks, label, .. } = &self.animations[index];
            for track in tracks
                .iter()
                .filter(|track| joints.of_node[track.node].is_none())
            {
                left_out.add(Reason::OutsideRig, || {
                    format!("clip {label}, {}", self.hierarchy.label(track.node))
                });
            }
        }
        left_out
    }

    /// A clip's baked keys, or the rest pose if there is no clip.
    fn keys_for(
        &self,
        (animation, additive): (Option<usize>, bool),
        joints: &Joints,
        max_bytes: usize,
    ) -> Result<Keys> {
        let keys = match animation {
            Some(index) => bake::bake(&self.animations[index], joints, max_bytes)?,
            None => Keys::still(&joints.rest),
        };
        Ok(if additive { keys.additive() } else { keys })
    }
}
