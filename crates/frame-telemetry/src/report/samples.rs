//! A run is cut into *samples*, equal stretches of frames. When there are too many, they merge in
//! pairs, so a history of any length takes the same room.

use serde::{Deserialize, Serialize};

/// The most samples in a history.
pub(crate) const SAMPLES: usize = 128;

/// A set of samples, as bits. It is in two halves, since JSON readers stop at 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Samples([u64; SAMPLES / 64]);

impl Samples {
    pub(crate) const ALL: Self = Self([u64::MAX; _]);

    pub(crate) fn contains(self, sample: usize) -> bool {
        self.0[sample / 64] >> (sample % 64) & 1 != 0
    }

    pub(crate) fn remove(&mut self, sample: usize) {
        self.0[sample / 64] &= !(1 << (sample % 64));
    }

    pub(crate) fn intersection(self, other: Self) -> Self {
        Self([0, 1].map(|half| self.0[half] & other.0[half]))
    }

    /// The merged samples whose halves were both in the set, and all that are yet to come.
    pub(crate) fn halved(self) -> Self {
        let mut halved = Self::ALL;
        let missing = (0..SAMPLES).filter(|&sample| !self.contains(sample));
        missing.for_each(|sample| halved.remove(sample / 2));
        halved
    }
}
