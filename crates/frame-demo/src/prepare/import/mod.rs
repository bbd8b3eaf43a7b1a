//! Reads glTF 2.0 characters. All parsing and checking happens here, once, before the first frame.

mod accessor;
mod bake;
mod bones;
mod buffers;
mod document;
mod nodes;
mod roles;
mod track;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use glam::Mat4;

pub use roles::{ClipChoice, ClipChoices};

use crate::engine::animation::{FormSource, Keys, LANES, Role, world_matrices};
use crate::prepare::{input, limits};
use accessor::Accessors;
use bones::BoneSets;
use nodes::{Hierarchy, Joints};
use track::Animation;

/// A character whose every index, count and number has been checked.
#[derive(Debug)]
pub struct Model {
    hierarchy: Hierarchy,
    /// The node and inverse bind matrix of each joint of the largest skin. If there is no skin,
    /// every node is a joint.
    skin: Vec<(usize, Mat4)>,
    animations: Vec<Animation>,
}

impl Model {
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&input::read(path, limits::MODEL_BYTES)?, path.parent())
    }

    /// Parses a `.gltf` or `.glb` file. External buffers are in `folder`, and refused without one.
    pub fn parse(bytes: &[u8], folder: Option<&Path>) -> Result<Self> {
        let (document, binary) = document::parse(bytes)?;
        let hierarchy = Hierarchy::new(&document.nodes)?;
        let key_count = track::key_count(&document);
        limits::at_most("animation keys", key_count, limits::KEYS as u64)?;
        let buffers = buffers::load(&document.buffers, binary, folder)?;
        let accessors = Accessors::new(&document, &buffers)?;
        let skin = nodes::largest_skin(&document, &accessors)?;
        let animations = (document.animations.iter().enumerate())
            .map(|(index, animation)| {
                Animation::new(index, animation, &accessors, document.nodes.len())
            })
            .collect::<Result<_>>()?;
        Ok(Self {
            hierarchy,
            skin,
            animations,
        })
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

    /// The model as a form, and some lines that say which bone sets and clips were chosen.
    pub fn to_form(&self, choices: &ClipChoices) -> Result<(FormSource, Vec<String>)> {
        let bones = BoneSets::choose(&self.hierarchy, self.skin.iter().map(|&(node, _)| node))?;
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

        // The specification forbids listing a joint twice, but the second adds nothing to pose.
        let mut seen = BTreeSet::new();
        let skin = (self.skin.iter())
            .filter(|(node, _)| seen.insert(node))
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
        Ok((
            form,
            vec![
                format!("{} skinned joints; {}", self.skin.len(), bones.description),
                said,
            ],
        ))
    }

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

/// The item that a glTF index names.
fn item<'a, T>(items: &'a [T], index: usize, what: &str) -> Result<&'a T> {
    items.get(index).with_context(|| {
        format!(
            "{what} {index} does not exist: the file has {}",
            items.len()
        )
    })
}
