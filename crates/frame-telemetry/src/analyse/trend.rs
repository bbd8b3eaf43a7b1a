//! Tells a leak from ordinary play, given one holder's live bytes over the run.
//!
//! It looks at the *floor*: at each moment, the bytes that were never afterwards given back. Each
//! *step* of the floor is a generation of survivors. A level's data or a ring adds steps for a while,
//! and a leak adds them for as long as its code runs. Time is counted in the samples in which that
//! code ran, so a menu before quitting hides nothing. None of this calls the heap.

use arrayvec::ArrayVec;

use crate::report::{SAMPLES, Samples};

/// A smaller leak is told only after a long run, and is folded away.
pub(crate) const NOTABLE_BYTES: u64 = 64 << 10;
/// In a shorter time, a small list that is still filling looks just like a leak.
const FRAMES_FOR_A_SMALL_LEAK: u64 = 600;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Trend {
    /// Whether it was still growing when its code last ran.
    pub(crate) is_a_leak: bool,
    /// What it gained and did not give back.
    pub(crate) bytes: u64,
    /// The rate while it grew.
    pub(crate) per_frame: f64,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    sample: usize,
    /// The floor from that sample on.
    floor: u64,
    rise: u64,
    /// Whether more was held at first, and then given back.
    is_a_trough: bool,
}

type Steps = ArrayVec<Step, SAMPLES>;

/// `idle` has the samples in which the holder's code did not run.
pub(crate) fn trend(live: &[u64], idle: Samples, frames_per_sample: u64) -> Option<Trend> {
    let live = &live[..live.len().min(SAMPLES)];
    let (all, swing) = (steps(live), swing(live));
    let top = all.last().filter(|_| live.len() >= 16)?.floor;
    // The last steps may be a level in progress, or noise, up to the most that was ever given back.
    let sure = &all[..all.partition_point(|step| top - step.floor >= swing)];
    let troughs: Steps = all.iter().copied().filter(|it| it.is_a_trough).collect();
    let run = Run {
        samples: live.len(),
        idle,
        frames_per_sample: frames_per_sample.max(1),
    };
    let plain =
        (sure.len() >= 3 && top - sure[0].floor >= 3 * swing).then(|| run.judge(sure, swing));
    let in_cycles = are_even(&troughs).then(|| run.judge(&troughs, 0));
    let trends = [in_cycles, plain].into_iter().flatten().flatten();
    trends.max_by_key(|trend| trend.is_a_leak)
}

struct Run {
    samples: usize,
    idle: Samples,
    frames_per_sample: u64,
}

impl Run {
    /// How many samples the code had run in before this one.
    fn time(&self, sample: usize) -> u64 {
        (0..sample).filter(|&it| !self.idle.contains(it)).count() as u64
    }

    /// Takes at least three steps, after which up to `unsure` bytes more may have been gained.
    fn judge(&self, steps: &[Step], unsure: u64) -> Option<Trend> {
        let (first, last) = (steps[0], steps[steps.len() - 1]);
        let bytes = last.floor - first.floor + first.rise;
        // The first eighth of the run may be loading, which is no guide to what follows.
        let loaded = steps.partition_point(|step| step.sample < self.samples / 8);
        let later = &steps[loaded.min(steps.len() - 2)..];
        let (from, gain) = (later[0], last.floor - later[0].floor);
        let (began, ended) = (self.time(from.sample), self.time(last.sample));

        let late = later[1..]
            .iter()
            .filter(|it| 2 * self.time(it.sample) > began + ended);
        let has_slowed = late.map(|step| step.rise).sum::<u64>() < gain / 4 || gain / 2 < unsure;

        // It may rest for as long as its next step takes to earn, which is twice the last one's time
        // for a vector that doubles. The unsure bytes take time too, and chance leaves gaps.
        let time_for = |bytes: u64| (bytes as f64 / gain as f64 * (ended - began) as f64) as u64;
        let (to_be_sure, grew_for) = (time_for(unsure), ended - self.time(first.sample));
        let by_chance = grew_for
            / if steps.len() < 8 {
                6
            } else {
                (steps.len() as u64 / 6).clamp(2, 6)
            };
        let usual_rest =
            (time_for(last.rise.saturating_mul(5) / 2) + 1).max(by_chance) + to_be_sure;
        let has_stopped = self.time(self.samples) - ended > usual_rest;

        // Loading is a burst, whether or not its code runs afterwards.
        let span = (last.sample - first.sample) as u64 + to_be_sure;
        let last_wait = last.sample - steps[steps.len() - 2].sample;
        let is_over =
            (self.samples - last.sample) as u64 > (3 * last_wait as u64).max(2) + to_be_sure;
        let is_a_burst = span < self.samples as u64 / if is_over { 3 } else { 20 };

        let is_a_leak = !has_slowed && !has_stopped && !is_a_burst;
        let counts = match is_a_leak {
            true => {
                bytes >= NOTABLE_BYTES || span * self.frames_per_sample >= FRAMES_FOR_A_SMALL_LEAK
            }
            false => bytes >= NOTABLE_BYTES && loaded < steps.len() && (has_slowed || has_stopped),
        };
        // The last step may be of only part of a sample.
        let until = later[later.len() - 1 - usize::from(later.len() > 3)];
        let frames = (until.sample - from.sample) as u64 * self.frames_per_sample;
        counts.then_some(Trend {
            is_a_leak,
            bytes,
            per_frame: (until.floor - from.floor) as f64 / frames as f64,
        })
    }
}

fn steps(live: &[u64]) -> Steps {
    let (mut steps, mut floor) = (Steps::new(), u64::MAX);
    for sample in (1..live.len()).rev() {
        floor = floor.min(live[sample]);
        if live[sample - 1] < floor {
            steps.push(Step {
                sample,
                floor,
                rise: floor - live[sample - 1],
                is_a_trough: live[sample] > floor,
            });
        }
    }
    steps.reverse();
    steps
}

/// The most that was given back from an earlier peak.
fn swing(live: &[u64]) -> u64 {
    let mut peak = 0;
    let falls = live.iter().map(|&bytes| {
        peak = bytes.max(peak);
        peak - bytes
    });
    falls.max().unwrap_or(0)
}

/// Whether there are many steps of like size at like intervals, as when each level leaves the same
/// behind. The floor of mere noise has few, and they crowd towards the end.
fn are_even(steps: &[Step]) -> bool {
    let is_narrow = |values: &mut dyn Iterator<Item = u64>, spread: u64| {
        let (least, most) = values.fold((u64::MAX, 0), |(a, b), it| (a.min(it), b.max(it)));
        most / spread <= least
    };
    let pairs = || steps.windows(2);
    steps.len() >= 6
        && is_narrow(&mut pairs().map(|it| it[1].floor - it[0].floor), 3)
        && is_narrow(
            &mut pairs().map(|it| (it[1].sample - it[0].sample) as u64),
            3,
        )
}
