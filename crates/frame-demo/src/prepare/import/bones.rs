//! Divides a model's skeleton into the sets of bones that the state machines drive.

use anyhow::Result;

use super::nodes::Hierarchy;
use crate::engine::animation::LANES;
use crate::prepare::limits::{self, at_most};

const SPINE_WORDS: [&str; 4] = ["spine", "torso", "chest", "upperbody"];
const ARM_WORDS: [&str; 5] = ["arm", "shoulder", "clavicle", "hand", "wing"];
const HEAD_WORDS: [&str; 2] = ["head", "neck"];
const LEG_WORDS: [&str; 7] = ["leg", "thigh", "knee", "shin", "calf", "ankle", "foot"];

pub struct BoneSets {
    /// The lower body's nodes, then `None` up to a multiple of [`LANES`], then the upper body's.
    pub order: Vec<Option<usize>>,
    /// How many entries of `order` are the lower body, padding included.
    pub lower_joints: usize,
    /// For each entry of `order`, 1 if it is part of an arm and 0 if not.
    pub arms: Vec<f32>,
    pub description: String,
}

/// What a node and its descendants add up to, counting only the nodes of the rig.
#[derive(Clone, Copy, Default)]
struct Branch {
    nodes: usize,
    named_arms: usize,
    named_legs: usize,
}

impl BoneSets {
    /// The rig is the `skinned` nodes and their ancestors. Whole branches of it are the upper body.
    pub fn choose(hierarchy: &Hierarchy, skinned: impl Iterator<Item = usize>) -> Result<Self> {
        let nodes = &hierarchy.nodes;
        let branches = measure_branches(hierarchy, skinned);
        // The rig is in depth-first order, so each branch is a contiguous slice of it.
        let rig: Vec<_> = (hierarchy.order.iter().copied())
            .filter(|&node| branches[node].nodes > 0)
            .collect();
        at_most("joints", rig.len(), limits::JOINTS)?;

        let roots = upper_body_roots(hierarchy, &rig, &branches);
        let mut is_upper = vec![false; nodes.len()];
        roots.iter().for_each(|&root| is_upper[root] = true);
        for &node in &rig {
            is_upper[node] |= nodes[node].parent.is_some_and(|parent| is_upper[parent]);
        }
        let (upper, lower): (Vec<_>, Vec<_>) = rig.iter().partition(|&&node| is_upper[node]);

        let mut order: Vec<_> = lower.into_iter().map(Some).collect();
        let lower = order.len();
        let lower_joints = lower.next_multiple_of(LANES);
        order.resize(lower_joints, None);
        order.extend(upper.iter().copied().map(Some));

        let mut in_arm = vec![false; nodes.len()];
        let has_named_arms = roots.iter().any(|&root| branches[root].named_arms > 0);
        for &node in &upper {
            in_arm[node] = !has_named_arms
                || is_named(hierarchy, node, &ARM_WORDS)
                || nodes[node].parent.is_some_and(|parent| in_arm[parent]);
        }
        let arms = order
            .iter()
            .map(|node| f32::from(node.is_some_and(|node| in_arm[node])))
            .collect();

        let others = match roots.len() - 1 {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let description = format!(
            "bone sets: lower body {lower} nodes, upper body {} from {}{others}, of which arms {}",
            upper.len(),
            hierarchy.label(roots[0]),
            in_arm.iter().filter(|&&is_in| is_in).count()
        );
        Ok(Self {
            order,
            lower_joints,
            arms,
            description,
        })
    }
}

/// Whether a node's name contains one of `words`. Blender's "Armature" is not an arm.
fn is_named(hierarchy: &Hierarchy, node: usize, words: &[&str]) -> bool {
    let name = (hierarchy.nodes[node].name.to_lowercase()).replace("armature", "");
    words.iter().any(|word| name.contains(word))
}

/// The branch that starts at each node. It is empty for a node outside the rig.
fn measure_branches(hierarchy: &Hierarchy, skinned: impl Iterator<Item = usize>) -> Vec<Branch> {
    let mut in_rig = vec![false; hierarchy.nodes.len()];
    skinned.for_each(|node| in_rig[node] = true);
    let mut branches = vec![Branch::default(); hierarchy.nodes.len()];
    // Children come first, so a branch is complete before it is added to its parent's.
    for &node in hierarchy.order.iter().rev() {
        if !in_rig[node] {
            continue;
        }
        branches[node].nodes += 1;
        branches[node].named_arms += usize::from(is_named(hierarchy, node, &ARM_WORDS));
        branches[node].named_legs += usize::from(is_named(hierarchy, node, &LEG_WORDS));
        if let Some(parent) = hierarchy.nodes[node].parent {
            let child = branches[node];
            in_rig[parent] = true;
            branches[parent].nodes += child.nodes;
            branches[parent].named_arms += child.named_arms;
            branches[parent].named_legs += child.named_legs;
        }
    }
    branches
}

/// The trunk, which is the largest branch named like a spine, or else the smallest that joins the arms
/// and has no leg. Where the arms do not hang from a trunk, they and the head are branches of their own.
/// A rig whose names say nothing gets the branch that is nearest to half of it.
fn upper_body_roots(hierarchy: &Hierarchy, rig: &[usize], branches: &[Branch]) -> Vec<usize> {
    let size = |node: &usize| branches[*node].nodes;
    let has_arms_and_no_legs =
        |node: usize| branches[node].named_arms > 0 && branches[node].named_legs == 0;
    // Some rigs call the hips "spine". So a branch that is nine tenths of the rig or more is taken
    // for the whole body, unless its names show that it has no legs.
    let is_spine = |node: &usize| {
        is_named(hierarchy, *node, &SPINE_WORDS)
            && (size(node) * 10 < rig.len() * 9 || has_arms_and_no_legs(*node))
    };
    let is_arm = |node: usize| is_named(hierarchy, node, &ARM_WORDS);
    let named_arms = rig.iter().filter(|&&node| is_arm(node)).count();
    let joins_the_arms = |&node: &usize| {
        branches[node].named_arms == named_arms && has_arms_and_no_legs(node) && !is_arm(node)
    };
    let nodes = || rig.iter().copied();
    let spine = nodes().filter(is_spine).max_by_key(size);
    let trunk = spine.or_else(|| nodes().filter(joins_the_arms).min_by_key(size));

    let mut roots = Vec::new();
    if named_arms > 0 && trunk.is_none_or(|trunk| branches[trunk].named_arms == 0) {
        let mut rest = rig;
        while let Some(&node) = rest.first() {
            let is_a_part = is_arm(node) || is_named(hierarchy, node, &HEAD_WORDS);
            let is_a_root = Some(node) == trunk || is_a_part && branches[node].named_legs == 0;
            roots.extend(is_a_root.then_some(node));
            rest = &rest[if is_a_root { size(&node) } else { 1 }..];
        }
    }
    if roots.len() > 1 {
        return roots;
    }
    let half = || nodes().min_by_key(|node| size(node).abs_diff(rig.len() / 2));
    vec![trunk.or_else(half).expect("a model has a joint")]
}
