//! The model of an arena: where each allocation must go, and what the statistics must be.
//!
//! Each level, the root or a scope, records only how far its own allocations reach from the two
//! ends of the buffer. What is free is worked out from those each time. A level's holes are a plain
//! list.

use std::alloc::Layout;
use std::mem::{replace, swap};
use std::ops::Range;

use frame_memory::ArenaStats;

/// The size of what the arena writes down about a pin, or about a hole that waits.
const RECORD: usize = 3 * size_of::<usize>();

#[derive(Default)]
struct Level {
    low: usize,
    high: usize,
    spill: usize,
    spill_end: usize,
    pinned: Vec<Range<usize>>,
    hole: Range<usize>,
    waiting: Vec<Range<usize>>,
    waste: Waste,
}

/// What a level has pinned and not used again, and the terms of the bound on that.
#[derive(Debug, Default)]
struct Waste {
    bytes: usize,
    pins: usize,
    /// What was pinned of the scratch of one scope, the latest to have any pinned.
    scratch: usize,
    /// The largest size, with its alignment, of an allocation that pinned.
    request: usize,
}

impl Level {
    /// The current hole, or else the largest.
    fn place_in_hole(&mut self, layout: Layout) -> Option<usize> {
        let place = |hole: &Range<usize>| {
            Some(hole.start.next_multiple_of(layout.align()))
                .filter(|start| start + layout.size() <= hole.end)
        };
        if place(&self.hole).is_none() {
            self.waiting.sort_by_key(|hole| (hole.len(), hole.start));
            let largest = self.waiting.pop_if(|hole| place(hole).is_some())?;
            let rest = replace(&mut self.hole, largest);
            self.waiting.extend((rest.len() >= RECORD).then_some(rest));
        }
        let start = place(&self.hole)?;
        self.waste.bytes -= start + layout.size() - self.hole.start;
        self.hole.start = start + layout.size();
        Some(start)
    }

    fn open_holes(&mut self) {
        while let Some(mut hole) = self.pinned.pop() {
            if hole.len() > self.hole.len() {
                swap(&mut hole, &mut self.hole);
            }
            self.waiting.extend((hole.len() >= RECORD).then_some(hole));
        }
    }
}

#[derive(Default)]
pub struct Ledger {
    buffer: Range<usize>,
    levels: Vec<Level>,
    pub stats: ArenaStats,
    pub placed_in_holes: u64,
    pub most_holes: usize,
}

impl Ledger {
    pub fn start_frame(&mut self, start: usize) {
        self.buffer = start..start + self.stats.capacity;
        self.levels.clear();
        self.open_scope();
        self.stats.allocations = 0;
        self.stats.peak_bytes = 0;
        self.stats.spilled_bytes = 0;
        self.update();
    }

    pub fn open_scope(&mut self) {
        self.levels.push(Level {
            low: self.buffer.start,
            high: self.buffer.end,
            ..Level::default()
        });
    }

    pub fn end_scope(&mut self) {
        self.levels.pop();
        let outer = self.levels.last_mut().unwrap();
        outer.open_holes();
        self.most_holes = self.most_holes.max(outer.waiting.len());
        self.update();
    }

    /// What would be free if every scope inside `level` ended.
    fn free_at(&self, level: usize) -> Range<usize> {
        let levels = self.levels[..=level].iter();
        levels.fold(self.buffer.clone(), |free, level| {
            free.start.max(level.low)..free.end.min(level.high)
        })
    }

    pub fn free(&self) -> Range<usize> {
        self.free_at(self.levels.len() - 1)
    }

    fn update(&mut self) {
        let spill: usize = self.levels.iter().map(|level| level.spill).sum();
        let used = self.buffer.len() - self.free().len() + spill;
        self.stats.used_bytes = used;
        self.stats.peak_bytes = self.stats.peak_bytes.max(used);
        self.stats.max_peak_bytes = self.stats.max_peak_bytes.max(used);
    }

    /// Takes a place in the buffer. The innermost level tries its holes last, and the others first.
    pub fn place(&mut self, level: usize, layout: Layout) -> Option<usize> {
        if level + 1 == self.levels.len() {
            (self.place_at_an_end(level, layout)).or_else(|| self.place_in_hole(level, layout))
        } else {
            (self.place_in_hole(level, layout)).or_else(|| self.place_at_an_end(level, layout))
        }
    }

    fn place_in_hole(&mut self, level: usize, layout: Layout) -> Option<usize> {
        let start = self.levels[level].place_in_hole(layout)?;
        self.placed_in_holes += 1;
        Some(start)
    }

    /// Takes the end that pins fewer of the inner scopes' bytes.
    fn place_at_an_end(&mut self, level: usize, layout: Layout) -> Option<usize> {
        let (free, own) = (self.free(), self.free_at(level));
        let (size, align) = (layout.size(), layout.align());
        let held = [free.start - own.start, own.end - free.end];
        let low = held[0] <= held[1];
        let place = |skipped: usize| match low {
            true => Some((free.start + skipped).next_multiple_of(align))
                .filter(|start| start + size <= free.end),
            false => (free.end.checked_sub(skipped + size))
                .map(|start| start / align * align)
                .filter(|&start| start >= free.start),
        };
        let level = &mut self.levels[level];
        let record = if level.pinned.is_empty() { 0 } else { RECORD };
        let recorded = place(record).filter(|_| !held.contains(&0));
        let start = recorded.or(place(0))?;
        let pinned = if low {
            level.low = start + size;
            own.start..start
        } else {
            level.high = start;
            start + size..own.end
        };
        if recorded.is_some() {
            let waste = &mut level.waste;
            if level.pinned.is_empty() {
                waste.scratch = 0;
            }
            waste.scratch += held[0].min(held[1]);
            waste.bytes += pinned.len();
            waste.pins += 1;
            waste.request = waste.request.max(size + align);
            assert!(
                waste.bytes <= waste.scratch + waste.pins * (waste.request + RECORD),
                "the bound in the docs of `Arena::scope`: {waste:?}"
            );
            level.pinned.push(pinned);
        }
        self.update();
        Some(start)
    }

    /// Records spill at `start`. Padding counts, except before the first bytes of a chunk.
    pub fn spill(&mut self, level: usize, start: usize, layout: Layout, new_chunk: bool) {
        assert!(!self.buffer.contains(&start));
        let (level, end) = (&mut self.levels[level], start + layout.size());
        let mut bytes = layout.size();
        if !new_chunk {
            assert_eq!(start, level.spill_end.next_multiple_of(layout.align()));
            bytes = end - level.spill_end;
        }
        level.spill += bytes;
        level.spill_end = end;
        self.stats.spilled_frames += u64::from(self.stats.spilled_bytes == 0);
        self.stats.spilled_bytes += bytes;
        self.update();
    }

    /// Resizes `block` if it is the innermost level's newest and there is room.
    pub fn resize(&mut self, level: usize, block: Range<usize>, size: usize) -> bool {
        let free = self.free();
        let in_place = level + 1 == self.levels.len()
            && !block.is_empty()
            && self.buffer.contains(&block.start)
            && block.end == free.start
            && block.start + size <= free.end;
        if in_place {
            self.levels[level].low = block.start + size;
            self.update();
        }
        in_place
    }
}
