//! *Parts*: each asset that the budget's items hold, or held and Bevy has not yet freed.

use std::hash::BuildHasher;

use bevy_asset::{AssetServer, UntypedAssetId};
use bevy_ecs::prelude::*;
use bevy_platform::{collections::HashMap, hash::FixedHasher};
use streaming_budget::Importance;

use super::super::wanted::Key;
use crate::measures::inspect;

/// Bevy frees a scene, then its materials and then their images, a frame apart. What lasts longer than
/// this many updates is held by something else.
const DRAIN_UPDATES: u32 = 8;
/// An asset can change, so this many are measured again in each update.
const CHECKED_EACH_UPDATE: usize = 4;
/// It keeps sums from overflowing, whatever a measure says.
const MOST_BYTES: usize = usize::MAX >> 2;

/// Stands for a path, and so for the same asset when it is loaded again.
pub(super) type Name = u64;

pub(super) struct Part {
    id: UntypedAssetId,
    pub(super) name: Option<Name>,
    /// The file that it came from.
    pub(super) file: Option<Name>,
    pub(super) bytes: usize,
    /// Whether an item has ever held it, or it only came from the same file as one.
    was_held: bool,
    /// How many items hold it, and the most important of them.
    pub(super) holders: u32,
    pub(super) payer: Option<Importance>,
    /// For how many updates no item has held it.
    orphaned_for: u32,
}

impl Part {
    /// Whether it came with a wanted part of its file, and has just turned out to stay.
    pub(super) fn is_newly_stray(&self) -> bool {
        !self.was_held && self.orphaned_for == DRAIN_UPDATES
    }

    pub(super) fn lingers(&self) -> bool {
        self.orphaned_for > DRAIN_UPDATES
    }
}

/// The bytes of the parts, by who has them.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) held: usize,
    /// Those that items have let go, and that Bevy is about to free.
    pub(super) draining: usize,
    /// Those that came with a wanted part of their file, and that Bevy is about to free.
    pub(super) unwanted: usize,
    /// Those that something else holds.
    pub(super) lingering: usize,
}

impl Totals {
    pub(super) fn all(self) -> usize {
        self.held + self.draining + self.unwanted + self.lingering
    }
}

#[derive(Default)]
pub(super) struct Parts {
    /// A part keeps its index.
    pub(super) slots: Vec<Option<Part>>,
    vacant: Vec<usize>,
    by_id: HashMap<UntypedAssetId, usize>,
    by_name: HashMap<Name, usize>,
    /// The GPU bytes of meshes, noted before the renderer takes their data and they cannot be measured.
    remembered: HashMap<UntypedAssetId, u64>,
    next_to_check: usize,
}

pub(super) fn file_of(key: &Key) -> Name {
    FixedHasher.hash_one(key.path.without_label())
}

impl Parts {
    pub(super) fn get(&mut self, index: usize) -> &mut Part {
        self.slots[index]
            .as_mut()
            .expect("a part that an item holds is kept")
    }

    pub(super) fn named(&self, name: Name) -> Option<&Part> {
        self.slots[*self.by_name.get(&name)?].as_ref()
    }

    #[cfg(feature = "render")]
    pub(super) fn remember(&mut self, world: &World, id: UntypedAssetId) {
        match inspect::inspect(world, id, &mut drop) {
            Some((_, Some(bytes))) => _ = self.remembered.insert(id, bytes),
            Some((_, None)) => {}
            None => _ = self.remembered.remove(&id),
        }
    }

    fn measure(
        &self,
        world: &World,
        id: UntypedAssetId,
        visit: &mut dyn FnMut(UntypedAssetId),
    ) -> Option<usize> {
        let (heap, gpu) = inspect::inspect(world, id, visit)?;
        let heap = heap.saturating_add(inspect::record_bytes(world, id));
        let gpu = gpu.or(self.remembered.get(&id).copied()).unwrap_or(0);
        Some(
            heap.max(gpu.try_into().unwrap_or(usize::MAX))
                .min(MOST_BYTES),
        )
    }

    fn add(&mut self, world: &World, id: UntypedAssetId, bytes: usize) -> usize {
        let index = *self
            .by_id
            .entry(id)
            .or_insert_with(|| self.vacant.pop().unwrap_or(self.slots.len()));
        if index == self.slots.len() {
            self.slots.push(None);
        }
        let path = world.resource::<AssetServer>().get_path(id);
        let part = self.slots[index].get_or_insert(Part {
            id,
            name: path
                .as_ref()
                .map(|path| FixedHasher.hash_one((path, id.type_id()))),
            file: path
                .as_ref()
                .map(|path| FixedHasher.hash_one(path.without_label())),
            bytes,
            was_held: false,
            holders: 0,
            payer: None,
            orphaned_for: 0,
        });
        part.bytes = bytes;
        self.by_name.extend(part.name.map(|name| (name, index)));
        index
    }

    /// Adds an asset and all that it depends on, and returns their indices, its own first. What the app
    /// put there under a fixed id, such as a default image, is never freed and so is left out.
    pub(super) fn add_with_dependencies(
        &mut self,
        world: &World,
        root: UntypedAssetId,
    ) -> Vec<usize> {
        let (mut stack, mut seen, mut indices) = (
            vec![root],
            bevy_platform::collections::HashSet::new(),
            Vec::new(),
        );
        while let Some(id) = stack.pop() {
            if matches!(id, UntypedAssetId::Index { .. })
                && seen.insert(id)
                && let Some(bytes) = self.measure(world, id, &mut |id| stack.push(id))
            {
                indices.push(self.add(world, id, bytes));
            }
        }
        indices
    }

    /// Adds every asset that has just come from one of these files.
    pub(super) fn add_all_of(&mut self, world: &World, files: &[Name]) {
        let (server, mut new) = (world.resource::<AssetServer>(), Vec::new());
        inspect::each(world, &mut |id| {
            let is_from_one = |id| {
                server
                    .get_path(id)
                    .is_some_and(|it| files.contains(&FixedHasher.hash_one(it.without_label())))
            };
            new.extend(Some(id).filter(|id| !self.by_id.contains_key(id) && is_from_one(*id)));
        });
        for id in new {
            self.measure(world, id, &mut drop)
                .map(|bytes| self.add(world, id, bytes));
        }
    }

    /// Call it before the items [say](Self::hold) what they hold.
    pub(super) fn begin_update(&mut self) {
        (self.slots.iter_mut().flatten()).for_each(|part| (part.holders, part.payer) = (0, None));
    }

    pub(super) fn hold(&mut self, index: usize) {
        let part = self.get(index);
        part.holders += 1;
        (part.was_held, part.orphaned_for) = (true, 0);
    }

    /// Forgets the parts that Bevy has freed, and measures a few of the others again.
    pub(super) fn age(&mut self, world: &World) {
        let checked = self.next_to_check..self.next_to_check + CHECKED_EACH_UPDATE;
        self.next_to_check = if checked.end < self.slots.len() {
            checked.end
        } else {
            0
        };
        for index in 0..self.slots.len() {
            let Some(part) = self.slots[index]
                .as_ref()
                .filter(|it| it.holders == 0 || checked.contains(&index))
            else {
                continue;
            };
            let bytes = self.measure(world, part.id, &mut drop);
            let part = self.get(index);
            part.bytes = bytes.unwrap_or(part.bytes);
            if part.holders == 0 {
                part.orphaned_for = part.orphaned_for.saturating_add(1);
                if let Some(part) = self.slots[index].take_if(|_| bytes.is_none()) {
                    self.by_id.remove(&part.id);
                    part.name
                        .filter(|name| self.by_name.get(name) == Some(&index))
                        .map(|name| self.by_name.remove(&name));
                    self.vacant.push(index);
                }
            }
        }
    }

    pub(super) fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for part in self.slots.iter().flatten() {
            let total = match part {
                Part { holders: 1.., .. } => &mut totals.held,
                _ if part.lingers() => &mut totals.lingering,
                Part { was_held: true, .. } => &mut totals.draining,
                _ => &mut totals.unwanted,
            };
            *total = total.saturating_add(part.bytes).min(MOST_BYTES);
        }
        totals
    }

    /// The path of each part that lingers.
    pub(super) fn lingering<'a>(&'a self, world: &'a World) -> impl Iterator<Item = String> {
        let parts = self
            .slots
            .iter()
            .flatten()
            .filter(|part| part.holders == 0 && part.lingers());
        parts.map(|part| {
            let path = world.resource::<AssetServer>().get_path(part.id);
            path.map_or_else(
                || format!("an asset of {} bytes that was evicted", part.bytes),
                |it| it.to_string(),
            )
        })
    }
}
