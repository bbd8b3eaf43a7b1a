//! Starts, follows and cancels the loads that the residency allows.

use std::{io, sync::Arc};

use bevy_asset::{AssetServer, StrongHandle};
use bevy_ecs::prelude::*;
use streaming_budget::{Status, WaitReason};

use super::{AssetBudget, Item};
use crate::streaming::{
    assets::{loads::Request, parts::file_of},
    wanted::Key,
};

impl AssetBudget {
    /// Takes a handle to each wanted part of the files that Bevy has just decoded.
    pub(in super::super) fn claim_parts(&mut self, world: &World) {
        let (server, mut files) = (world.resource::<AssetServer>(), Vec::new());
        for key in &self.allowed {
            let request = self
                .items
                .get_mut(key)
                .and_then(|item| item.request.as_mut());
            if let Some(request) =
                request.filter(|it| !it.has_been_decoded && server.is_loaded(&it.handle))
            {
                request.has_been_decoded = true;
                files.push(file_of(key));
            }
        }
        if files.is_empty() {
            return;
        }
        self.parts.add_all_of(world, &files);
        for (key, item) in self
            .items
            .iter_mut()
            .filter(|it| it.1.wanted_at + 1 == self.now && it.1.request.is_none())
        {
            let is_to_come = matches!(
                self.residency.status(key),
                Status::Loading | Status::Waiting(_)
            );
            let is_there = || {
                server
                    .get_path_ids(&key.path)
                    .iter()
                    .any(|id| id.type_id() == key.type_id && server.is_loaded(*id))
            };
            if is_to_come && files.contains(&file_of(key)) && is_there() {
                item.request = Some(Request::new(server, key, None));
            }
        }
    }

    /// Fails the loads that have failed, and returns those that have arrived.
    pub(super) fn poll(&mut self, world: &World) -> Vec<(Key, Arc<StrongHandle>)> {
        let mut ended = Vec::new();
        self.allowed.retain(|key| {
            let Some(item) = self.items.get_mut(key) else {
                return false;
            };
            let fault = item
                .fault
                .as_ref()
                .map(|fault| Err(io::Error::other(&**fault)));
            let Some(outcome) = fault.or_else(|| item.request.as_mut()?.poll(world.resource()))
            else {
                return true;
            };
            let request = item.request.take();
            match outcome {
                Ok(handle) => {
                    item.parts = (request.iter())
                        .flat_map(|it| self.parts.add_with_dependencies(world, it.handle.id()))
                        .collect();
                    ended.push((key.clone(), handle));
                }
                Err(error) => _ = item.load.take().map(|load| load.finish(Err(error))),
            }
            false
        });
        ended
    }

    /// Drops the handles of the loads that are no longer needed, which makes Bevy stop them.
    pub(super) fn let_go(&mut self) {
        for (key, item) in self
            .items
            .iter_mut()
            .filter(|it| it.1.load.is_some() || it.1.request.is_some())
        {
            item.load.take_if(|load| load.is_cancelled());
            // A part that was claimed may have to wait for its turn, but not for room.
            let has_its_turn_to_come = matches!(
                self.residency.status(key),
                Status::Waiting(WaitReason::InFlightLimit | WaitReason::NextUpdate)
            );
            item.request
                .take_if(|_| item.load.is_none() && !has_its_turn_to_come);
        }
        self.allowed
            .retain(|key| self.items.get(key).is_some_and(|item| item.load.is_some()));
        self.count_holders();
        self.totals = self.parts.totals();
    }

    /// Asks the server for each allowed load once Bevy has really freed its room. One of unknown size
    /// runs alone, so that the budget is exceeded by at most one asset.
    pub(super) fn begin_loads(&mut self, server: &AssetServer) {
        let Self {
            residency,
            items,
            allowed,
            ..
        } = self;
        self.in_flight_bytes = 0;
        if allowed.is_empty() {
            return;
        }
        for info in residency.items().filter(|it| it.status == Status::Loading) {
            items
                .get_mut(info.key)
                .into_iter()
                .for_each(|item| item.reserved = info.bytes);
        }
        allowed.sort_by_key(|key| std::cmp::Reverse(residency.importance(key)));
        let is_unknown = |item: &Item| item.known.is_none() && item.reserved == 0;
        let running = || {
            allowed
                .iter()
                .filter_map(|key| Some((key, &items[key], items[key].request.as_ref()?)))
        };
        let mut in_flight = running()
            .filter(|it| !it.2.has_been_decoded)
            .map(|it| it.1.reserved)
            .sum::<usize>();
        let mut is_guessing = running().any(|it| is_unknown(it.1) && !it.2.has_stalled());
        let mut decoding: Vec<_> = running()
            .filter(|it| !it.2.has_been_decoded)
            .map(|it| file_of(it.0))
            .collect();
        let (capacity, totals) = (residency.stats().budget_bytes, self.totals);
        for key in allowed.iter() {
            let Some(item) = items
                .get_mut(key)
                .filter(|it| it.request.is_none() && it.fault.is_none())
            else {
                continue;
            };
            let excess = |bytes: usize| {
                totals
                    .all()
                    .saturating_add(in_flight)
                    .saturating_add(bytes)
                    .saturating_sub(capacity)
            };
            let is_draining = totals.draining + totals.unwanted > 0;
            if decoding.contains(&file_of(key))
                || excess(item.reserved) > 0 && is_draining
                || is_unknown(item) && is_guessing
            {
                continue;
            }
            if is_unknown(item) {
                is_guessing = true;
                // The cache is worth less than staying within the budget.
                let (lacking, evictions) = (
                    excess(self.largest.get(&key.type_id).copied().unwrap_or(0)),
                    residency.stats().evictions,
                );
                residency.evict_cached(lacking.saturating_sub(totals.draining + totals.unwanted));
                if lacking > 0 && (is_draining || residency.stats().evictions > evictions) {
                    continue;
                }
            }
            in_flight += item.reserved;
            decoding.push(file_of(key));
            item.request = Some(Request::new(server, key, item.settings.as_ref()));
        }
        self.in_flight_bytes = in_flight;
    }
}
