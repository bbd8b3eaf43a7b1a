//! Reports every set of arenas to the telemetry, except the main world's `FrameMemory`, which the
//! `telemetry` module reports itself.

use bevy_app::{App, Main};
use bevy_ecs::prelude::*;
use frame_memory::{ArenaStats, SharedArenaStats};

use super::{FixedTickMemory, FrameMemory, TwoFrameMemory};
use crate::{FrameTelemetry, frame::FrameStep};

/// The names of a world's sets in the telemetry.
#[derive(Resource)]
pub(super) struct Sets {
    frame: Set,
    two_frame: Set,
    fixed_tick: Set,
    /// For each worker, what to add to the current step's figures to get the frame's.
    earlier_steps: Vec<EarlierSteps>,
}

struct Set {
    name: String,
    /// The plugin's method that sizes it.
    setting: &'static str,
    warned: bool,
}

/// One worker's figures for the fixed steps that have already ended in this frame.
///
/// A step's arenas are not reset until the next step, so one step can span frames. `spilled_bytes`
/// then starts the new frame negative, by wrapping, to cancel the spill that was already reported.
#[derive(Clone, Copy, Default)]
struct EarlierSteps {
    spilled_bytes: usize,
    peak_bytes: usize,
}

impl Sets {
    /// `prefix` is empty for the main world, and otherwise ends with a space.
    pub(super) fn new(prefix: &str) -> Self {
        let set = |name: &str, setting| Set {
            name: format!("{prefix}{name}").trim_end().into(),
            setting,
            warned: false,
        };
        Self {
            frame: set("", "with_arena_capacity"),
            two_frame: set("two-frame", "with_two_frame_capacity"),
            fixed_tick: set("fixed tick", "with_fixed_tick_capacity"),
            earlier_steps: Vec::new(),
        }
    }

    /// Saves the figures of a fixed step before its reset, since a frame may have many steps.
    pub(super) fn end_step(&mut self, arenas: impl Iterator<Item = ArenaStats>) {
        for (worker, step) in arenas.enumerate() {
            let earlier = EarlierSteps::of(&mut self.earlier_steps, worker);
            *earlier = earlier.with(step);
        }
    }

    /// Records the sets whose data outlasts a frame: the two-frame and fixed-tick arenas.
    fn record_lasting(&mut self, world: &mut World, telemetry: &mut FrameTelemetry) {
        if let Some(mut memory) = world.get_resource_mut::<TwoFrameMemory>() {
            self.two_frame.record(telemetry, memory.stats());
        }
        if let Some(mut memory) = world.get_resource_mut::<FixedTickMemory>() {
            let whole_frame = memory.stats().enumerate().map(|(worker, step)| {
                EarlierSteps::of(&mut self.earlier_steps, worker).end_frame(step)
            });
            self.fixed_tick.record(telemetry, whole_frame);
        }
    }
}

impl EarlierSteps {
    fn of(workers: &mut Vec<Self>, worker: usize) -> &mut Self {
        workers.resize(workers.len().max(worker + 1), Self::default());
        &mut workers[worker]
    }

    fn with(self, step: ArenaStats) -> Self {
        Self {
            spilled_bytes: self.spilled_bytes.wrapping_add(step.spilled_bytes),
            peak_bytes: self.peak_bytes.max(step.peak_bytes),
        }
    }

    /// The whole frame's figures, given those of the latest step, whose arenas carry over into the
    /// next frame.
    fn end_frame(&mut self, mut step: ArenaStats) -> ArenaStats {
        let frame = self.with(step);
        *self = Self {
            spilled_bytes: step.spilled_bytes.wrapping_neg(),
            peak_bytes: 0,
        };
        step.peak_bytes = frame.peak_bytes;
        step.spilled_bytes = frame.spilled_bytes;
        step
    }
}

impl Set {
    fn record(&mut self, telemetry: &mut FrameTelemetry, arenas: impl Iterator<Item = ArenaStats>) {
        let mut worst: Option<ArenaStats> = None;
        let arenas = arenas.inspect(|arena| {
            let is_worse = worst.is_none_or(|worst| worst.max_peak_bytes < arena.max_peak_bytes);
            if arena.spilled_frames > 0 && is_worse {
                worst = Some(*arena);
            }
        });
        telemetry.record_arenas(&self.name, arenas);
        if let Some(arena) = worst.filter(|_| !self.warned) {
            self.warned = true;
            log::warn!(
                "A {} arena of {} bytes needed {} and spilled to the heap. To avoid that, use \
                 FrameMemoryPlugin::default().{}({}). Later spills are not logged.",
                self.name,
                arena.capacity,
                arena.max_peak_bytes,
                self.setting,
                arena.recommended_capacity(),
            );
        }
    }
}

pub(super) fn record_main(world: &mut World) {
    if super::sub_app::is_followed(world) {
        return;
    }
    world.try_resource_scope(|world, mut telemetry: Mut<FrameTelemetry>| {
        world.try_resource_scope(|world, mut sets: Mut<Sets>| {
            sets.record_lasting(world, &mut telemetry);
        });
    });
}

/// Records the update that the sub-app has just finished.
pub(super) fn record_sub_app(main: &mut World, own: &mut World) {
    let Some(mut telemetry) = main.get_resource_mut::<FrameTelemetry>() else {
        return;
    };
    own.try_resource_scope(|own, mut sets: Mut<Sets>| {
        if let Some(mut memory) = own.get_resource_mut::<FrameMemory>() {
            sets.frame.record(&mut telemetry, memory.stats());
        }
        sets.record_lasting(own, &mut telemetry);
    });
}

/// Names a sub-app's sets after `label`. With no `label`, it gives a default name only to a sub-app
/// that has none yet.
pub(super) fn name_sub_app(world: &mut World, label: Option<&str>) {
    if let Some(mut sets) = world.get_resource_mut::<Sets>()
        && (label.is_some() || sets.frame.name.is_empty())
    {
        *sets = Sets::new(&format!("{} ", label.unwrap_or("sub-app")));
    }
}

/// Adds [`watch_shared_arena`](Self::watch_shared_arena) to `App`.
pub trait WatchSharedArena: sealed::Sealed {
    /// Has the telemetry and the sizing report follow a shared arena in the resource `R`, in each
    /// frame that `R` exists. It is read after `Last`, so reset it at the start of the frame.
    ///
    /// ```
    /// # use bevy_app::App;
    /// # use bevy_ecs::prelude::*;
    /// # use bevy_frame_memory::prelude::*;
    /// #[derive(Resource)]
    /// struct Paths(SharedArena);
    ///
    /// App::new()
    ///     .add_plugins(FrameMemoryPlugin::default())
    ///     .insert_resource(Paths(SharedArena::fixed(1 << 20)))
    ///     .add_systems(bevy_app::First, |mut paths: ResMut<Paths>| paths.0.reset())
    ///     .watch_shared_arena("paths", |paths: &Paths| paths.0.stats());
    /// ```
    fn watch_shared_arena<R: Resource>(
        &mut self,
        name: impl Into<String>,
        stats: impl Fn(&R) -> SharedArenaStats + Send + Sync + 'static,
    ) -> &mut Self;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy_app::App {}
}

impl WatchSharedArena for App {
    fn watch_shared_arena<R: Resource>(
        &mut self,
        name: impl Into<String>,
        stats: impl Fn(&R) -> SharedArenaStats + Send + Sync + 'static,
    ) -> &mut Self {
        let name = name.into();
        let record = move |owner: Option<Res<R>>, mut telemetry: ResMut<FrameTelemetry>| {
            if let Some(owner) = owner {
                telemetry.record_shared_arena(&name, stats(&owner));
            }
        };
        self.add_systems(Main, record.in_set(FrameStep::Collect).ambiguous_with_all())
    }
}
