//! The standard library's everyday types, in an arena.

use std::{fmt::Write as _, io::Write as _};

use bevy_app::prelude::*;
use bevy_ecs::{
    entity::{EntityHash, EntityHashMap},
    prelude::*,
};
use bevy_frame_memory::{frame_memory::unsize_box, prelude::*};

use crate::{Health, Position, Recipe, Target, show};

pub const RECIPES: &[Recipe] = in_update! {
    "text": status_before, status_after;
    "bytes": packet_before, packet_after;
    "boxes": effects_before, effects_after;
    "a map": threat_before, threat_after;
    "a stable sort": order_before, order_after;
    "a large value": heat_before, heat_after;
};

// Before
fn status_before(units: Query<&Health>) -> Result {
    let mut line = String::new();
    for hp in units.iter().take(4) {
        write!(line, "{} hp  ", hp.0)?;
    }
    show(line.trim_end());
    Ok(())
}

// After
fn status_after(frame: Res<FrameMemory>, units: Query<&Health>) -> Result {
    let mut line = frame.local().string();
    for hp in units.iter().take(4) {
        write!(line, "{} hp  ", hp.0)?;
    }
    show(line.trim_end());
    Ok(())
}

// Before
fn packet_before(units: Query<&Position>) -> Result {
    let mut packet = Vec::new();
    for at in &units {
        packet.write_all(&at.0.to_le_bytes())?;
    }
    show(packet);
    Ok(())
}

// After
fn packet_after(frame: Res<FrameMemory>, units: Query<&Position>) -> Result {
    let mut packet = frame.local().vec();
    for at in &units {
        packet.write_all(&at.0.to_le_bytes())?;
    }
    show(packet);
    Ok(())
}

// Before
fn effects_before(units: Query<&Health>) {
    let mut effects: Vec<Box<dyn Fn(u32) -> u32>> = Vec::new();
    for hp in &units {
        effects.push(Box::new(move |damage| damage.max(hp.0)));
    }
    show(effects.iter().fold(0, |damage, effect| effect(damage)));
}

// After
fn effects_after(frame: Res<FrameMemory>, units: Query<&Health>) {
    let arena = frame.local();
    let mut effects = arena.vec_with_capacity(units.count());
    for hp in &units {
        let effect = arena.boxed(move |damage: u32| damage.max(hp.0));
        effects.push(unsize_box!(effect, dyn Fn(u32) -> u32));
    }
    show(effects.iter().fold(0, |damage, effect| effect(damage)));
}

// Before
fn threat_before(attackers: Query<&Target>) {
    let mut threat = EntityHashMap::new();
    for target in &attackers {
        *threat.entry(target.0).or_insert(0) += 1;
    }
    show(threat);
}

// After
fn threat_after(frame: Res<FrameMemory>, attackers: Query<&Target>) {
    let mut threat = frame.local().hash_map_with_hasher(EntityHash);
    for target in &attackers {
        *threat.entry(target.0).or_insert(0) += 1;
    }
    show(threat);
}

// Before
fn order_before(units: Query<(Entity, &Health)>) {
    let mut turns: Vec<_> = units.iter().collect();
    turns.sort_by_key(|(_, hp)| hp.0);
    show(turns);
}

// After
fn order_after(frame: Res<FrameMemory>, units: Query<(Entity, &Health)>) {
    let turns = frame.local().collect(units.iter());
    frame.local().sort_by_key(turns, |(_, hp)| hp.0);
    show(turns);
}

// Before
fn heat_before(units: Query<&Position>) {
    let mut heat = vec![[0u32; 1024]; 1024];
    units.iter().for_each(|at| heat[at.0 as usize][0] += 1);
    show(heat);
}

// After
fn heat_after(frame: Res<FrameMemory>, units: Query<&Position>) {
    let heat: &mut [[u32; 1024]; 1024] = frame.local().alloc_zeroed();
    units.iter().for_each(|at| heat[at.0 as usize][0] += 1);
    show(heat);
}
