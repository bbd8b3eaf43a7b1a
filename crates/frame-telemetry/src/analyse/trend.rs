//! Tells a leak from ordinary play, given one holder's live bytes over the run.
//!
//! It looks at the *floor*: at each moment, the bytes that were never afterwards given back. Each
//! *step* of the floor is a generation of survivors. A level's data or a ring adds steps for a while,
//! and a leak adds them for as long as its code runs. Time is counted in the samples in which that
//! code ran, so a menu before quitting hides nothing. None of this calls the heap.

use arrayvec::ArrayVec;

use crate::report::{SAMPLES, Samples};

/// A heap leak below this is reported only after a long run, and is listed as minor.
pub(crate) const NOTABLE_BYTES: u64 = 64 << 10;
/// A larger leak is told however short the run.
pub(super) const GLARING_BYTES: u64 = 8 << 20;
/// In a shorter time, a small list that is still filling looks just like a leak.
pub(super) const LONG_FRAMES: f64 = 500.0;
/// The first tenth of the time may be loading, which is no guide to what follows.
const LOADING: usize = 10;
/// Growth that lasts longer is not one load, however small a part of the run it is.
const LONGEST_LOAD_FRAMES: f64 = 1800.0;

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
    /// Whether the sample held more than `floor`, so that part of its rise was freed later.
    is_a_trough: bool,
}

type Steps = ArrayVec<Step, SAMPLES>;

/// `idle` has the samples in which the holder's code did not run.
pub(crate) fn trend(live: &[u64], idle: Samples, frames_per_sample: u64) -> Option<Trend> {
    let live = &live[..live.len().min(SAMPLES)];
    let (all, swing) = (steps(live), swing(&live[live.len() / LOADING..]));
    let top = all.last().filter(|_| live.len() >= 16)?.floor;
    let run = Run {
        samples: live.len(),
        idle,
        frames_per_sample: frames_per_sample.max(1) as f64,
    };
    // Leave out the steps within `swing` of the top. The holder has freed that much before, so they
    // could be a level in progress, or noise.
    let settled = &all[..all.partition_point(|step| top - step.floor >= swing)];
    let troughs: Steps = all.iter().copied().filter(|it| it.is_a_trough).collect();
    let in_cycles = are_even(&troughs).then(|| run.judge(&troughs, 0)).flatten();
    let trends = [in_cycles, run.judge(settled, swing)].into_iter().flatten();
    trends.max_by_key(|trend| trend.is_a_leak)
}

/// Growth that is too rare, too late or too noisy to be called a leak, but that has not stopped.
/// Entities and assets are counted exactly, so less growth of them is enough.
pub(super) fn doubt(live: &[u64], frames_per_sample: u64, is_of_things: bool) -> Option<Trend> {
    let live = Some(&live[..live.len().min(SAMPLES)]).filter(|live| live.len() >= 16)?;
    let floor = |twelfths: usize| {
        live[(live.len() * twelfths / 12).min(live.len() - 1)..]
            .iter()
            .copied()
            .min()
            .unwrap_or(0)
    };
    let (bytes, swing) = (floor(12) - floor(1), swing(&live[live.len() / LOADING..]));
    let steps = steps(&live[live.len() / 12..]).len();
    let (least_bytes, noise) = match is_of_things {
        true => (1, swing / 4),
        false => (NOTABLE_BYTES, swing / 2),
    };
    let only_rises = swing < bytes / 8 && steps >= 3 && floor(12) - floor(8) >= bytes / 6;
    let drifts = [3, 6].iter().all(|&at| floor(at + 3) - floor(at) > noise) && swing > 0;
    let is_still_rising = only_rises && steps >= 16 && floor(12) > floor(11);
    (is_still_rising || bytes >= least_bytes && (only_rises || drifts)).then(|| Trend {
        is_a_leak: true,
        bytes,
        per_frame: bytes as f64 / (live.len() as f64 * frames_per_sample.max(1) as f64),
    })
}

struct Run {
    samples: usize,
    idle: Samples,
    frames_per_sample: f64,
}

impl Run {
    /// How many samples the code had run in before this one.
    fn time(&self, sample: usize) -> f64 {
        (0..sample).filter(|&it| !self.idle.contains(it)).count() as f64
    }

    /// Judges `steps` as a leak, as kept memory or as neither. The caller left out later steps, which
    /// gained up to `unsettled` bytes.
    fn judge(&self, steps: &[Step], unsettled: u64) -> Option<Trend> {
        let end_of_loading = (self.time(self.samples) / LOADING as f64).floor();
        let after_loading =
            &steps[steps.partition_point(|it| self.time(it.sample) < end_of_loading)..];
        let (&[first, _, _, ..], &[from, .., last]) = (steps, after_loading) else {
            return None;
        };
        let gain = last.floor - from.floor;
        if gain / 3 < unsettled {
            return None;
        }
        let (began, ended) = (self.time(from.sample), self.time(last.sample));
        let time_to_gain = |bytes: u64| bytes as f64 / gain as f64 * (ended - began);

        let second_half = after_loading[1..]
            .iter()
            .filter(|it| 2.0 * self.time(it.sample) > began + ended);
        let has_slowed = second_half.map(|step| step.rise).sum::<u64>()
            < (gain / 4).max(unsettled + unsettled / 4);

        // A vector that doubles rests twice as long each time, and a leak that strikes by chance
        // leaves gaps, which are longer if it strikes seldom.
        let gaps_in_its_time = if steps.len() < 8 {
            6
        } else {
            (steps.len() / 6).clamp(2, 6)
        };
        let longest_gap = (ended - self.time(first.sample)) / gaps_in_its_time as f64;
        let longest_rest = (2.5 * time_to_gain(last.rise) + 1.0).max(longest_gap);
        let has_stopped = self.time(self.samples) - ended > longest_rest + time_to_gain(unsettled);

        // A level is loaded in a burst, by code that may never run again.
        let span = (last.sample - first.sample) as f64 + time_to_gain(unsettled);
        let last_gap = (last.sample - steps[steps.len() - 2].sample) as f64;
        let since = (self.samples - last.sample) as f64 - time_to_gain(unsettled);
        let least_share = if since > 3.0 * last_gap {
            1.0 / 3.0
        } else {
            1.0 / 20.0
        };
        let is_a_burst = span < (least_share * self.samples as f64).floor()
            && span * self.frames_per_sample < LONGEST_LOAD_FRAMES;

        // A pool that meets a few new peaks of demand rises by chance amounts. A leak that strikes as
        // seldom rises by like amounts, or doubles.
        let rises = || {
            after_loading
                .windows(2)
                .map(|it| it[1].rise as f64 / it[0].rise as f64)
        };
        let is_by_chance = after_loading.len() < 6
            && 4.0 * span > self.samples as f64
            && rises().any(|ratio| ratio < 0.6);

        let is_a_leak =
            after_loading.len() >= 3 && !is_by_chance && !has_slowed && !has_stopped && !is_a_burst;
        // A leak's size includes the growth before `from`, unless that exceeds `gain` and so was loading.
        let earlier = from.floor - first.floor + first.rise;
        let bytes = gain
            + if is_a_leak && earlier <= gain {
                earlier
            } else {
                from.rise
            };
        let has_lasted =
            (self.samples - first.sample) as f64 * self.frames_per_sample >= LONG_FRAMES;
        // A short run may be all loading, which comes in lumps, as when shaders compile.
        let is_regular = after_loading.len() as f64 >= 0.75 * (ended - began)
            || are_even(&after_loading[..after_loading.len() - 1]);
        let is_worth_telling = match is_a_leak {
            true if bytes < NOTABLE_BYTES => has_lasted && steps.len() >= 6,
            true => has_lasted || is_regular || bytes >= GLARING_BYTES,
            false => bytes >= NOTABLE_BYTES && (has_slowed || has_stopped),
        };
        // The last step may be of only part of a sample.
        let until = after_loading[after_loading.len() - 1 - usize::from(after_loading.len() > 3)];
        let frames = (until.sample - from.sample) as f64 * self.frames_per_sample;
        is_worth_telling.then_some(Trend {
            is_a_leak,
            bytes,
            per_frame: (until.floor - from.floor) as f64 / frames,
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether it is a leak, and its size, for 128 samples of 16 frames.
    fn verdict(live: impl Fn(u64) -> u64) -> Option<(bool, u64)> {
        let live: Vec<_> = (0..128).map(live).collect();
        trend(&live, Samples::default(), 16).map(|it| (it.is_a_leak, it.bytes))
    }

    #[test]
    fn loading_is_neither_a_leak_nor_a_part_of_one_nor_a_reason_to_miss_one() {
        let loaded = |at: u64| at.min(2) * (25 << 20);
        assert_eq!(verdict(|at| loaded(at) + u64::from(at >= 100) * 1024), None);
        assert_eq!(
            verdict(|at| loaded(at) + at * 1024),
            Some((true, 116 << 10))
        );
        let peak = |at| if at == 3 { 100 << 20 } else { 0 };
        assert!(verdict(|at| peak(at) + at * 1024).unwrap().0);
    }

    #[test]
    fn a_small_buffer_that_finds_its_size_is_no_leak() {
        let doublings = |at| [20, 50, 90].into_iter().filter(|&it| it <= at).count();
        assert_eq!(verdict(|at| 16 << doublings(at)), None);
    }

    #[test]
    fn a_menu_much_longer_than_the_play_hides_no_leak() {
        let (live, mut idle): (Vec<_>, _) =
            ((0..128).map(|at| at.min(20) << 20).collect(), Samples::ALL);
        (0..=20).for_each(|sample| idle.remove(sample));
        assert!(trend(&live, idle, 128).unwrap().is_a_leak);
        assert_eq!(trend(&live, idle, 4), None, "80 frames are a load");
    }

    #[test]
    fn a_short_run_tells_only_regular_or_glaring_growth() {
        let is_a_leak = |live: &dyn Fn(u64) -> u64, frames_per_sample| {
            let live: Vec<_> = (0..100).map(live).collect();
            trend(&live, Samples::default(), frames_per_sample).is_some_and(|it| it.is_a_leak)
        };
        let lumps = |at| {
            [2, 12, 13, 23, 28, 29, 42, 57, 63, 90, 91, 97]
                .iter()
                .filter(|&&it| it <= at)
                .count() as u64
        };
        assert!(!is_a_leak(&|at| lumps(at) << 16, 1) && is_a_leak(&|at| lumps(at) << 16, 8));
        assert!(is_a_leak(&|at| lumps(at) << 20, 1));
        assert!(is_a_leak(&|at| at << 10, 1) && is_a_leak(&|at| (at / 10) << 14, 1));
    }

    #[test]
    fn a_pool_that_meets_a_few_new_peaks_is_no_leak() {
        let needs = [51, 55, 20, 79, 3, 60, 91, 40, 12, 70];
        let held = |at: u64| needs[..=at as usize / 13].iter().max().unwrap() << 12;
        assert!(verdict(held).is_none_or(|it| !it.0));
    }

    #[test]
    fn rare_late_and_noisy_growth_is_in_doubt_and_what_has_filled_is_not() {
        let is_in_doubt = |live: &dyn Fn(u64) -> u64| {
            doubt(&Vec::from_iter((0..120).map(live)), 5, false).is_some()
        };
        let noise = |at: u64| fastrand::Rng::with_seed(at).u64(..100_000);
        assert!(is_in_doubt(&|at| (at / 36) << 20));
        assert!(is_in_doubt(&|at| at.saturating_sub(90) * 500));
        assert!(is_in_doubt(&|at| noise(at) + at * 2000));
        assert!(!is_in_doubt(&noise) && !is_in_doubt(&|at| at.min(75) << 20));
        assert!(!is_in_doubt(&|at| (at % 40) << 20));
    }

    #[test]
    fn no_stored_history_overflows() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut live: Vec<_> = (0..rng.usize(..200))
                .map(|_| rng.u64(..) >> rng.u8(..3))
                .collect();
            let unsorted = rng.usize(..=live.len().min(20));
            live[unsorted..].sort_unstable();
            let found = trend(&live, Samples::default(), rng.u64(..));
            let found = found.or(doubt(&live, rng.u64(..), true));
            assert!(found.is_none_or(|it| it.per_frame.is_finite()));
        }
    }
}
