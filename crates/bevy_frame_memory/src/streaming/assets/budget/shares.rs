//! Works out what each item costs, when items share their parts.
//!
//! A shared part is charged to the most important item that holds it. Items are evicted from the least
//! important up, so each eviction then frees just what its item was charged.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bevy_asset::StrongHandle;
use streaming_budget::Status;

use super::{AssetBudget, Held, Item};
use crate::streaming::{
    assets::parts::{Name, Parts, file_of},
    wanted::Key,
};

impl AssetBudget {
    pub(super) fn count_holders(&mut self) {
        self.parts.begin_update();
        for (key, item) in self.items.iter_mut().filter(|it| !it.1.parts.is_empty()) {
            if item.load.is_none() && self.residency.status(key) != Status::Resident {
                item.parts = Vec::new();
            }
            item.parts.iter().for_each(|&part| self.parts.hold(part));
        }
    }

    /// Charges an asset that no item lists, but that Bevy has not freed, to the items from its file. One
    /// of them must hold it through a dependency that we cannot inspect.
    pub(super) fn adopt_what_lingers(&mut self) {
        for index in 0..self.parts.slots.len() {
            let part = self.parts.slots[index]
                .as_ref()
                .filter(|part| part.is_newly_stray());
            let Some(file) = part.and_then(|part| part.file) else {
                continue;
            };
            for (_, item) in self
                .items
                .iter_mut()
                .filter(|(key, item)| !item.parts.is_empty() && file_of(key) == file)
            {
                item.parts.push(index);
                self.parts.hold(index);
            }
        }
    }

    /// Tells the residency what each item costs now, and ends the loads that have arrived.
    pub(super) fn share_out(&mut self, ended: Vec<(Key, Arc<StrongHandle>)>) {
        let Self {
            residency,
            items,
            parts,
            ..
        } = self;
        for (key, item) in items.iter().filter(|it| !it.1.parts.is_empty()) {
            if let Some(held) = residency.get(key) {
                // If another item depends on it, that item's handles look like the game's, so never count it as in use.
                let is_a_dependency = parts.get(item.parts[0]).holders > 1;
                let shown = if item.wanted_at == self.now {
                    item.shown
                } else {
                    0
                };
                held.ours.store(
                    if is_a_dependency {
                        usize::MAX
                    } else {
                        1 + shown
                    },
                    Relaxed,
                );
            }
            let importance = residency.importance(key);
            for &part in &item.parts {
                let payer = &mut parts.get(part).payer;
                *payer = importance.max(*payer);
            }
        }
        let share = |parts: &mut Parts, item: &Item, importance| {
            let paid = item.parts.iter().map(|&part| {
                Some(parts.get(part))
                    .filter(|it| it.payer == importance)
                    .map_or(0, |it| it.bytes)
            });
            paid.fold(0, usize::saturating_add).min(usize::MAX >> 2)
        };
        for (key, item) in items.iter().filter(|it| {
            it.1.load.is_none() && (it.1.wanted_at == self.now || !it.1.parts.is_empty())
        }) {
            let importance = residency.importance(key);
            // A waiting item needs no room for parts that stay anyway: those that a more important item holds,
            // and those that something outside the budget holds.
            let stays = |name: &Name| {
                parts
                    .named(*name)
                    .is_some_and(|it| it.lingers() || it.payer > importance)
            };
            let lacking = |known: &Vec<(Option<Name>, usize)>| {
                known
                    .iter()
                    .filter(|it| !it.0.as_ref().is_some_and(stays))
                    .map(|it| it.1)
                    .fold(0, usize::saturating_add)
            };
            let bytes = match item.parts.is_empty() {
                true => item.known.as_ref().map(lacking),
                false => Some(share(parts, item, importance)),
            };
            bytes.inspect(|&bytes| residency.resize(key, bytes));
        }
        for (key, handle) in ended {
            let Some(item) = items.get_mut(&key) else {
                continue;
            };
            let size = share(parts, item, residency.importance(&key));
            let known: Vec<_> = item
                .parts
                .iter()
                .map(|&part| (parts.get(part).name, parts.get(part).bytes))
                .collect();
            let largest = self.largest.entry(key.type_id).or_default();
            (*largest, item.known) = (size.max(*largest), Some(known));
            if let Some(load) = item.load.take() {
                let ours = AtomicUsize::new(usize::MAX);
                load.finish(Ok(Held { handle, size, ours }));
            }
        }
    }
}
