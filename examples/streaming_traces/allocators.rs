//! Several ways to spend a budget, behind one interface.

use std::collections::BTreeMap;

use streaming_budget::{Block, Head, Region};

use crate::traces::{ALIGN, Event, Trace};

pub trait Allocator {
    type Allocation;
    fn take(&mut self, head: usize, len: usize) -> Option<Self::Allocation>;
    fn give_back(&mut self, allocation: Self::Allocation);

    /// Whether every load of `trace` succeeds.
    fn serves(&mut self, trace: &Trace) -> bool {
        let mut loads = Vec::new();
        for event in &trace.events {
            match *event {
                Event::Load { head, len } => match self.take(head, len) {
                    None => return false,
                    allocation => loads.push(allocation),
                },
                Event::Unload { load } => {
                    self.give_back(loads[load].take().expect("each load is unloaded once"));
                }
            }
        }
        true
    }
}

/// The level's head and the form's: of one region, or of two.
pub struct Heads([Head; 2]);

impl Heads {
    pub fn of_one_region(budget: usize) -> Self {
        Self(region(budget).split().into())
    }

    pub fn of_two_regions(budgets: [usize; 2]) -> Self {
        Self(budgets.map(|budget| region(budget).split().0))
    }

    /// Replays `trace`, and compacts a little at a time whenever that would let a load succeed.
    /// Returns the bytes moved, if every load did.
    pub fn bytes_moved_to_serve(&self, trace: &Trace) -> Option<u64> {
        let (mut live, mut loads, mut moved_bytes) = (BTreeMap::new(), 0.., 0);
        for event in &trace.events {
            match *event {
                Event::Load { head, len } => {
                    let head = &self.0[head];
                    let block = loop {
                        match head.try_alloc(len) {
                            Ok(block) => break block,
                            Err(error) if error.fits_after_compaction => {
                                let longest =
                                    live.values().map(|block: &Block| block.len()).max()?;
                                moved_bytes +=
                                    head.compact(live.values_mut(), longest).moved_bytes as u64;
                            }
                            Err(_) => return None,
                        }
                    };
                    live.insert(loads.next()?, block);
                }
                Event::Unload { load } => drop(live.remove(&load)),
            }
        }
        Some(moved_bytes)
    }
}

/// A replay touches only the bytes that it moves, so this spares each trial the cost of pre-faulting.
fn region(budget: usize) -> Region {
    struct Window(Vec<u8>);
    impl AsMut<[u8]> for Window {
        fn as_mut(&mut self) -> &mut [u8] {
            let (start, len) = (self.0.as_ptr().align_offset(ALIGN), self.0.len() - ALIGN);
            &mut self.0[start..start + len]
        }
    }
    let region = Region::builder().build_over(Window(vec![0; budget + ALIGN]));
    region.expect("the default settings suit any memory")
}

impl Allocator for Heads {
    type Allocation = Block;

    fn take(&mut self, head: usize, len: usize) -> Option<Block> {
        self.0[head].try_alloc(len).ok()
    }

    fn give_back(&mut self, block: Block) {
        drop(block);
    }
}

/// A heap with no headers, which takes the lowest hole that is large enough.
pub struct FirstFit {
    budget: usize,
    /// The start and end of each allocation, in address order.
    taken: Vec<(usize, usize)>,
}

impl FirstFit {
    pub fn new(budget: usize) -> Self {
        let taken = Vec::new();
        Self { budget, taken }
    }
}

impl Allocator for FirstFit {
    type Allocation = usize;

    fn take(&mut self, _head: usize, len: usize) -> Option<usize> {
        let len = len.next_multiple_of(ALIGN);
        let starts = [0]
            .into_iter()
            .chain(self.taken.iter().map(|taken| taken.1));
        let ends = self.taken.iter().map(|taken| taken.0).chain([self.budget]);
        let mut holes = starts.zip(ends).enumerate();
        let (position, (start, _)) = holes.find(|(_, (start, end))| end - start >= len)?;
        self.taken.insert(position, (start, start + len));
        Some(start)
    }

    fn give_back(&mut self, start: usize) {
        self.taken.retain(|taken| taken.0 != start);
    }
}

/// The `offset-allocator` crate, counting in units of `ALIGN` bytes.
pub struct Offsets(offset_allocator::Allocator);

impl Offsets {
    pub fn new(budget: usize) -> Self {
        let units = (budget / ALIGN) as u32;
        Self(offset_allocator::Allocator::with_max_allocs(units, 256))
    }
}

impl Allocator for Offsets {
    type Allocation = offset_allocator::Allocation;

    fn take(&mut self, _head: usize, len: usize) -> Option<Self::Allocation> {
        self.0.allocate(len.div_ceil(ALIGN) as u32)
    }

    fn give_back(&mut self, allocation: Self::Allocation) {
        self.0.free(allocation);
    }
}
