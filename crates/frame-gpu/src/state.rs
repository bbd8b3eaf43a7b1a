//! The CPU's view of `ArenaState` in `arena.wgsl`.

/// The shader counts in words of this many bytes.
pub(crate) const WORD: u64 = 4;

/// Where `marks` starts. Each mark holds its own index plus one, so neither is 0.
pub(crate) const MARKS_OFFSET: u64 = WORD;

/// The fields from `head` on, which each frame reads back.
pub(crate) const COUNTERS_OFFSET: u64 = 4 * WORD;
pub(crate) const COUNTERS_BYTES: u64 = 6 * WORD;

pub(crate) const STATE_BYTES: u64 = COUNTERS_OFFSET + COUNTERS_BYTES;

/// The state of an empty arena.
pub(crate) fn empty(granule_bytes: u32, capacity_bytes: u64) -> [[u8; 4]; 10] {
    let [granule, capacity] = [granule_bytes.into(), capacity_bytes].map(|it| (it / WORD) as u32);
    [granule, 1, 2, capacity, 0, 0, 0, 0, 0, 0].map(u32::to_le_bytes)
}

/// One frame's totals.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Counters {
    pub used_bytes: u64,
    pub wanted_bytes: u64,
    pub refusals: u64,
}

impl Counters {
    pub fn from_words(words: [u32; 6]) -> Self {
        let [head, closed_at, refused @ ..] = words.map(u64::from);
        let wide = |low: usize| refused[low] | refused[low + 1] << 32;
        let used = closed_at.checked_sub(1).unwrap_or(head);
        Self {
            used_bytes: used * WORD,
            wanted_bytes: used.saturating_add(wide(0)).saturating_mul(WORD),
            refusals: wide(2),
        }
    }
}
