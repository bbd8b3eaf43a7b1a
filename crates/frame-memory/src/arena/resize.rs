//! When a growing arena changes its capacity: plain arithmetic on each frame's figures.

use super::{ArenaConfig, ArenaStats};

/// A frame is *quiet* if its peak is at most the capacity divided by this. A shrink goes to twice
/// the peak, so it at least halves the buffer unless the starting capacity stops it.
const QUIET_DIVISOR: usize = 4;

/// A *spell* is the number of quiet frames in a row that triggers a shrink. If the arena grows
/// again within this many spells, the shrink was a mistake, and the spell doubles.
const SPELLS_OF_REGRET: u64 = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Resizer {
    /// The highest peak since the spell that led to the last shrink began.
    recent_peak: usize,
    /// How many frames in a row have been quiet, and their highest peak.
    quiet_frames: u64,
    quiet_peak: usize,
    /// How many times the spell has doubled.
    mistakes: u32,
    /// Frames since the last shrink, until the next growth.
    since_shrink: Option<u64>,
}

impl Resizer {
    /// The capacity to change to after a frame with these figures, if any.
    pub(super) fn after_frame(&mut self, config: ArenaConfig, frame: ArenaStats) -> Option<usize> {
        self.recent_peak = self.recent_peak.max(frame.peak_bytes);
        self.since_shrink = self.since_shrink.map(|frames| frames + 1);
        let spell = (config.quiet_frames)
            .map(|frames| u64::from(frames.get()).saturating_mul(1 << self.mistakes));

        let is_quiet = frame.peak_bytes <= frame.capacity / QUIET_DIVISOR;
        if frame.spilled_bytes > 0 || !is_quiet || frame.capacity <= config.capacity() {
            (self.quiet_frames, self.quiet_peak) = (0, 0);
            let capacity = self.recent_peak.saturating_mul(2).min(config.max_capacity);
            if frame.spilled_bytes == 0 || capacity <= frame.capacity {
                return None;
            }
            if let Some((frames, spell)) = self.since_shrink.take().zip(spell) {
                let too_soon = frames <= spell.saturating_mul(SPELLS_OF_REGRET);
                self.mistakes = if too_soon { self.mistakes + 1 } else { 0 };
            }
            return Some(capacity);
        }

        self.quiet_frames += 1;
        self.quiet_peak = self.quiet_peak.max(frame.peak_bytes);
        (self.quiet_frames >= spell?).then(|| {
            *self = Self {
                recent_peak: self.quiet_peak,
                mistakes: self.mistakes,
                since_shrink: Some(0),
                ..Self::default()
            };
            config.capacity().max(2 * self.recent_peak)
        })
    }
}
