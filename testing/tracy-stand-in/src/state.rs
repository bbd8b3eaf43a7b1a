//! The viewer's rules: what it asks for, what it refuses, and when it lets the client go.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    mem,
};

use crate::{Block, Capture, Zone, event::Event};

/// What a viewer can ask of the client, by its number on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Query {
    Terminate = 0,
    String = 1,
    Thread = 2,
    Location = 3,
    Plot = 4,
}

#[derive(Debug, Default)]
pub(crate) struct State {
    asked: HashSet<(Query, u64)>,
    unsent: Vec<(Query, u64)>,
    names: HashMap<(Query, u64), String>,
    awaited_locations: VecDeque<u64>,
    /// The address of each source location's name.
    locations: HashMap<u64, u64>,

    // What earlier events said about the next one.
    thread: u64,
    pool: Option<u64>,
    text: Option<String>,

    is_stopping: bool,
    frames: u64,
    plots: HashMap<u64, Vec<f64>>,
    messages: Vec<String>,
    /// Each zone's location and thread.
    zones: Vec<(u64, u64)>,
    /// For each thread, the indices in `zones` of its open ones, innermost last.
    open_zones: HashMap<u64, Vec<usize>>,
    /// Each block's pool, address and length.
    blocks: Vec<(u64, u64, u64)>,
    /// For each pool, the index in `blocks` of the live block at each address.
    live_blocks: HashMap<u64, HashMap<u64, usize>>,
}

impl State {
    pub(crate) fn apply(&mut self, event: Event) {
        match event {
            Event::Thread(thread) => self.thread = thread,
            Event::ZoneBegin { location } => {
                self.ask(Query::Location, location);
                self.ask(Query::Thread, self.thread);
                let open = self.open_zones.entry(self.thread).or_default();
                open.push(self.zones.len());
                self.zones.push((location, self.thread));
            }
            Event::ZoneEnd => {
                let open = self.open_zones.entry(self.thread).or_default();
                open.pop().expect("a zone ended that had not begun");
            }
            Event::FrameMark => self.frames += 1,
            Event::Plot { name, value } => {
                self.ask(Query::Plot, name);
                self.plots.entry(name).or_default().push(value);
            }
            Event::Text(text) => self.text = Some(text),
            Event::Message => self.messages.push(self.text.take().expect("its text")),
            Event::Pool(pool) => {
                self.ask(Query::String, pool);
                self.pool = Some(pool);
            }
            Event::Alloc { address, len } => {
                let pool = self.pool.take().expect("its pool");
                let live = self.live_blocks.entry(pool).or_default();
                let earlier = live.insert(address, self.blocks.len());
                assert!(earlier.is_none(), "{address:#x} was taken twice");
                self.blocks.push((pool, address, len));
            }
            Event::Free { address } => {
                let pool = self.pool.take().expect("its pool");
                self.live_blocks.entry(pool).or_default().remove(&address);
            }
            Event::Discard { pool } => {
                let live = self.live_blocks.get_mut(&pool);
                live.expect("an unknown pool was discarded").clear();
            }
            Event::Location { name } => {
                let location = self.awaited_locations.pop_front().expect("a query");
                self.locations.insert(location, name);
                self.ask(Query::String, name);
            }
            Event::Name(query, key, name) => drop(self.names.insert((query, key), name)),
            Event::Terminate => self.is_stopping = true,
            Event::Other => {}
        }
    }

    fn ask(&mut self, query: Query, key: u64) {
        if self.asked.insert((query, key)) {
            self.unsent.push((query, key));
            if query == Query::Location {
                self.awaited_locations.push_back(key);
            }
        }
    }

    pub(crate) fn take_queries(&mut self) -> Vec<(Query, u64)> {
        mem::take(&mut self.unsent)
    }

    pub(crate) fn messages(&self) -> impl Iterator<Item = &str> {
        self.messages.iter().map(String::as_str)
    }

    pub(crate) fn has_all_names(&self) -> bool {
        self.names.len() + self.locations.len() == self.asked.len()
    }

    pub(crate) fn may_release(&self) -> bool {
        self.is_stopping && self.has_all_names() && self.open_zones.values().all(Vec::is_empty)
    }

    pub(crate) fn into_capture(self, released: bool) -> Capture {
        let name = |query, key| {
            self.names
                .get(&(query, key))
                .map_or("???", |it| it)
                .to_owned()
        };
        let zones = self.zones.iter().enumerate();
        let zones = zones.map(|(index, &(location, thread))| Zone {
            name: name(Query::String, *self.locations.get(&location).unwrap_or(&0)),
            thread: name(Query::Thread, thread),
            ended: !self.open_zones[&thread].contains(&index),
        });
        let blocks = self.blocks.iter().enumerate();
        let blocks = blocks.map(|(index, &(pool, address, len))| Block {
            pool: name(Query::String, pool),
            span: (address as usize, len as usize),
            freed: self.live_blocks[&pool].get(&address) != Some(&index),
        });
        let plots = self.plots.into_iter();
        Capture {
            released,
            frames: self.frames,
            plots: plots
                .map(|(key, points)| (name(Query::Plot, key), points))
                .collect(),
            messages: self.messages,
            zones: zones.collect(),
            blocks: blocks.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(events: impl IntoIterator<Item = Event>) -> State {
        let mut state = State::default();
        events.into_iter().for_each(|event| state.apply(event));
        state
    }

    #[test]
    fn a_client_is_held_until_it_has_answered() {
        let mut state = after([
            Event::Plot {
                name: 8,
                value: 1.0,
            },
            Event::Terminate,
        ]);
        assert!(!state.may_release());
        state.apply(Event::Name(Query::Plot, 8, "plot".into()));
        assert!(state.may_release());
    }

    #[test]
    #[should_panic(expected = "taken twice")]
    fn an_address_cannot_be_taken_twice() {
        let alloc = || Event::Alloc {
            address: 64,
            len: 1,
        };
        after([Event::Pool(8), alloc(), Event::Pool(8), alloc()]);
    }

    #[test]
    #[should_panic(expected = "had not begun")]
    fn a_zone_cannot_end_on_another_thread() {
        after([
            Event::ZoneBegin { location: 8 },
            Event::Thread(2),
            Event::ZoneEnd,
        ]);
    }
}
