//! The memory modes side by side.
//!
//! In a round each mode runs once. Each round starts with a different mode, so that a machine that
//! drifts or warms up favours none.

mod results;
mod typical;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use frame_telemetry::Summary;

use self::typical::{Round, Typical};
use super::json;
use super::run::{Run, Runner};
use crate::engine::memory::Mode;
use crate::game::{WARMUP_FRAMES, results_bytes};
use crate::prepare::headroom::Headroom;

/// What the allocator may keep of the memory that earlier runs have freed, as glibc does.
const RETAINED_BYTES: u64 = 64 << 20;

pub struct Comparison {
    /// The steady frames of each whole round, by mode.
    rounds: Vec<BTreeMap<Mode, Summary>>,
    /// `None` if no round was whole.
    typical: Option<Typical>,
    /// The last whole round in order of mode or, if there was none, as much of the first as ran.
    /// Never empty.
    runs: Vec<Run>,
    interrupted: bool,
}

impl Comparison {
    pub fn run(runner: &Runner, rounds: usize) -> Result<Self> {
        // Two rounds' reports are kept at a time, and every round's frame times.
        let times_bytes = (rounds * size_of::<f32>()) as u64 * runner.scenario.frames as u64;
        let kept_bytes =
            Mode::ALL.len() as u64 * (2 * results_bytes(runner.scenario) + times_bytes);
        let mut room = Some(Headroom::reserve(
            kept_bytes + RETAINED_BYTES + runner.content.region_bytes as u64,
            "the results of all rounds",
        )?);

        let (mut summaries, mut times) = (Vec::new(), Vec::new());
        let (mut last, mut interrupted) = (Vec::new(), false);
        for round in 0..rounds {
            let mut runs = Vec::new();
            for mode in Mode::ALL
                .into_iter()
                .cycle()
                .skip(round)
                .take(Mode::ALL.len())
            {
                let label = format!("round {} of {rounds}, {}, ", round + 1, mode.name());
                let run = runner.run(mode, &label)?;
                // The first run fitted beside all that will be kept, which can now take that room.
                room.take();
                interrupted = !run.is_whole();
                runs.push(run);
                if interrupted {
                    break;
                }
            }
            if interrupted {
                if round == 0 {
                    last = runs;
                }
                break;
            }
            runs.sort_by_key(|run| run.scenario.memory);
            agree(
                runs.iter()
                    .chain(&last)
                    .map(|run| (run.scenario.memory, run.checksum)),
            )?;
            let summary = |run: &Run| Some((run.scenario.memory, run.report.summary()?));
            summaries.push(runs.iter().filter_map(summary).collect());
            times.push(frame_times(&runs));
            last = runs;
        }
        Ok(Self {
            rounds: summaries,
            typical: Typical::of(&times, WARMUP_FRAMES),
            runs: last,
            interrupted,
        })
    }
}

fn frame_times(runs: &[Run]) -> Round {
    let times = |run: &Run| {
        let steady = run.report.history.range(WARMUP_FRAMES..);
        (
            run.scenario.memory,
            steady.map(|frame| frame.ms as f32).collect(),
        )
    };
    runs.iter().map(times).collect()
}

fn agree(mut checksums: impl Iterator<Item = (Mode, u64)>) -> Result<()> {
    let Some((first, expected)) = checksums.next() else {
        return Ok(());
    };
    checksums.try_for_each(|(mode, checksum)| {
        ensure!(
            checksum == expected,
            "the checksums differ, so the runs did different work: {} gave {} and {} gave {}",
            first.name(),
            json::hex(expected),
            mode.name(),
            json::hex(checksum)
        );
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_that_differs_is_an_error_naming_both_modes() {
        let error =
            agree([(Mode::Arena, 1), (Mode::Heap, 1), (Mode::Reuse, 2)].into_iter()).unwrap_err();
        assert!(
            error
                .to_string()
                .ends_with("arena gave 0000000000000001 and reuse gave 0000000000000002")
        );
    }
}
