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

/// Stores a history as a list in which `[value, times]` stands for a value that repeats. Most
/// histories seldom change.
pub(crate) mod runs {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

    #[derive(Serialize, Deserialize)]
    #[serde(untagged, expecting = "a number, or a number and how often it repeats")]
    enum Run {
        Once(u64),
        Repeated(u64, usize),
    }

    pub(crate) fn serialize<S: Serializer>(values: &[u64], out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(values.chunk_by(u64::eq).map(|run| match *run {
            [value] => Run::Once(value),
            _ => Run::Repeated(run[0], run.len()),
        }))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u64>, D::Error> {
        let mut values = Vec::new();
        for run in Vec::deserialize(input)? {
            let (value, times) = match run {
                Run::Once(value) => (value, 1),
                Run::Repeated(value, times) => (value, times),
            };
            if times > super::SAMPLES - values.len() {
                return Err(D::Error::custom("a history has more than 128 values"));
            }
            values.resize(values.len() + times, value);
        }
        Ok(values)
    }
}
