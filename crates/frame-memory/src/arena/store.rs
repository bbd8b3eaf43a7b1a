//! What all of an arena's cursors share: the buffer, the idle cursors and the statistics.

use core::cell::Cell;
use core::ptr::NonNull;

use crossbeam_utils::CachePadded;

use super::cursor::Cursor;
use super::resize::Resizer;
use super::{ArenaConfig, ArenaStats};
use crate::buffer::Buffer;
use crate::gap::Gap;

/// Scopes up to this depth reuse a cursor that is already set up, which halves their cost. Deeper
/// ones put a cursor on the stack.
const READY_SCOPES: usize = 8;

/// Lives on the heap, so that links to it survive a move of the arena.
pub(super) struct Store {
    pub(super) buffer: Buffer,
    pub(super) config: ArenaConfig,
    pub(super) cursors: [Cursor; READY_SCOPES],
    /// The frame's peak, as the length that the gap would have at the peak with today's spill. In
    /// this form a sample is one comparison. It is taken whenever use is about to fall, so
    /// allocating never has to.
    gap_at_peak: Cell<i64>,
    live_spill: Cell<usize>,
    spilled_bytes: Cell<usize>,
    /// The statistics at the last reset.
    previous: Cell<ArenaStats>,
    resizer: Cell<Resizer>,
    /// Keeps two workers' stores off each other's cache lines.
    _align: [CachePadded<()>; 0],
}

impl Store {
    /// A store that will live at `home`.
    pub(super) fn new(home: NonNull<Self>, buffer: Buffer, config: ArenaConfig) -> Self {
        Self {
            buffer,
            config,
            cursors: core::array::from_fn(|_| Cursor::new(home)),
            gap_at_peak: Cell::default(),
            live_spill: Cell::default(),
            spilled_bytes: Cell::default(),
            previous: Cell::default(),
            resizer: Cell::default(),
            _align: [],
        }
    }

    pub(super) fn add_spill(&self, bytes: usize) {
        self.live_spill.set(self.live_spill.get() + bytes);
        self.gap_at_peak.update(|len| len + bytes as i64);
        self.spilled_bytes
            .set(self.spilled_bytes.get().saturating_add(bytes));
    }

    pub(super) fn remove_spill(&self, bytes: usize) {
        self.live_spill.set(self.live_spill.get() - bytes);
        self.gap_at_peak.update(|len| len - bytes as i64);
    }

    #[inline(always)]
    pub(super) fn sample_peak(&self, free: Gap) {
        let len = free.len() as i64;
        if len < self.gap_at_peak.get() {
            self.gap_at_peak.set(len);
        }
    }

    /// How many bytes can be taken from `free` with no new peak, which has been sampled.
    pub(super) fn room_under_peak(&self, free: Gap) -> usize {
        free.len() - self.gap_at_peak.get().max(0) as usize
    }

    pub(super) fn stats(&self, free: Gap, allocations: u64) -> ArenaStats {
        self.sample_peak(free);
        let (previous, spilled_bytes) = (self.previous.get(), self.spilled_bytes.get());
        let all_bytes = self.buffer.capacity() + self.live_spill.get();
        let peak_bytes = (all_bytes as i64 - self.gap_at_peak.get()) as usize;
        ArenaStats {
            allocations,
            used_bytes: all_bytes - free.len(),
            peak_bytes,
            spilled_bytes,
            capacity: self.buffer.capacity(),
            max_peak_bytes: previous.max_peak_bytes.max(peak_bytes),
            spilled_frames: previous.spilled_frames + u64::from(spilled_bytes > 0),
        }
    }

    /// Starts the figures of a frame that has nothing in use.
    pub(super) fn begin_frame(&self) {
        self.gap_at_peak.set(self.buffer.capacity() as i64);
        self.spilled_bytes.set(0);
    }

    /// Keeps a frame's figures, and gives another buffer if the arena should grow or shrink. If the
    /// heap refuses one, the arena keeps the one that it has.
    pub(super) fn end_frame(&self, stats: ArenaStats) -> Option<Buffer> {
        self.previous.set(stats);
        let mut resizer = self.resizer.get();
        let capacity = resizer.after_frame(self.config, stats);
        self.resizer.set(resizer);
        Buffer::new(capacity?).ok().map(Buffer::prefaulted)
    }
}
