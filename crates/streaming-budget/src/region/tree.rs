//! A sequence in a balanced (AVL) tree, in which each node keeps a summary of its subtree.
//!
//! The nodes live in a vector that is made up front. Items have no keys: the caller says where
//! each one goes. Every operation takes time logarithmic in the number of items.

use std::{iter, ops::Index};

/// An item's place in the vector, which it keeps until it is removed.
pub(super) type NodeId = u32;

/// Indices into a node's children, which are also the two directions of travel.
pub(super) const BEFORE: usize = 0;
pub(super) const AFTER: usize = 1;

pub(super) trait Summarize {
    type Summary: Copy + Default;

    fn summary(&self) -> Self::Summary;

    /// The summary of one run of items followed by another. It must be associative.
    fn join(first: Self::Summary, second: Self::Summary) -> Self::Summary;
}

pub(super) struct Tree<T: Summarize> {
    nodes: Vec<Node<T>>,
    root: Option<NodeId>,
    /// Removed nodes, linked through `parent`.
    free: Option<NodeId>,
}

struct Node<T: Summarize> {
    item: T,
    /// The summary of this node's whole subtree.
    total: T::Summary,
    height: u8,
    parent: Option<NodeId>,
    children: [Option<NodeId>; 2],
}

impl<T: Summarize> Tree<T> {
    /// A tree that holds `capacity` items with no heap call, if the system has the memory.
    pub(super) fn with_capacity(capacity: usize) -> Option<Self> {
        NodeId::try_from(capacity).ok()?;
        let mut nodes = Vec::new();
        nodes.try_reserve_exact(capacity).ok()?;
        Some(Self {
            nodes,
            root: None,
            free: None,
        })
    }

    pub(super) fn total(&self) -> T::Summary {
        self.root
            .map_or_else(Default::default, |root| self.node(root).total)
    }

    pub(super) fn next(&self, id: NodeId) -> Option<NodeId> {
        self.find(Some(id), AFTER, |_| true)
    }

    /// The items, travelling in `direction`.
    pub(super) fn iter(&self, direction: usize) -> impl Iterator<Item = &T> {
        let step = move |from| self.find(from, direction, |_| true);
        iter::successors(step(None), move |&id| step(Some(id))).map(|id| &self[id])
    }

    /// The first item whose summary `matches`, going in `direction` from just past `from`, or from
    /// the far end if that is `None`. So that subtrees can be skipped, the summary of several items
    /// must match exactly when the summary of one of them does.
    pub(super) fn find(
        &self,
        from: Option<NodeId>,
        direction: usize,
        matches: impl Fn(&T::Summary) -> bool,
    ) -> Option<NodeId> {
        let holds_match = |id: &NodeId| matches(&self.node(*id).total);
        let first_under = |subtree: Option<NodeId>| {
            let mut id = subtree.filter(holds_match)?;
            loop {
                let node = self.node(id);
                id = match node.children[1 - direction].filter(holds_match) {
                    Some(nearer) => nearer,
                    None if matches(&node.item.summary()) => return Some(id),
                    None => node.children[direction]?,
                };
            }
        };
        let Some(mut id) = from else {
            return first_under(self.root);
        };
        loop {
            if let Some(found) = first_under(self.node(id).children[direction]) {
                return Some(found);
            }
            while self.side_of(id)? == direction {
                id = self.node(id).parent?;
            }
            id = self.node(id).parent?;
            if matches(&self[id].summary()) {
                return Some(id);
            }
        }
    }

    /// Adds `item` just before `next`, or at the end.
    pub(super) fn insert(&mut self, next: Option<NodeId>, item: T) -> NodeId {
        let (parent, side) = match next.map(|next| self.node(next).children[BEFORE]) {
            None => (self.root.map(|root| self.furthest(root, AFTER)), AFTER),
            Some(None) => (next, BEFORE),
            Some(Some(earlier)) => (Some(self.furthest(earlier, AFTER)), AFTER),
        };
        let node = Node {
            total: item.summary(),
            item,
            height: 1,
            parent,
            children: [None; 2],
        };
        let id = if let Some(id) = self.free {
            self.free = self.node(id).parent;
            *self.node_mut(id) = node;
            id
        } else {
            self.nodes.push(node);
            (self.nodes.len() - 1) as NodeId
        };
        self.link(parent, side, Some(id));
        self.repair(parent);
        id
    }

    pub(super) fn remove(&mut self, id: NodeId) {
        let mut lowest_changed = self.node(id).parent;
        match self.node(id).children {
            [Some(before), Some(after)] => {
                // Replace the node by its in-order successor, which is easy to unlink because it
                // has no `BEFORE` child.
                let heir = self.furthest(after, BEFORE);
                lowest_changed = Some(heir);
                if heir != after {
                    lowest_changed = self.node(heir).parent;
                    self.replace(heir, self.node(heir).children[AFTER]);
                    self.link(Some(heir), AFTER, Some(after));
                }
                self.link(Some(heir), BEFORE, Some(before));
                self.replace(id, Some(heir));
            }
            [before, after] => self.replace(id, before.or(after)),
        }
        self.node_mut(id).parent = self.free.replace(id);
        self.repair(lowest_changed);
    }

    pub(super) fn update(&mut self, id: NodeId, change: impl FnOnce(&mut T)) {
        change(&mut self.node_mut(id).item);
        self.repair(Some(id));
    }

    /// Restores balance and summaries from `from` up to the root.
    fn repair(&mut self, mut from: Option<NodeId>) {
        while let Some(mut id) = from {
            let heights = self.heights(id);
            if heights[BEFORE].abs_diff(heights[AFTER]) > 1 {
                let tall = usize::from(heights[AFTER] > heights[BEFORE]);
                let child = self.node(id).children[tall].expect("the taller side has a node");
                let below = self.heights(child);
                if below[1 - tall] > below[tall] {
                    self.raise_child(child, 1 - tall);
                }
                id = self.raise_child(id, tall);
            } else {
                self.refresh(id);
            }
            from = self.node(id).parent;
        }
    }

    /// Rotates the child on `side` into its parent's place, and returns it.
    fn raise_child(&mut self, id: NodeId, side: usize) -> NodeId {
        let child = self.node(id).children[side].expect("the taller side has a node");
        self.link(Some(id), side, self.node(child).children[1 - side]);
        self.replace(id, Some(child));
        self.link(Some(child), 1 - side, Some(id));
        self.refresh(id);
        self.refresh(child);
        child
    }

    fn refresh(&mut self, id: NodeId) {
        let [before, after] = self.node(id).children;
        let (mut total, mut height) = (self[id].summary(), 0);
        if let Some(before) = before.map(|id| self.node(id)) {
            (total, height) = (T::join(before.total, total), before.height);
        }
        if let Some(after) = after.map(|id| self.node(id)) {
            (total, height) = (T::join(total, after.total), height.max(after.height));
        }
        let node = self.node_mut(id);
        (node.total, node.height) = (total, height + 1);
    }

    /// Puts `new` in the place of `old`, under the parent of `old` or as the root.
    fn replace(&mut self, old: NodeId, new: Option<NodeId>) {
        let side = self.side_of(old).unwrap_or(AFTER);
        self.link(self.node(old).parent, side, new);
    }

    fn link(&mut self, parent: Option<NodeId>, side: usize, child: Option<NodeId>) {
        match parent {
            Some(parent) => self.node_mut(parent).children[side] = child,
            None => self.root = child,
        }
        if let Some(child) = child {
            self.node_mut(child).parent = parent;
        }
    }

    /// Which child of its parent a node is.
    fn side_of(&self, id: NodeId) -> Option<usize> {
        let parent = self.node(self.node(id).parent?);
        Some(usize::from(parent.children[AFTER] == Some(id)))
    }

    fn furthest(&self, mut id: NodeId, direction: usize) -> NodeId {
        while let Some(child) = self.node(id).children[direction] {
            id = child;
        }
        id
    }

    fn heights(&self, id: NodeId) -> [u8; 2] {
        let [before, after] = self.node(id).children;
        let height = |child: Option<NodeId>| child.map_or(0, |child| self.node(child).height);
        [height(before), height(after)]
    }

    fn node(&self, id: NodeId) -> &Node<T> {
        &self.nodes[id as usize]
    }

    fn node_mut(&mut self, id: NodeId) -> &mut Node<T> {
        &mut self.nodes[id as usize]
    }
}

impl<T: Summarize> Index<NodeId> for Tree<T> {
    type Output = T;

    fn index(&self, id: NodeId) -> &T {
        &self.node(id).item
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Summarize for u32 {
        type Summary = u32;

        fn summary(&self) -> u32 {
            *self
        }

        fn join(first: u32, second: u32) -> u32 {
            first.max(second)
        }
    }

    fn balanced_height(tree: &Tree<u32>, id: Option<NodeId>) -> u8 {
        let Some(id) = id else { return 0 };
        let children = tree.node(id).children;
        let [before, after] = children.map(|child| balanced_height(tree, child));
        assert!(before.abs_diff(after) <= 1);
        before.max(after) + 1
    }

    #[test]
    fn the_tree_agrees_with_a_vector_and_stays_balanced() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut tree = Tree::with_capacity(200).unwrap();
        let mut model: Vec<(NodeId, u32)> = Vec::new();
        for _ in 0..10_000 {
            let (at, value) = (random.usize(..=model.len()), random.u32(..1000));
            let id = model.get(at).map(|entry| entry.0);
            match id {
                Some(_) if random.usize(..200) < model.len() => tree.remove(model.remove(at).0),
                Some(id) if model.len() == 200 || random.u8(..4) == 0 => {
                    tree.update(id, |item| *item = value);
                    model[at].1 = value;
                }
                _ => model.insert(at, (tree.insert(id, value), value)),
            }

            balanced_height(&tree, tree.root);
            let values = model.iter().map(|entry| &entry.1);
            assert!(tree.iter(AFTER).eq(values.clone()));
            assert!(tree.iter(BEFORE).eq(values.rev()));
            if let Some(&(from, _)) = model.get(at) {
                let expected = model[at + 1..].iter().find(|entry| entry.1 >= value);
                let found = tree.find(Some(from), AFTER, |&most| most >= value);
                assert_eq!(found, expected.map(|entry| entry.0));
            }
        }
        assert!(tree.nodes.len() <= 200);
    }
}
