//! Asks the game to drop the handles that keep the budget from making room.

use std::mem;

use bevy_ecs::prelude::*;
use frame_telemetry::Printable;
use streaming_budget::{Status, WaitReason};

use super::AssetBudget;

/// Bevy itself holds a handle for a frame or two, as while it spawns a scene.
const UPDATES_BEFORE_A_RECALL: u32 = 4;
/// The game gets this many updates to answer a recall, before the log names it.
const UPDATES_BEFORE_A_WARNING: u32 = 12;

impl AssetBudget {
    /// Asks the game for what only it can give back, and names that in the log if it does not.
    pub(super) fn recall(&mut self, world: &World) {
        let (items, is_due) = (&mut self.items, self.blocked_for >= UPDATES_BEFORE_A_RECALL);
        if self.blocked_for > 0 {
            items.values_mut().for_each(|item| item.is_recalled = false);
        }
        let (mut is_blocked, mut unnamed) = (false, Vec::new());
        let is_late = self.blocked_for >= UPDATES_BEFORE_A_WARNING;
        let waiting = self.residency.in_the_way(|key| {
            is_blocked = true;
            if let Some(item) = items.get_mut(key) {
                item.is_recalled = is_due;
                unnamed.extend(
                    (is_late && !mem::replace(&mut item.has_been_named, true))
                        .then(|| key.to_string()),
                );
            }
        });
        self.blocked_for = if is_blocked {
            self.blocked_for.saturating_add(1)
        } else {
            0
        };
        if !unnamed.is_empty() {
            let need = waiting.map_or_else(
                || "the asset budget is exceeded".to_owned(),
                |key| format!("\"{key}\" waits for room"),
            );
            log::warn!(
                "{} until the game drops its handles to {}. Use `shown_as`, or let go of an asset when its `StreamedAsset` has no handle.",
                Printable(&need),
                Printable(&unnamed.join(", "))
            );
        }
        let lingering = self.parts.totals().lingering;
        let stats = self.residency.stats();
        let free = stats
            .budget_bytes
            .saturating_sub(stats.resident_bytes + stats.in_flight_bytes - stats.cached_bytes);
        let mut waiting = self
            .residency
            .items()
            .take_while(|_| lingering > 0)
            .filter(|it| it.status == Status::Waiting(WaitReason::NoRoom) && it.bytes <= free);
        if let Some(item) = waiting.find(|it| {
            items
                .get_mut(it.key)
                .is_some_and(|it| !mem::replace(&mut it.has_been_named, true))
        }) {
            let held: Vec<_> = self.parts.lingering(world).take(5).collect();
            log::warn!(
                "\"{}\" waits for room until the game drops its handles to {}.",
                Printable(&item.key.to_string()),
                Printable(&held.join(", "))
            );
        }
    }
}
