//! Publishes every set of arenas as gauges, and warns of each one's first spill.

use bevy_ecs::prelude::*;
use frame_memory::ArenaStats;

use super::resources::{FixedTickMemory, FrameMemory, TwoFrameMemory};
use crate::{hooks::sub_apps::SubAppHooks, telemetry::FrameTelemetry};

/// Each lifetime's name in the telemetry, and the plugin's method that sizes it.
const LIFETIMES: [(&str, &str); 3] = [
    ("", "with_arena_capacity"),
    ("two-frame", "with_two_frame_capacity"),
    ("fixed tick", "with_fixed_tick_capacity"),
];

/// What a world has published so far.
#[derive(Resource, Default)]
pub(super) struct Sets {
    /// For each lifetime, its name in this world and whether it has warned. It is filled in on first
    /// use, when a sub-app's label is known.
    sets: Vec<(String, bool)>,
    /// For each worker, what to add to the current fixed step's figures to get the frame's.
    earlier_steps: Vec<ArenaStats>,
}

impl Sets {
    /// Saves the figures of a fixed step before its reset, since a frame may have many steps.
    pub(super) fn end_step(&mut self, arenas: impl Iterator<Item = ArenaStats>) {
        for (worker, step) in arenas.enumerate() {
            let earlier = entry(&mut self.earlier_steps, worker);
            *earlier = add(step, *earlier);
        }
    }

    fn record(&mut self, own: &mut World, telemetry: &mut FrameTelemetry) {
        if self.sets.is_empty() {
            let hooks = own.get_resource::<SubAppHooks>();
            let world = hooks.map_or("", |hooks| hooks.name.as_deref().unwrap_or("sub-app"));
            let name = |(set, _)| (format!("{world} {set}").trim().to_owned(), false);
            self.sets = LIFETIMES.map(name).into();
        }
        let mut record = |lifetime: usize, arenas: &mut dyn Iterator<Item = ArenaStats>| {
            record_set(
                &mut self.sets[lifetime],
                LIFETIMES[lifetime].1,
                arenas,
                telemetry,
            );
        };
        if let Some(mut memory) = own.get_resource_mut::<FrameMemory>() {
            record(0, &mut memory.stats());
        }
        if let Some(mut memory) = own.get_resource_mut::<TwoFrameMemory>() {
            record(1, &mut memory.stats());
        }
        if let Some(mut memory) = own.get_resource_mut::<FixedTickMemory>() {
            let mut whole_frame = memory.step.stats().enumerate().map(|(worker, step)| {
                // The step's arenas carry over, so the next frame starts by cancelling what this one
                // has reported of them.
                let mut reported = ArenaStats::default();
                reported.allocations = step.allocations.wrapping_neg();
                reported.spilled_bytes = step.spilled_bytes.wrapping_neg();
                let earlier = entry(&mut self.earlier_steps, worker);
                add(step, std::mem::replace(earlier, reported))
            });
            record(2, &mut whole_frame);
            drop(whole_frame);
            if memory.outside.stats().any(|it| it.max_peak_bytes > 0) {
                telemetry.record_arenas("between fixed ticks", memory.outside.stats());
            }
        }
    }
}

fn entry(workers: &mut Vec<ArenaStats>, worker: usize) -> &mut ArenaStats {
    workers.resize(workers.len().max(worker + 1), ArenaStats::default());
    &mut workers[worker]
}

fn add(mut step: ArenaStats, earlier: ArenaStats) -> ArenaStats {
    step.allocations = step.allocations.wrapping_add(earlier.allocations);
    step.spilled_bytes = step.spilled_bytes.wrapping_add(earlier.spilled_bytes);
    step.peak_bytes = step.peak_bytes.max(earlier.peak_bytes);
    step
}

fn record_set(
    (name, has_warned): &mut (String, bool),
    setting: &str,
    arenas: &mut dyn Iterator<Item = ArenaStats>,
    telemetry: &mut FrameTelemetry,
) {
    let mut worst = ArenaStats::default();
    let arenas = arenas.inspect(|arena| {
        if arena.spilled_frames > 0 && arena.max_peak_bytes >= worst.max_peak_bytes {
            worst = *arena;
        }
    });
    telemetry.record_arenas(name, arenas);
    if worst.spilled_frames > 0 && !std::mem::replace(has_warned, true) {
        log::warn!(
            "A {} arena of {} bytes needed {} and spilled to the heap. To avoid that, use \
             FrameMemoryPlugin::default().{setting}({}). Later spills are not logged.",
            if name.is_empty() { "frame" } else { name },
            worst.capacity,
            worst.max_peak_bytes,
            worst.recommended_capacity(),
        );
    }
}

pub(super) fn record_main(world: &mut World) {
    // A sub-app that has the main schedules is recorded at its extraction all the same.
    if !world.contains_resource::<SubAppHooks>() {
        world.try_resource_scope(|world, mut telemetry: Mut<FrameTelemetry>| {
            record(world, &mut telemetry);
        });
    }
}

pub(super) fn record(own: &mut World, telemetry: &mut FrameTelemetry) {
    own.try_resource_scope(|own, mut sets: Mut<Sets>| sets.record(own, telemetry));
}
