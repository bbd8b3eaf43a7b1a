//! The viewer's rules: what it asks for, what it refuses, and when it lets the client go.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    mem,
};

use crate::{Block, Capture, Plot, Zone, event::Event};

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
    time: i64,
    stack: Vec<usize>,
    pool: Option<u64>,
    text: Option<String>,

    is_stopping: bool,
    marks: Vec<i64>,
    plots: Vec<(u64, Plot)>,
    messages: Vec<(i64, String)>,
    /// Each zone's location and thread, and the rest of it.
    zones: Vec<(u64, u64, Zone)>,
    /// For each thread, the indices in `zones` of its open ones, innermost last.
    open_zones: HashMap<u64, Vec<usize>>,
    /// Each block's pool, address, length and stack.
    blocks: Vec<(u64, u64, u64, Vec<usize>)>,
    /// For each pool, the index in `blocks` of the live block at each address.
    live_blocks: HashMap<u64, HashMap<u64, usize>>,
}

impl State {
    pub(crate) fn apply(&mut self, event: Event) {
        match event {
            Event::Thread(thread) => (self.thread, self.time) = (thread, 0),
            Event::ZoneBegin { delay, location } => {
                self.time += delay;
                self.ask(Query::Location, location);
                self.ask(Query::Thread, self.thread);
                let open = self.open_zones.entry(self.thread).or_default();
                open.push(self.zones.len());
                let zone = Zone {
                    start: self.time,
                    ..Zone::default()
                };
                self.zones.push((location, self.thread, zone));
            }
            Event::ZoneEnd { delay } => {
                self.time += delay;
                let open = self.open_zones.entry(self.thread).or_default();
                let zone = open.pop().expect("a zone ended that had not begun");
                self.zones[zone].2.end = Some(self.time);
            }
            Event::ZoneText => {
                let open = self.open_zones.entry(self.thread).or_default();
                let zone = *open.last().expect("a text came for no zone");
                self.zones[zone].2.text = self.text.take().expect("its text");
            }
            Event::FrameMark { time } => self.marks.push(time),
            Event::Plot { name, delay, value } => {
                self.time += delay;
                let point = (self.time, value);
                self.plot(name).points.push(point);
            }
            Event::PlotStyle { name, colour } => self.plot(name).colour = colour,
            Event::Text(text) => self.text = Some(text),
            Event::Message { time } => {
                let text = self.text.take().expect("its text");
                self.messages.push((time, text));
            }
            Event::Stack(stack) => self.stack = stack,
            Event::Pool(pool) => {
                self.ask(Query::String, pool);
                self.pool = Some(pool);
            }
            Event::Alloc { address, len } => {
                let pool = self.pool.take().unwrap_or(0);
                let live = self.live_blocks.entry(pool).or_default();
                let earlier = live.insert(address, self.blocks.len());
                assert!(earlier.is_none(), "{address:#x} was taken twice");
                self.blocks
                    .push((pool, address, len, mem::take(&mut self.stack)));
            }
            Event::Free { address } => {
                let pool = self.pool.take().unwrap_or(0);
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

    fn plot(&mut self, name: u64) -> &mut Plot {
        let index = self.plots.iter().position(|plot| plot.0 == name);
        let index = index.unwrap_or_else(|| {
            self.ask(Query::Plot, name);
            self.plots.push((name, Plot::default()));
            self.plots.len() - 1
        });
        &mut self.plots[index].1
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
        self.messages.iter().map(|message| &*message.1)
    }

    pub(crate) fn has_all_names(&self) -> bool {
        self.names.len() + self.locations.len() == self.asked.len()
    }

    pub(crate) fn may_release(&self) -> bool {
        self.is_stopping && self.has_all_names() && self.open_zones.values().all(Vec::is_empty)
    }

    pub(crate) fn into_capture(self, released: bool, first_frame_number: u64) -> Capture {
        let name = |query, key| match self.names.get(&(query, key)) {
            Some(name) => name.clone(),
            None => "???".to_owned(),
        };
        let zones = self.zones.into_iter();
        let zones = zones.map(|(location, thread, zone)| Zone {
            name: name(Query::String, *self.locations.get(&location).unwrap_or(&0)),
            thread: name(Query::Thread, thread),
            ..zone
        });
        let blocks = self.blocks.into_iter().enumerate();
        let blocks = blocks.map(|(index, (pool, address, len, stack))| Block {
            pool: match pool {
                0 => String::new(),
                _ => name(Query::String, pool),
            },
            span: (address as usize, len as usize),
            stack,
            freed: self.live_blocks[&pool].get(&address) != Some(&index),
        });
        let plots = self.plots.into_iter().filter(|it| !it.1.points.is_empty());
        let plots = plots.map(|(key, mut plot)| {
            plot.name = name(Query::Plot, key);
            plot.points.sort_by_key(|point| point.0);
            plot
        });
        Capture {
            released,
            marks: self.marks,
            first_frame_number,
            plots: plots.collect(),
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
                delay: 0,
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
            Event::ZoneBegin {
                delay: 0,
                location: 8,
            },
            Event::Thread(2),
            Event::ZoneEnd { delay: 0 },
        ]);
    }
}
