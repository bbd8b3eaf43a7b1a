//! A model's tree of nodes.

use anyhow::{Context, Result, bail, ensure};
use glam::{Mat3, Mat4, Quat, Vec3, Vec4};

use super::schema::{self, item};
use crate::engine::animation::{NO_PARENT, Transform};
use crate::prepare::limits::{self, at_most};

#[derive(Debug)]
pub struct Node {
    pub name: String,
    pub parent: Option<usize>,
    pub rest: Transform,
}

/// Every node of the file, whether or not a scene lists it.
#[derive(Debug)]
pub struct Hierarchy {
    pub nodes: Vec<Node>,
    /// The nodes' indices, depth first, so a parent comes before its children.
    pub order: Vec<usize>,
}

/// A selection of nodes, renumbered as the joints of a rig.
pub struct Joints {
    pub parents: Vec<u16>,
    pub rest: Vec<Transform>,
    /// For each node of the file, its joint if it was selected.
    pub of_node: Vec<Option<usize>>,
}

impl Hierarchy {
    pub fn new(source: &[schema::Node]) -> Result<Self> {
        ensure!(!source.is_empty(), "it has no nodes to animate");
        at_most("nodes", source.len(), limits::NODES)?;
        let children = |node: usize| source[node].children.iter().flatten().copied();
        let mut nodes = Vec::with_capacity(source.len());
        for (index, node) in source.iter().enumerate() {
            let rest = rest_transform(node).with_context(|| format!("node {index}"))?;
            nodes.push(Node {
                name: node.name.clone().unwrap_or_default(),
                parent: None,
                rest,
            });
        }
        for parent in 0..source.len() {
            for child in children(parent) {
                item(source, child, "node")
                    .with_context(|| format!("the children of node {parent}"))?;
                let child = child.index();
                if let Some(other) = nodes[child].parent.replace(parent) {
                    bail!(
                        "node {child} is a child of both node {other} and node {parent}; nodes must form trees, with no cycle"
                    );
                }
            }
        }

        let mut pending: Vec<_> = (0..nodes.len())
            .rev()
            .filter(|&node| nodes[node].parent.is_none())
            .collect();
        let (mut order, mut reached) = (Vec::new(), vec![false; nodes.len()]);
        while let Some(node) = pending.pop() {
            reached[node] = true;
            order.push(node);
            pending.extend(children(node).rev().map(|child| child.index()));
        }
        if let Some(stranded) = reached.iter().position(|reached| !reached) {
            // This node is in a cycle or below one. Going up once for each node in the file is sure
            // to end inside the cycle.
            let node = nodes
                .iter()
                .fold(stranded, |node, _| nodes[node].parent.unwrap_or(node));
            bail!("the nodes form a cycle: node {node} is its own ancestor");
        }
        Ok(Self { nodes, order })
    }

    /// How messages refer to a node.
    pub fn label(&self, node: usize) -> String {
        format!("node {node} \"{}\"", self.nodes[node].name)
    }

    /// Makes a joint of each node in `order`, which lists parents before their children. `None`
    /// makes a padding joint.
    pub fn joints(&self, order: Vec<Option<usize>>) -> Joints {
        let mut joints = Joints {
            parents: Vec::new(),
            rest: Vec::new(),
            of_node: vec![None; self.nodes.len()],
        };
        for (joint, index) in order.into_iter().enumerate() {
            let node = index.map(|index| &self.nodes[index]);
            let parent = node.and_then(|node| joints.of_node[node.parent?]);
            joints
                .parents
                .push(parent.map_or(NO_PARENT, |parent| parent as u16));
            joints
                .rest
                .push(node.map_or(Transform::IDENTITY, |node| node.rest));
            if let Some(index) = index {
                joints.of_node[index] = Some(joint);
            }
        }
        joints
    }
}

fn rest_transform(node: &schema::Node) -> Result<Transform> {
    let (scale, rotation, translation) = match node.matrix.as_ref().map(Mat4::from_cols_array) {
        Some(matrix) => {
            ensure!(matrix.is_finite(), "its matrix is not finite");
            decompose(matrix)
        }
        None => (
            node.scale.map_or(Vec3::ONE, Vec3::from),
            node.rotation.map_or(Quat::IDENTITY, Quat::from_array),
            node.translation.map_or(Vec3::ZERO, Vec3::from),
        ),
    };
    ensure!(
        scale.is_finite() && rotation.is_finite() && translation.is_finite(),
        "its transform is not finite"
    );
    let rotation = Vec4::from(rotation)
        .try_normalize()
        .context("its rotation is not a unit quaternion")?;
    Ok(Transform {
        translation,
        rotation: Quat::from_vec4(rotation),
        scale,
    })
}

/// The scale, rotation and translation of a matrix, even if it scales some axes to nothing.
fn decompose(matrix: Mat4) -> (Vec3, Quat, Vec3) {
    let columns = [0, 1, 2].map(|axis| matrix.col(axis).truncate());
    let mut axes = columns.map(Vec3::normalize_or_zero);
    // An axis with zero scale has no direction. Start from one that has, and choose the missing
    // directions at right angles to it.
    let first = axes
        .iter()
        .position(|&axis| axis != Vec3::ZERO)
        .unwrap_or(0);
    let [a, b, c] = [0, 1, 2].map(|step| (first + step) % 3);
    axes[a] = axes[a].normalize_or(Vec3::X);
    axes[b] = axes[b].normalize_or(
        axes[c]
            .cross(axes[a])
            .normalize_or(axes[a].any_orthonormal_vector()),
    );
    axes[c] = axes[a].cross(axes[b]);
    // The axes are right-handed, so a matrix that mirrors gets a negative scale on axis `c`.
    let scale = Vec3::from([0, 1, 2].map(|axis| columns[axis].dot(axes[axis])));
    (
        scale,
        Quat::from_mat3(&Mat3::from_cols(axes[0], axes[1], axes[2])),
        matrix.w_axis.truncate(),
    )
}
