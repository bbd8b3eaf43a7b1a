//! The model of an arena: where each allocation must go, and what the statistics must be.
//!
//! Each level, the root or a scope, records only how far its own allocations reach from the two
//! ends of the buffer. What is free is worked out from those each time.

use std::alloc::Layout;
use std::ops::Range;

use frame_memory::ArenaStats;

#[derive(Clone, Copy)]
struct Level {
    low: usize,
    high: usize,
    spill: usize,
    spill_end: usize,
}

#[derive(Default)]
pub struct Ledger {
    buffer: Range<usize>,
    levels: Vec<Level>,
    pub stats: ArenaStats,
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
            spill: 0,
            spill_end: 0,
        });
    }

    pub fn end_scope(&mut self) {
        self.levels.pop();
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

    /// Takes a place in the buffer, at the end that pins fewer of the inner scopes' bytes.
    pub fn place(&mut self, level: usize, layout: Layout) -> Option<usize> {
        let (free, own) = (self.free(), self.free_at(level));
        let mut start = free.start.next_multiple_of(layout.align());
        if start + layout.size() > free.end {
            return None;
        }
        if free.start - own.start <= own.end - free.end {
            self.levels[level].low = start + layout.size();
        } else {
            start = (free.end - layout.size()) / layout.align() * layout.align();
            self.levels[level].high = start;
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
