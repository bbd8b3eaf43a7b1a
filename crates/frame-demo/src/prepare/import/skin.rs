//! Finds a model's skinned joints. A character's parts, such as a shirt and trousers, often have a
//! skin each, and each skin lists only the joints that its part needs.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use glam::Mat4;

use super::accessor::{Accessors, Shape};
use super::nodes::Hierarchy;
use super::schema::{self, item};
use crate::prepare::limits::{self, at_most};

#[derive(Debug)]
pub struct Skin {
    /// The node and inverse bind matrix of each joint. No node is listed twice.
    pub joints: Vec<(usize, Mat4)>,
    /// Tells the user of the skins on other skeletons, if there are any.
    pub notice: Option<String>,
}

/// Merges the largest skin with the others on its skeleton. With no skin, every node is a joint.
pub fn merge(skins: &[schema::Skin], hierarchy: &Hierarchy, accessors: &Accessors) -> Result<Skin> {
    for (index, skin) in skins.iter().enumerate() {
        at_most("joints in a skin", skin.joints.len(), limits::JOINTS)?;
        for (joint, &node) in skin.joints.iter().enumerate() {
            item(&hierarchy.nodes, node, "node")
                .with_context(|| format!("skin {index}, joint {joint}"))?;
        }
    }
    let nodes_of = |skin: usize| skins[skin].joints.iter().map(|node| node.index());
    let with_joints = (0..skins.len()).filter(|&skin| nodes_of(skin).len() > 0);
    // Reversed, so that the first of several equal skins wins.
    let Some(largest) = (with_joints.clone().rev()).max_by_key(|&skin| nodes_of(skin).len()) else {
        let joints = (0..hierarchy.nodes.len()).map(|node| (node, Mat4::IDENTITY));
        return Ok(Skin {
            joints: joints.collect(),
            notice: None,
        });
    };

    let root_of = skeleton_roots(hierarchy, with_joints.clone().flat_map(nodes_of));
    let roots: BTreeSet<_> = nodes_of(largest).map(|node| root_of[node]).collect();
    let (same_skeleton, others): (Vec<_>, Vec<_>) =
        with_joints.partition(|&skin| nodes_of(skin).any(|node| roots.contains(&root_of[node])));
    let notice = others.first().map(|first| {
        format!(
            "left out {} of {} skins (the first is skin {first}): only the skeleton of the largest, skin {largest}, is played",
            others.len(),
            skins.len()
        )
    });

    let (mut joints, mut is_listed) = (Vec::new(), vec![false; hierarchy.nodes.len()]);
    for skin in [largest].into_iter().chain(same_skeleton) {
        if nodes_of(skin).all(|node| is_listed[node]) {
            continue;
        }
        let matrices = inverse_binds(&skins[skin], accessors)
            .with_context(|| format!("the inverse bind matrices of skin {skin}"))?;
        for (node, matrix) in nodes_of(skin).zip(matrices) {
            if !std::mem::replace(&mut is_listed[node], true) {
                joints.push((node, matrix));
            }
        }
    }
    Ok(Skin { joints, notice })
}

/// For each node at or below one of `joints`, the node that identifies its skeleton: the parent of
/// the highest joint above it, or that joint itself if it has no parent.
fn skeleton_roots(
    hierarchy: &Hierarchy,
    joints: impl Iterator<Item = usize>,
) -> Vec<Option<usize>> {
    let mut root_of = vec![None; hierarchy.nodes.len()];
    for joint in joints {
        root_of[joint] = Some(hierarchy.nodes[joint].parent.unwrap_or(joint));
    }
    // Parents come first, so the highest joint's answer passes all the way down.
    for &node in &hierarchy.order {
        let inherited = (hierarchy.nodes[node].parent).and_then(|parent| root_of[parent]);
        root_of[node] = inherited.or(root_of[node]);
    }
    root_of
}

fn inverse_binds(skin: &schema::Skin, accessors: &Accessors) -> Result<Vec<Mat4>> {
    let Some(accessor) = skin.inverse_bind_matrices else {
        return Ok(vec![Mat4::IDENTITY; skin.joints.len()]);
    };
    let floats = accessors.floats(accessor, Shape::Mat4, skin.joints.len())?;
    Ok(floats.chunks(16).map(Mat4::from_cols_slice).collect())
}
