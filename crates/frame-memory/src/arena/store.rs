//! What all of an arena's cursors share: the buffer, the idle cursors and the statistics.

use core::cell::Cell;
use core::ptr::NonNull;

use crossbeam_utils::CachePadded;

use super::cursor::Cursor;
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
    /// Sampled whenever use is about to fall, so allocating never has to.
    peak_bytes: Cell<usize>,
    live_spill: Cell<usize>,
    spilled_bytes: Cell<usize>,
    /// The statistics at the last reset.
    previous: Cell<ArenaStats>,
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
            peak_bytes: Cell::default(),
            live_spill: Cell::default(),
            spilled_bytes: Cell::default(),
            previous: Cell::default(),
            _align: [],
        }
    }

    pub(super) fn add_spill(&self, bytes: usize) {
        self.live_spill.set(self.live_spill.get() + bytes);
        self.spilled_bytes
            .set(self.spilled_bytes.get().saturating_add(bytes));
    }

    pub(super) fn remove_spill(&self, bytes: usize) {
        self.live_spill.set(self.live_spill.get() - bytes);
    }

    #[inline]
    fn used_bytes(&self, free: Gap) -> usize {
        self.buffer.capacity() - free.len() + self.live_spill.get()
    }

    #[inline]
    pub(super) fn sample_peak(&self, free: Gap) {
        self.peak_bytes
            .set(self.peak_bytes.get().max(self.used_bytes(free)));
    }

    /// How many bytes can be taken from `free` with no new peak, which has been sampled.
    pub(super) fn room_under_peak(&self, free: Gap) -> usize {
        (self.peak_bytes.get() - self.used_bytes(free)).min(free.len())
    }

    pub(super) fn stats(&self, free: Gap, allocations: u64) -> ArenaStats {
        self.sample_peak(free);
        let (previous, peak_bytes, spilled_bytes) = (
            self.previous.get(),
            self.peak_bytes.get(),
            self.spilled_bytes.get(),
        );
        ArenaStats {
            allocations,
            used_bytes: self.used_bytes(free),
            peak_bytes,
            spilled_bytes,
            capacity: self.buffer.capacity(),
            max_peak_bytes: previous.max_peak_bytes.max(peak_bytes),
            spilled_frames: previous.spilled_frames + u64::from(spilled_bytes > 0),
        }
    }

    /// Starts the next frame's figures, given this one's.
    pub(super) fn end_frame(&self, stats: ArenaStats) {
        self.previous.set(stats);
        self.peak_bytes.set(0);
        self.spilled_bytes.set(0);
    }

    /// A larger buffer, if the arena should grow after a frame with these figures. If the heap
    /// refuses one, the arena goes on spilling.
    pub(super) fn grown_buffer(&self, stats: ArenaStats) -> Option<Buffer> {
        let capacity = stats.recommended_capacity().min(self.config.max_capacity);
        if stats.spilled_bytes == 0 || capacity <= stats.capacity {
            return None;
        }
        Buffer::new(capacity).ok().map(Buffer::prefaulted)
    }
}
