//! Keeps the executor that ours replaces, to learn whether it applied a schedule's last commands.
//!
//! Bevy stores `set_apply_final_deferred` in the executor, and gives no way to read it, or to take
//! an executor out of its schedule. So the schedule's graph moves to a new `Schedule`, and the old
//! one, with its executor, is later given one system to run as a probe.

use std::{mem, sync::mpsc, thread, time::Duration};

use bevy_ecs::{prelude::*, schedule::ScheduleGraph, system::NonSendMarker};
use bevy_tasks::ComputeTaskPool;

use super::barrier;

/// A schedule that has nothing left but its executor.
pub(super) struct OriginalExecutor(Schedule);

#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Marker(u8);

impl OriginalExecutor {
    /// Takes the executor. `schedule` keeps all else, and is built again before it next runs.
    pub(super) fn take(schedule: &mut Schedule, world: &mut World) -> Self {
        let systems = &schedule.graph().systems;
        let has_been_built = !schedule.is_changed()
            || schedule.systems().is_ok()
            || systems.iter().count() < systems.len();
        let mut old = mem::replace(schedule, Schedule::new(schedule.label()));
        mem::swap(old.graph_mut(), schedule.graph_mut());
        if has_been_built {
            // Building moved the systems out of the graph, and only the start of another build puts
            // them back. A cycle makes that build stop there.
            old.configure_sets((Marker(0).before(Marker(1)), Marker(1).before(Marker(0))));
            swap_nodes(old.graph_mut(), schedule.graph_mut());
            let _ = old.initialize(world);
            swap_nodes(old.graph_mut(), schedule.graph_mut());
            // Any change makes the schedule build again.
            schedule.configure_sets(Marker(0));
        }
        *old.graph_mut() = ScheduleGraph::new();
        Self(old)
    }

    /// The probe runs in the schedule's own world, since a game's executor may need its resources.
    pub(super) fn applies_final_deferred(mut self, world: &mut World) -> bool {
        let had_a_pool = ComputeTaskPool::try_get().is_some();
        let (applied, was_applied) = mpsc::channel();
        let probe = move |_: NonSendMarker, mut commands: Commands| {
            let applied = applied.clone();
            commands.queue(move |_: &mut World| _ = applied.send(()));
        };
        self.0.add_systems(probe).run(world);
        let answer = was_applied.try_recv().is_ok();
        // Bevy warns of commands that are dropped.
        self.0.apply_deferred(world);
        // The multi-threaded executor starts the pool if nothing else has. Its threads call the
        // heap as they start and as they first go to sleep, which must not fall in a later frame.
        if let Some(pool) = ComputeTaskPool::try_get().filter(|_| !had_a_pool)
            && bevy_tasks::cfg::multi_threaded!()
        {
            barrier::on_each_thread(pool, || ());
            thread::sleep(Duration::from_millis(20));
        }
        answer
    }
}

fn swap_nodes(one: &mut ScheduleGraph, other: &mut ScheduleGraph) {
    mem::swap(&mut one.systems, &mut other.systems);
    mem::swap(&mut one.system_sets, &mut other.system_sets);
}
