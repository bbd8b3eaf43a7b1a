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
    /// The frame's peak, stored as the [`mark`] that the gap would have if use, with the current
    /// spill, were at that peak. In this form, sampling the peak is one comparison. It is sampled
    /// just before use falls, so an allocation never has to sample it.
    peak_mark: Cell<i64>,
    live_spill: Cell<usize>,
    spilled_bytes: Cell<usize>,
    /// The statistics at the last reset.
    previous: Cell<ArenaStats>,
    resizer: Cell<Resizer>,
    /// Keeps two workers' stores off each other's cache lines.
    _align: [CachePadded<()>; 0],
}

/// A measure of use that needs only the gap: it rises by one for each byte taken from either end.
#[inline(always)]
fn mark(free: Gap) -> i64 {
    (free.below as i64).wrapping_sub(free.above as i64)
}

impl Store {
    /// A store that will live at `home`.
    pub(super) fn new(home: NonNull<Self>, buffer: Buffer, config: ArenaConfig) -> Self {
        Self {
            buffer,
            config,
            cursors: core::array::from_fn(|_| Cursor::new(home)),
            peak_mark: Cell::default(),
            live_spill: Cell::default(),
            spilled_bytes: Cell::default(),
            previous: Cell::default(),
            resizer: Cell::default(),
            _align: [],
        }
    }

    pub(super) fn add_spill(&self, bytes: usize) {
        self.live_spill.set(self.live_spill.get() + bytes);
        self.peak_mark.update(|mark| mark - bytes as i64);
        self.spilled_bytes
            .set(self.spilled_bytes.get().saturating_add(bytes));
    }

    pub(super) fn remove_spill(&self, bytes: usize) {
        self.live_spill.set(self.live_spill.get() - bytes);
        self.peak_mark.update(|mark| mark + bytes as i64);
    }

    #[inline(always)]
    pub(super) fn sample_peak(&self, free: Gap) {
        if mark(free) > self.peak_mark.get() {
            self.peak_mark.set(mark(free));
        }
    }

    /// How many bytes can be taken from `free` without setting a new peak. The peak must already
    /// have been sampled at `free`.
    pub(super) fn room_under_peak(&self, free: Gap) -> usize {
        ((self.peak_mark.get() - mark(free)) as usize).min(free.len())
    }

    pub(super) fn stats(&self, free: Gap, allocations: u64) -> ArenaStats {
        self.sample_peak(free);
        let (previous, spilled_bytes) = (self.previous.get(), self.spilled_bytes.get());
        let used_bytes = self.buffer.capacity() - free.len() + self.live_spill.get();
        let peak_bytes = used_bytes + (self.peak_mark.get() - mark(free)) as usize;
        ArenaStats {
            allocations,
            used_bytes,
            peak_bytes,
            spilled_bytes,
            capacity: self.buffer.capacity(),
            max_peak_bytes: previous.max_peak_bytes.max(peak_bytes),
            spilled_frames: previous.spilled_frames + u64::from(spilled_bytes > 0),
        }
    }

    /// Starts the figures of a frame that has nothing in use.
    pub(super) fn begin_frame(&self) {
        self.peak_mark.set(mark(self.buffer.whole()));
        self.spilled_bytes.set(0);
    }

    /// Keeps a frame's figures, and gives another buffer if the arena should grow or shrink. If the
    /// heap refuses one, the arena keeps the one that it has.
    #[inline]
    pub(super) fn end_frame(&self, stats: ArenaStats) -> Option<Buffer> {
        self.previous.set(stats);
        let can_grow = self.config.max_capacity > self.config.capacity();
        can_grow.then(|| self.resized_buffer(stats))?
    }

    #[inline(never)]
    fn resized_buffer(&self, stats: ArenaStats) -> Option<Buffer> {
        let mut resizer = self.resizer.get();
        let capacity = resizer.after_frame(self.config, stats);
        self.resizer.set(resizer);
        Buffer::new(capacity?).ok().map(Buffer::prefaulted)
    }
}
