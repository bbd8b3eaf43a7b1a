//! One head's holes, in order of size.
//!
//! Holes are sorted into bins by size, and a bitmap says which bins have any. A bin spans at most a
//! 64th of its sizes, so most hold a hole or two. Each is a treap, so that the search is for the
//! exact best fit, and stays logarithmic when thousands of holes share a size.

use super::{Request, stack::EntryId};

/// What holes are sorted by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    /// The longest block that fits at the minimum alignment. No hole has 0.
    pub(super) fit: usize,
    pub(super) depth: usize,
}

impl Key {
    /// The same as `<`, as one wide comparison with no branch.
    #[inline]
    fn is_below(self, other: Self) -> bool {
        let wide = |key: Self| (key.fit as u128) << usize::BITS | key.depth as u128;
        wide(self) < wide(other)
    }
}

/// The bins of one word of the bitmap. Each word after the first spans a doubling in size.
const WORD: usize = u64::BITS as usize;
const BINS: usize = WORD * WORD;

/// An empty subtree. It is past the last node, so looking it up finds nothing.
const NONE: EntryId = EntryId::MAX;

/// A hole has the id of the entry that it lies before.
pub(super) struct Holes {
    nodes: Vec<Node>,
    roots: Box<[EntryId; BINS]>,
    /// A bit for each bin that has a hole.
    filled_bins: [u64; WORD],
    /// A bit for each word of `filled_bins` that is not zero.
    filled_words: u64,
}

struct Node {
    key: Key,
    /// Pseudo-random, and no higher than its parent's.
    priority: u32,
    parent: EntryId,
    /// The subtree of lesser keys, then that of greater ones.
    children: [EntryId; 2],
}

/// Greater sizes never have lower bins.
#[inline]
fn bin_of(fit: usize) -> usize {
    let steps = fit / Request::MIN_ALIGN;
    let shift = (steps | WORD).ilog2() - WORD.ilog2();
    (shift as usize * WORD + (steps >> shift)) % BINS
}

impl Holes {
    /// Room for `capacity` ids, if the system has the memory.
    pub(super) fn new() -> Option<Self> {
        Some(Self {
            nodes: Vec::new(),
            roots: vec![NONE; BINS].try_into().ok()?,
            filled_bins: [0; WORD],
            filled_words: 0,
        })
    }

    /// Makes room for `capacity` ids in all.
    pub(super) fn reserve(&mut self, capacity: usize) -> Option<()> {
        self.nodes
            .try_reserve_exact(capacity - self.nodes.len())
            .ok()
    }

    /// Makes the next id usable. Ids count from 0.
    pub(super) fn add_id(&mut self) {
        const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
        let spread = (self.nodes.len() as u64).wrapping_mul(ODD);
        self.nodes.push(Node {
            key: Key::default(),
            priority: ((spread ^ (spread >> 29)).wrapping_mul(ODD) >> 32) as u32,
            parent: NONE,
            children: [NONE; 2],
        });
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.filled_words == 0
    }

    /// The greatest `fit`, or 0 if there is no hole.
    pub(super) fn largest_fit(&self) -> usize {
        let Some(word) = self.filled_words.checked_ilog2() else {
            return 0;
        };
        let bin = word as usize * WORD + self.filled_bins[word as usize].ilog2() as usize;
        let mut node = &self.nodes[self.roots[bin] as usize];
        while let Some(greater) = self.nodes.get(node.children[1] as usize) {
            node = greater;
        }
        node.key.fit
    }

    /// The hole with the least key that is not below `least`.
    #[inline(always)]
    pub(super) fn first_from(&self, least: Key) -> Option<(EntryId, Key)> {
        let bin = bin_of(least.fit);
        let (mut at, mut found) = (self.roots[bin], None);
        while let Some(node) = self.nodes.get(at as usize) {
            if node.key.is_below(least) {
                at = node.children[1];
            } else {
                (found, at) = (Some((at, node.key)), node.children[0]);
            }
        }
        if found.is_none() {
            at = self.roots[self.filled_bin_after(bin)?];
            while let Some(node) = self.nodes.get(at as usize) {
                (found, at) = (Some((at, node.key)), node.children[0]);
            }
        }
        found
    }

    #[inline]
    fn filled_bin_after(&self, bin: usize) -> Option<usize> {
        let above = |bit: usize| !1 << bit;
        let mut word = bin / WORD;
        let mut bins = self.filled_bins[word] & above(bin % WORD);
        if bins == 0 {
            word = (self.filled_words & above(word)).trailing_zeros() as usize;
            bins = *self.filled_bins.get(word)?;
        }
        Some((word * WORD + bins.trailing_zeros() as usize) % BINS)
    }

    /// Adds a hole. `id` must have none.
    #[inline(always)]
    pub(super) fn insert(&mut self, id: EntryId, key: Key) {
        let (bin, nodes) = (bin_of(key.fit), &mut self.nodes[..]);
        let node = &mut nodes[id as usize];
        (node.key, node.parent, node.children) = (key, NONE, [NONE; 2]);
        let root = &mut self.roots[bin];
        if *root == NONE {
            *root = id;
            self.filled_bins[bin / WORD] |= 1 << (bin % WORD);
            self.filled_words |= 1 << (bin / WORD);
        } else {
            insert_below(nodes, root, id);
        }
    }

    /// Removes the hole that `id` has.
    #[inline(always)]
    pub(super) fn remove(&mut self, id: EntryId) {
        let nodes = &mut self.nodes[..];
        let Node {
            key,
            parent,
            children,
            ..
        } = nodes[id as usize];
        let heir = match children {
            [only, NONE] | [NONE, only] => only,
            _ => merge(nodes, children),
        };
        if let Some(heir) = nodes.get_mut(heir as usize) {
            heir.parent = parent;
        }
        if let Some(Node { children, .. }) = nodes.get_mut(parent as usize) {
            children[usize::from(children[1] == id)] = heir;
            return;
        }
        let bin = bin_of(key.fit);
        self.roots[bin] = heir;
        if heir == NONE {
            self.filled_bins[bin / WORD] &= !(1 << (bin % WORD));
            if self.filled_bins[bin / WORD] == 0 {
                self.filled_words &= !(1 << (bin / WORD));
            }
        }
    }
}

/// Puts the lone node `id` in the treap at `root`. It takes the place of the first node on its
/// search path that has a lower priority, whose subtree is split into its two children.
#[inline(always)]
fn insert_below(nodes: &mut [Node], root: &mut EntryId, id: EntryId) {
    let Node { key, priority, .. } = nodes[id as usize];
    let (mut parent, mut side, mut at) = (NONE, 0, *root);
    while let Some(node) = nodes.get(at as usize)
        && node.priority >= priority
    {
        (parent, side) = (at, usize::from(node.key.is_below(key)));
        at = node.children[side];
    }
    nodes[id as usize].parent = parent;
    match nodes.get_mut(parent as usize) {
        Some(parent) => parent.children[side] = id,
        None => *root = id,
    }

    // Where the next lesser node goes, and the next greater one.
    let (mut lesser, mut greater) = ((id, 0), (id, 1));
    while let Some(node) = nodes.get_mut(at as usize) {
        let (place, next);
        if node.key.is_below(key) {
            (place, lesser) = (lesser, (at, 1));
            next = std::mem::replace(&mut node.children[1], NONE);
        } else {
            (place, greater) = (greater, (at, 0));
            next = std::mem::replace(&mut node.children[0], NONE);
        }
        node.parent = place.0;
        nodes[place.0 as usize].children[place.1] = at;
        at = next;
    }
}

/// Joins two treaps that are not empty, the first with the lesser keys, and returns the root.
fn merge(nodes: &mut [Node], [mut lesser, mut greater]: [EntryId; 2]) -> EntryId {
    let (mut root, mut parent, mut side) = (NONE, NONE, 0);
    loop {
        let (next, next_side);
        match (nodes.get(lesser as usize), nodes.get(greater as usize)) {
            (Some(low), Some(high)) if low.priority >= high.priority => {
                (next, next_side, lesser) = (lesser, 1, low.children[1]);
            }
            (Some(_), Some(high)) => (next, next_side, greater) = (greater, 0, high.children[0]),
            _ => {
                let rest = lesser.min(greater);
                nodes[rest as usize].parent = parent;
                nodes[parent as usize].children[side] = rest;
                return root;
            }
        }
        nodes[next as usize].parent = parent;
        match nodes.get_mut(parent as usize) {
            Some(parent) => parent.children[side] = next,
            None => root = next,
        }
        (parent, side) = (next, next_side);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn with_ids(ids: usize) -> Holes {
        let mut holes = Holes::new().unwrap();
        (0..ids).for_each(|_| holes.add_id());
        holes
    }

    /// Checks the links and priorities of a subtree, and returns its height.
    fn height(holes: &Holes, parent: EntryId, id: EntryId) -> usize {
        let Some(node) = holes.nodes.get(id as usize) else {
            return 0;
        };
        assert_eq!(node.parent, parent);
        assert!(parent == NONE || node.priority <= holes.nodes[parent as usize].priority);
        let [lesser, greater] = node.children.map(|child| height(holes, id, child));
        lesser.max(greater) + 1
    }

    #[test]
    fn holes_agree_with_a_sorted_map() {
        const IDS: usize = 200;
        // From sizes that all share a few bins, to sizes that span every bin.
        for (seed, spread) in [1, 6, 12, 20, usize::BITS].into_iter().enumerate() {
            let mut random = fastrand::Rng::with_seed(seed as u64);
            let (mut holes, mut model) = (with_ids(IDS), BTreeMap::new());
            let mut keys = [None; IDS];
            for _ in 0..5000 {
                let id = random.usize(..IDS);
                let mut random_key = || Key {
                    fit: (random.usize(..) >> (usize::BITS - random.u32(1..=spread))).max(1),
                    depth: random.usize(..100) * IDS + id,
                };
                if let Some(key) = keys[id].take() {
                    holes.remove(model.remove(&key).unwrap());
                } else {
                    let key = *keys[id].insert(random_key());
                    holes.insert(id as EntryId, key);
                    model.insert(key, id as EntryId);
                }

                for least in [random_key(), keys[id].unwrap_or_default()] {
                    let expected = model.range(least..).next().map(|(&key, &id)| (id, key));
                    assert_eq!(holes.first_from(least), expected);
                    height(&holes, NONE, holes.roots[bin_of(least.fit)]);
                }
                let largest = model.keys().next_back().map_or(0, |key| key.fit);
                assert_eq!(holes.largest_fit(), largest);
                assert_eq!(holes.is_empty(), model.is_empty());
            }
        }
    }

    #[test]
    fn a_bin_of_equal_holes_in_address_order_stays_shallow() {
        for stride in [1, 2, 3, 8, 13, 55] {
            let mut holes = with_ids(4096 * stride);
            for depth in (0..4096 * stride).step_by(stride) {
                holes.insert(depth as EntryId, Key { fit: 64, depth });
            }
            assert!(height(&holes, NONE, holes.roots[bin_of(64)]) <= 40);
        }
    }
}
