//! Divides a model's skeleton into the sets of bones that the state machines drive.

use anyhow::Result;

use super::nodes::Hierarchy;
use crate::engine::animation::LANES;
use crate::prepare::limits::{self, at_most};

const SPINE_WORDS: [&str; 4] = ["spine", "torso", "chest", "upperbody"];
const ARM_WORDS: [&str; 5] = ["arm", "shoulder", "clavicle", "hand", "wing"];

pub struct BoneSets {
    /// The lower body's nodes, padding to a whole group, and then the upper body's.
    pub order: Vec<Option<usize>>,
    pub lower_joints: usize,
    /// The weight of each of `order` in the mask of the arms.
    pub arms: Vec<f32>,
    pub description: String,
}

impl BoneSets {
    /// The rig is the skinned nodes and their ancestors. The upper body is the largest branch that
    /// starts at a spine or, with no such name, the branch nearest to half of the rig.
    pub fn choose(hierarchy: &Hierarchy, skinned: impl Iterator<Item = usize>) -> Result<Self> {
        let nodes = &hierarchy.nodes;
        let mut branch_len = vec![0usize; nodes.len()];
        skinned.for_each(|node| branch_len[node] = 1);
        for &node in hierarchy.order.iter().rev() {
            if let Some(parent) = nodes[node].parent.filter(|_| branch_len[node] > 0) {
                branch_len[parent] = branch_len[parent].max(1) + branch_len[node];
            }
        }
        // In depth-first order, a branch is a run.
        let rig: Vec<_> = hierarchy
            .order
            .iter()
            .copied()
            .filter(|&node| branch_len[node] > 0)
            .collect();
        at_most("joints", rig.len(), limits::JOINTS)?;

        let is_named = |node: usize, words: &[&str]| {
            let name = nodes[node].name.to_lowercase().replace("armature", "");
            words.iter().any(|word| name.contains(word))
        };
        let len_at = |at: &usize| branch_len[rig[*at]];
        let spines = (0..rig.len())
            .filter(|at| is_named(rig[*at], &SPINE_WORDS) && len_at(at) * 10 < rig.len() * 9);
        let start = (spines.max_by_key(len_at))
            .or_else(|| (0..rig.len()).min_by_key(|at| len_at(at).abs_diff(rig.len() / 2)))
            .expect("a model has a joint");
        let upper = &rig[start..start + len_at(&start)];

        let mut order: Vec<_> = rig[..start]
            .iter()
            .chain(&rig[start + upper.len()..])
            .copied()
            .map(Some)
            .collect();
        let lower = order.len();
        let lower_joints = lower.next_multiple_of(LANES);
        order.resize(lower_joints, None);
        order.extend(upper.iter().copied().map(Some));

        let mut in_arm = vec![false; nodes.len()];
        for &node in upper {
            in_arm[node] = is_named(node, &ARM_WORDS)
                || nodes[node].parent.is_some_and(|parent| in_arm[parent]);
        }
        if !in_arm.contains(&true) {
            upper.iter().for_each(|&node| in_arm[node] = true);
        }
        let arms = order
            .iter()
            .map(|node| f32::from(node.is_some_and(|node| in_arm[node])))
            .collect();

        let (root, arm_len) = (upper[0], in_arm.iter().filter(|&&is_in| is_in).count());
        let description = format!(
            "bone sets: lower body {lower} nodes, upper body {} from node {root} \"{}\", of which arms {arm_len}",
            upper.len(),
            nodes[root].name
        );
        Ok(Self {
            order,
            lower_joints,
            arms,
            description,
        })
    }
}
