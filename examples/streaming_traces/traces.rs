//! Seeded histories of loads and unloads.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;

pub const MIB: usize = 1 << 20;
pub const LEVEL: usize = 0;
pub const FORM: usize = 1;

/// Every allocator is given lengths that are padded to this, as the region pads its own.
pub const ALIGN: usize = 16;

const LOADS: usize = 10_000;

#[derive(Clone, Copy)]
pub enum Event {
    /// Loads are numbered from 0, in order.
    Load {
        head: usize,
        len: usize,
    },
    Unload {
        load: usize,
    },
}

pub struct Trace {
    pub name: &'static str,
    /// Whether each head frees newest first or all at once.
    pub stack_like: bool,
    /// The most that the region may need, over `peak`, where there is a target.
    pub target: Option<f64>,
    pub events: Vec<Event>,
    /// The most live bytes at one time, padding included: no allocator can do with less.
    pub peak: usize,
    lens: Vec<usize>,
    live: usize,
}

impl Trace {
    fn new(name: &'static str, stack_like: bool) -> Self {
        Self {
            name,
            stack_like,
            target: None,
            events: Vec::new(),
            peak: 0,
            lens: Vec::new(),
            live: 0,
        }
    }

    fn endless(name: &'static str, target: Option<f64>) -> Self {
        Self {
            target,
            ..Self::new(name, false)
        }
    }

    pub fn loaded_bytes(&self) -> u64 {
        self.lens.iter().map(|&len| len as u64).sum()
    }

    fn is_short(&self) -> bool {
        self.lens.len() < LOADS
    }

    fn load(&mut self, head: usize, len: usize) -> usize {
        self.events.push(Event::Load { head, len });
        self.lens.push(len);
        self.live += len.next_multiple_of(ALIGN);
        self.peak = self.peak.max(self.live);
        self.lens.len() - 1
    }

    fn unload(&mut self, loads: impl IntoIterator<Item = usize>) {
        for load in loads {
            self.events.push(Event::Unload { load });
            self.live -= self.lens[load].next_multiple_of(ALIGN);
        }
    }

    fn swap_form(&mut self, rng: &mut Rng, form: &mut Option<usize>) {
        self.unload(form.take());
        *form = Some(self.load(FORM, size(rng, 5 * MIB, 30 * MIB)));
    }

    /// Loads `total` bytes as a few blocks of uneven length.
    fn load_parts(&mut self, rng: &mut Rng, head: usize, total: usize) -> Vec<usize> {
        let mut cuts: Vec<_> = (0..3)
            .map(|_| size(rng, 0, total))
            .chain([0, total])
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        let mut loads: Vec<_> = cuts
            .windows(2)
            .map(|cut| self.load(head, cut[1] - cut[0]))
            .collect();
        // They are unloaded all at once, in no particular order.
        loads.rotate_left(1);
        loads
    }
}

/// Drawn as a `u32`, so that traces are the same with 32-bit pointers.
fn size(rng: &mut Rng, least: usize, most: usize) -> usize {
    rng.u32(least as u32..most as u32) as usize
}

pub fn all(seed: u64) -> [Trace; 7] {
    let rng = || Rng::with_seed(seed);
    [
        swaps("large levels get small forms", 100 * MIB, rng()),
        swaps("any level with any form", usize::MAX, rng()),
        nested(rng()),
        window("sliding window of 3 sections", false, rng()),
        window("the window, in 3 reused blocks", true, rng()),
        endless_window("endless window of 3 sections", true, rng()),
        walk("5 by 5 tiles on a random walk", true, rng()),
    ]
}

/// The endless traces with nothing at the top. One head alone is a heap like any other.
pub fn with_one_head(seed: u64) -> [Trace; 2] {
    let rng = || Rng::with_seed(seed);
    [
        endless_window("the endless window, no forms", false, rng()),
        walk("the walk, no forms", false, rng()),
    ]
}

/// Whole levels and whole forms are swapped at separate times. The designers keep any pair that
/// can meet within `pair_limit`.
fn swaps(name: &'static str, pair_limit: usize, mut rng: Rng) -> Trace {
    let mut trace = Trace::new(name, true);
    let mut resident = [Vec::new(), Vec::new()];
    let mut totals = [0, 0];
    while trace.is_short() {
        let head = if rng.bool() { LEVEL } else { FORM };
        let most = [80 * MIB, 60 * MIB][head].min(pair_limit - totals[1 - head]);
        totals[head] = size(&mut rng, 5 * MIB, most);
        trace.unload(resident[head].drain(..));
        resident[head] = trace.load_parts(&mut rng, head, totals[head]);
    }
    trace
}

/// The player enters and leaves nested areas, and gains and loses layers of a form.
fn nested(mut rng: Rng) -> Trace {
    let mut trace = Trace::new("nested areas, newest out first", true);
    let mut stacks = [Vec::new(), Vec::new()];
    while trace.is_short() {
        let head = if rng.bool() { LEVEL } else { FORM };
        if rng.u32(0..6) as usize >= stacks[head].len() {
            stacks[head].push(trace.load(head, size(&mut rng, MIB, 16 * MIB)));
        } else {
            trace.unload(stacks[head].pop());
        }
    }
    trace
}

/// Each level is a run of 12 sections, of which the latest 3 are resident. The oldest goes first,
/// which is the worst order for a stack. With `reuse`, the game takes 3 blocks of the largest
/// section's size, and reads each section over the oldest.
fn window(name: &'static str, reuse: bool, mut rng: Rng) -> Trace {
    const WINDOW: usize = 3;
    let mut trace = Trace::new(name, reuse);
    let mut form = None;
    for _level in 0..LOADS / 24 {
        let sections: [usize; 12] = std::array::from_fn(|_| size(&mut rng, 4 * MIB, 16 * MIB));
        let largest = sections.into_iter().fold(0, usize::max);
        let mut resident = VecDeque::new();
        for len in sections {
            if resident.len() == WINDOW && !reuse {
                trace.unload(resident.pop_front());
            }
            if resident.len() < WINDOW {
                resident.push_back(trace.load(LEVEL, if reuse { largest } else { len }));
            }
            trace.swap_form(&mut rng, &mut form);
        }
        trace.unload(resident);
    }
    trace
}

/// The latest 3 sections are resident, and the level never ends.
fn endless_window(name: &'static str, has_forms: bool, mut rng: Rng) -> Trace {
    let mut trace = Trace::endless(name, has_forms.then_some(1.3));
    let mut form = None;
    let mut resident = VecDeque::new();
    while trace.is_short() {
        if resident.len() == 3 {
            trace.unload(resident.pop_front());
        }
        resident.push_back(trace.load(LEVEL, size(&mut rng, 4 * MIB, 16 * MIB)));
        if has_forms {
            trace.swap_form(&mut rng, &mut form);
        }
    }
    trace
}

/// The 5 by 5 tiles round a player on a random walk are resident. A tile always has the same size.
fn walk(name: &'static str, has_forms: bool, mut rng: Rng) -> Trace {
    let mut trace = Trace::endless(name, has_forms.then_some(1.15));
    let mut form = None;
    let (mut sizes, mut resident) = (BTreeMap::new(), BTreeMap::new());
    let mut player = [0_i32; 2];
    while trace.is_short() {
        let window: Vec<_> = (0..25)
            .map(|cell| [player[0] + cell % 5, player[1] + cell / 5])
            .collect();
        let left_behind = resident.extract_if(.., |tile, _| !window.contains(tile));
        trace.unload(left_behind.map(|(_, load)| load));
        for tile in window {
            let len = *sizes
                .entry(tile)
                .or_insert_with(|| size(&mut rng, MIB, 4 * MIB));
            resident
                .entry(tile)
                .or_insert_with(|| trace.load(LEVEL, len));
        }
        if has_forms {
            trace.swap_form(&mut rng, &mut form);
        }
        player[usize::from(rng.bool())] += if rng.bool() { 1 } else { -1 };
    }
    trace
}
