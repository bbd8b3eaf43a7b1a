//! Frame times with the host's noise taken out.
//!
//! A frame is the same work in every round, so its *typical* time is its median over the rounds. A
//! spike that the game causes comes in the same frame each time and stays. An interruption does not.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::Serialize;

use crate::engine::memory::Mode;

/// The time of each steady frame in milliseconds, by mode.
pub type Round = BTreeMap<Mode, Vec<f32>>;

/// With fewer rounds, resampling them says little, and no interval is given.
pub const LEAST_ROUNDS: usize = 5;
const RESAMPLES: usize = 400;
const SLOWEST_FRAMES: usize = 6;

#[derive(Serialize)]
pub struct Typical {
    pub modes: BTreeMap<Mode, Times>,
    /// The arena mode's times over each other mode's.
    pub ratios: BTreeMap<Mode, Ratios>,
}

#[derive(Serialize)]
pub struct Times {
    mean_ms: f64,
    p99_ms: f64,
    worst_ms: f64,
    /// Their numbers, slowest first.
    pub slowest_frames: Vec<usize>,
}

#[derive(Serialize)]
pub struct Ratios {
    pub mean: Ratio,
    pub p99: Ratio,
    pub worst: Ratio,
}

#[derive(Clone, Copy, Serialize)]
pub struct Ratio {
    pub value: f64,
    /// A 95% bootstrap interval: the middle of the values that come from resampling whole rounds.
    pub interval: Option<[f64; 2]>,
}

impl Times {
    /// `first_frame` is the number of the first steady frame.
    fn of(rounds: &[&Round], mode: Mode, first_frame: usize) -> Self {
        let rounds: Vec<_> = rounds.iter().map(|round| &round[&mode]).collect();
        let mut times = Vec::with_capacity(rounds.len());
        let mut frames: Vec<_> = (0..rounds[0].len())
            .map(|frame| {
                times.clear();
                times.extend(rounds.iter().map(|round| f64::from(round[frame])));
                (first_frame + frame, median(&mut times))
            })
            .collect();
        frames.sort_unstable_by(|a, b| b.1.total_cmp(&a.1));
        Self {
            mean_ms: frames.iter().map(|&(_, ms)| ms).sum::<f64>() / frames.len() as f64,
            p99_ms: frames[frames.len() / 100].1,
            worst_ms: frames[0].1,
            slowest_frames: frames
                .iter()
                .take(SLOWEST_FRAMES)
                .map(|&(frame, _)| frame)
                .collect(),
        }
    }

    /// The mean, p99 and worst.
    pub fn figures(&self) -> [f64; 3] {
        [self.mean_ms, self.p99_ms, self.worst_ms]
    }
}

impl Typical {
    /// `None` if there are no rounds. Each must have the same modes, the arena mode among them.
    pub fn of(rounds: &[Round], first_frame: usize) -> Option<Self> {
        let first = rounds.first()?;
        let times = |rounds: &[&Round]| -> BTreeMap<_, _> {
            first
                .keys()
                .map(|&mode| (mode, Times::of(rounds, mode, first_frame)))
                .collect()
        };
        let modes = times(&rounds.iter().collect::<Vec<_>>());

        let mut random = Rng::with_seed(1);
        let count = if rounds.len() < LEAST_ROUNDS {
            0
        } else {
            RESAMPLES
        };
        let resamples: Vec<_> = (0..count)
            .map(|_| {
                let drawn = rounds.iter().map(|_| &rounds[random.usize(..rounds.len())]);
                times(&drawn.collect::<Vec<_>>())
            })
            .collect();

        let ratios = |rival: Mode| {
            let [mean, p99, worst] = std::array::from_fn(|figure| {
                let ratio = |modes: &BTreeMap<Mode, Times>| {
                    modes[&Mode::Arena].figures()[figure] / modes[&rival].figures()[figure]
                };
                let mut values: Vec<_> = resamples.iter().map(ratio).collect();
                values.sort_by(f64::total_cmp);
                let tail = count / 40;
                Ratio {
                    value: ratio(&modes),
                    interval: (count > 0).then(|| [values[tail], values[count - 1 - tail]]),
                }
            });
            (rival, Ratios { mean, p99, worst })
        };
        let rivals = first.keys().copied().filter(|&mode| mode != Mode::Arena);
        let ratios = rivals.map(ratios).collect();
        Some(Self { modes, ratios })
    }
}

/// Sorts `values`, which must not be empty.
pub fn median(values: &mut [f64]) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spike_in_every_round_stays_and_one_that_wanders_goes() {
        let round = |round: usize| {
            let (mut arena, mut plain) = (vec![1.0; 50], vec![2.0; 50]);
            arena[round] = 90.0;
            plain[30] = 4.0;
            Round::from([(Mode::Arena, arena), (Mode::Plain, plain)])
        };
        let typical = Typical::of(&(0..15).map(round).collect::<Vec<_>>(), 10).unwrap();
        assert_eq!(typical.modes[&Mode::Arena].figures(), [1.0; 3]);
        assert_eq!(typical.modes[&Mode::Plain].figures(), [2.04, 4.0, 4.0]);
        assert_eq!(typical.modes[&Mode::Plain].slowest_frames[0], 40);
        let worst = typical.ratios[&Mode::Plain].worst;
        assert_eq!((worst.value, worst.interval), (0.25, Some([0.25; 2])));
    }

    #[test]
    fn the_interval_narrows_with_more_rounds_and_needs_a_few() {
        let interval = |rounds: usize| {
            let round = |round| {
                let ms = 1.0 + round as f32 / (rounds - 1) as f32;
                Round::from([(Mode::Arena, vec![ms]), (Mode::Plain, vec![3.0])])
            };
            let typical = Typical::of(&(0..rounds).map(round).collect::<Vec<_>>(), 0).unwrap();
            typical.ratios[&Mode::Plain].mean.interval
        };
        let ([low, high], [inner_low, inner_high]) = (interval(7).unwrap(), interval(99).unwrap());
        assert!(low < inner_low && inner_low < 0.5 && 0.5 < inner_high && inner_high < high);
        assert_eq!(interval(LEAST_ROUNDS - 1), None);
    }
}
