//! Notices each change of state, whatever the game's state types are.
//!
//! Bevy has no list of those types. But the schedules `OnEnter(X)` and `OnExit(X)` have the state in
//! their labels, and their systems know when they last ran.

use bevy_ecs::{change_detection::Tick, prelude::*, schedule::InternedScheduleLabel};

#[derive(Default)]
pub(super) struct States {
    last_look: Tick,
    /// How many schedules there were when `transitions` was made.
    schedules: usize,
    transitions: Vec<Transition>,
    entered: Option<usize>,
}

struct Transition {
    label: InternedScheduleLabel,
    is_an_exit: bool,
    state: String,
}

impl Transition {
    fn of(label: InternedScheduleLabel) -> Option<Self> {
        let text = format!("{label:?}");
        let (kind, state) = text.strip_suffix(')')?.split_once('(')?;
        let (is_an_exit, state) = match kind {
            "OnEnter" => (false, state.to_owned()),
            // The next state has no name unless it has an `OnEnter` schedule.
            "OnExit" => (true, format!("outside {state}")),
            _ => return None,
        };
        Some(Self {
            label,
            is_an_exit,
            state,
        })
    }
}

impl States {
    pub(super) fn since(last_look: Tick) -> Self {
        Self {
            last_look,
            ..Self::default()
        }
    }

    pub(super) fn look(&mut self, world: &World) {
        let Some(schedules) = world.get_resource::<Schedules>() else {
            return;
        };
        let count = schedules.iter().size_hint().0;
        if std::mem::replace(&mut self.schedules, count) != count {
            let labels = schedules.iter().map(|(_, schedule)| schedule.label());
            self.transitions = labels.filter_map(Transition::of).collect();
        }
        let now = world.read_change_tick();
        let then = std::mem::replace(&mut self.last_look, now);
        let ran = self
            .transitions
            .iter()
            .enumerate()
            .filter_map(|(index, transition)| {
                let ticks = schedules
                    .get(transition.label)?
                    .systems()
                    .ok()?
                    .map(|it| it.1.get_last_run());
                let ticks = ticks.filter(|tick| tick.is_newer_than(then, now));
                let delay = ticks
                    .map(|tick| tick.get().wrapping_sub(then.get()))
                    .min()?;
                Some((transition.is_an_exit, delay, index))
            });
        // A state is entered before its sub-states.
        self.entered = ran.min().map(|(.., index)| index);
    }

    /// The state that was entered between the last two looks.
    pub(super) fn entered(&self) -> Option<&str> {
        self.entered.map(|index| &*self.transitions[index].state)
    }
}
