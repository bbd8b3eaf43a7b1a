//! Finds each thing's group in the census.

use std::hash::Hash;

use bevy_platform::collections::HashMap;
use frame_telemetry::{Census, Group, Memory};

/// Past this many groups of entities, of one asset type or of GPU allocations, new ones share one.
const MAX_GROUPS: usize = 4096;

pub(super) struct Groups<K> {
    indices: HashMap<K, usize>,
    others: Option<usize>,
}

impl<K> Default for Groups<K> {
    fn default() -> Self {
        Self {
            indices: HashMap::new(),
            others: None,
        }
    }
}

impl<K: Eq + Hash> Groups<K> {
    pub(super) fn index(
        &mut self,
        census: &mut Census,
        key: K,
        new: impl FnOnce(&K) -> Group,
    ) -> usize {
        if let Some(&index) = self.indices.get(&key) {
            return index;
        }
        let (group, index) = (new(&key), census.groups.len());
        if self.indices.len() < MAX_GROUPS {
            census.groups.push(group);
            self.indices.insert(key, index);
            return index;
        }
        *self.others.get_or_insert_with(|| {
            let name = if group.memory == Memory::Assets {
                group.name
            } else {
                "others".to_owned()
            };
            census.groups.push(Group::new(group.memory, name));
            index
        })
    }

    /// Empties these groups, to count them afresh.
    pub(super) fn empty(&self, census: &mut Census) {
        for &index in self.indices.values().chain(&self.others) {
            let group = &mut census.groups[index];
            (group.count, group.heap_bytes, group.gpu_bytes) = (0, 0, 0);
        }
    }
}
