//! Marks the part of a contender's work that is measured.

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::{Metric, callgrind, timing};

/// Measures one closure, in whichever way this process was started for.
#[derive(Debug)]
pub struct Meter {
    pub(crate) metric: Metric,
}

impl Meter {
    /// Measures `work` on `state` once it is warm. It must leave `state` ready to run again.
    ///
    /// The optimiser sees neither what `state` holds nor who reads it afterwards.
    pub fn measure<S>(self, mut state: S, mut work: impl FnMut(&mut S)) {
        let run = &mut || isolated(&mut state, &mut work);
        match self.metric {
            Metric::Nanoseconds => timing::serve(|runs| {
                let start = Instant::now();
                (0..runs).for_each(|_| run());
                start.elapsed()
            }),
            Metric::Instructions => {
                (0..callgrind::WARM_UP_RUNS).for_each(|_| run());
                callgrind::counted(run);
            }
        }
    }

    /// Times `work` by its own clock, for work that has to leave out part of each run.
    ///
    /// # Panics
    ///
    /// If the table asks for instructions.
    pub fn time_by_own_clock(self, mut work: impl FnMut() -> Duration) {
        assert_eq!(
            self.metric,
            Metric::Nanoseconds,
            "this work can only be timed"
        );
        timing::serve(|runs| (0..runs).map(|_| work()).sum());
    }

    /// Counts the instructions of a single call, for work that uses up its `state`.
    ///
    /// # Panics
    ///
    /// If the table asks for time, which one call cannot give.
    pub fn count_once<S>(self, mut state: S, mut work: impl FnMut(&mut S)) {
        assert_eq!(
            self.metric,
            Metric::Instructions,
            "one call is too short to time"
        );
        callgrind::counted(&mut || isolated(&mut state, &mut work));
    }
}

/// One copy of the work's machine code, which is both counted and timed.
#[inline(never)]
fn isolated<S>(state: &mut S, work: &mut impl FnMut(&mut S)) {
    work(black_box(state));
}
