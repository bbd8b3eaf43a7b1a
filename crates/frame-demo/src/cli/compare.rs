//! The three memory modes side by side.
//!
//! They take turns, each round starting with another, so that a machine that drifts or warms up
//! favours none. A ratio is taken within a round, and reported as the median and range over rounds.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use frame_telemetry::Summary;
use serde::Serialize;

use super::json::{self, RunJson, Versioned};
use super::output::Results;
use super::run::{Run, Runner};
use super::summary;
use crate::engine::memory::Mode;

type Figure = fn(&Summary) -> f64;

/// The frame times that are compared, with their names.
const TIMES: [(&str, Figure); 3] = [
    ("mean", |steady| steady.mean_ms),
    ("p99", |steady| steady.p99_ms),
    ("worst", |steady| steady.worst_ms),
];

const RIVALS: [Mode; 2] = [Mode::Heap, Mode::Reuse];

pub struct Comparison {
    /// The steady frames of each whole round, by mode.
    rounds: Vec<BTreeMap<Mode, Summary>>,
    /// The last whole round or, if there was none, as much of the first as ran. Never empty.
    runs: Vec<Run>,
    interrupted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
struct Spread {
    median: f64,
    min: f64,
    max: f64,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<_> = values.collect();
        values.sort_by(f64::total_cmp);
        let (min, max, len) = (*values.first()?, *values.last()?, values.len());
        Some(Self {
            median: values[(len - 1) / 2].midpoint(values[len / 2]),
            min,
            max,
        })
    }
}

impl Comparison {
    pub fn run(runner: &Runner, rounds: usize) -> Result<Self> {
        let mut comparison = Self {
            rounds: Vec::new(),
            runs: Vec::new(),
            interrupted: false,
        };
        for round in 0..rounds {
            let mut runs = Vec::new();
            for mode in Mode::ALL
                .into_iter()
                .cycle()
                .skip(round)
                .take(Mode::ALL.len())
            {
                let run = runner.run(
                    mode,
                    &format!("round {} of {rounds}, {}, ", round + 1, mode.name()),
                )?;
                comparison.interrupted = !run.is_whole();
                runs.push(run);
                if comparison.interrupted {
                    if round == 0 {
                        comparison.runs = runs;
                    }
                    return Ok(comparison);
                }
            }
            runs.sort_by_key(|run| run.scenario.memory);
            agree(
                runs.iter()
                    .chain(&comparison.runs)
                    .map(|run| (run.scenario.memory, run.checksum)),
            )?;
            comparison.rounds.push(
                runs.iter()
                    .filter_map(|run| Some((run.scenario.memory, run.report.summary()?)))
                    .collect(),
            );
            comparison.runs = runs;
        }
        Ok(comparison)
    }

    fn figure(&self, mode: Mode, figure: Figure) -> Option<Spread> {
        Spread::of(self.rounds.iter().map(|round| figure(&round[&mode])))
    }

    fn ratio(&self, rival: Mode, time: Figure) -> Option<Spread> {
        Spread::of(
            self.rounds
                .iter()
                .map(|round| time(&round[&Mode::Arena]) / time(&round[&rival])),
        )
    }

    /// The header, and then a row for each figure.
    fn table(&self) -> Vec<Vec<String>> {
        let medians = |figure, show: fn(f64) -> String| {
            Mode::ALL.map(|mode| {
                self.figure(mode, figure)
                    .map_or("-".into(), |spread| show(spread.median))
            })
        };
        let row = |name: &str, modes: [String; 3], ratios: [String; 2]| {
            [name.to_owned()]
                .into_iter()
                .chain(modes)
                .chain(ratios)
                .collect()
        };
        let mut rows = vec![row(
            "",
            Mode::ALL.map(|mode| mode.name().into()),
            RIVALS.map(|rival| format!("arena / {}", rival.name())),
        )];
        for (name, time) in TIMES {
            let ratio = |rival| {
                self.ratio(rival, time)
                    .map_or("-".into(), |Spread { median, min, max }| {
                        format!("{median:.2} ({min:.2} to {max:.2})")
                    })
            };
            rows.push(row(
                &format!("{name} frame, ms"),
                medians(time, |ms| format!("{ms:.3}")),
                RIVALS.map(ratio),
            ));
        }
        rows.push(row(
            "heap calls a frame",
            medians(heap_calls, summary::mean_count),
            Default::default(),
        ));
        let scratch = |mode| {
            self.runs
                .iter()
                .find(|run| run.scenario.memory == mode)?
                .scratch_bytes
        };
        rows.push(row(
            "scratch needed",
            Mode::ALL
                .map(|mode| scratch(mode).map_or("-".into(), |bytes| ByteSize(bytes).to_string())),
            Default::default(),
        ));
        rows
    }
}

fn heap_calls(steady: &Summary) -> f64 {
    steady.mean_heap_allocations.unwrap_or_default()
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

impl Results for Comparison {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", summary::describe(&self.runs[0].scenario))?;
        if self.interrupted {
            writeln!(out, "interrupted after {} whole rounds", self.rounds.len())?;
        }
        if self.rounds.is_empty() {
            return self
                .runs
                .iter()
                .try_for_each(|run| writeln!(out).and_then(|()| run.text(out)));
        }
        writeln!(
            out,
            "medians over {} rounds, with the range of each ratio\n",
            self.rounds.len()
        )?;
        for row in self.table() {
            let line = format!(
                "{:<19}{:>10}{:>11}{:>11}   {:<22}{}",
                row[0], row[1], row[2], row[3], row[4], row[5]
            );
            writeln!(out, "{}", line.trim_end())?;
        }
        writeln!(
            out,
            "\nthe checksums agree: {}",
            json::hex(self.runs[0].checksum)
        )?;
        let mut audits = self
            .runs
            .iter()
            .filter_map(|run| Some((run.scenario.memory.name(), run.report.audit.as_ref()?)));
        audits.try_for_each(|(mode, audit)| write!(out, "\nmemory {mode}\n{audit}"))
    }

    fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        type Figures = BTreeMap<String, Option<Spread>>;
        #[derive(Serialize)]
        struct ComparisonJson<'a> {
            checksum: String,
            rounds: usize,
            interrupted: bool,
            modes: BTreeMap<Mode, Figures>,
            ratios: BTreeMap<Mode, Figures>,
            runs: BTreeMap<Mode, RunJson<'a>>,
        }
        let figures = |mode| {
            let times = TIMES.map(|(name, time)| (format!("{name}_ms"), self.figure(mode, time)));
            (
                mode,
                times
                    .into_iter()
                    .chain([("heap_allocations".into(), self.figure(mode, heap_calls))])
                    .collect(),
            )
        };
        let ratios = |rival| {
            (
                rival,
                TIMES
                    .map(|(name, time)| (name.into(), self.ratio(rival, time)))
                    .into(),
            )
        };
        let body = ComparisonJson {
            checksum: json::hex(self.runs[0].checksum),
            rounds: self.rounds.len(),
            interrupted: self.interrupted,
            modes: Mode::ALL.map(figures).into(),
            ratios: RIVALS.map(ratios).into(),
            runs: self
                .runs
                .iter()
                .map(|run| (run.scenario.memory, RunJson::new(run)))
                .collect(),
        };
        json::write(out, &Versioned::new(body))
    }

    fn html(&self, out: &mut dyn Write) -> io::Result<()> {
        let table = self.table();
        let heading = format!(
            "Medians over {} rounds; all that follows shows the last round",
            self.rounds.len()
        );
        let page = summary::page("frame-demo, three memory modes", &self.runs[0]).with_table(
            heading,
            &table[0],
            &table[1..],
        );
        write!(
            out,
            "{}",
            self.runs.iter().fold(page, |page, run| page
                .with_run(run.scenario.memory.name(), &run.report))
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_has_the_median_and_both_ends() {
        let spread = |values: &[f64]| Spread::of(values.iter().copied());
        assert_eq!(spread(&[]), None);
        assert_eq!(
            spread(&[9.0, 1.0, 2.0]),
            Some(Spread {
                median: 2.0,
                min: 1.0,
                max: 9.0
            })
        );
        assert_eq!(spread(&[9.0, 1.0, 4.0, 2.0]).unwrap().median, 3.0);
    }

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
